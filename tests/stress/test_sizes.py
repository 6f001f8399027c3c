"""Long values count against pgclust.max_memory as they are, and an oversized argument never reaches Python."""

import re
from pathlib import Path

import psycopg
import pytest

from queries import messages, refused

# The memory limit, PostgreSQL's own work_mem, and what the allocator holds on to.
ALLOWED_MB = 48


@pytest.fixture(scope="module", autouse=True)
def _tables(module_db):
    """Each holds more than 100 MB of text, and has its long values last."""
    module_db.execute("""
        CREATE TABLE distinct_texts AS
        SELECT id, id % 100 AS x, repeat(md5(id::text), CASE WHEN id > 3000 THEN 640 ELSE 1 END) AS long
        FROM generate_series(1, 8500) id;
        CREATE TABLE few_texts AS
        SELECT id, x, CASE WHEN id > 3000 THEN repeat(md5((id % 3)::text), 640) ELSE 'short' END AS long
        FROM distinct_texts""")


@pytest.fixture
def watched(server, module_db):
    """A warm connection with a small limit. Afterwards, its peak memory must not have grown far."""

    def peak():
        return int(re.search(r"VmHWM:\s+(\d+)", status.read_text())[1]) / 1024

    with server.connect(module_db.info.dbname) as connection:
        status = Path(f"/proc/{connection.info.backend_pid}/status")
        for function in ("dbscan", "kmeans", "birch", "hdbscan"):
            connection.execute(
                f"SELECT count(*) FROM {function}('SELECT id, x FROM few_texts LIMIT 50', 'x', 2)"
            )
        connection.execute("SET pgclust.max_memory = '16MB'; SET jit = off")
        before = peak()
        yield connection
        assert peak() - before < ALLOWED_MB


@pytest.mark.parametrize(
    ("call", "rows"),
    [
        ("dbscan('distinct_texts', 'x', 1, id_column => 'long')", 8500),
        ("kmeans('few_texts', 'x', 2, partition_by => 'long')", 8500),
        ("k_distance('SELECT * FROM few_texts', 'x', partition_by => 'long')", 8500),
        ("cluster_summary('few_texts', 'x', 'long')", 4),
    ],
)
def test_long_values_pass_in_small_batches(watched, call, rows):
    assert watched.execute(f"SELECT count(*) FROM {call}").fetchone() == (rows,)


@pytest.mark.parametrize(
    "call",
    [
        "dbscan('distinct_texts', 'x', 1, partition_by => 'long')",
        "kmeans('distinct_texts', 'x', 2, id_column => 'long')",
        "cluster_score('distinct_texts', 'x', 'long')",
        "kmeans_centres('SELECT id, id AS x FROM generate_series(1, 100000) id', 'x', 1, partition_by => 'id')",
        "dbscan('SELECT repeat(''a'', 3000000) AS id, 1 AS x', 'x', 1)",
        pytest.param(
            "dbscan('SELECT id, ST_Buffer(ST_Point(id, 0), 1, 8000) AS g FROM generate_series(1, 300) id', 'g', 1)",
            marks=pytest.mark.postgis,
        ),
    ],
)
def test_what_must_be_kept_is_refused_in_time(watched, call):
    with refused(watched, "53200", "pgclust.max_memory is 16 MB"):
        watched.execute(f"SELECT count(*) FROM {call}")


def test_a_ragged_array_does_not_swell_its_batch(watched):
    source = """SELECT id, array_fill(1::float8, ARRAY[CASE WHEN id < 50 THEN 2 ELSE 4000 END]) AS v
                FROM generate_series(1, 5000) id"""
    with refused(watched, "2202E", "rows of different lengths"):
        watched.execute("SELECT count(*) FROM dbscan(%s, 'v', 1)", [source])


@pytest.fixture(scope="module")
def large_tree(module_db):
    module_db.execute("""
        CREATE TABLE large_tree AS SELECT cf_tree(v, 0, '{"max_entries": 2000}') AS tree
        FROM (SELECT ARRAY(SELECT random() + 0 * id FROM generate_series(1, 2000)) AS v
              FROM generate_series(1, 1200) id) s""")


