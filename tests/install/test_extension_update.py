"""An updated database equals a fresh one, while a user's view holds on to every public function."""

import pytest

import servers
from installations import clusters_correctly
from pgclust.deploy import databases
from pgclust.deploy.engine import place_engine
from pgclust.deploy.files import replace_files
from pgclust.deploy.private import PrivateServer
from pgclust.deploy.release import Release

MEMBERS = """
    WITH member AS (
        SELECT classid, objid FROM pg_depend
        WHERE deptype = 'e' AND refclassid = 'pg_extension'::regclass
          AND refobjid = (SELECT oid FROM pg_extension WHERE extname = 'pgclust'))"""

DEFINITIONS = f"""{MEMBERS}
    SELECT pg_describe_object(m.classid, m.objid, 0), obj_description(m.objid, m.classid::regclass::name),
           CASE WHEN p.prokind <> 'a' THEN pg_get_functiondef(p.oid) END,
           (p.proacl, p.proparallel, c.relacl, n.nspacl)::text,
           (SELECT to_jsonb(a) - 'aggtranstype' - 'aggmtranstype' FROM pg_aggregate a WHERE aggfnoid = p.oid),
           ARRAY(SELECT (attname, format_type(atttypid, atttypmod), attnotnull)::text FROM pg_attribute
                 WHERE attrelid IN (c.oid, t.typrelid) AND attnum > 0 AND NOT attisdropped ORDER BY attnum),
           ARRAY(SELECT pg_get_constraintdef(k.oid) FROM pg_constraint k
                 WHERE conrelid = c.oid OR contypid = t.oid ORDER BY 1)
    FROM member m
    LEFT JOIN pg_proc p ON (m.classid, m.objid) = (p.tableoid, p.oid)
    LEFT JOIN pg_class c ON (m.classid, m.objid) = (c.tableoid, c.oid)
    LEFT JOIN pg_type t ON (m.classid, m.objid) = (t.tableoid, t.oid)
    LEFT JOIN pg_namespace n ON (m.classid, m.objid) = (n.tableoid, n.oid)
    ORDER BY 1"""

CALLS = f"""{MEMBERS}
    SELECT format(CASE WHEN p.proretset THEN 'SELECT * FROM %s(%s)' ELSE 'SELECT %s(%s)::text' END,
                  quote_ident(p.proname),
                  (SELECT string_agg('NULL::' || CASE type WHEN 'anyarray'::regtype THEN 'float8[]'
                                                           WHEN 'anyelement'::regtype THEN 'float8'
                                                           ELSE type::regtype::text END, ', ' ORDER BY place)
                   FROM unnest(p.proargtypes::oid[]) WITH ORDINALITY AS a (type, place)))
    FROM member m JOIN pg_proc p ON (m.classid, m.objid) = (p.tableoid, p.oid)
    WHERE p.pronamespace = 'public'::regnamespace"""

VIEWS = "SELECT viewname, definition FROM pg_views WHERE schemaname = 'public' ORDER BY 1"


@pytest.mark.usefixtures("compiled_kernels")
def test_an_updated_database_equals_a_fresh_one(folder, next_checkout):
    private = PrivateServer()
    with servers.running(servers.private_programs(folder)) as server, server.connect() as old:
        old.execute("CREATE EXTENSION pgclust CASCADE")
        calls = [call for (call,) in old.execute(CALLS)]
        assert any("FROM dbscan(" in call for call in calls)
        for number, call in enumerate(calls):
            old.execute(f"CREATE VIEW view_{number} AS {call}")
        views = old.execute(VIEWS).fetchall()
        old.execute("SELECT pgclust.set_ceilings('1GB', 1)")

        # First another build of the same version, then the next version.
        for number, later in enumerate([Release.current(), Release.from_checkout(next_checkout)]):
            before = old.execute(DEFINITIONS).fetchall()
            engine = folder / f"engine-{number}"
            replace_files(folder / "share" / "extension", later.extension_files([engine], private.kernels))
            databases.update_extension(old, later.version)

            old.execute(f"CREATE DATABASE fresh_{number}")
            with server.connect(f"fresh_{number}") as fresh:
                fresh.execute("CREATE EXTENSION pgclust CASCADE")
                assert old.execute(DEFINITIONS).fetchall() == fresh.execute(DEFINITIONS).fetchall() != before
            assert databases.installed_version(old) == later.version
            assert old.execute(VIEWS).fetchall() == views
            assert old.execute("SELECT max_memory, threads FROM pgclust.ceilings").fetchall() == [(2**30, 1)]

        place_engine(later, engine, private.python)
        assert old.execute("SELECT headline FROM news()").fetchone() == ("new",)
        assert clusters_correctly(old)
