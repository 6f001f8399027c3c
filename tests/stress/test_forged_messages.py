"""Any role can call the functions that a coordinator runs on its shards, with any bytes."""

import copy
import json
import struct

import numpy as np
import pytest

from stressing import FLOATS, LENGTH, expect_no_faults, functions, generator, run_trial

TILE = {"metric": "euclidean", "eps": 1, "time_eps": 1, "min_points": 3, "borders": True, "rho": 0, "dims": 2}
TILE |= {"feature": 0, "tile": 0, "weight": False, "time": False, "sample_share": 0.5, "cluster": True}
RANGES = [-np.inf, 21, 21, np.inf]
BIRCH = {"kind": "scalars", "name": "x", "type": "float8", "dims": 2, "weighted": True, "spherical": False}
BIRCH |= {"standardize": True, "heaviest": 2, "sample_share": 0.5, "exponent": 0}
BIRCH |= {"threshold": 0.1, "branching": 4, "max_entries": 20}
SEEDS = {"mean": [1, 1], "deviation": [2, 2], "centres": [0, 0, 5, 5], "limits": [1, np.inf]}
POINT = ["id::bigint", "x", "y"]

# The function, the fields and arrays of its message, and its columns.
ORDERS = {
    "boundary": ("tile_step", TILE | {"cluster": False}, {"ranges": RANGES}, POINT),
    "tile": ("tile_step", TILE, {"ranges": RANGES, "halo": [1, 21.5, 0.5, 2, 21.2, 0.1]}, POINT),
    "weighted tile": (
        "tile_step",
        TILE | {"weight": True, "time": True},
        {"ranges": RANGES, "halo": [1, 21.5, 0.5, 1, 0]},
        [*POINT, "w::float8", "g::bigint"],
    ),
    **{
        step: ("birch_step", BIRCH | {"step": step}, SEEDS, [*POINT, "w::float8"])
        for step in ("measure", "grow", "refine", "count", "label")
    },
}
VALUES = [
    None,
    True,
    False,
    "geodesic",
    "chebyshev",
    "arrays",
    "embeddings",
    "cubes",
    [],
    2,
    3,
    600,
    -1074,
    *FLOATS,
]
COLUMNS = [
    "x",
    "0::float8",
    "x * 1e306",
    "x * 1e-320",
    "nullif(x, x * g)",
    "id",
    "name",
    "v",
    "id % 2::bigint",
]


def query(function, fields, arrays, columns):
    """The sizes of the answer's arrays, unless it describes an error, which is raised."""
    stored = {name: np.array(values, "<f8").tobytes() for name, values in arrays.items()}
    header = json.dumps(
        {"fields": fields, "sizes": {name: len(data) for name, data in stored.items()}}
    ).encode()
    message = struct.pack("<4sI", b"pgc2", len(header)) + header + b"".join(stored.values())
    packed = ", ".join(f"pgclust.bytes(array_agg({column}))" for column in columns)
    return f"""
        SELECT header -> 'sizes', pgclust.fail(nullif(header -> 'fields', '{{}}'))
        FROM (SELECT pgclust.{function}('\\x{message.hex()}', ARRAY[{packed}]) FROM t) r(a),
             jsonb_in(textout(convert_from(substr(a, 9, get_byte(a, 4) + 256 * get_byte(a, 5)), 'UTF8'))) header"""


def forged(random, order):
    function, fields, arrays, columns = copy.deepcopy(order)
    for _ in range(random.choice((1, 1, 2, 3))):
        match random.randrange(5):
            case 0 | 1:
                fields[random.choice(list(fields))] = random.choice(VALUES)
            case 2 | 3:
                values = random.choice(list(arrays.values()))
                place = random.randrange(len(values) + 1)
                values[place : place + 1] = [random.choice(FLOATS)] * random.choice((1, 1, 1, 1, 0))
            case 4:
                columns[random.randrange(len(columns))] = random.choice(COLUMNS)
    return query(function, fields, arrays, columns)


def test_every_function_that_takes_a_message_has_an_order(user):
    taking = {function.name for function in functions(user) if function.types.get("message") == "bytea"}
    assert taking == {order[0] for order in ORDERS.values()}


@pytest.mark.parametrize("name", ORDERS)
def test_a_forged_order(user, name):
    sizes, _ = user.execute(query(*ORDERS[name])).fetchone()
    assert sum(sizes.values()) > 0
    random = generator("order", name)
    expect_no_faults(run_trial(user, forged(random, ORDERS[name])) for _ in range(20 * LENGTH))
