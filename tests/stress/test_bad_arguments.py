"""Whatever a function is given, it ends in a valid result or in an SQL error that is not an internal one."""

import json
import re

import pytest
from psycopg.sql import quote

from queries import refused
from stressing import ALGORITHMS, ANY_TYPE, LENGTH, expect_no_faults, functions, generator, run_trial

INTEGERS = [
    0,
    1,
    2,
    3,
    5,
    -1,
    31,
    64,
    89,
    90,
    91,
    256,
    1000,
    4097,
    65536,
    10**6,
    2**31 - 2,
    2**31 - 1,
    -(2**31),
]
FLOATS = [
    0,
    "-0",
    -1,
    0.5,
    1,
    2,
    1e-3,
    1e-9,
    1e-160,
    1e-300,
    5e-324,
    1e9,
    1e19,
    1e160,
    1.7e308,
    "NaN",
    "inf",
    "-inf",
]
TEXTS = [
    "",
    " ",
    "x",
    "t",
    "*",
    '"',
    '""',
    "'",
    "x,",
    "x, x",
    "a.b.c.d",
    "%s {0} \\",
    "$1",
    "é İ ß 😀",
    "x" * 300,
    "../os",
]
COLUMNS = ["id", "x", "v", "p", "g", "w", "name", "day", "label", "ctid", "g, name", "day, p"]
DEEP = "[" * 900 + "]" * 900
JSON_VALUES = [
    *("null", "true", "false", "[]", "{}", "[1]", "[[]]", '["x", null]', '{"a": 1}', "1e400", "1e5000", DEEP),
    *map(json.dumps, [*INTEGERS, *FLOATS, *TEXTS]),
]
OPTION_KEYS = [
    "starts",
    "branching",
    "max_entries",
    "missing",
    "weighted",
    "winner_rate",
    "neighbor_rate",
    "source",
]

_EXTREMES = [
    *(
        "NULL::float8",
        "'NaN'::float8",
        "0 * {0}",
        "{0} * 1e300",
        "{0} * 1e-300",
        "{0} * 1e-320",
        "{0} + 1e16",
    ),
    *(
        "(id % 3 - 1) * 1.7e308::float8",
        "CASE WHEN id = 7 THEN 1e308 ELSE {0} END",
        "10::float8 ^ (id * 6 - 280)",
    ),
    *("CASE WHEN id > 1 THEN 'inf' ELSE {0} END", "round({0})", "(id % 2)::float8", "{0} * 8"),
]
_ARRAYS = [
    "'{}'::float8[]",
    "ARRAY[v, v]",
    "v[:id % 4]",
    "ARRAY[x, NULL]",
    "array_fill(x, ARRAY[70])",
    "v::real[]",
]
_WEIGHTS = [
    "0",
    "id % 2",
    "1e308::float8",
    "1e-320::float8",
    "1e18",
    "10::float8 ^ (id * 6 - 280)",
    "-1",
    "NULL::int",
]


def _source(x="x", y="y", v="v", w="w", id="id", day="day", rest=""):
    return f"SELECT {id} AS id, {x} AS x, {y} AS y, {v} AS v, p, g, {w} AS w, label, name, {day} AS day FROM t {rest}"


SOURCES = [
    *(_source(rest=f"LIMIT {count}") for count in (0, 1, 2, 3, 5)),
    *(_source(x=form.format("x")) for form in _EXTREMES),
    *(_source(x=form.format("x"), y=form.format("y")) for form in _EXTREMES),
    *(_source(v=array) for array in _ARRAYS),
    *(_source(w=weight) for weight in _WEIGHTS),
    *(_source(id=key) for key in ("1", "NULL::int", "name", "x", "p", "(id - 45) * 204963823041217240")),
    *(_source(day=day) for day in ("'infinity'::date", "date '5000000-01-01'", "timestamp '294000-01-01'")),
]
BROKEN_SOURCES = [
    "SELECT",
    "SELECT 1; SELECT 2",
    "DELETE FROM t",
    "(",
    "m",
    "pg_authid",
    "SELECT 1 / 0 AS id",
    "TABLE t;",
]

