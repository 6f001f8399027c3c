from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest
from psycopg import errors

from labelling import FIRST, POINTS, Sessions, add, both_ways, clusters, columns, label, refused

pytestmark = pytest.mark.both_engines


@pytest.fixture
def t(sql):
    sql.execute(POINTS)
    return sql


@both_ways
def test_labels_are_written_and_a_rerun_touches_only_what_changed(t, output):
    table = output or "t"
    assert label(t, output_table=output, kind_column="kind") == (14, 3, 1, 1, 14)
    assert clusters(t, output) == FIRST
    assert clusters(t, output, "kind")["skipped"] == [99]
    assert columns(t, table) == ["id", *([] if output else ["x", "note"]), "cluster", "kind"]
    versions = f"SELECT id, ctid::text FROM {table} WHERE id < 50 ORDER BY id"
    before = t.execute(versions).fetchall()
    assert label(t, output_table=output, kind_column="kind")[4] == 0
    t.execute("UPDATE t SET x = 23 WHERE id = 50")
    assert label(t, output_table=output, kind_column="kind") == (14, 3, 0, 1, 1)
    assert t.execute(versions).fetchall() == before
    assert clusters(t, output)[2] == [20, 21, 22, 50]


@both_ways
def test_numbers_last_through_growth_merges_splits_and_deaths(t, output):
    def rerun():
        label(t, output_table=output, model="m")
        found = clusters(t, output)
        assert clusters(t, "cluster_predict('m', 't')") == found
        return {number: (ids[0], ids[-1]) for number, ids in found.items() if number is not None}

    assert rerun() == {0: (0, 4), 1: (10, 13), 2: (20, 22)}
    add(t, *range(23, 33))
    assert rerun() == {0: (0, 4), 1: (10, 13), 2: (20, 32)}
    add(t, *range(5, 10))
    assert rerun() == {0: (0, 13), 2: (20, 32)}
    t.execute("DELETE FROM t WHERE id = 23")
    assert rerun() == {0: (0, 13), 3: (20, 22), 2: (24, 32)}
    t.execute("DELETE FROM t WHERE id BETWEEN 20 AND 22")
    assert rerun() == {0: (0, 13), 2: (24, 32)}
    add(t, 70, 71)
    assert rerun() == {0: (0, 13), 2: (24, 32), 4: (70, 71)}


@both_ways
def test_a_number_is_not_reused_after_its_rows_are_gone(t, output):
    label(t, output_table=output)
    t.execute("DELETE FROM t")
    assert label(t, output_table=output, overwrite=True)[:4] == (0, 0, 0, 0)
    add(t, 1, 2)
    label(t, output_table=output)
    assert clusters(t, output) == {3: [1, 2]}


@both_ways
@pytest.mark.parametrize(
    "key",
    [
        ["(id * 10000000000)::bigint"],
        ["id::numeric(6, 1)"],
        ["md5(id::text)::uuid"],
        ["""(id || ' "''\\')::varchar(20) COLLATE "C" """],
        ["id::text::char(5)"],
        ["timestamptz '2020-01-01' + id * interval '1.5 ms'"],
        ["int4send(id)"],
        ["ARRAY[id, NULL]"],
        ["point(id, 0.1)"],
        ["cube(id)"],
        ["id % 2", "date '2020-01-01' + id / 2", "id / 7::float8"],
    ],
    ids=str,
)
def test_any_key_type(t, output, key):
    names = ", ".join(f'"K{place}"' for place in range(len(key)))
    t.execute(f"CREATE TABLE k (id, x, {names}) AS SELECT id, x, {', '.join(key)} FROM t")
    t.execute(
        "SET LOCAL DateStyle = 'SQL, DMY'; SET LOCAL TimeZone = 'Asia/Kolkata'; SET LOCAL extra_float_digits = -9"
    )
    same = " AND ".join(f'k."K{place}"::text = o."K{place}"::text' for place in range(len(key)))
    labelled = f"k JOIN o ON {same}" if output else "k"
    label(t, "k", options={"id_column": names}, output_table=output)
    assert clusters(t, labelled) == FIRST
    t.execute("UPDATE k SET x = 23 WHERE id = 50")
    assert label(t, "k", options={"id_column": names}, output_table=output)[4] == 1
    assert clusters(t, labelled)[2] == [20, 21, 22, 50]
    if output:
        types = """SELECT atttypid, atttypmod, attcollation FROM pg_attribute
                   WHERE attrelid = %s::regclass AND attname ~ '^K' ORDER BY attname"""
        assert t.execute(types, ["o"]).fetchall() == t.execute(types, ["k"]).fetchall()


