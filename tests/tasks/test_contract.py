"""What every algorithm promises. The registry and the signatures say which there are and what they take.

Each runs on its defaults, with k only where it insists. Run one with `-k NAME`.
"""

import math
import time
import tracemalloc
from collections import Counter, defaultdict
from contextlib import contextmanager
from functools import cached_property

import numpy as np
import pytest
from psycopg import errors
from psycopg.rows import namedtuple_row
from psycopg.types.json import Jsonb

import pgclust
from pgclust_engine.algorithms import algorithm_names, find_algorithm
from queries import call, fill, interrupted_after, messages, refused

pytestmark = pytest.mark.both_engines

ROW_PER_MEMBERSHIP = {"clique"}
# These count rows, and so have no default beside a weight_column.
LEAST_WEIGHTS = {"min_points": 5, "min_cluster_size": 10}
BLOB_SIZES = (130, 100, 70)
COUNT = sum(BLOB_SIZES)
IDS = range(1, COUNT + 1)
BLOB = dict(zip(IDS, np.random.default_rng(1).permutation(np.repeat(range(3), BLOB_SIZES)), strict=True))
# Just past the size at which several algorithms start to sample.
LARGE = 33_000


@pytest.fixture(scope="module", autouse=True)
def _tables(module_db, placement):
    """`blobs` has three round clusters that are apart along each axis. `large` has twelve, and noise."""
    random = np.random.default_rng(0)
    centres = np.array([(10, 30), (30, 50), (50, 10)])
    rows = ((row, *(centres[BLOB[row]] + random.normal(size=2)).tolist()) for row in IDS)
    fill(module_db, "blobs", "id integer PRIMARY KEY, x float8, y float8", rows)
    if placement == "server":
        module_db.execute("SELECT pgclust.set_ceilings(threads => 3)")
    module_db.execute(f"""
        SELECT setseed(0.5);
        CREATE UNLOGGED TABLE large AS
        SELECT id, CASE WHEN id % 13 = 0 THEN random() * 80 ELSE id % 4 * 20 + 3 * (random() + random()) END AS x,
               CASE WHEN id % 13 = 0 THEN random() * 60 ELSE id % 3 * 20 + 3 * (random() + random()) END AS y,
               ARRAY(SELECT random() + 0 * id FROM generate_series(1, 16)) AS wide
        FROM generate_series(1, {LARGE}) id""")


class Subject:
    """One algorithm's SQL function. Every result that it fetches is checked for the common shape."""

    def __init__(self, connection, name):
        self.connection, self.name = connection, name
        self.engine = find_algorithm(name)
        self.declared = [argument.name for argument in self.engine.signatures[0].arguments]
        # A method that scales each feature by itself has no use for it.
        self.standardize = {"standardize": True} if "standardize" in self.declared else {}
        self.least_weights = {key: value for key, value in LEAST_WEIGHTS.items() if key in self.declared}
        try:
            with connection.transaction():
                connection.execute(f"SELECT FROM {name}('SELECT * FROM blobs LIMIT 0', 'x, y')")
            self.required = {}
        except errors.DataError:
            self.required = {"k": 3}

    def arguments(self, **named):
        return self.required | (self.least_weights if "weight_column" in named else {}) | named

    def sql(self, source, features="x, y", function=None, **named):
        return call(function or self.name, source, features, **self.arguments(**named)).as_string()

    def fetch(self, *positional, **named):
        cursor = self.connection.cursor(row_factory=namedtuple_row)
        return cursor.execute(f"SELECT * FROM {self.sql(*positional, **named)}").fetchall()

    def __call__(self, source, features="x, y", *, ids=IDS, weight=None, **named):
        rows = sorted(self.fetch(source, features, **named), key=identity)
        listed = [identity(row) for row in rows]
        assert (sorted(set(listed)) if self.name in ROW_PER_MEMBERSHIP else listed) == list(ids)
        assert len({(identity(row), row.cluster) for row in rows}) == len(rows)
        sizes, first = Counter(), {}
        for row in rows:
            assert (row.id is None) != (row.key is None)
            assert row.kind in (("noise", "skipped") if row.cluster is None else ("core", "border", "member"))
            assert row.kind != "skipped" or set(row[4:]) <= {None}
            assert not any(isinstance(value, float) and math.isnan(value) for value in row)
            if row.cluster is not None:
                sizes[row.cluster] += weight(row.id) if weight else 1
                first.setdefault(row.cluster, identity(row))
        # No gaps, the heaviest first, and ties to the smallest id.
        assert sorted(sizes, key=lambda n: (-sizes[n], first[n], n)) == list(range(len(sizes)))
        return rows

    @cached_property
    def plain(self):
        return self("blobs")

    def needs(self, argument):
        if argument not in self.declared:
            pytest.skip(f"{self.name} takes no {argument}")


