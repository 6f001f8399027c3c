"""cluster_table and cluster_fit replace only what an earlier run of the same job wrote."""

import pytest
from psycopg import errors

from labelling import FIRST, POINTS, add, both_ways, clusters, columns, label, refused

pytestmark = pytest.mark.both_engines

FIT = """SELECT * FROM cluster_fit('m', %s, 'x', 'dbscan', '{"eps": 1, "min_points": 2}', replace => true)"""
PREDICTED = "cluster_predict('m', 'before')"


@pytest.fixture
def t(sql):
    sql.execute(f"{POINTS}; CREATE TABLE before AS TABLE t")
    return sql


@pytest.mark.parametrize("column", ["cluster integer", "kind text"])
@pytest.mark.parametrize("parent", ["t", "middle"])
def test_a_childs_column_is_overwritten_only_when_told(t, column, parent):
    name = column.split()[0]
    t.execute(f"""
        CREATE TABLE middle () INHERITS (t); CREATE TABLE kid ({column}) INHERITS ({parent});
        INSERT INTO kid VALUES (23, 23, NULL, '7'), (80, 80, NULL, '7')""")
    with refused(t, errors.DuplicateColumn, f'column "{name}" of child table public.kid exists'):
        label(t, kind_column="kind")
    assert clusters(t, "kid", f"{name}::int") == {7: [23, 80]}
    label(t, kind_column="kind", overwrite=True)
    assert t.execute("SELECT cluster, kind FROM kid ORDER BY id").fetchall() == [(2, "core"), (None, "noise")]


def test_a_foreign_child_is_never_written(t):
    t.execute("""
        CREATE FOREIGN DATA WRAPPER nothing; CREATE SERVER nowhere FOREIGN DATA WRAPPER nothing;
        CREATE FOREIGN TABLE kid (cluster integer) INHERITS (t) SERVER nowhere""")
    with refused(t, errors.WrongObjectType, "has foreign partitions or children"):
        label(t, overwrite=True)


def test_the_rows_of_a_models_child_stay(t):
    t.execute(FIT, ["t"])
    t.execute("CREATE TABLE archive () INHERITS (m); INSERT INTO archive SELECT * FROM ONLY m")
    with refused(t, errors.WrongObjectType, "a parent or a child"):
        t.execute(FIT, ["t"])


@pytest.mark.parametrize(
    ("source", "named"),
    [
        ("SELECT * FROM t", {}),
        ("v", {}),
        ("SELECT b.*, t.note AS more FROM before b LEFT JOIN t USING (id)", {}),
        ("SELECT * FROM rows_of_t()", {}),
        pytest.param(
            "SELECT id, cluster AS x FROM dbscan('t', 'x', 1, 1)", {}, marks=pytest.mark.server_only
        ),
        ("before", {"filter": "id IN (SELECT id FROM t)"}),
    ],
)
def test_an_output_table_is_never_one_that_the_source_reads(t, source, named):
    t.execute("""
        CREATE VIEW v AS TABLE t;
        CREATE FUNCTION rows_of_t() RETURNS TABLE (id integer, x float8) LANGUAGE plpgsql
            AS 'BEGIN RETURN QUERY SELECT t.id, t.x FROM t; END'""")
    with refused(t, errors.InvalidParameterValue, 'output_table "t" is read by the source'):
        label(t, source, output_table="t", overwrite=True, **named)
    assert columns(t) == ["id", "x", "note"]


@pytest.mark.parametrize(
    "source",
    [
        "SELECT t.* FROM t, m WHERE pgclust_entry = 'header'",
        pytest.param(
            "SELECT t.* FROM t JOIN cluster_predict('m', 't') USING (id)", marks=pytest.mark.server_only
        ),
    ],
)
def test_nor_is_a_model(t, source):
    t.execute(FIT, ["t"])
    with refused(t, errors.InvalidParameterValue, 'model "m" is read by the source'):
        t.execute(FIT, [source])
    with refused(t, errors.InvalidParameterValue, 'model "m" is read by the source'):
        label(t, source, output_table="o", model="m", overwrite=True)


