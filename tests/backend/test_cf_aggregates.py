import hashlib
import struct
import subprocess

import psycopg
import pytest
from psycopg import errors

from queries import live_objects

POINTS = (
    "(SELECT i, i % 3 AS g, ARRAY[i % 3 * 100 + i % 7, i % 5]::float8[] AS p FROM generate_series(1, {}) i) s"
)
SMALL = "(SELECT cf_tree(ARRAY[x], 1) FROM unnest('{0, 1, 10, 11, 12, 30}'::float8[]) x)"

# Format version 1, for (0, 0), (1, 0), (9, 5) at threshold 1. Never change it: users have such values.
VERSION_1 = bytes.fromhex(
    "5047434665c7893e1057c3340e8da557e3195d125e06713fb65169e59ee7b1ddd2b9a9b60100000002000000"
    "10000000102700000200000000000000000000000000f03f0000000000000040000000000000e03f00000000"
    "0000e03f0000000000000000000000000000f03f000000000000000000000000000022400000000000001440"
)


def one(connection, query, *values):
    return connection.execute(query, values or None).fetchone()


def refused(sql, error, message, query, *values):
    with pytest.raises(error, match=message) as raised, sql.transaction():
        sql.execute(query, values or None)
    assert "Traceback" not in str(raised.value)
    assert "pgclust_engine" not in str(raised.value)


def live_states(connection):
    return live_objects(connection, "PendingTree", "CFTree")


def test_entries_clusters_and_predictions(sql):
    assert sql.execute(f"SELECT * FROM cf_cluster({SMALL}, 2)").fetchall() == [
        (0, 3, [11], pytest.approx((2 / 3) ** 0.5), 0),
        (1, 2, [0.5], 0.5, 0),
        (2, 1, [30], 0, 1),
    ]
    assert one(sql, f"SELECT array_agg(n) FROM cf_entries({SMALL})") == ([3, 2, 1],)
    assert one(sql, f"SELECT * FROM cf_describe({SMALL})") == (1, 1, 3, 6, 1, 16, 10000)
    query = (
        f"SELECT array_agg(cf_predict({SMALL}, ARRAY[x])) FROM unnest('{{-5, 7, 99, NULL, NaN}}'::float8[]) x"
    )
    assert one(sql, query) == ([1, 0, 2, None, None],)


@pytest.mark.parametrize(
    ("points", "arguments", "counts"),
    [
        ("ARRAY[1e9 + x] FROM unnest('{0, .1, .2, 5, 5.1, 5.2}'::float8[]) x", "0.5", [3, 3]),
        ("ARRAY[0.1, 0.7] FROM generate_series(1, 20)", """1e-9, '{"Branching": 2}'""", [20]),
        ("ARRAY[x, x] FROM generate_series(0, 2) x", """NULL, '{"weighted": true}'""", [2, 1]),
    ],
)
def test_small_cases(sql, points, arguments, counts):
    tree = f"(SELECT cf_tree(p, {arguments}) FROM (SELECT {points}) s(p))"
    assert one(sql, f"SELECT array_agg(n) FROM cf_entries({tree})") == (counts,)


@pytest.mark.parametrize("plan", ["enable_sort", "enable_hashagg"])
def test_groups_and_filters_agree_with_plain_aggregates(sql, plan):
    sql.execute(f"SET LOCAL {plan} = off")
    rows = sql.execute(f"""
        SELECT t.count, t.avg, t.odd, e.*, (SELECT n FROM cf_describe(t.odd_tree))
        FROM (SELECT cf_tree(p, NULL, '{{"max_entries": 9}}') AS tree, count(*), avg(p[1]),
                     cf_tree(p) FILTER (WHERE i % 2 = 1) AS odd_tree, count(*) FILTER (WHERE i % 2 = 1) AS odd
              FROM {POINTS.format(40_000)} GROUP BY g) t,
             LATERAL (SELECT sum(n), sum(n * centroid[1]) / sum(n), count(*) FROM cf_entries(t.tree)) e""").fetchall()
    assert len(rows) == 3
    for count, mean, odd, n, centroid, entries, odd_n in rows:
        assert (n, centroid, odd_n) == (count, pytest.approx(mean), odd)
        assert entries <= 9
    assert one(sql, "SELECT count(*) FROM pg_cursors WHERE name <> ''") == (0,)


def test_trees_roll_up(sql):
    days = f"SELECT cf_tree(p, 5) AS tree FROM {POINTS.format(900)} GROUP BY i % 10 UNION ALL SELECT NULL"
    merged = f"(SELECT cf_merge(tree) FROM ({days}) d)"
    assert one(sql, f"SELECT array_agg(n), max(radius) <= 5 FROM cf_entries({merged})") == ([300] * 3, True)