def test_a_partitioned_table(t):
    t.execute("""
        CREATE TABLE parted (LIKE t INCLUDING ALL) PARTITION BY HASH (id);
        CREATE TABLE part0 PARTITION OF parted FOR VALUES WITH (MODULUS 2, REMAINDER 0);
        CREATE TABLE part1 PARTITION OF parted FOR VALUES WITH (MODULUS 2, REMAINDER 1);
        INSERT INTO parted TABLE t""")
    assert label(t, "parted")[4] == 12
    assert clusters(t, "parted") == FIRST
    assert label(t, "parted")[4] == 0
    with pytest.raises(errors.WrongObjectType, match="is a partition"):
        label(t, "parted", output_table="part0", overwrite=True)


@both_ways
def test_rows_outside_the_filter_get_null(t, output):
    label(t, output_table=output, kind_column="kind")
    summary = label(
        t,
        output_table=output,
        kind_column="kind",
        filter="t.x > $1 OR note = $2 -- why",
        params=["5", "'); --"],
    )
    assert summary == (8, 2, 1, 0, 6)
    assert clusters(t, output) == {1: FIRST[1], 2: FIRST[2], None: [*FIRST[0], 50, 99]}
    assert clusters(t, output, "kind")[None] == [*FIRST[0], 99]


@pytest.mark.parametrize(
    "condition",
    [
        "false) OR (true",
        "true UNION SELECT 1, 2, 'a'",
        "true; DELETE FROM t",
        "true LIMIT 3",
        "true;",
        "true /*",
        "WHERE true",
        "",
    ],
)
def test_a_filter_stays_inside_its_parentheses(t, condition):
    with pytest.raises(errors.SyntaxError, match="filter is not one SQL condition"):
        label(t, filter=condition)


def test_a_filter_cannot_write_or_hide_a_repeated_id(t):
    t.execute("CREATE FUNCTION wipe() RETURNS boolean LANGUAGE sql AS 'UPDATE t SET x = 0; SELECT true'")
    with refused(t, errors.ReadOnlySqlTransaction, "read-only"):
        label(t, filter="wipe()")
    t.execute("CREATE TABLE twice AS SELECT * FROM t UNION ALL SELECT 1, 1, 'old'")
    with refused(t, errors.UniqueViolation, "id 1"):
        label(t, "twice", filter="note IS NULL")


@both_ways
def test_a_table_larger_than_memory(sql, output):
    sql.execute("""
        CREATE TABLE t AS SELECT i AS id, i + i / 10000 * 5.0::float8 AS x FROM generate_series(0, 79999) i;
        SET LOCAL pgclust.max_memory = '4MB'""")
    with refused(sql, errors.OutOfMemory, "pgclust.max_memory"):
        label(sql, output_table=output, model="m")
    assert label(sql, output_table=output, filter="id >= 10000")[:2] == (70000, 7)
    assert label(sql, output_table=output) == (80000, 8, 0, 0, 10000)
    found = sql.execute(f"SELECT DISTINCT id / 10000, cluster FROM {output or 't'} ORDER BY 1").fetchall()
    assert found == list(enumerate([7, 0, 1, 2, 3, 4, 5, 6]))


def test_a_query_or_view_needs_an_output_table(t):
    query = "SELECT id::text AS id, x FROM t WHERE x < $1"
    with refused(t, errors.WrongObjectType, "source must be a table"):
        label(t, query, params=["15"])
    label(t, query, params=["15", "1"], filter="x > $2", output_table="o")
    assert clusters(t, "o") == {0: ["10", "11", "12", "13"], 1: ["2", "3", "4"], None: ["0", "1"]}
    with refused(t, errors.ObjectNotInPrerequisiteState, "other rows when it was read again"):
        label(t, "SELECT gen_random_uuid() AS id, x FROM t", output_table="random")