@pytest.mark.usefixtures("large_tree")
@pytest.mark.parametrize(
    "value",
    [
        "cf_describe(tree)",
        "cf_entries(tree)",
        "cf_cluster(tree, 2)",
        "cf_merge(tree)",
        "cf_predict(tree, array_fill(0, '{2000}'))",
    ],
)
def test_a_tree_past_the_limit_is_refused_unopened(watched, value):
    with refused(watched, "53200", "The memory is for the CF-tree"):
        watched.execute(f"SELECT {value} FROM large_tree")


LONG_OPTIONS = "(SELECT jsonb_object_agg(n, n) FROM generate_series(1, 50000) n)"
LONG_NUMBERS = "(SELECT jsonb_build_object('a', jsonb_agg(1e100000)) FROM generate_series(1, 2000))"
LONG_POINT = "array_fill(1::float8, '{1000000}')"


@pytest.mark.parametrize(
    ("query", "message"),
    [
        *(
            (query.format(options), message)
            for options, message in (
                (LONG_OPTIONS, "options has .* limit of 65536"),
                (LONG_NUMBERS, "100001 digits"),
            )
            for query in (
                "dbscan('few_texts', 'x', options => {})",
                "kmeans_centres('few_texts', 'x', 2, options => {})",
                "cluster_fit('m', 'few_texts', 'x', options => {})",
                "cluster_table('few_texts', 'x', options => {})",
                "cf_cluster((SELECT cf_tree(ARRAY[1])), 1, options => {})",
                "cf_tree(ARRAY[1], 1, {})",
            )
        ),
        (f"cf_tree({LONG_POINT})", "1000000 dimensions, more than the limit of 4096"),
        (f"cf_tree({LONG_POINT}, 1)", "1000000 dimensions"),
        (f"cf_tree({LONG_POINT}, 1, '{{}}')", "1000000 dimensions"),
        (f"cf_predict((SELECT cf_tree(ARRAY[1])), {LONG_POINT})", "1000000 dimensions"),
        (f"dbscan_sweep('few_texts', 'x', {LONG_POINT})", "eps_values has 1000000 values"),
        ("dbscan('few_texts', 'x', params => array_fill('a'::text, '{70000}'))", "params has 70000 values"),
        ("dbscan(repeat(' ', 9000000) || 'few_texts', 'x')", "arguments has .* limit of 8388608"),
        (
            "dbscan('few_texts', (SELECT string_agg('c' || n, ',') FROM generate_series(1, 90000) n))",
            "limit of 1664 columns",
        ),
    ],
)
def test_an_oversized_argument_is_refused(sql, query, message):
    with pytest.raises(psycopg.errors.ProgramLimitExceeded, match=message):
        sql.execute(f"SELECT {query}")


@pytest.mark.parametrize("function", ["hdbscan", "optics", "k_distance"])
@pytest.mark.parametrize("metric", ["cosine", "euclidean"])
def test_embeddings_are_held_once(sql, function, metric):
    """The 1,000 rows take 8 MB."""
    sql.execute("SET LOCAL pgclust.max_memory = '12MB'")
    source = """SELECT id, array_fill(id % 7 + 1, '{2000}')::real[] || sin(id)::real AS v
                FROM generate_series(1, 1000) id"""
    assert sql.execute(f"SELECT * FROM {function}(%s, 'v', metric => %s)", [source, metric]).rowcount == 1000


@pytest.mark.parametrize("places", [1, 3])
def test_copies_of_a_row_stay_out_of_the_halos(sql, places):
    sql.execute("SET LOCAL pgclust.max_memory = '2MB'")
    source = f"SELECT id, id % {places} * 9 AS x FROM generate_series(1, 60000) id"
    with messages(sql, "debug1") as received:
        found = sql.execute(
            "SELECT kind, count(*) FROM dbscan(%s, 'x', 1, 5) GROUP BY cluster, kind", [source]
        )
        assert found.fetchall() == [("core", 60000 // places)] * places
    assert f"pgclust: {5 * places} rows lie in halos" in [text for _, text, _ in received]