def test_nothing_gives_null(sql):
    assert one(sql, "SELECT cf_tree(NULL::float8[]), cf_tree('{NaN}'), cf_merge(NULL)") == (None, None, None)
    assert one(sql, "SELECT cf_tree('{1}') WHERE false") == (None,)
    assert one(sql, f"SELECT cf_predict(NULL, '{{1}}'), cf_predict({SMALL}, NULL)") == (None, None)
    assert one(sql, "SELECT count(*) FROM cf_entries(NULL)") == (0,)


def test_missing_values_and_a_raised_threshold_are_reported(db):
    messages = []
    db.add_notice_handler(lambda notice: messages.append(notice.message_primary))
    values = "('{}'::float8[]), ('{1, NULL}'), ('{1, 2}'), (NULL), ('{Infinity, 0}'), ('{5, 2}')"
    tree = f"""(SELECT cf_tree(p, 1, '{{"max_entries": 1}}') FROM (VALUES {values}) v(p))"""
    assert one(db, f"SELECT n, centroid FROM cf_entries({tree})") == (2, [3, 2])
    assert messages == [
        "cf_tree skipped 3 rows with a missing value",
        "threshold 1 was raised to keep the tree within 1 entries",
    ]


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        ("cf_tree(array_fill(1, ARRAY[i]))", errors.ArraySubscriptError, "have 1 and 2 values"),
        ("cf_tree('{{1, 2}}')", errors.ArraySubscriptError, "one-dimensional"),
        ("cf_tree(array_fill(1, ARRAY[4097]))", errors.ProgramLimitExceeded, "at most 4096 dimensions"),
        ("cf_tree('{1}', -1)", errors.InvalidParameterValue, "threshold must be at least 0"),
        ("cf_tree('{1}', 'NaN')", errors.InvalidParameterValue, "threshold must be finite"),
        ("cf_tree('{1}', i)", errors.InvalidParameterValue, "the same for all rows"),
        ("cf_tree('{1}', 1, '[]')", errors.InvalidParameterValue, "JSON object"),
        ("""cf_tree('{1}', 1, '{"branches": 3}')""", errors.InvalidParameterValue, 'option "branches"'),
        ("""cf_tree('{1}', 1, '{"branching": 1}')""", errors.InvalidParameterValue, "at least 2"),
        ("""cf_tree('{NaN}', 1, '{"missing": "error"}')""", errors.NullValueNotAllowed, "missing value"),
        ("""cf_tree('{1, -1}', 1, '{"weighted": true}')""", errors.InvalidParameterValue, "negative"),
        (
            "cf_merge((SELECT cf_tree(array_fill(x, ARRAY[i])) FROM abs(1) x))",
            errors.ArraySubscriptError,
            "1 and 2",
        ),
        (f"cf_predict({SMALL}, '{{1, 2}}')", errors.ArraySubscriptError, "2 dimensions, but the tree has 1"),
        (f"cf_cluster({SMALL}, 0)", errors.InvalidParameterValue, "k must be at least 1"),
        ("cf_tree('{1}') OVER ()", errors.FeatureNotSupported, "window function"),
    ],
)
def test_bad_input(sql, call, error, message):
    refused(sql, error, message, f"SELECT {call} FROM generate_series(1, 2) i")


@pytest.mark.parametrize(
    "call", ["cf_entries(%s)", "cf_cluster(%s, 1)", "cf_predict(%s, '{0, 0}')", "cf_merge(%s)"]
)
def test_damaged_and_forged_trees_are_errors(sql, call):
    sql.execute(f"SELECT {call}", [VERSION_1])
    body = VERSION_1[36:52] + struct.pack("<I", 9999) + VERSION_1[56:]
    for value in (
        b"",
        VERSION_1[:-1] + b"\1",
        VERSION_1[:-8],
        b"PGCF" + hashlib.sha256(body).digest() + body,
    ):
        refused(sql, errors.InvalidBinaryRepresentation, "not a valid CF-tree", f"SELECT {call}", value)


def test_made_up_handles_are_errors(sql):
    (ended,) = one(sql, "SELECT pgclust.cf_add_point(NULL, '{1}')")
    growing = "pgclust.cf_add_point(NULL, '{1}')"
    for call in (
        "cf_finish(1)",
        f"cf_finish({ended})",
        f"cf_finish({growing} + 1)",
        "cf_add_point(0, '{1}')",
        f"cf_add_tree({growing}, {SMALL})",
    ):
        refused(sql, errors.ObjectNotInPrerequisiteState, "does not exist", f"SELECT pgclust.{call}")
    twice = "SELECT pgclust.cf_finish(h), pgclust.cf_finish(h) FROM pgclust.cf_add_point(NULL, '{1}') h"
    refused(sql, errors.ObjectNotInPrerequisiteState, "does not exist", twice)


