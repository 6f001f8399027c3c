"""A call reads and runs only what its caller asked for, and could have without pgclust."""

import json
import re
from pathlib import Path

import psycopg
import pytest
from psycopg.sql import Identifier, quote

from queries import METHODS, refused
from stressing import functions

ROOT = Path(__file__).parents[2]

# Each of PostgreSQL's objects whose name occurs in the engine gets a namesake that fails when it is used.
SHADOWS = """
    SELECT format('CREATE FUNCTION shadow.%%I(%%s) RETURNS %%s LANGUAGE plpgsql AS %%L', proname,
                  CASE provariadic WHEN 0 THEN oidvectortypes(proargtypes)
                                   ELSE pg_get_function_identity_arguments(oid) END,
                  'boolean', 'BEGIN RAISE ''shadowed function ' || proname || '''; END')
    FROM pg_proc WHERE pronamespace = 'pg_catalog'::regnamespace AND proname = ANY (%(words)s)
        AND NOT proargtypes::regtype[] && '{internal, cstring, "\\"any\\""}'
    UNION ALL
    SELECT format('CREATE FUNCTION shadow.%%I(%%s) RETURNS boolean LANGUAGE plpgsql AS %%L', proname,
                  array_to_string(array_fill('anycompatible'::text, ARRAY[n]), ', '),
                  'BEGIN RAISE ''shadowed function ' || proname || '''; END')
    FROM (SELECT DISTINCT proname FROM pg_proc WHERE proname = ANY (%(words)s) AND provariadic = '"any"'::regtype
          AND pronamespace = 'pg_catalog'::regnamespace) p, generate_series(1, 3) n
    UNION ALL
    SELECT format('CREATE FUNCTION shadow.operator_%%1$s(%%2$s) RETURNS boolean LANGUAGE plpgsql AS %%3$L;
                   CREATE OPERATOR shadow.%%4$s (%%5$s RIGHTARG = %%6$s, FUNCTION = shadow.operator_%%1$s)',
                  oid, concat_ws(', ', nullif(oprleft, 0)::regtype, oprright::regtype),
                  'BEGIN RAISE ''shadowed operator ' || oid || '''; END', oprname,
                  'LEFTARG = ' || nullif(oprleft, 0)::regtype || ',', oprright::regtype)
    FROM pg_operator WHERE oprnamespace::regnamespace::text IN ('pg_catalog', 'public')
    UNION ALL
    SELECT format('CREATE TABLE %%s.%%I ()', place, typname)
    FROM pg_type, unnest('{shadow, pg_temp}'::text[]) place
    WHERE typnamespace::regnamespace::text IN ('pg_catalog', 'pgclust') AND typname = ANY (%(words)s)
       OR typname IN ('cube', 'cftree', 'geometry', 'geography', 'vector')"""


def words_in(folder):
    """The words of every source file below the folder, whatever its kind."""
    files = [path for path in (ROOT / folder).rglob("*") if path.is_file() and path.suffix != ".pyc"]
    return {word for path in files for word in re.findall(r"\w+", path.read_text().lower())}


def engine_words():
    return sorted(words_in("plpython") | words_in("sql") | words_in("migrations"))


def outcome(connection, query, prepare=""):
    with connection.transaction(force_rollback=True):
        if prepare:
            connection.execute(prepare)
        cursor = connection.execute(query)
        kept = [place for place, column in enumerate(cursor.description) if column.name != "seconds"]
        return sorted(repr([row[place] for place in kept]) for row in cursor)


@pytest.fixture(scope="module")
def public(user):
    return [function for function in functions(user) if function.is_public]


@pytest.fixture(scope="module")
def hostile(server, module_db, user):
    """A session whose first call already runs under the hostile path."""
    module_db.execute("CREATE SCHEMA shadow AUTHORIZATION ordinary")
    with server.connect(module_db.info.dbname, "ordinary") as connection:
        connection.execute("SET search_path = pg_catalog, public, pg_temp")
        statements = connection.execute(SHADOWS, {"words": engine_words()}).fetchall()
        connection.execute(";".join(statement for (statement,) in statements))
        connection.execute("SET search_path = shadow, pg_temp, public, pg_catalog")
        yield connection