@pytest.fixture(scope="module", params=algorithm_names())
def subject(request, module_db):
    return Subject(module_db, request.param)


@pytest.fixture
def run(subject, sql):
    """The subject, in a transaction that is rolled back."""
    return subject


def identity(row):
    return row.key if row.id is None else row.id


def labels(rows):
    return [(row.id, row.cluster, row.kind) for row in rows]


def without_ids(rows):
    return [(row.cluster, row.kind, *row[4:]) for row in rows]


def clusters(rows):
    """The sets of ids, whatever their numbers."""
    members = defaultdict(list)
    for row in rows:
        if row.cluster is not None:
            members[row.cluster].append(row.id)
    return sorted(members.values())


def assert_finds_the_blobs(rows):
    found = [{BLOB[row] for row in members} for members in clusters(rows)]
    assert all(len(blobs) == 1 for blobs in found)
    assert set().union(*found) == {0, 1, 2}
    # A method may keep only the dense middle of each.
    assert len({row.id for row in rows if row.cluster is not None}) > COUNT / 3


@pytest.mark.server_only
def test_the_signature_has_the_common_form(run, sql):
    query = """SELECT pronargs - pronargdefaults, pg_get_function_result(oid), obj_description(oid), prosecdef
               FROM pg_proc WHERE proname = %s"""
    without_default, result, comment, definer = sql.execute(query, [run.name]).fetchone()
    assert (run.declared[:2], run.declared[-1], without_default) == (["source", "features"], "options", 2)
    assert {"params", "id_column", "missing", "partition_by"} <= set(run.declared)
    assert result.startswith("TABLE(id bigint, cluster integer, kind text, key text")
    assert comment
    assert not definer


def test_an_unknown_option_is_refused(run, sql):
    with refused(sql, "22023", 'unrecognized option "no_such_key"'):
        run("blobs", options=Jsonb({"no_such_key": 1}))


def test_the_defaults_find_plain_clusters(run):
    assert_finds_the_blobs(run.plain)


def test_rows_with_missing_values_are_skipped_and_change_nothing(run, sql):
    source = """SELECT * FROM blobs UNION ALL
                VALUES (-3, NULL, 1::float8), (-2, 'NaN'::float8, 1), (-1, 1, 'Infinity'), (0, '-Infinity', NULL)"""
    ids = range(-3, COUNT + 1)
    with messages(sql, "warning") as received:
        rows = run(source, ids=ids)
    assert [text for _, text, _ in received] == ['skipped 4 rows with a missing value in "x", "y"']
    assert [row.kind for row in rows[:4]] == ["skipped"] * 4
    assert rows[4:] == run.plain
    assert "skipped" not in {row.kind for row in run(source, ids=ids, missing="mean")}
    with refused(sql, "22004", "has a missing value"):
        run(source, missing="error")
    assert {row.kind for row in run("SELECT id, NULL::float8 AS x, y FROM blobs")} == {"skipped"}


@pytest.mark.parametrize("count", [0, 1, 2, 3])
def test_no_row_or_very_few(run, count):
    for named in ({}, run.standardize):
        rows = run(f"SELECT * FROM blobs WHERE id <= {count}", ids=range(1, count + 1), **named)
        assert "skipped" not in {row.kind for row in rows}


def test_one_feature_or_a_constant_one(run):
    assert len(clusters(run("blobs", "x"))) > 1
    assert clusters(run("SELECT id, x, 7 AS y FROM blobs"))


@pytest.mark.parametrize(
    "values", ["0 AS x, 0 AS y", "0.1 AS x, -1e9 AS y", "id % 3 * 0.1 AS x, id % 3 AS y"]
)
def test_equal_rows_get_equal_clusters(run, values):
    of_row = defaultdict(set)
    for row in run(f"SELECT id, {values} FROM blobs"):
        of_row[row.id].add((row.cluster, row.kind))
    period = 3 if "%" in values else 1
    assert all(of_row[row] == of_row[row + period] for row in IDS[:-period])


