"""Users can edit stored models and forge trees. Neither may lead a kernel astray."""

import hashlib
import json
import struct

import numpy as np
import pytest
from psycopg.sql import quote

from stressing import FLOATS, LENGTH, WITH_MODELS, expect_no_faults, fit, generator, run_trial

INTEGERS = [0, 1, 2, -1, -2, 3, 7, 89, 90, 91, 4096, 2**31 - 1, 2**31, 2**39, 2**62, 2**63 - 1, -(2**63)]
JSON_VALUES = [
    None,
    True,
    "",
    "x",
    "cosine",
    "geodesic",
    "g",
    "day",
    "1 day",
    [],
    {},
    [[]],
    0.5,
    1e308,
    *INTEGERS,
]
VARIANTS = [
    {},
    {"partition_by": "g", "standardize": True, "missing": "mean"},
    {"features": "v", "metric": "cosine", "weight_column": "w", "min_points": 4, "min_cluster_size": 5},
    {"metric": "haversine", "eps": 1e5, "time_column": "day", "time_eps": "2 days", "covariance": "diagonal"},
]
NEW_ROWS = """(SELECT id, x, y, v, g, w, day FROM t) UNION ALL
              SELECT id + 100, x * 3 - 20, y + id / 9.0, ARRAY[y, x, id], g, w, day FROM t"""


def with_other_numbers(random, data, kind):
    numbers = np.frombuffer(data, "<f8" if kind == "float8" else "<i8").copy()
    place, value = random.randrange(len(numbers)), random.choice(FLOATS if kind == "float8" else INTEGERS)
    match random.randrange(6):
        case 0:
            numbers[:] = value
        case 1:
            numbers = numbers[::-1]
        case 2:
            numbers[place] += random.choice((-1, 1))
        case 3:
            numbers[place] = random.choice(numbers)
        case _:
            numbers[place] = value
    return numbers.tobytes()


def with_other_json(random, value):
    if isinstance(value, dict | list) and value and random.random() < 0.9:
        value = value.copy()
        keys = list(value) if isinstance(value, dict) else range(len(value))
        key = "arguments" if "arguments" in keys and random.random() < 0.7 else random.choice(keys)
        if random.random() < 0.1:
            del value[key]
        else:
            value[key] = with_other_json(random, value[key])
        return value
    return random.choice([*JSON_VALUES, *WITH_MODELS[:: random.randrange(2, 9)]])


def with_other_shape(random, items, data):
    """The bytes still match the shapes, so that the algorithm's own checks are reached."""
    kind, *shape = items[0]
    array = np.frombuffer(data, "<i8", int(np.prod(shape))).reshape(shape)
    rest, axis = data[array.nbytes :], random.randrange(max(len(shape), 1))
    if not shape or random.random() < 0.2:
        kind, array = random.choice(
            [(kind, array[None]), (kind, array.ravel()), ("int8", array), ("float8", array)]
        )
    else:
        length = random.choice([0, 1, max(shape[axis] - 1, 0), shape[axis] + 1]) if shape[axis] else 0
        array = array.take(range(length), axis, mode="wrap")
    return [[kind, *array.shape], *items[1:]], array.tobytes() + rest


def damage(random, entries):
    name, items, data = entries[0] if random.random() < 0.2 else random.choice(entries)
    where, draw = f"WHERE pgclust_entry = {quote(name)}", random.random()
    if draw < 0.04:
        return f"DELETE FROM damaged {where}"
    if not data or not items[0] or draw < 0.1:
        items = with_other_json(random, items)
    elif draw < 0.35:
        items, data = with_other_shape(random, items, data)
    else:
        data = with_other_numbers(random, data, items[0][0])
    return f"UPDATE damaged SET items = {quote(json.dumps(items))}, bytes = '\\x{data.hex()}' {where}"


@pytest.mark.parametrize("algorithm", WITH_MODELS)
def test_a_damaged_model(user, algorithm):
    random, trials = generator("model", algorithm), []
    predict = f"SELECT * FROM cluster_predict_measures('damaged', {quote(NEW_ROWS)})"
    for variant in VARIANTS:
        statement = fit(algorithm, user, "damaged", **variant)
        if "metric" in variant and not accepts(user, statement):
            continue
        user.execute(statement)
        assert len(user.execute(predict).fetchall()) == 180
        listed = "SELECT pgclust_entry, items, bytes FROM damaged ORDER BY pgclust_entry <> 'header', 1"
        entries = user.execute(listed).fetchall()
        for _ in range(10 * LENGTH):
            damages = [damage(random, entries) for _ in range(random.choice((1, 1, 2)))]
            trials.append(run_trial(user, *damages, predict))
    expect_no_faults(trials)


@pytest.mark.parametrize("algorithm", WITH_MODELS)
def test_a_model_without_labels_has_no_core_rows(user, algorithm):
    user.execute(fit(algorithm, user, "blank"))
    user.execute("""UPDATE blank SET bytes = decode(repeat('ff', length(bytes)), 'hex')
                    WHERE pgclust_entry = 'model.labels'""")
    expect_no_faults([run_trial(user, "SELECT * FROM cluster_predict('blank', 't')", timeout="50s")])


def accepts(connection, statement):
    """Not every algorithm has every metric."""
    try:
        connection.execute(statement)
    except (connection.DataError, connection.NotSupportedError):
        return False
    return True


def forged_tree(random, tree):
    """With a right checksum. The layout is that of docs/birch.md."""
    header = struct.Struct("<IIIIIid")
    fields, entries = list(header.unpack_from(tree, 36)), tree[36 + header.size :]
    match random.randrange(6):
        case 0:
            fields[random.randrange(5)] = random.choice([0, 1, 2, 3, 256, 257, 4096, 10**6, 2**32 - 1])
        case 1:
            fields[5] = random.choice([1, -1, 500, 624, 625, -1000, -1074, -1075, 2**31 - 1])
        case 2:
            fields[6] = random.choice(FLOATS)
        case 3:
            entries = entries[: random.randrange(len(entries))]
        case _:
            entries = with_other_numbers(random, entries, "float8")
    body = header.pack(*fields) + entries
    return f"'\\x{(tree[:4] + hashlib.sha256(body).digest() + body).hex()}'::cftree"


def test_a_forged_tree(user):
    (tree,) = user.execute("SELECT tree::bytea FROM trees").fetchone()
    uses = [
        "SELECT * FROM cf_entries({0})",
        "SELECT * FROM cf_describe({0})",
        "SELECT * FROM cf_cluster({0}, 3)",
        "SELECT cf_predict({0}, ARRAY[x, y * 1e300 ^ g]) FROM t",
        "SELECT cf_describe(cf_merge(tree)) FROM (SELECT {0} AS tree UNION ALL TABLE trees) s",
        "SELECT cf_describe(cf_merge(tree)) FROM (TABLE trees UNION ALL SELECT {0} FROM generate_series(1, 3)) s",
    ]
    for use in uses:
        assert user.execute(use.format(f"'\\x{tree.hex()}'::cftree")).fetchall()
    random = generator("trees")
    forged = [forged_tree(random, tree) for _ in range(40 * LENGTH)]
    expect_no_faults(run_trial(user, use.format(value)) for value in forged for use in uses)