@pytest.mark.parametrize(
    ("folder", "fewest", "samples"),
    [
        (
            "plpython",
            4000,
            {"array_agg", "pg_attribute", "obj_description", "pg_foreign_table", "st_dwithin"},
        ),
        ("sql", 300, {"jsonb_build_object", "current_setting", "plpython3u"}),
        ("migrations", 50, {"bytea", "sha256"}),
    ],
)
def test_the_words_come_from_all_sources(folder, fewest, samples):
    """If code moves out of these folders, fewer names get a shadow, and the other tests pass more easily."""
    words = words_in(folder)
    assert len(words) >= fewest
    assert samples <= words <= set(engine_words())


def test_the_shadows_bite(hostile):
    for query in (
        "SELECT 1 = 1",
        "SELECT cardinality(ARRAY[1])",
        "SELECT '1'::int8",
        "SELECT relname FROM pg_class",
    ):
        with pytest.raises(psycopg.Error, match=r"shadowed|malformed record|does not exist"):
            hostile.execute(query)


def qualified(query):
    """The test's own casts must not be shadowed."""
    return re.sub(r"::(text|jsonb)\b", r"::pg_catalog.\1", query)


def assert_same_under_shadows(user, hostile, queries):
    wrong = []
    for query in map(qualified, queries):
        expected = outcome(user, query)
        try:
            assert outcome(hostile, query) == expected, query
        except psycopg.Error as error:
            wrong.append(f"{query}\n  -> {error}")
    assert not wrong, "\n".join(wrong)


def test_every_function_under_a_hostile_search_path(user, hostile, public):
    assert_same_under_shadows(user, hostile, (function.query() for function in public))


def test_every_way_of_reading_and_writing_under_a_hostile_search_path(user, hostile):
    user.execute("""
        CREATE TABLE kinds AS
        SELECT *, id::numeric AS exact, md5(name)::uuid AS uuid, cube(v) AS c, day + time '10:00' AS stamp,
               v::real[] AS reals, (g / 2.0)::float8 AS half FROM t;
        CREATE TABLE keyed AS TABLE kinds; ALTER TABLE keyed DROP id, ADD PRIMARY KEY (name, day);
        CREATE INDEX ON kinds USING gist (p); CREATE INDEX ON kinds USING gist (c);
        CREATE TABLE keyless AS SELECT x, p, repeat(g::text, 200) AS long FROM t;
        CREATE RULE quiet AS ON UPDATE TO keyless DO ALSO NOTHING;
        CREATE TABLE many AS SELECT id, md5(id::text) AS name, id % 100 AS x, id / 100 AS y
        FROM generate_series(1, 9000) id""")
    roles = [
        "id_column => 'exact', partition_by => 'half, name'",
        "id_column => 'uuid', weight_column => 'w', missing => 'mean', standardize => true",
        "id_column => 'stamp, x', time_column => 'day', time_eps => '2 days', partition_by => 'exact'",
    ]
    queries = [
        f"SELECT * FROM dbscan('kinds', '{features}', 1, 3, '{method}')"
        for features in ("x", "x, y", "x, y, w", "p", "c", "v", "reals")
        for method in ("auto", "gist")
    ]
    queries += [
        f"SELECT * FROM dbscan('kinds', 'p', 1, 3, '{m}', {role})" for role in roles for m in ("auto", "gist")
    ]
    queries += [
        f"SELECT * FROM dbscan('t', 'x, y', 0.5, 3, 'gist', metric => '{metric}')"
        for metric in ("manhattan", "cosine", "geodesic")
    ]
    queries += [
        "SELECT * FROM dbscan('SELECT * FROM t LIMIT $1;', 'x', 1, params => '{50}')",
        "SELECT * FROM cluster_predict('m', 'keyed')",
        "WITH c AS (SELECT) SELECT * FROM dbscan('SELECT id, x, y FROM t', '*', 1)",
        "SELECT * FROM dbscan('keyless', 'x', 1, id_column => 'ctid', partition_by => 'long')",
        "SELECT * FROM kmeans_centres('keyless', 'p', 2, partition_by => 'long')",
        """SELECT b.* FROM cluster_table('keyless', '*', options => '{"eps": 1}') a,
                cluster_table('keyless', 'x', options => '{"eps": 0.01}', filter => 'true') b""",
        "SELECT * FROM cluster_predict('m', 'TABLE many', id_column => 'name')",
        "SELECT * FROM dbscan_join('t', 'SELECT name, name FROM t', 1, id_column => 'name')",
        """SELECT * FROM cluster_table('keyed', 'x, y', options => '{"eps": 1}', kind_column => 'k', model => 'm2')""",
        """SELECT * FROM cluster_table('t', 'x, y', options => '{"eps": 1}', filter => 'true')""",
        """SELECT b.* FROM cluster_table('t', 'x, y', options => '{"eps": 1}', output_table => 'o') a,
                cluster_table('t', 'x, y', options => '{"eps": 0.3}', output_table => 'o') b""",
        """SELECT b.* FROM cluster_table('keyed', 'x, y', options => '{"eps": 1}') a,
                cluster_table('keyed', 'x, y', options => '{"eps": 0.3}') b""",
        """SELECT * FROM cluster_fit('m', 't', 'x, y', options => '{"eps": 1}', replace => true)""",
    ]
    small = "pg_catalog.set_config('pgclust.max_memory', '800kB', true) m"
    queries += [
        f"SELECT r.* FROM {small}, dbscan(CASE WHEN m IS NOT NULL THEN 'many' END, 'x, y', 1, {more}) r"
        for more in ("4", "id_column => 'name'")
    ]
    assert_same_under_shadows(user, hostile, queries)