def test_no_state_outlives_its_query(module_db):
    db, failing = module_db, f"SELECT cf_tree(p || (1 / (30000 - i))::float8) FROM {POINTS.format(30_000)}"
    with pytest.raises(errors.DivisionByZero):
        db.execute(failing)
    assert live_states(db) == 0
    with db.transaction():
        with pytest.raises(errors.DivisionByZero), db.transaction():
            db.execute(failing)
        assert live_states(db) == 0
        with pytest.raises(errors.QueryCanceled), db.transaction():  # noqa: PT012
            db.execute("SET LOCAL statement_timeout = 300")
            db.execute("SELECT cf_tree(ARRAY[random()]) FROM (SELECT generate_series(1, 1e10::bigint)) s")
        assert live_states(db) == 0
        db.execute("SET LOCAL enable_sort = off")
        for _ in range(3):
            db.execute(f"SELECT cf_tree(p) FROM {POINTS.format(9)} GROUP BY g LIMIT 1")
            assert live_states(db) == 0
    assert live_states(db) == 0


def test_a_cursor_keeps_its_states_while_other_queries_run(sql):
    sql.execute("SET LOCAL enable_sort = off")
    sql.execute(f"DECLARE trees CURSOR FOR SELECT cf_tree(p) FROM {POINTS.format(9)} GROUP BY g")
    for _ in range(3):
        (tree,) = one(sql, "FETCH trees")
        assert one(sql, "SELECT n FROM cf_describe(%s)", tree) == (3,)
        sql.execute(f"SELECT {SMALL}")


def test_all_groups_share_max_memory(sql):
    sql.execute(
        "SET LOCAL pgclust.max_memory = '100kB'; SET LOCAL work_mem = '1GB'; SET LOCAL enable_sort = off"
    )
    query = f"SELECT count(tree) FROM (SELECT cf_tree(p) AS tree FROM {POINTS.format(300)} GROUP BY i) t"
    refused(sql, errors.OutOfMemory, "pgclust.max_memory is 100 kB", query)
    sql.execute("SET LOCAL enable_sort = on; SET LOCAL enable_hashagg = off")
    assert one(sql, query) == (300,)


def test_an_ordinary_role_needs_no_writes_and_no_search_path(role_db):
    role_db.execute("SET default_transaction_read_only = on; SET search_path = ''")
    query = "SELECT public.cf_predict(public.cf_tree(ARRAY[i]), '{2.1}') FROM generate_series(1, 3) i"
    assert one(role_db, query) == (1,)


def test_the_first_format_still_opens(sql):
    assert sql.execute("SELECT * FROM cf_entries(%s)", [VERSION_1]).fetchall() == [
        (0, 2, [0.5, 0], 0.5),
        (1, 1, [9, 5], 0),
    ]
    assert one(sql, "SELECT * FROM cf_describe(%s)", VERSION_1) == (1, 2, 2, 3, 1, 16, 10000)


def test_trees_survive_dump_and_restore(server, db, dsn, fresh_database):
    db.execute(f"CREATE TABLE trees AS SELECT g, cf_tree(p, 1) AS tree FROM {POINTS.format(300)} GROUP BY g")
    db.execute("CREATE VIEW total AS SELECT cf_merge(tree ORDER BY g) AS tree FROM trees")
    query = "SELECT e.*, cf_predict(tree, centroid) FROM total, cf_entries(tree) e"
    dump = subprocess.run([server.bin / "pg_dump", dsn], capture_output=True, check=True).stdout
    with fresh_database() as name, psycopg.connect(server.url(name), autocommit=True) as restored:
        restored.execute("DROP EXTENSION pgclust")
        psql = [server.bin / "psql", "-X", "-v", "ON_ERROR_STOP=1", server.url(name)]
        subprocess.run(psql, input=dump, capture_output=True, check=True)
        entries = restored.execute(query).fetchall()
    assert entries == db.execute(query).fetchall()
    assert sum(entry[1] for entry in entries) == 300


def test_a_loop_over_trees_can_commit(module_db):
    module_db.execute(f"""
        DO $$
        DECLARE tree cftree; total float8 := 0;
        BEGIN
            SET LOCAL enable_sort = off;
            FOR tree IN SELECT cf_tree(p) FROM {POINTS.format(90)} GROUP BY i % 30 LOOP
                total := total + (SELECT n FROM cf_describe(tree));
                COMMIT;
            END LOOP;
            PERFORM set_config('test.total', total::text, false);
        END $$""")
    assert one(module_db, "SHOW test.total") == ("90",)


def test_each_row_is_predicted_by_its_own_tree(sql):
    rows = sql.execute(f"""
        WITH trees AS (SELECT g, cf_tree(ARRAY[sin(i), cos(i * 7)], 0.05) AS tree FROM {POINTS.format(600)} GROUP BY g)
        SELECT cf_predict(tree, ARRAY[x, 0.3]),
               (SELECT entry FROM cf_entries(tree) ORDER BY cube(centroid) <-> cube(ARRAY[x, 0.3]) LIMIT 1)
        FROM (SELECT sin(i) AS x, i % 3 AS g FROM generate_series(1, 12) i) points JOIN trees USING (g)""").fetchall()
    assert len(rows) == 12
    assert [row[0] for row in rows] == [row[1] for row in rows]
