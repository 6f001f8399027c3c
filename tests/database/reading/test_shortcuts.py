"""Tables with plain keys or short arrays are read a quicker way, which must give what the ordinary way does."""

import pytest

from queries import call, labels, messages, refused

pytestmark = pytest.mark.both_engines


def rows(connection, source, features="x"):
    """Each row is a cluster of its own, so the clusters' numbers are the ranks of the keys."""
    query = f"SELECT key, id, cluster, kind FROM {call('dbscan', source, features, 0.5, 1).as_string()}"
    return connection.execute(query).fetchall()


@pytest.mark.parametrize(
    ("key", "count", "is_plain"),
    [
        ("md5(n::text)::uuid", 40_000, True),
        ("left(md5(n::text), n % 7) || '-' || n::text COLLATE \"C\"", 3000, True),
        ("repeat('a', n - 1)::varchar COLLATE \"C\"", 65, True),
        ("(ARRAY['', ' ', ', ', '[', ']', '~', 'null'])[n] COLLATE \"C\"", 7, True),
        ("'' COLLATE \"C\"", 1, True),
        ("repeat('a', n) COLLATE \"C\"", 65, False),
        ("(ARRAY['b', E'a\\nb', 'a'])[n] COLLATE \"C\"", 3, False),
        ("(ARRAY['b', '\", \"', '\\', E'\\t'])[n] COLLATE \"C\"", 4, False),
        ("(ARRAY['z', 'é', 'a'])[n] COLLATE \"C\"", 3, False),
        ("(ARRAY['b', 'a', 'B', 'A'])[n] COLLATE \"en-x-icu\"", 4, False),
        ("(ARRAY['a', 'a ', 'a!'])[n]::char(3) || n::text COLLATE \"en-x-icu\"", 3, False),
    ],
)
def test_keys_rank_as_postgresql_sorts_them(sql, key, count, is_plain):
    sql.execute(f"CREATE TABLE t AS SELECT {key} AS id, n AS x FROM generate_series({count}, 1, -1) n")
    keys = [row[0] for row in sql.execute("SELECT t.id::text AS key FROM t ORDER BY t.id")]
    with messages(sql, "debug1") as received:
        assert rows(sql, "t") == [(key, None, rank, "core") for rank, key in enumerate(keys)]
    assert any("sorting took" in text for _, text, _ in received) == is_plain


@pytest.mark.parametrize("kind", ["uuid", 'text COLLATE "C"'])
def test_errors_name_the_key(sql, kind):
    first = "00000000-0000-0000-0000-000000000000"
    sql.execute(f"""CREATE TABLE t (id {kind}, x int, w int);
                    INSERT INTO t SELECT md5(n::text)::uuid, n, 1 FROM generate_series(1, 300) n""")
    for added, sqlstate, message in (
        ("(NULL, 0, 1)", "22004", "holds a null"),
        (f"('{first}', 0, -1)", "22023", f'negative in the row with key "{first}"'),
        (f"('{first}', 0, 1), ('{first}', 1, 1)", "23505", f'Several rows have key "{first}"'),
    ):
        with refused(sql, sqlstate, message):
            sql.execute(f"INSERT INTO t VALUES {added}")
            labels(sql, "t", "x", 1, 1, weight_column="w")
    sql.execute("TRUNCATE t")
    assert rows(sql, "t") == []


@pytest.mark.parametrize("kind", ["float8[]", "real[]", "int[]"])
@pytest.mark.parametrize("odd", ["NULL", "'{}'", "'{5, NULL}'", "'[0:1]={7, 0}'"])
def test_a_table_of_arrays_gives_what_a_query_does(sql, kind, odd):
    value = f"CASE WHEN n % 9 = 1 THEN {odd} ELSE ARRAY[n / 2, 0]::{kind} END"
    sql.execute(f"CREATE TABLE t AS SELECT n AS id, {value} AS x FROM generate_series(1, 30) n")
    assert rows(sql, "t") == rows(sql, "TABLE t")


@pytest.mark.parametrize(
    ("odd", "sqlstate", "message"),
    [
        ("ARRAY[1, 2, 3]", "2202E", "id 2 has 3 elements, and an earlier row has 4"),
        ("ARRAY[[1, 2]]", "2202E", "several dimensions in the row with id 2"),
        ("ARRAY[[1, 2, 3]]", "2202E", "several dimensions in the row with id 2"),
        ("array_fill(0, ARRAY[5000])", "54000", "5000 dimensions"),
    ],
)
def test_an_array_of_another_shape_is_refused(sql, odd, sqlstate, message):
    sql.execute(
        f"CREATE TABLE t AS SELECT 1 AS id, '{{1, 2, 3, 4}}'::float8[] AS x UNION ALL SELECT 2, {odd}"
    )
    with refused(sql, sqlstate, message):
        rows(sql, "t")