@pytest.mark.postgis
@pytest.mark.pgvector
def test_other_extensions_types_under_a_hostile_search_path(user, hostile):
    user.execute("""
        CREATE TABLE typed AS
        SELECT id, v::vector AS vector, ST_Point(x, y) AS dot, ST_Point(x, y, 4326)::geography AS place,
               ST_Buffer(ST_Point(x, y), 0.1, 1) AS shape FROM t;
        CREATE TABLE indexed AS TABLE typed; CREATE INDEX ON indexed USING gist (dot);
        CREATE INDEX ON indexed USING gist (place); CREATE INDEX ON indexed USING gist (shape)""")
    arguments = ["'vector', 1, metric => 'euclidean'", "'dot', 1", "'place', 1e5", "'shape', 1"]
    queries = [
        f"SELECT * FROM dbscan('{table}', {listed}, method => '{method}')"
        for table in ("typed", "indexed")
        for listed in arguments
        for method in ("auto", "gist")
        # There PostGIS itself looks up the spheroid with an unqualified operator, as in any ST_DWithin.
        if (table, listed, method) != ("indexed", "'place', 1e5", "gist")
    ]
    assert_same_under_shadows(user, hostile, queries)


@pytest.mark.parametrize("is_local", ["true", "false"])
def test_a_source_cannot_change_the_engines_search_path(hostile, is_local):
    path = "shadow, pg_temp, public, pg_catalog"
    source = f"SELECT id, x, pg_catalog.set_config('search_path', '{path}', {is_local}) AS name FROM t"
    query = f"SELECT * FROM dbscan({quote(source)}, 'x', 1, partition_by => 'name', method => 'gist')"
    if is_local == "true":
        assert len(outcome(hostile, query)) == 90
    else:
        with refused(hostile, "0A000", "must not change search_path"):
            hostile.execute(query)