@pytest.mark.parametrize(
    ("columns", "expression", "key"),
    [
        ("a", "'é \"' || lpad(id::text, 3, '0')", 'é "{:03}'),
        ("a", "lpad(id::text, 32, '0')::uuid", "00000000-0000-0000-0000-{:012}"),
        ("b, a", "lpad(id::text, 3, '0')", '["same", "{:03}"]'),
        ("a", "(id + 9007199254740992)::numeric", None),
    ],
    ids=["text", "uuid", "composite", "numeric"],
)
def test_any_type_of_key_gives_the_same_result(run, sql, columns, expression, key):
    sql.execute(f"""CREATE TABLE keyed AS SELECT {expression} AS a, 'same' AS b, x, y FROM blobs;
                    ALTER TABLE keyed ADD PRIMARY KEY ({columns})""")
    ids = [key.format(row) if key else row + 2**53 for row in IDS]
    assert without_ids(run("keyed", ids=ids)) == without_ids(run.plain)


def test_bad_ids_are_refused(run, sql):
    with refused(sql, "23505", "id"):
        run("SELECT greatest(id, 2) AS id, x, y FROM blobs")
    with refused(sql, "22004", "id"):
        run("SELECT nullif(id, 2) AS id, x, y FROM blobs")


def test_each_partition_is_clustered_on_its_own(run):
    source = """SELECT 2 * id AS id, x, y, 'a' AS part FROM blobs UNION ALL SELECT 2 * id + 1, x, y, NULL FROM blobs
                UNION ALL SELECT 1, 10, 30, 'alone'"""
    found = clusters(run(source, ids=range(1, 2 * COUNT + 2), partition_by="part"))
    found = [members for members in found if members != [1]]
    assert all(len({row % 2 for row in members}) == 1 for members in found)
    named, unnamed = (sorted([row // 2 for row in m] for m in found if m[0] % 2 == odd) for odd in (0, 1))
    assert named == unnamed != []
    # An algorithm that sees all partitions at once may derive its defaults from all of them.
    assert run.engine.takes_partitions or named == clusters(run.plain)


def test_weights(run, sql):
    run.needs("weight_column")

    def weighted(expression, weight):
        return run(f"SELECT *, ({expression})::float8 AS w FROM blobs", weight_column="w", weight=weight)

    unweighted = run("blobs", **run.least_weights)
    assert labels(weighted("1", None)) == labels(unweighted)
    assert clusters(weighted("id % 4 * 0.75", lambda row: row % 4 * 0.75))
    weightless = {row for (row,) in sql.execute("SELECT id FROM blobs WHERE x < 20")}
    rows = weighted("(x >= 20)::integer", lambda row: row not in weightless)
    assert clusters(rows) != clusters(unweighted)
    assert {row.id for row in weighted("nullif(id, 2) * 0 + 1", None) if row.kind == "skipped"} == {2}
    for extreme in (0, 2.0**-1000, 2.0**1000):
        weighted(repr(extreme), lambda _, extreme=extreme: extreme)
    with refused(sql, "22023", "negative"):
        weighted("id - 2", None)


@pytest.mark.parametrize("power", [-1000, 1000])
def test_the_unit_of_the_features_does_not_matter(run, power):
    unit = f"2::float8 ^ {power}"
    assert labels(run(f"SELECT id, x * {unit} AS x, y * {unit} AS y FROM blobs")) == labels(run.plain)


def test_a_distant_origin_loses_no_digits(run):
    assert_finds_the_blobs(run("SELECT id, x + 1e12 AS x, y - 1e12 AS y FROM blobs"))


@pytest.mark.parametrize(
    "values",
    [
        "(x - 30) * 7e306 AS x, (y - 30) * 7e306 AS y",
        "round(x) * '5e-324'::float8 AS x, round(y) * '5e-324'::float8 AS y",
        "x * 1e300 AS x, y * 1e-300 AS y",
        "CASE id WHEN 1 THEN 1.7e308 WHEN 2 THEN -1.7e308 ELSE x END AS x, y",
    ],
    ids=["largest", "smallest", "mixed", "outliers"],
)
def test_the_ends_of_the_range_of_a_float(run, values):
    assert "skipped" not in {row.kind for row in run(f"SELECT id, {values} FROM blobs")}


def test_standardize_removes_the_units(run):
    rows = run("SELECT id, x * 2 ^ 40 AS x, y / 2 ^ 40 AS y FROM blobs", **run.standardize)
    assert labels(rows) == labels(run("blobs", **run.standardize))
    assert_finds_the_blobs(rows)


def test_the_order_of_the_rows_does_not_matter(run):
    assert run("SELECT * FROM blobs ORDER BY md5(id::text)") == run.plain


def test_a_seed_repeats_its_result(run):
    run.needs("seed")
    source = f"SELECT id, wide[1] AS x, wide[2] AS y FROM large WHERE id <= {COUNT}"
    for seed in (7, -(2**31)):
        assert run(source, seed=seed) == run(source, seed=seed)
    assert run(source) == run(source, seed=0)


@contextmanager
def traced(connection, placement):
    """Yields a list that gets the peak of the engine's memory. NumPy reports its arrays to tracemalloc."""
    peak = []
    if placement == "client":
        tracemalloc.start()
    else:
        connection.execute("""
            CREATE FUNCTION peak_bytes() RETURNS bigint LANGUAGE plpython3u AS
            'import tracemalloc; peak = tracemalloc.get_traced_memory()[1]; tracemalloc.stop(); return peak';
            DO LANGUAGE plpython3u 'import tracemalloc; tracemalloc.start()'""")
    try:
        with connection.transaction():
            yield peak
    finally:
        peak += (
            tracemalloc.get_traced_memory()[1:]
            if placement == "client"
            else connection.execute("SELECT peak_bytes()").fetchone()
        )
        tracemalloc.stop()


def test_a_large_input_stays_in_the_memory_limit_with_one_result_for_any_thread_count(run, sql, placement):
    def digest():
        if placement == "server":
            return sql.execute(
                f"SELECT sum(hash_record_extended(r, 0)), count(DISTINCT id) FROM {run.sql('large')} r"
            ).fetchone()
        found = pgclust.connect(sql, engine="client").call(run.name, "large", ["x", "y"], **run.required)
        numbers = [name for name in found.columns if name not in ("kind", "key")]
        return hash((*found.kind, *(found[name].tobytes() for name in numbers))), len(np.unique(found.id))

    sql.execute("SET LOCAL pgclust.max_memory = '40MB'; SET LOCAL pgclust.threads = 1")
    alone = digest()
    assert alone[1] == LARGE
    # The first run has loaded the kernels.
    sql.execute("SET LOCAL pgclust.threads = 3")
    with traced(sql, placement) as peak:
        together = digest()
    assert together == alone
    assert 8 * LARGE < peak[0] < 40 * 2**20


def test_too_little_memory_is_refused_with_the_need(run, sql):
    sql.execute("SET LOCAL pgclust.max_memory = '16kB'")
    with refused(sql, "53200", "pgclust.max_memory is 16 kB"):
        run("large")


def test_a_call_has_the_rights_of_its_caller(run, sql):
    visible = run("SELECT * FROM blobs WHERE id <= 200", ids=range(1, 201))
    sql.execute("SET LOCAL ROLE ordinary")
    with refused(sql, "42501", "permission denied"):
        run("blobs")
    sql.execute("RESET ROLE; GRANT SELECT (id, x) ON blobs TO ordinary; SET LOCAL ROLE ordinary")
    with refused(sql, "42501", "permission denied"):
        run("blobs")
    sql.execute("""
        RESET ROLE; GRANT SELECT (y) ON blobs TO ordinary;
        ALTER TABLE blobs ENABLE ROW LEVEL SECURITY; CREATE POLICY early ON blobs USING (id <= 200);
        SET LOCAL ROLE ordinary; SET LOCAL transaction_read_only = on""")
    assert run("blobs", ids=range(1, 201)) == visible


def test_a_cancel_takes_effect_and_the_session_goes_on(run, sql, placement):
    expected, named = run.plain, {"k": 1000} if "k" in run.declared else {}

    def seconds_to_cancel(features):
        # Uniform rows in many dimensions are slow for most. The others are called again and again.
        endless = run.sql("SELECT * FROM large WHERE 0 < @", features, **named).replace("@'", "' || turn")
        started = time.monotonic()
        if placement == "client":
            with interrupted_after(0.4):
                while True:
                    pgclust.connect(sql, engine="client").call(
                        run.name, "large", features.split(", "), **run.arguments(**named)
                    )
            return time.monotonic() - started
        with refused(sql, "57014", "statement timeout"):
            sql.execute("SET LOCAL statement_timeout = 400")
            sql.execute(f"SELECT count(*) FROM generate_series(1, 100000) turn, {endless}")
        return time.monotonic() - started

    try:
        with sql.transaction():
            run.fetch("SELECT * FROM large LIMIT 20", "wide")
        features = "wide"
    except errors.ProgramLimitExceeded as error:
        # A method for few dimensions must name one that takes more.
        assert any(other in error.diag.message_hint for other in algorithm_names() if other != run.name)  # noqa: PT017
        features = "x, y"
    # Far above the half second that is promised, and a second try, so that a busy machine does not fail the test.
    assert seconds_to_cancel(features) < 2 or seconds_to_cancel(features) < 2
    assert run("blobs") == expected


def test_further_tables_speak_of_the_same_clusters(run, sql):
    functions = [function.name for function in run.engine.signatures if function.table]
    if not functions:
        pytest.skip(f"{run.name} has no further table")
    for function in functions:
        assert run.fetch("SELECT * FROM blobs LIMIT 0", function=function) == []
        for odd in ("SELECT * FROM blobs LIMIT 1", "SELECT id, 1 AS x, 1 AS y FROM blobs"):
            assert {getattr(row, "cluster", 0) for row in run.fetch(odd, function=function)} <= {0, None}
        rows = run.fetch("blobs", function=function)
        assert rows == run.fetch("SELECT * FROM blobs ORDER BY id DESC", function=function) != []
        if "cluster" in rows[0]._fields and "sigma" not in rows[0]._fields:
            assert {row.cluster for row in rows} - {None} == {row.cluster for row in run.plain} - {None}


@pytest.fixture
def mixed(run, sql):
    """A table `t` for all common arguments at once, these as options, and each row's first entry in the result."""
    sql.execute("""CREATE TABLE t AS
                   SELECT id, CASE WHEN id % 50 > 0 THEN x END AS x, y * 20 AS y, id % 2 AS part, 1 + id % 7 / 6 AS w
                   FROM blobs""")
    options = {"partition_by": "part", **run.standardize}
    options = run.arguments(**options, **({"weight_column": "w"} if "weight_column" in run.declared else {}))
    firsts = {row.id: row for row in reversed(run.fetch("t", **options))}
    rows = [firsts[row] for row in IDS]
    assert len(clusters(rows)) > 1
    return Jsonb(options), rows


def test_cluster_table_writes_what_the_function_returns(run, sql, mixed):
    options, rows = mixed
    query = (
        "SELECT changed FROM cluster_table('t', 'x, y', %s, %s, kind_column => 'kind', output_table => %s)"
    )
    for changed in (COUNT, 0):
        assert sql.execute(query, [run.name, options, "o"]).fetchone() == (changed,)
        assert sql.execute("SELECT * FROM o ORDER BY id").fetchall() == labels(rows)
    sql.execute(query, [run.name, options, None])
    assert sql.execute("SELECT id, cluster, kind FROM t ORDER BY id").fetchall() == labels(rows)


def test_a_model_repeats_the_fit_or_is_refused(run, sql, mixed):
    options, rows = mixed
    fit = "SELECT cluster_fit('m', 't', 'x, y', %s, %s)"
    if not run.engine.has_model:
        with refused(sql, "0A000", f"{run.name} has no model"):
            sql.execute(fit, [run.name, options])
        return
    sql.execute(fit, [run.name, options])
    predicted = sql.execute("SELECT * FROM cluster_predict_measures('m', 't') ORDER BY id").fetchall()
    assert [row[:3] for row in predicted] == labels(rows)
    for row, (*_, measures) in zip(rows, predicted, strict=True):
        numbers = {
            key: value for key, value in list(row._asdict().items())[4:] if isinstance(value, int | float)
        }
        assert {key: float(value) for key, value in measures.items()} == pytest.approx(numbers)
    far = "SELECT 1 AS id, 1.7e308 AS x, -1.7e308 AS y, 0 AS part, 1 AS w"
    assert len(sql.execute("SELECT * FROM cluster_predict('m', %s)", [far]).fetchall()) == 1