@pytest.mark.parametrize(
    ("first", "then"),
    [
        ("t", "other"),
        ("t", "before"),
        ("t", "SELECT * FROM before"),
        ("t", "SELECT * FROM t WHERE id < 12"),
        ("SELECT * FROM t", "SELECT * FROM before"),
        ("SELECT * FROM t WHERE id < 12", "SELECT * FROM t WHERE id >= 12"),
        ("SELECT 1 AS id, 1 AS x", "SELECT 2 AS id, 1 AS x"),
    ],
)
def test_an_output_table_is_given_to_another_source_only_when_told(t, first, then):
    t.execute("CREATE TABLE other AS SELECT id + 1000 AS id, x FROM t")
    label(t, first, output_table="o")
    t.execute("ALTER TABLE o ADD checked boolean DEFAULT true")
    kept = t.execute("TABLE o").fetchall()
    with refused(t, errors.DuplicateTable, "the labels of another source"):
        label(t, then, output_table="o")
    assert t.execute("TABLE o").fetchall() == kept
    rows = label(t, then, output_table="o", overwrite=True)[0]
    assert t.execute("SELECT count(*) FROM o").fetchone() == (rows,)
    assert label(t, then, output_table="o")[4] == 0


def test_the_same_source_goes_on_however_it_is_written_or_rebuilt(t):
    label(t, output_table="o")
    t.execute("ALTER TABLE o ADD checked boolean DEFAULT true")
    t.execute("DROP TABLE t; CREATE TABLE t AS SELECT * FROM before WHERE id <> 99")
    assert label(t, " PUBLIC.T ", output_table="o")[4] == 1
    assert label(t, "SELECT t.* FROM t JOIN before USING (id)", output_table="o")[4] == 0
    window = "SELECT * FROM t WHERE id >= $1"
    assert [label(t, window, params=[start], output_table="o")[4] for start in ("0", "10")] == [0, 5]
    with refused(t, errors.DuplicateTable, 'delete 8 of its rows, with their values in "checked"'):
        label(t, "SELECT id + $1 AS id, x FROM t", params=["500"], output_table="o")


EMPTIED = pytest.mark.parametrize(
    ("change", "detail"),
    [("DELETE FROM t", "gave no rows"), ("UPDATE t SET x = NULL", "All 14 rows have a missing")],
)


@both_ways
@EMPTIED
def test_a_rerun_without_a_usable_row_clears_the_labels_only_when_told(t, output, change, detail):
    label(t, output_table=output, model="m")
    t.execute(change)
    with refused(
        t, errors.ObjectNotInPrerequisiteState, f"labels of the last run would be lost\\n.*{detail}"
    ):
        label(t, output_table=output)
    for overwrite in (False, True):
        with refused(t, errors.ObjectNotInPrerequisiteState, "replaced by an empty one"):
            label(t, output_table=output, model="m", overwrite=overwrite)
    assert clusters(t, PREDICTED) == FIRST
    label(t, output_table=output, overwrite=True)
    assert set(clusters(t, output)) <= {None}


@EMPTIED
def test_a_replaced_model_is_never_empty(t, change, detail):
    t.execute(FIT, ["t"])
    t.execute(change)
    with refused(t, errors.ObjectNotInPrerequisiteState, f"replaced by an empty one\\n.*{detail}"):
        t.execute(FIT, ["t"])
    assert clusters(t, PREDICTED) == FIRST


DIVERSIONS = [
    "CREATE TRIGGER undo BEFORE UPDATE ON {0} FOR EACH ROW EXECUTE FUNCTION keep_old()",
    "CREATE TRIGGER undo AFTER UPDATE ON {0} FOR EACH ROW WHEN (pg_trigger_depth() = 0) EXECUTE FUNCTION put_back()",
    "CREATE RULE undo AS ON UPDATE TO {0} DO INSTEAD UPDATE before SET note = 'x' WHERE id = OLD.id",
]