@pytest.mark.parametrize("odd", ['a"; DROP TABLE t; --', "it's %s {0} \\ $1", "Ü, ü.(*/ \n", "select", " "])
def test_odd_names_stay_names(user, odd):
    def name(suffix=""):
        return Identifier(odd + suffix).as_string()

    table, model, output = (quote(name(suffix)) for suffix in ("", "m", "o"))
    features, id_column, group, weight = f"{name()}, {name('y')}", name("i"), name("g"), name("w")
    roles = {"id_column": id_column, "partition_by": group, "weight_column": weight}
    named = ", ".join(f"{key} => {quote(value)}" for key, value in roles.items())
    options = quote(json.dumps({"eps": 1, "min_points": 4, **roles}))
    expected = outcome(
        user, "SELECT * FROM dbscan('t', 'x, y', 1, 4, partition_by => 'g', weight_column => 'w')"
    )
    with user.transaction(force_rollback=True):
        user.execute(
            f"""CREATE TABLE {name()} ({id_column}, {features}, {group}, {weight}) AS SELECT id, x, y, g, w FROM t"""
        )
        for method in METHODS:
            assert (
                outcome(user, f"SELECT * FROM dbscan({table}, {quote(features)}, 1, 4, '{method}', {named})")
                == expected
            )
        columns = f"{quote(name('c'))}, {quote(name('k'))}"
        label = f"SELECT cluster_table({table}, {quote(features)}, 'dbscan', {options}, {columns}"
        for _ in range(2):
            user.execute(f"{label}, output_table => {output}); {label}, model => {model})")
        assert outcome(user, f"SELECT * FROM cluster_predict({model}, {table})") == expected
        for written in (name(), name("o")):
            assert (
                outcome(user, f"SELECT {id_column}, {name('c')}, {name('k')}, NULL FROM {written}")
                == expected
            )


def test_no_function_reads_a_column_without_the_right(module_db, user, public):
    module_db.execute("""
        CREATE TABLE guarded AS SELECT id, x, y, label, 4711.0 AS secret, day AS secret_day FROM t;
        GRANT SELECT (id, x, y, label) ON guarded TO ordinary;
        CREATE TABLE closed_model AS TABLE m""")
    secrets = dict.fromkeys(
        ("features", "id_column", "partition_by", "label_column", "truth_column"), "'secret'"
    )
    secrets |= {
        "source": "'SELECT *, secret AS z FROM guarded'",
        "pairs": "'SELECT id, secret::int FROM guarded'",
    }
    tries = [{name: value} for name, value in secrets.items()]
    tries += [{"weight_column": "'secret'", "min_points": "4"}, {"model": "'closed_model'"}]
    tries += [{"time_column": "'secret_day'", "time_eps": "'1 day'"}]
    for function in (function for function in public if "source" in function.types and not function.writes):
        for changed in (changed for changed in tries if next(iter(changed)) in function.types):
            if function.name.startswith("cluster_predict") and "features" in changed:
                changed = {"features": "'x, secret'"}
            with refused(user, "42501", "permission denied for table"):
                user.execute(function.query(**{"source": "'guarded'"} | changed))


@pytest.mark.parametrize(
    "statement",
    [
        """cluster_table('theirs', 'x, y', options => '{"eps": 1}')""",
        """cluster_table('theirs', 'x, y', options => '{"eps": 1}', label_column => 'label', overwrite => true)""",
        """cluster_table('t', 'x, y', options => '{"eps": 1}', output_table => 'pgclust.mine')""",
        """cluster_fit('their_model', 't', 'x, y', options => '{"eps": 1}', replace => true)""",
    ],
)
def test_no_function_writes_without_the_right(module_db, user, statement):
    module_db.execute("""
        CREATE TABLE IF NOT EXISTS theirs AS TABLE t; CREATE TABLE IF NOT EXISTS their_model AS TABLE m;
        GRANT SELECT ON theirs, their_model TO ordinary""")
    with refused(user, "42501", "permission denied|must be owner"):
        user.execute(f"SELECT {statement}")


def test_the_recipe_that_keeps_the_extension_to_some_roles(module_db, public):
    page = (ROOT / "docs/administration.md").read_text()
    (recipe,) = (block for block in re.findall(r"```sql\n(.*?)```", page, re.DOTALL) if "REVOKE" in block)
    with module_db.transaction(force_rollback=True):
        module_db.execute(recipe.replace("analysts", "chosen"))
        for function in public:
            # The chosen role goes first, as in a pool, so that the backend has loaded all that the other would need.
            outcome(module_db, function.query(), "GRANT chosen TO ordinary; SET LOCAL ROLE ordinary")
            with refused(module_db, "42501", "permission denied for function"):
                outcome(module_db, function.query(), "SET LOCAL ROLE ordinary")