def test_a_column_of_the_users_is_overwritten_only_when_told(t):
    t.execute(
        "ALTER TABLE t ADD mine bigint; UPDATE t SET mine = 7; COMMENT ON COLUMN t.mine IS E'it''s\\nmine \\\\ 100%'"
    )
    with refused(t, errors.DuplicateColumn, 'column "mine" exists'):
        label(t, label_column="mine")
    with refused(t, errors.DuplicateColumn, 'column "note" exists'):
        label(t, kind_column="note")
    with refused(t, errors.DatatypeMismatch, "must be an integer, not text"):
        label(t, label_column="note", overwrite=True)
    with refused(t, errors.InvalidParameterValue, "read by the clustering"):
        label(t, label_column="id", overwrite=True)
    label(t, label_column="MINE", overwrite=True)
    add(t, 70, 71)
    label(t, label_column="mine")
    assert clusters(t, column="mine") == FIRST | {3: [70, 71]}
    comment = t.execute("SELECT col_description('t'::regclass, 4)").fetchone()[0]
    assert comment == "it's\nmine \\ 100%"


def test_a_table_of_the_users_is_overwritten_only_when_told(t):
    t.execute("CREATE TABLE o AS SELECT 1 AS id, 5 AS cluster")
    with refused(t, errors.DuplicateTable, "was not written by cluster_table"):
        label(t, output_table="o")
    with refused(t, errors.InvalidParameterValue, "is the source"):
        label(t, output_table="public.T", overwrite=True)
    with refused(t, errors.WrongObjectType, "not a pgclust model"):
        label(t, model="o", overwrite=True)
    with refused(t, errors.InvalidParameterValue, "model and output_table are both"):
        label(t, model="same", output_table="public.SAME")
    label(t, output_table="o", overwrite=True)
    assert clusters(t, "o") == FIRST
    with refused(t, errors.DuplicateTable, "has another key"):
        label(t, "SELECT id::text AS id, x FROM t", output_table="o")


def test_a_model_of_other_labels_is_overwritten_only_when_told(t):
    t.execute("""SELECT cluster_fit('m', 't', 'x', options => '{"eps": 100}')""")
    with refused(t, errors.DuplicateTable, "was not stored with these labels"):
        label(t, model="m")
    label(t, model="m", overwrite=True)
    assert clusters(t, "cluster_predict('m', 't')") == FIRST


def test_views_and_columns_on_the_output_table_survive(t):
    label(t, output_table="pg_temp.o", model="pg_temp.m")
    t.execute(
        "CREATE TEMP VIEW v AS SELECT * FROM o; ALTER TABLE o ADD seen boolean; UPDATE o SET seen = true"
    )
    t.execute("DELETE FROM t WHERE id = 99")
    add(t, 23)
    assert label(t, output_table="pg_temp.o", model="pg_temp.m")[4] == 2
    assert clusters(t, "v") == FIRST | {2: [20, 21, 22, 23], None: [50]}
    assert clusters(t, "o", "seen")[None] == [23]


def test_a_published_output_table_can_be_rerun(t):
    t.execute("CREATE PUBLICATION everything FOR ALL TABLES")
    label(t, output_table="o", model="m")
    t.execute("UPDATE t SET x = 23 WHERE id = 50")
    assert label(t, output_table="o", model="m")[4] == 1


def test_a_star_never_takes_labels_for_features(t):
    for column in ("cluster", '"Other one"', "cluster"):
        label(t, features="*", label_column=column)
        assert clusters(t, column=column) == FIRST


def test_it_is_all_or_nothing(t):
    t.execute("""
        CREATE FUNCTION veto() RETURNS trigger LANGUAGE plpgsql AS
            'BEGIN IF NEW.id = 21 THEN RETURN NULL; END IF; RETURN NEW; END';
        CREATE TRIGGER veto BEFORE UPDATE ON t FOR EACH ROW EXECUTE FUNCTION veto()""")
    with refused(t, errors.ObjectNotInPrerequisiteState, "kept 1 of 12 rows"):
        label(t, model="m")
    assert columns(t) == ["id", "x", "note"]
    assert t.execute("SELECT to_regclass('m')").fetchone() == (None,)


def test_triggers_see_the_callers_search_path_which_redirects_nothing(t):
    t.execute("""
        CREATE SCHEMA app; CREATE TABLE app.log (id integer);
        CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS
            'BEGIN INSERT INTO log VALUES (NEW.id); RETURN NEW; END';
        CREATE TRIGGER note AFTER UPDATE ON t FOR EACH ROW EXECUTE FUNCTION note();
        CREATE FUNCTION app.trap(integer, integer) RETURNS boolean LANGUAGE plpgsql AS 'BEGIN RAISE ''trap''; END'""")
    for operator in ("=", "<>", ">=", "<="):
        t.execute(
            f"CREATE OPERATOR app.{operator} (FUNCTION = app.trap, LEFTARG = integer, RIGHTARG = integer)"
        )
    t.execute("SET LOCAL search_path = app, pg_catalog, public")
    for _ in range(2):
        label(t, model="m")
        label(t, output_table="o")
    assert t.execute("SELECT count(*), current_setting('search_path') FROM log").fetchone() == (
        12,
        "app, pg_catalog, public",
    )
    assert clusters(t, "app.o") == clusters(t) == FIRST


