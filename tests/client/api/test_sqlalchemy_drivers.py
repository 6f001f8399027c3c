"""pgclust.sqlalchemy gives the same results on psycopg, psycopg2 and asyncpg."""

import asyncio
import datetime
import math
import re
from contextlib import contextmanager
from decimal import Decimal

import numpy as np
import psycopg
import pytest
import sqlalchemy as sa
from sqlalchemy import orm
from sqlalchemy.ext.asyncio import AsyncSession, create_async_engine

import pgclust.sqlalchemy as clustering
from pgclust.api.catalog import read_functions
from pgclust.api.values import as_text
from pgclust_engine.tasks.registry import all_tasks

HOSTILE = "x' OR true; -- %s %(a)s :name $1 \\ {,\"é"
TENANT = 'Tenant "%s"'
START = datetime.datetime(2020, 1, 1, tzinfo=datetime.UTC)
SIGNATURES = {signature.name: signature for task in all_tasks().values() for signature in task.signatures}


class Base(orm.DeclarativeBase):
    pass


class Stop(Base):
    __tablename__ = "Bus stops %"
    id = orm.mapped_column(sa.Integer, primary_key=True)
    x = orm.mapped_column("X %", sa.Double)
    name = orm.mapped_column(sa.Text)
    seen = orm.mapped_column(sa.DateTime(timezone=True))


@contextmanager
def connected(driver, server, database):
    """Yield what runs a statement in a session of that driver, and returns its rows. Nothing is committed."""
    address = {"username": server.user, "password": server.password, "port": server.port}
    url = sa.URL.create(f"postgresql+{driver}", host=server.host, database=database, **address)
    with asyncio.Runner() as loop:
        if driver == "asyncpg":
            session, finish = AsyncSession(create_async_engine(url, poolclass=sa.NullPool)), loop.run
        else:
            session, finish = orm.Session(sa.create_engine(url, poolclass=sa.NullPool)), lambda result: result

        def run(statement, **options):
            result = finish(session.execute(statement, execution_options=options))
            return result.all() if statement.is_select else None

        try:
            yield run
        finally:
            finish(session.close())


@contextmanager
def savepoint(run):
    run(sa.text("SAVEPOINT test"))
    try:
        yield
    finally:
        run(sa.text("ROLLBACK TO test"))
        run(sa.text("RELEASE test"))


@pytest.fixture(scope="module", params=["psycopg", "psycopg2", "asyncpg"])
def driver(request):
    return request.param


@pytest.fixture(scope="module")
def _tables(server, module_db):
    url = server.url(module_db.info.dbname)
    engine = sa.create_engine("postgresql+psycopg://", creator=lambda: psycopg.connect(url))
    stops = [
        {"id": n, "X %": x, "name": HOSTILE if n > 2 else "", "seen": START + datetime.timedelta(days=n)}
        for n, x in enumerate([0, 1, 2, 10, 11, 50])
    ]
    with engine.begin() as connection:
        connection.execute(sa.schema.CreateSchema(TENANT))
        for schema, rows in (None, stops), (TENANT, stops[:2]):
            connection.execution_options(schema_translate_map={None: schema})
            Base.metadata.create_all(connection)
            connection.execute(sa.insert(Stop), rows)
    engine.dispose()
    module_db.execute("""
        CREATE TABLE blobs AS SELECT id, id % 2 * 20 + sin(id) AS x, cos(id * 1.7) AS y, id % 2 AS side
        FROM generate_series(1, 200) id;
        SELECT cluster_fit('stored', 'blobs', 'x, y', 'kmeans', '{"k": 2}')""")


@pytest.fixture(scope="module")
def _session(driver, server, module_db, _tables):
    with connected(driver, server, module_db.info.dbname) as run:
        yield run


@pytest.fixture
def run(_session):
    """Runs statements on a connection that has loaded the engine, and undoes what they did."""
    with savepoint(_session):
        yield _session


def labels(run, found, **options):
    query = sa.select(Stop, found.c.cluster).join(found, found.c.id == Stop.id).order_by(Stop.id)
    return [cluster for _, cluster in run(query, **options)]


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ({"eps": 1}, [0, 0, 0, 1, 1, None]),
        ({"eps": 8.5}, [0, 0, 0, 0, 0, None]),
        ({"eps": math.nextafter(1, 0)}, [None] * 6),
        ({"eps": Decimal("1.5"), "min_points": 3.0}, [0, 0, 0, None, None, None]),
        ({"eps": np.float32(1), "min_points": np.int64(3), "borders": False}, [None, 0, *[None] * 4]),
        ({"eps": "1", "metric": "manhattan", "standardize": np.False_}, [0, 0, 0, 1, 1, None]),
        (
            {"eps": sa.select(sa.func.min(Stop.x) + 1).correlate(None).scalar_subquery()},
            [0, 0, 0, 1, 1, None],
        ),
        ({"eps": 1, "time_column": Stop.seen, "time_eps": datetime.timedelta(days=1)}, [0, 0, 0, 1, 1, None]),
        ({"eps": 1, "time_column": Stop.seen, "time_eps": "23 hours"}, [None] * 6),
    ],
)
def test_arguments_of_each_type_arrive(run, arguments, expected):
    assert labels(run, clustering.dbscan(Stop, Stop.x, **{"min_points": 2} | arguments)) == expected