BY_NAME = {
    "features": ["v", "p", "x", "x, y, w, g", "*", "x, v", *COLUMNS],
    "source": SOURCES + BROKEN_SOURCES,
    "pairs": [
        "SELECT 1, NULL::int",
        "SELECT 1, 999",
        "SELECT name, name FROM t",
        "SELECT id, 1 FROM t",
        *BROKEN_SOURCES,
    ],
    "partition_by": COLUMNS,
    "metric": ["manhattan", "chebyshev", "cosine", "geodesic", "haversine", "euclidean"],
    "method": ["gist", "scan", "grid", "kdtree"],
    "missing": ["mean", "error"],
    "covariance": ["diagonal", "spherical"],
    "influence": ["square"],
    "selection": ["leaf"],
    "wavelet": ["cdf22", "db2"],
    "algorithm": [*ALGORITHMS, "base", "cells"],
    "task": [*ALGORITHMS, "report", "diagnose", "computed_labels", "cf_entries", "cluster_table", "__init__"],
    "filter": ["false", "id < 3", "1 / 0 = 1", "true) OR (true", "x"],
    "model": ["m", "t", "trees", "pg_temp.m", "pg_class"],
}
_NUMBER_ARRAYS = [
    "{}",
    "{NULL}",
    "{1}",
    "{1,NULL}",
    "{NaN,1}",
    "{inf,0}",
    "{1e308,-1e308}",
    "{{1,2},{3,4}}",
    "[5:6]={1,2}",
]
_BYTES = ["", "\\x00", "PGCF", "pgc2", "\\x" + "ff" * 28, "\\x" + "01000000" * 9]
BY_TYPE = {
    "integer": INTEGERS,
    "double precision": FLOATS,
    "numeric": [*FLOATS, "1e1000"],
    "boolean": [True, False],
    "text": TEXTS,
    "text[]": ["{}", "{NULL}", "{a,b}", "{{a},{b}}"],
    "double precision[]": [*_NUMBER_ARRAYS, "{5e-324,1.7e308}", "{" + "1," * 5000 + "1}"],
    "interval": ["0", "-1 day", "1 microsecond", "2 days", "178000000 years"],
    "point": ["(0,0)", "(NaN,1)", "(1e308,-1e308)"],
    "bytea": _BYTES,
    "bytea[]": ["{}", "{NULL}", "{a,b,c}", "{{a},{b}}"],
    **{name: [0, 1, -1, -2, 2**62] for name in ("bigint", "pgclust.outcome", "pgclust.fit")},
    "regclass": ["t", "m", "pg_class", "pg_class_oid_index", 0, 1],
    "oid": [0, 16, 600, 701, 1022, 2**32 - 1],
    "pgclust.packed_bigints": _BYTES,
    "pgclust.packed_floats": _BYTES,
    "public.cftree": _BYTES,
}
POLYMORPHIC = [
    "1",
    "'a'::text",
    "NULL::int",
    "ARRAY[[1]]",
    "'{}'::int[]",
    "ARRAY['a', NULL]",
    "ROW(1, 2)",
    "0::bigint",
    "point(1, 'NaN')",
    "ARRAY[1, NULL]",
    "cube(1, 2)",
    "repeat('a', 50000)",
]
# Ordinary arguments that send a call down other paths, and so come beside the bad ones.
COMPANY = [
    {"weight_column": "'w'", "min_points": "4", "min_cluster_size": "5"},
    {"partition_by": "'g'"},
    {"standardize": "true"},
    {"time_column": "'day'", "time_eps": "'1 day'"},
    {"features": "'v'"},
    {"id_column": "'name'"},
    {"eps": "NULL", "sigma": "NULL"},
    {"k": "NULL"},
]


def json_object(random, keys):
    return "{" + ", ".join(f'"{key}": {random.choice(JSON_VALUES)}' for key in random.sample(keys, 1)) + "}"


def bad_value(random, name, kind, keys):
    """A type that is new to the extension fails here, until it has values of its own."""
    if kind in ANY_TYPE:
        return random.choice(POLYMORPHIC)
    if random.random() < 0.06:
        return "NULL"
    if kind == "jsonb":
        return quote(random.choice(JSON_VALUES) if random.random() < 0.2 else json_object(random, keys))
    fitting = BY_NAME.get(name, COLUMNS if name.endswith("_column") else [])
    return quote(str(random.choice(fitting if fitting and random.random() < 0.85 else BY_TYPE[kind])))


def changes(random, function, keys):
    changed = {}
    for company in COMPANY:
        if random.random() < 0.15:
            changed |= {name: value for name, value in company.items() if name in function.types}
    if "source" in function.types and random.random() < 0.4:
        changed["source"] = quote(random.choice(SOURCES))
    names = list(function.types)
    # Numbers get past the checks, and so reach the kernels.
    weights = [3 if kind in ("integer", "double precision") else 1 for kind in function.types.values()]
    for name in random.choices(names, weights, k=random.choice((1, 1, 2))) if names else ():
        changed[name] = bad_value(random, name, function.types[name], keys)
    return changed


@pytest.fixture(scope="module")
def catalog(user):
    user.execute("SET pgclust.max_memory = '200MB'")
    return functions(user)


@pytest.fixture(scope="module")
def keys(catalog):
    return (
        sorted({name for function in catalog if function.is_public for name in function.types}) + OPTION_KEYS
    )


