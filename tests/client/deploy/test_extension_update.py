"""An updated database equals a fresh one, while a user's view holds on to every public function."""

import pytest

import servers
from installations import MEMBERS, clusters_correctly, describe_members
from pgclust.deploy import databases
from pgclust.deploy.engine import place_engine
from pgclust.deploy.files import replace_files
from pgclust.deploy.private import PrivateServer
from pgclust.deploy.release import Release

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
            before = describe_members(old)
            engine = folder / f"engine-{number}"
            replace_files(folder / "share" / "extension", later.extension_files([engine], private.kernels))
            databases.update_extension(old, later.version)

            old.execute(f"CREATE DATABASE fresh_{number}")
            with server.connect(f"fresh_{number}") as fresh:
                fresh.execute("CREATE EXTENSION pgclust CASCADE")
                assert describe_members(old) == describe_members(fresh) != before
            assert databases.installed_version(old) == later.version
            assert old.execute(VIEWS).fetchall() == views
            assert old.execute("SELECT max_memory, threads FROM pgclust.ceilings").fetchall() == [(2**30, 1)]

        place_engine(later, engine, private.python)
        assert old.execute("SELECT headline FROM news()").fetchone() == ("new",)
        assert clusters_correctly(old)