def test_arrays_and_options_arrive(run):
    columns = {"eps": sa.Double, "clusters": sa.Integer}
    sweep = clustering.dbscan_sweep(
        Stop, Stop.x, eps_values=np.array([1, 8.5]), min_points=2, columns=columns
    )
    assert run(sa.select(sweep).order_by(sweep.c.eps)) == [(1, 2), (8.5, 1)]

    query = 'SELECT * FROM "Bus stops %" WHERE name = $1 AND id = ANY ($2) AND $3::integer IS NULL'
    found = clustering.dbscan(
        query=query, params=[HOSTILE, [0, 3, 4], None], features=Stop.x, eps=1, min_points=2
    )
    assert labels(run, found) == [0, 0]

    options = {"eps": 1.5, "min_points": 2}
    columns = {"clusters": sa.BigInteger, "noise": sa.BigInteger}
    written = clustering.cluster_table(Stop, Stop.x, options=options, output_table="Out %", columns=columns)
    assert run(sa.select(written)) == [(2, 1)]


def test_a_select_keeps_its_bound_values_apart_from_the_outer_ones(run):
    # Often enough for a driver to prepare the statement, and for the server to keep a generic plan.
    for least in [2.5, 3.5] * 7:
        source = sa.select(Stop).where(Stop.name == HOSTILE, Stop.id % 100 > least, Stop.seen > START)
        found = clustering.dbscan(source, Stop.x, eps=1, min_points=2)
        query = sa.select(found.c.id, found.c.kind).where(found.c.id.in_([3, 4])).order_by(found.c.id)
        assert run(query) == ([(3, "core"), (4, "core")] if least < 3 else [(4, "noise")])


def test_schemas_are_translated(run):
    other = orm.aliased(Stop)
    pairs = sa.select(Stop.id, other.id).where(sa.func.abs(Stop.x - other.x) < 1.5)
    for found in (
        clustering.dbscan(Stop, Stop.x, eps=1, min_points=2),
        clustering.dbscan(sa.select(Stop).where(Stop.id < 99), Stop.x, eps=1, min_points=2),
        clustering.dbscan_join(Stop, pairs=pairs, min_points=2),
    ):
        assert len(run(sa.select(found), schema_translate_map={None: TENANT})) == 2
        assert labels(run, found) == [0, 0, 0, 1, 1, None]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (clustering.dbscan(Stop, Stop.x, min_points=2.5), 'invalid input syntax for type integer: "2.5"'),
        (clustering.dbscan(Stop, Stop.x, epsilon=2), r"function dbscan\(.*epsilon.* does not exist"),
        (clustering.dbscam(Stop, Stop.x, eps=2), r"function dbscam\(.* does not exist"),
        (clustering.dbscan(Stop, Stop.x, options={"colour": 1}), "colour"),
        (clustering.cf_entries(b"no tree"), "not a valid CF-tree"),
    ],
    ids=["fraction", "argument", "function", "option", "tree"],
)
def test_the_server_names_a_mistake(run, call, message):
    with pytest.raises(sa.exc.DBAPIError) as raised:
        run(sa.select(call))
    assert re.search(message, str(raised.value.orig))


@pytest.mark.parametrize("name", sorted(SIGNATURES))
def test_every_function_gives_what_it_gives_in_sql(run, sql, name):
    signature = SIGNATURES[name]
    declared = {argument.name: argument.default for argument in signature.arguments}
    chosen = {
        "source": "blobs",
        "features": "x",
        "k": 2,
        "eps": 0.5,
        "eps_values": [0.5, 1.0],
        "model": "stored",
    }
    chosen |= {"pairs": "SELECT id, id + 2 FROM blobs WHERE id < 199", "min_points": 2}
    if name in ("cluster_fit", "cluster_table"):
        chosen |= {"model": "made", "options": {"eps": 0.5}}
    elif name in ("cluster_score", "cluster_summary"):
        chosen["label_column"] = "side"
    elif name.startswith("cluster_predict"):
        del chosen["features"]
    elif name in ("hdbscan", "hdbscan_tree", "optics"):
        del chosen["eps"]
    # The defaults are given too, so that each argument that has one is bound.
    given = {key: chosen.get(key, default) for key, default in declared.items()}
    given["options"] = chosen.get("options", {})
    given = {key: value for key, value in given.items() if value is not None and key in declared}
    columns = {column: sa.types.NullType for column in signature.columns if column != "seconds"}

    found = clustering.table_function(name, columns=columns, **given)
    with savepoint(run):
        rows = run(sa.select(*(sa.cast(column, sa.Text) for column in found.c)))
    listed = ", ".join(f"{key} => %s" for key in given)
    selected = ", ".join(f'"{column}"::text' for column in columns)
    expected = sql.execute(f"SELECT {selected} FROM {name}({listed})", [as_text(v) for v in given.values()])
    assert rows == expected.fetchall()


