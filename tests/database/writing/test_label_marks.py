"""A nightly cluster_table goes on with its numbers, whatever ordinary maintenance is done to its tables."""

import pytest
from psycopg import errors

from labelling import FIRST, POINTS, add, both_ways, clusters, label, refused

pytestmark = pytest.mark.both_engines

# Cluster 2 has died, so a new one is 3.
LATER = {0: FIRST[0], 1: FIRST[1], 3: [70, 71], None: [50, 99]}


@pytest.fixture
def t(sql):
    sql.execute(POINTS)
    return sql


def two_nights(db, **named):
    label(db, **named)
    db.execute("DELETE FROM t WHERE id BETWEEN 20 AND 22")
    label(db, **named)
    add(db, 70, 71)


@both_ways
@pytest.mark.parametrize(
    ("change", "changed"),
    [
        (
            "COMMENT ON COLUMN {0}.cluster IS 'mine'; COMMENT ON COLUMN {0}.kind IS NULL; COMMENT ON TABLE {0} IS ''",
            {},
        ),
        ("ALTER TABLE {0} RENAME cluster TO area", {"label_column": "area"}),
        ("ALTER TABLE {0} RENAME kind TO role", {"kind_column": "role"}),
        ("ALTER TABLE {0} ALTER cluster TYPE bigint", {}),
        ("ALTER TABLE t RENAME TO shops", {"source": "shops"}),
        ("CREATE SCHEMA app; ALTER TABLE t SET SCHEMA app", {"source": "app.t"}),
        ("ALTER TABLE m RENAME TO model", {"model": "model"}),
        ("ALTER TABLE {0} OWNER TO ordinary", {}),
    ],
)
def test_the_job_goes_on(t, output, change, changed):
    named = {"source": "t", "output_table": output, "kind_column": "kind", "model": "m"}
    two_nights(t, **named)
    t.execute(change.format(output or "t"))
    named |= changed
    label(t, **named)
    assert clusters(t, output or named["source"], named.get("label_column", "cluster")) == LATER
    assert clusters(t, "cluster_predict('{model}', '{source}')".format(**named)) == LATER


@pytest.mark.parametrize(
    ("change", "output", "labelled"),
    [
        ("ALTER TABLE o RENAME TO labels", "labels", "labels"),
        ("CREATE SCHEMA app; ALTER TABLE o SET SCHEMA app", "app.o", "app.o"),
        ("ALTER TABLE o RENAME id TO shop", "o", "o AS renamed (id)"),
        ("ALTER TABLE t RENAME id TO shop", "o", "o"),
    ],
)
def test_so_does_one_whose_output_table_or_key_is_renamed(t, change, output, labelled):
    two_nights(t, output_table="o", model="m")
    t.execute(f"ALTER TABLE o ADD checked boolean; {change}")
    assert [label(t, output_table=output, model="m")[4] for _ in range(2)] == [2, 0]
    assert clusters(t, labelled) == LATER


def test_another_column_of_the_same_type_is_another_key(t):
    t.execute("ALTER TABLE t ADD other integer; UPDATE t SET other = -id")
    label(t, output_table="o")
    with refused(t, errors.DuplicateTable, "has another key"):
        label(t, options={"id_column": "other"}, output_table="o")


def test_the_comment_is_the_users_and_the_mark_goes_with_the_column(t):
    two_nights(t)
    assert t.execute("SELECT col_description('t'::regclass, 4)").fetchone() == (None,)
    t.execute("ALTER TABLE t DROP cluster")
    assert t.execute("SELECT FROM pg_sequences").fetchall() == []
    label(t)
    assert clusters(t)[2] == [70, 71]


@both_ways
def test_a_rollback_takes_the_numbers_back_and_a_truncate_does_not(t, output):
    two_nights(t, output_table=output)
    with t.transaction(force_rollback=True):
        label(t, output_table=output)
    t.execute(f"TRUNCATE t, {output or 't'} RESTART IDENTITY")
    add(t, 1, 2)
    label(t, output_table=output)
    assert clusters(t, output) == {3: [1, 2]}


def test_empty_columns_and_an_empty_table_from_a_migration_are_taken(t):
    t.execute(
        "ALTER TABLE t ADD cluster smallint, ADD kind text; CREATE TABLE o (id integer, cluster bigint, note text)"
    )
    for output in (None, "o"):
        assert [label(t, output_table=output, kind_column="kind")[4] for _ in range(2)] == [14, 0]
        assert clusters(t, output) == FIRST


def test_a_column_is_not_empty_because_a_policy_hides_its_values(t):
    t.execute("""
        ALTER TABLE t ADD cluster integer; UPDATE t SET cluster = 5 WHERE id = 50;
        ALTER TABLE t OWNER TO ordinary, ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
        CREATE POLICY see ON t USING (id < 50); SET LOCAL ROLE ordinary""")
    with refused(t, errors.DuplicateColumn, "was not written by cluster_table"):
        label(t)


def test_a_line_in_the_comment_marks_a_copy_of_the_table(t):
    two_nights(t)
    t.execute("""CREATE TABLE copied AS TABLE t;
                 COMMENT ON COLUMN copied.cluster IS E'Sales area\\npgclust: clusters (next number 3)'""")
    label(t, "copied")
    assert clusters(t, "copied") == LATER
    assert t.execute("SELECT col_description('copied'::regclass, 4)").fetchone() == ("Sales area",)


def test_an_owner_who_may_not_create_a_sequence_keeps_the_mark_in_the_comment(t):
    t.execute(
        "ALTER TABLE t OWNER TO ordinary; REVOKE CREATE ON SCHEMA public FROM ordinary; SET LOCAL ROLE ordinary"
    )
    two_nights(t, kind_column="kind")
    label(t, kind_column="kind")
    assert clusters(t) == LATER
    assert t.execute("SELECT col_description('t'::regclass, 4)").fetchone() == (
        "pgclust: clusters (next number 4)",
    )