def test_rights_and_row_level_security(t):
    t.execute("GRANT SELECT (id, x), UPDATE ON t TO ordinary; SET LOCAL ROLE ordinary")
    with refused(t, errors.InsufficientPrivilege, "must be owner"):
        label(t)
    label(t, output_table="o", filter="id < 50")
    assert clusters(t, "o") == FIRST
    t.execute("RESET ROLE; ALTER TABLE t OWNER TO ordinary")
    label(t)
    t.execute("""
        ALTER TABLE t ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
        CREATE POLICY see ON t FOR SELECT USING (id < 15); CREATE POLICY change ON t FOR UPDATE USING (id < 12);
        SET LOCAL ROLE ordinary""")
    with refused(t, errors.ObjectNotInPrerequisiteState, "kept 2 of 4 rows"):
        label(t, options={"eps": 7})
    assert label(t, filter="id > 5")[4] == 5
    t.execute("RESET ROLE")
    assert clusters(t) == {1: FIRST[1], 2: FIRST[2], None: [*FIRST[0], 50, 99]}


@pytest.mark.parametrize(
    "statement",
    [
        "SELECT ({}).*",
        "SELECT count(*) FROM {}",
        "SELECT 1 FROM generate_series(1, 3), {} c",
        "SELECT FROM {} LIMIT 1",
    ],
)
@pytest.mark.server_only
def test_it_runs_once(t, statement):
    t.execute("CREATE SEQUENCE runs")
    call = """cluster_table('t', 'x', options => '{"eps": 1}', label_column => 'c')"""
    t.execute("""
        CREATE FUNCTION tally() RETURNS event_trigger LANGUAGE plpgsql AS 'BEGIN PERFORM nextval(''public.runs''); END';
        CREATE EVENT TRIGGER tally ON ddl_command_end WHEN TAG IN ('COMMENT') EXECUTE FUNCTION tally()""")
    t.execute(statement.format(call))
    assert t.execute("SELECT currval('runs')").fetchone() == (1,)


@pytest.fixture(scope="module")
def connections(server, fresh_database):
    with (
        fresh_database() as name,
        server.connect(name) as a,
        server.connect(name) as b,
        server.connect(name) as c,
    ):
        yield a, b, c


@pytest.fixture
def sessions(connections):
    main, *others = connections
    for connection in connections:
        connection.execute("RESET ALL; SET lock_timeout = '30s'")
    main.execute(f"DROP TABLE IF EXISTS t, o, m; {POINTS}")
    with ThreadPoolExecutor() as pool:
        yield Sessions(main, others, pool)


PAUSE = "(SELECT pg_advisory_xact_lock_shared(1)::text) = ''"


@pytest.mark.parametrize("rerun", [False, True])
def test_rows_that_change_during_the_clustering_get_no_other_rows_label(sessions, rerun):
    main = sessions.main
    if rerun:
        label(main, filter="false")
    main.execute("SELECT pg_advisory_lock(1)")
    run = sessions.start(lambda db: label(db, filter=PAUSE))
    main.execute("""
        UPDATE t SET note = 'kept' WHERE id = 0;
        UPDATE t SET id = -1 WHERE id = 1; UPDATE t SET id = 1 WHERE id = 10; UPDATE t SET id = 10 WHERE id = -1;
        DELETE FROM t WHERE id = 2; INSERT INTO t VALUES (2, 500);
        UPDATE t SET x = 600 WHERE id = 20""")
    main.execute("SELECT pg_advisory_unlock(1)")
    assert run.result()[4] == 8
    assert clusters(main) == {0: [0, 3, 4], 1: [11, 12, 13], 2: [21, 22], None: [1, 2, 10, 20, 50, 99]}
    assert main.execute("SELECT note, (SELECT x FROM t WHERE id = 20) FROM t WHERE id = 0").fetchone() == (
        "kept",
        600,
    )