@pytest.mark.parametrize("diversion", DIVERSIONS)
@pytest.mark.parametrize("way", ["in place", "keyless", "output table"])
def test_a_label_that_a_trigger_or_rule_undoes_is_an_error(t, way, diversion):
    output, table = ("o", "o") if way == "output table" else (None, "t")
    t.execute(f"""
        CREATE FUNCTION keep_old() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN OLD; END';
        CREATE FUNCTION put_back() RETURNS trigger LANGUAGE plpgsql AS
            'BEGIN UPDATE {table} SET cluster = OLD.cluster WHERE ctid = NEW.ctid; RETURN NULL; END'""")
    named = {"output_table": output, "options": {"id_column": "ctid"} if way == "keyless" else {}}
    label(t, **named)
    t.execute("UPDATE t SET x = 23 WHERE id = 50")
    t.execute(diversion.format(table))
    with refused(t, errors.ObjectNotInPrerequisiteState, "kept 1 of 1 rows from being labelled"):
        label(t, **named)


@pytest.mark.parametrize("key", ["id", "ctid"])
def test_triggers_and_rules_that_let_the_label_through_are_welcome(t, key):
    t.execute("""
        CREATE FUNCTION stamp() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.note = ''seen''; RETURN NEW; END';
        CREATE TRIGGER stamp BEFORE UPDATE ON t FOR EACH ROW EXECUTE FUNCTION stamp();
        CREATE RULE audit AS ON UPDATE TO t DO ALSO DELETE FROM before WHERE id = OLD.id""")
    assert label(t, options={"id_column": key})[4] == 12
    assert clusters(t) == FIRST


@pytest.mark.parametrize("event", ["INSERT", "DELETE"])
def test_so_is_a_model_that_a_rule_swallows(t, event):
    t.execute(FIT, ["t"])
    t.execute(f"CREATE RULE undo AS ON {event} TO m DO INSTEAD NOTHING")
    with refused(t, errors.ObjectNotInPrerequisiteState, 'kept model "m" from being stored'):
        t.execute(FIT, ["t"])


@pytest.mark.parametrize("published", ["TABLE t", "ALL TABLES", "TABLES IN SCHEMA public", "TABLE kid"])
def test_no_column_is_added_to_a_published_table(t, published):
    t.execute(f"CREATE TABLE kid (PRIMARY KEY (id)) INHERITS (t); CREATE PUBLICATION p FOR {published}")
    with (
        pytest.raises(errors.ObjectNotInPrerequisiteState, match='publication "p"') as caught,
        t.transaction(),
    ):
        label(t, overwrite=True)
    t.execute(caught.value.diag.message_hint.removeprefix("Run ").partition(" on each")[0])
    label(t)
    assert clusters(t) == FIRST


def test_nor_to_a_published_output_table_unless_a_column_list_leaves_it_out(t):
    label(t, output_table="o")
    t.execute("CREATE PUBLICATION p FOR TABLE o, t (id, x)")
    with refused(t, errors.ObjectNotInPrerequisiteState, 'cannot add column "kind"'):
        label(t, output_table="o", kind_column="kind")
    assert label(t)[4] == 12


@pytest.mark.parametrize(
    ("key", "expected"),
    [
        ("id", "PRIMARY KEY (id)"),
        ("name, id", "PRIMARY KEY (name, id)"),
        ("place", "full"),
        ("long", "full"),
    ],
)
def test_an_output_table_has_its_key_as_the_primary_key_if_that_can_be_indexed(t, key, expected):
    source = """SELECT id, x, id::text AS name, point(id, 0) AS place,
                       (SELECT string_agg(md5(id || n::text), '') FROM generate_series(1, 400) n) AS long FROM t"""
    label(t, source, options={"id_column": key}, output_table="o")
    identity = """SELECT coalesce(pg_get_constraintdef(k.oid), CASE relreplident WHEN 'f' THEN 'full' END)
                  FROM pg_class c LEFT JOIN pg_constraint k ON conrelid = c.oid AND contype = 'p' WHERE relname = 'o'"""
    assert t.execute(identity).fetchall() == [(expected,)]
    add(t, 23)
    assert label(t, source, options={"id_column": key}, output_table="o")[4] == 1


def test_no_hint_advises_replacing_a_model_whose_numbers_are_a_columns(t):
    label(t, model="m")
    with refused(t, errors.DuplicateTable, "HINT:  It predicts the numbers in public.t.*cluster_table"):
        t.execute("SELECT cluster_fit('m', 't', 'x')")