def test_the_good_arguments_are_good(user, catalog):
    """Otherwise the other tests would meet the same first error every time."""
    public = [function for function in catalog if function.is_public]
    assert set(ALGORITHMS) < {function.name for function in public}
    for function in public:
        with user.transaction(force_rollback=True):
            user.execute(function.query())


@pytest.mark.parametrize("is_public", [True, False], ids=["public", "internal"])
def test_every_function(user, catalog, keys, is_public):
    def queries():
        for function in (function for function in catalog if function.is_public == is_public):
            random = generator(function.name, function.types)
            for _ in range(12 * LENGTH if function.types else 1):
                changed = changes(random, function, keys)
                if not is_public:
                    kinds = function.types.items()
                    changed = {name: bad_value(random, name, kind, keys) for name, kind in kinds}
                yield function.query(**changed)

    expect_no_faults(run_trial(user, query) for query in queries())


def test_every_task_with_json_that_no_function_would_send(user, catalog):
    def queries():
        for function in catalog:
            task = re.search(r"pgclust\.(?:label_batches|records|write)\('(\w+)'", function.body)
            if not (task and function.types):
                continue
            random = generator("task", function.name)
            good = {name: f"({value})::{function.types[name]}" for name, value in function.good().items()}
            good |= dict(re.findall(r"'(table|measures)', ('\w+'|true|false)", function.body))
            if "tree" in good:
                good["tree"] = f"encode({good['tree']}, 'base64')"
            listed = ", ".join(f"'{name}', {value}" for name, value in good.items())
            for _ in range(8 * LENGTH):
                change = f"|| {quote(json_object(random, list(good)))}"
                if random.random() < 0.15:
                    change = f"- '{random.choice(list(good))}'"
                if function.writes and random.random() < 0.9:
                    entry = "write"
                else:
                    own = "label_batches" if "pgclust.label_batches(" in function.body else "record_rows"
                    entry = random.choice([own] * 8 + ["label_batches", "record_rows"])
                given = f"'{task[1]}', pgclust.checked_arguments(jsonb_build_object({listed}) {change})"
                yield f"SELECT pgclust.fail(failure) FROM pgclust.{entry}({given}, 'public')"

    expect_no_faults(run_trial(user, query) for query in queries())


def test_transitions_with_a_live_state(user, keys):
    def queries():
        random = generator("transitions")
        starts = [
            "pgclust.cf_add_point(NULL, '{1, 2}')",
            "pgclust.cf_add_tree(NULL, (SELECT tree FROM trees))",
        ]
        for _ in range(60 * LENGTH):
            state = random.choice(starts)
            for _ in range(random.randrange(3)):
                point, threshold, options = (
                    bad_value(random, "", kind, OPTION_KEYS)
                    for kind in ("double precision[]", "double precision", "jsonb")
                )
                state = random.choice(
                    [
                        f"pgclust.cf_add_point({state}, {point})",
                        f"pgclust.cf_add_point({state}, {point}, {threshold}, {options})",
                        f"pgclust.cf_add_tree({state}, (SELECT tree FROM trees))",
                    ]
                )
            ends = ", ".join(["pgclust.cf_finish(h)"] * random.choice((1, 1, 2)))
            yield f"SELECT {ends} FROM {state} h"

    expect_no_faults(run_trial(user, query) for query in queries())


@pytest.mark.parametrize(
    "kind", ["float8[]", "point", "cube", pytest.param("geometry", marks=pytest.mark.postgis)]
)
def test_damaged_bytes_of_a_point(user, kind):
    good = {"point": "point(1, 2)", "cube": "cube(ARRAY[1, 2])", "geometry": "ST_Point(1, 2)"}
    (point,) = user.execute(f"SELECT pgclust.point_bytes({good.get(kind, 'ARRAY[1, 2]')})").fetchone()

    def queries():
        random, typed = generator("points", kind), f"'{kind}'::regtype"
        for _ in range(40 * LENGTH):
            damaged = bytearray(point + bytes(8))[: random.choice([len(point)] * 3 + [*range(4, 64, 4), 30])]
            damaged[random.randrange(len(damaged))] = random.choice((0, 1, 2, 4, 32, 128, 255))
            value = f"{quote(bytes(damaged))}::bytea"
            start = f"pgclust.fit_start('dbscan', '{{1, 1}}', NULL, {typed}, '')"
            yield f"SELECT pgclust.cluster_in_model('m', {value}, {typed})"
            yield f"SELECT pgclust.cluster_in_fit(pgclust.fit_finish(pgclust.fit_state({start}, '', {value})), {value})"

    expect_no_faults(run_trial(user, query) for query in queries())


def test_a_source_that_calls_itself_ends(user):
    view = "CREATE VIEW endless AS SELECT id, cluster AS x FROM dbscan('endless', 'x', 1)"
    with refused(user, "54000", "calls are nested more than 16 deep"):
        user.execute(f"{view}; TABLE endless")