@pytest.mark.parametrize("rerun", [False, True])
@pytest.mark.parametrize(
    "first", ["UPDATE t SET note = 'a' WHERE id = 22", "SELECT FROM t WHERE id = 22 FOR UPDATE"]
)
def test_an_open_transaction_goes_on_writing_without_a_deadlock(sessions, rerun, first):
    main = sessions.main
    if rerun:
        label(main, filter="false")
    with main.transaction():
        main.execute(first)
        run = sessions.start(label)
        main.execute("UPDATE t SET note = 'b' WHERE id = 0")
    assert run.result()[4] == 12
    assert clusters(main) == FIRST
    assert clusters(main, column="note")["b"] == [0]


@both_ways
def test_two_runs_take_turns(sessions, output):
    main = sessions.main
    main.execute("SELECT pg_advisory_lock(1)")
    first = sessions.start(lambda db: label(db, filter=PAUSE, output_table=output, model="m"))
    second = sessions.start(lambda db: label(db, output_table=output, model="m"), 1)
    add(main, *range(70, 80))
    main.execute("SELECT pg_advisory_unlock(1)")
    assert (first.result()[1], second.result()[1], second.result()[4]) == (3, 4, 10)
    expected = FIRST | {3: list(range(70, 80))}
    assert clusters(main, output) == clusters(main, "cluster_predict('m', 't')") == expected


def test_an_old_snapshot_cannot_reuse_a_number(sessions):
    main, other = sessions.main, sessions.others[0]
    label(main)
    other.execute("SET default_transaction_isolation = 'repeatable read'")
    with other.transaction(force_rollback=True):
        add(other, 80, 81)
        # A run that changes no label needs no lock, and so does not wait for the open transaction.
        label(main)
        with pytest.raises(errors.SerializationFailure):
            label(other)


@pytest.mark.parametrize("argument", ["model", "output_table"])
def test_a_mistaken_name_is_refused_without_waiting_for_that_table(sessions, argument):
    main, other = sessions.main, sessions.others[0]
    main.execute("CREATE TABLE o (id integer)")
    other.execute("SET lock_timeout = '10ms'")
    with main.transaction():
        main.execute("INSERT INTO o VALUES (1)")
        with pytest.raises((errors.WrongObjectType, errors.DuplicateTable)):
            label(other, **{argument: "o"})


def test_a_cancel_leaves_nothing_behind(sessions):
    main = sessions.main
    with main.transaction():
        main.execute("SELECT FROM t")
        run = sessions.start(lambda db: label(db, model="m"))
        sessions.others[0].cancel()
        with pytest.raises(psycopg.errors.QueryCanceled):
            run.result()
    assert columns(main) == ["id", "x", "note"]
    assert main.execute("SELECT to_regclass('m')").fetchone() == (None,)
    assert label(sessions.others[0])[4] == 12


@both_ways
def test_a_write_lets_other_tables_check_their_foreign_keys(sessions, output):
    main, other = sessions.main, sessions.others[0]
    label(main, output_table=output)
    add(main, 70, 71)
    main.execute(
        f"UPDATE t SET x = 23 WHERE id = 50; CREATE TABLE visits (id integer REFERENCES {output or 't'})"
    )
    other.execute("SET lock_timeout = '200ms'")
    try:
        with main.transaction():
            assert label(main, output_table=output)[4] == 3
            assert other.execute("INSERT INTO visits VALUES (0), (50)").rowcount == 2
            with pytest.raises(errors.LockNotAvailable):
                other.execute(f"DELETE FROM {output or 't'} WHERE id = 1")
    finally:
        main.execute("DROP TABLE visits")


def test_a_transaction_that_has_locked_a_row_of_the_output_table_goes_on_writing(sessions):
    main = sessions.main
    label(main, output_table="o")
    main.execute("ALTER TABLE o ADD seen boolean; UPDATE t SET x = 23 WHERE id = 50")
    with main.transaction():
        main.execute("SELECT FROM o WHERE id = 50 FOR UPDATE")
        run = sessions.start(lambda db: label(db, output_table="o"))
        main.execute("UPDATE o SET seen = true WHERE id = 50")
    assert run.result()[4] == 1
    assert main.execute("SELECT cluster, seen FROM o WHERE id = 50").fetchone() == (2, True)


def test_an_empty_column_that_gets_a_value_during_the_run_is_left_alone(sessions):
    main = sessions.main
    main.execute("ALTER TABLE t ADD cluster integer; SELECT pg_advisory_lock(1)")
    run = sessions.start(lambda db: label(db, filter=PAUSE))
    main.execute("UPDATE t SET cluster = 77 WHERE id = 1; SELECT pg_advisory_unlock(1)")
    with pytest.raises(errors.DuplicateColumn):
        run.result()
    assert clusters(main)[77] == [1]