def test_the_types_that_are_cast_to_are_those_of_the_catalog(sql):
    known = clustering._declared_types() | clustering._TREE_FUNCTIONS
    functions = read_functions(sql)
    assert functions.keys() - known.keys() == {"cf_predict", "cluster_of"}
    for name, kinds in known.items():
        (function,) = functions[name]
        spelled = [kind.replace("double precision", "float8") for kind in function.types]
        assert kinds == dict(zip(function.parameters, spelled, strict=True))


def use_trees(run, **where):
    tree = clustering.cf_tree([Stop.x, 0], 2.5, max_entries=100, **where).filter(Stop.id < 5)
    trees = sa.select(tree.label("tree")).group_by(Stop.id % 2).subquery()
    ((merged,),) = run(sa.select(clustering.cf_merge(trees.c.tree, **where)))
    assert isinstance(merged, bytes)
    ((again,),) = run(sa.select(clustering.cf_merge(merged, **where)))

    entries = clustering.cf_entries(again, **where)
    assert run(sa.select(entries.c.entry, entries.c.n)) == [(0, 3), (1, 2)]
    clusters = clustering.cf_cluster(merged, 2, seed=1, options={"starts": 2}, **where)
    centroids = run(sa.select(clusters.c.centroid).order_by(clusters.c.cluster))
    assert centroids == [(pytest.approx([1, 0]),), (pytest.approx([10.5, 0]),)]
    described = clustering.cf_describe(tree=merged, columns={"max_entries": sa.Integer}, **where)
    assert run(sa.select(described)) == [(100,)]

    for point, entry in ([9, 0.5], 1), (np.zeros(2), 0), ([None, 0], None), ([math.nan, 0], None):
        assert run(sa.select(clustering.cf_predict(merged, point, **where))) == [(entry,)]
    nearest = clustering.cf_predict(merged, [Stop.x, 0], **where)
    assert run(sa.select(nearest, sa.func.count()).group_by(nearest).order_by(nearest)) == [(0, 3), (1, 3)]
    assert run(sa.select(clustering.cf_tree([Stop.x], **where).is_not(None))) == [(True,)]


def test_a_window_and_a_models_point(run):
    point = [Stop.x, 0]
    found = clustering.dbscan(Stop, [Stop.x], eps=2, min_points=2)
    expected = run(sa.select(found.c.cluster).order_by(found.c.id))
    assert len(set(expected)) > 1
    fit = clustering.dbscan_fit(point, 2, 2, metric="manhattan").over()
    assert run(sa.select(clustering.cluster_of(fit, point)).order_by(Stop.id)) == expected
    for fit in clustering.hdbscan_fit(Stop.x, 2), clustering.kmeans_fit(Stop.x, 2):
        labels = sa.select(clustering.cluster_of(fit.over(), Stop.x)).where(Stop.id < 5).order_by(Stop.id)
        assert run(labels) == [(0,), (0,), (0,), (1,), (1,)]
    with savepoint(run):
        stored = {"model": "near", "options": {"eps": 2, "min_points": 2}, "columns": {"rows": sa.Integer}}
        run(sa.select(clustering.cluster_fit(Stop, [Stop.x], **stored)))
        assert run(sa.select(clustering.cluster_of("near", [10.2]), clustering.cluster_of("near", 0.5))) == [
            (1, 0)
        ]


def test_trees_are_built_merged_and_read(run):
    use_trees(run)


def test_the_extension_may_be_off_the_search_path(driver, server, db):
    db.execute("""
        DROP EXTENSION pgclust; CREATE SCHEMA "Odd one"; CREATE EXTENSION pgclust SCHEMA "Odd one";
        CREATE TABLE "Bus stops %" (id, "X %") AS VALUES (0, 0), (1, 1), (2, 2), (3, 10), (4, 11), (5, 50)""")
    with connected(driver, server, db.info.dbname) as run:
        use_trees(run, extension_schema="Odd one")
        assert len(run(sa.select(clustering.dbscan(Stop, Stop.x, eps=1, extension_schema="Odd one")))) == 6
