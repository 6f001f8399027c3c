"""The Python API with SQLAlchemy, and pgclust.sqlalchemy."""

import datetime
import enum
import uuid
from decimal import Decimal

import psycopg
import pytest
import sqlalchemy as sa
from sqlalchemy import orm
from sqlalchemy.dialects.postgresql import ARRAY, JSONB

import pgclust
import pgclust.sqlalchemy as clustering
from pgclust.api.selects import compile_select

HOSTILE = "x' OR true; -- %s :name $1 \\"
TOKEN = uuid.UUID(int=7)


class Size(enum.Enum):
    small = 1
    large = 2


class Shouted(sa.TypeDecorator):
    impl = sa.String(20)
    cache_ok = True

    def process_bind_param(self, value, dialect):
        return value and value.upper()


class Base(orm.DeclarativeBase):
    pass


class Place(Base):
    __tablename__ = "My places"
    id = orm.mapped_column(sa.Integer, primary_key=True)
    east = orm.mapped_column("X %", sa.Double)
    name = orm.mapped_column(sa.Text)
    size = orm.mapped_column(sa.Enum(Size))
    code = orm.mapped_column(Shouted)
    facts = orm.mapped_column(JSONB)
    tags = orm.mapped_column(ARRAY(sa.Text))
    token = orm.mapped_column(sa.Uuid)
    seen = orm.mapped_column(sa.DateTime(timezone=True))
    raw = orm.mapped_column(sa.LargeBinary)


NOW = datetime.datetime(2020, 1, 2, 3, tzinfo=datetime.UTC)


@pytest.fixture(scope="module")
def engine(server, module_db):
    engine = sa.create_engine(
        "postgresql+psycopg://", creator=lambda: psycopg.connect(server.url(module_db.info.dbname))
    )
    Base.metadata.create_all(engine)
    with orm.Session(engine) as session, session.begin():
        session.add_all(
            Place(id=n, east=x, name="plain", size=Size.small) for n, x in enumerate([0, 1, 2, 10, 11])
        )
        odd = {
            "facts": {"a": [1], "b": "c"},
            "tags": ["a,b", '"'],
            "token": TOKEN,
            "seen": NOW,
            "raw": b"\0\\'",
        }
        session.add(Place(id=5, east=50, name=HOSTILE, size=Size.large, code="ab", **odd))
    yield engine
    engine.dispose()


@pytest.fixture
def session(engine):
    with orm.Session(engine) as session:
        yield session


@pytest.mark.parametrize(
    "condition",
    [
        Place.name == HOSTILE,
        Place.name.in_([HOSTILE, "other"]),
        Place.name.contains("; -- %s", autoescape=True),
        Place.id > 4.5,
        Place.id > Decimal("4.5"),
        Place.id % 6 == 5,
        Place.id.not_in([]) & Place.east.between(20, 60.5),
        sa.tuple_(Place.id, Place.size).in_([(5, Size.large), (1, Size.large)]),
        Place.size == Size.large,
        Place.code == "ab",
        Place.facts.contains({"a": [1]}),
        Place.facts["b"].astext == "c",
        Place.facts[("a", 0)].as_integer() == 1,
        Place.tags.contains(['"', "a,b"]),
        Place.token == TOKEN,
        Place.seen + datetime.timedelta(hours=1) > NOW,
        Place.raw == b"\0\\'",
        sa.text("name = :name").bindparams(name=HOSTILE),
        sa.column("id") > 4,
    ],
    ids=range(19),
)
def test_a_select_finds_the_rows_that_sqlalchemy_finds(session, condition):
    query = sa.select(Place.id, Place.east).where(condition)
    assert session.scalars(query).all() == [5]
    assert pgclust.connect(session).dbscan(query, Place.east, eps=1).id.tolist() == [5]


def test_values_are_not_in_the_text():
    values = ["first"]
    text = compile_select(sa.select(Place.id).where(Place.name == HOSTILE), values, {})
    assert text.endswith("= $2::VARCHAR") or text.endswith("= $2::TEXT")
    assert values == ["first", HOSTILE]


def test_grouping_limits_and_labels_work(session):
    tens = (Place.id // 2).label("id")
    mean = sa.func.avg(Place.east).label("Mean")
    query = sa.select(tens, mean).group_by(tens).order_by(tens).limit(2)
    assert sorted(pgclust.connect(session).dbscan(query=query, features=[mean], eps=1).id) == [0, 1]


@pytest.mark.parametrize(
    ("source", "features", "error", "message"),
    [
        (sa.select(Place).where(Place.id > sa.bindparam("least")), "id", ValueError, "'least' has no value"),
        (Place, Place.east * 2, TypeError, "not a column"),
        (sa.delete(Place), "id", TypeError, "expected a table"),
        (sa.text("TABLE t"), "id", TypeError, "expected a table"),
    ],
)
def test_what_is_not_a_source_is_refused(session, source, features, error, message):
    with pytest.raises(error, match=message):
        pgclust.connect(session).dbscan(source, features, eps=1)


def test_a_session_shows_its_pending_rows_and_an_engine_does_not(engine, session):
    session.add(Place(id=6, east=51))
    assert len(pgclust.connect(session).dbscan(Place, [Place.east], eps=1)) == 7
    assert len(pgclust.connect(engine).dbscan(Place.__table__, Place.__table__.c["X %"], eps=1)) == 6
    assert (
        len(pgclust.connect(session).dbscan(session.query(Place.id).filter(Place.id > 4), "id", eps=1)) == 2
    )


def test_another_driver_is_refused():
    with pytest.raises(TypeError, match=r"postgresql\+psycopg"):
        pgclust.connect(sa.create_engine("sqlite://")).functions()


def test_table_valued_functions_join_with_models(session):
    def labelled(source, eps):
        found = clustering.dbscan(source, [Place.east], eps=eps, min_points=2, borders=True)
        query = sa.select(Place, found.c.cluster).join(found, found.c.id == Place.id).order_by(Place.id)
        return [(place.id, cluster) for place, cluster in session.execute(query)]

    assert labelled(Place, 1) == list(enumerate([0, 0, 0, 1, 1, None]))
    # The same statement but for its values, which SQLAlchemy's cache must not keep.
    assert labelled(Place, 8.5) == list(enumerate([0, 0, 0, 0, 0, None]))
    assert labelled(sa.select(Place).where(Place.name == HOSTILE), 1) == [(5, None)]
    assert len(labelled(sa.select(Place).where(Place.name == "plain"), 1)) == 5


def test_other_result_columns_are_declared(session):
    columns = {"eps": sa.Double, "clusters": sa.Integer}
    sweep = clustering.dbscan_sweep(
        Place, Place.east, eps_values=[1, 8.5], min_points=2, columns=columns, extension_schema="public"
    )
    assert session.execute(sa.select(sweep).order_by(sweep.c.eps)).all() == [(1, 2), (8.5, 1)]


def test_source_and_pairs_share_their_bound_values(session):
    other = orm.aliased(Place)
    pairs = (
        sa.select(Place.id, other.id)
        .join(other, sa.func.abs(Place.east - other.east) < 1.5)
        .where(Place.id < 3)
    )
    result = pgclust.connect(session).dbscan_join(
        sa.select(Place.id).where(Place.id < 4), pairs, min_points=2
    )
    assert dict(zip(result.id, result.cluster, strict=True)) == {0: 0, 1: 0, 2: 0, 3: -1}


def test_trees_are_built_merged_and_read(session):
    tree = clustering.cf_tree([Place.east, Place.id * 0], 2, max_entries=100).filter(Place.id < 5)
    trees = sa.select(tree.label("tree")).group_by(Place.id % 2).subquery()
    merged = session.scalar(sa.select(clustering.cf_merge(trees.c.tree)))
    entries = clustering.cf_cluster(merged, 2)
    rows = session.execute(sa.select(entries).order_by(entries.c.cluster)).all()
    assert [(row.n, row.centroid) for row in rows] == [
        (3, pytest.approx([1, 0])),
        (2, pytest.approx([10.5, 0])),
    ]
    assert session.scalar(sa.select(clustering.cf_predict(merged, [9, 0]))) == rows[1].entry
    assert sorted(pgclust.connect(session).cf_entries(merged).n) == [2, 3]


@pytest.fixture(scope="module")
def tenants(engine, module_db):
    """For each number of rows, the execution options of a schema that has so many places."""
    options = {}
    for count in (2, 3):
        schema = f'Tenant "{count}"'
        options[count] = {"schema_translate_map": {None: schema}}
        with engine.execution_options(**options[count]).begin() as connection:
            connection.execute(sa.schema.CreateSchema(schema))
            Base.metadata.create_all(connection)
            connection.execute(
                sa.insert(Place), [{"id": n, "X %": n, "size": Size.small} for n in range(count)]
            )
    return options


def test_schemas_are_translated_as_in_any_query(engine, tenants):
    other = orm.aliased(Place)
    sources = [Place, Place.__table__, sa.select(Place).where(Place.size == Size.small), sa.select(other)]
    pairs = sa.select(Place.id, other.id).where(Place.id != other.id)
    # Built once, and run for each tenant.
    calls = [clustering.dbscan(source, Place.east, eps=1) for source in sources]
    calls.append(clustering.dbscan_join(Place, pairs=pairs, min_points=2))
    for count, options in tenants.items():
        tenant = engine.execution_options(**options)
        with orm.Session(tenant) as session, engine.connect() as connection:
            for target in (tenant, session, connection.execution_options(**options)):
                client = pgclust.connect(target)
                assert [len(client.dbscan(source, Place.east, 1)) for source in sources] == [count] * 4
                assert (
                    client.dbscan_join(Place, pairs=pairs, min_points=count).kind.tolist() == ["core"] * count
                )
                assert len(client.dbscan("My places", "X %", 1)) == 6
            assert [len(session.execute(sa.select(call)).all()) for call in calls] == [count] * 5
        assert (
            len(pgclust.connect(engine).dbscan(sa.select(Place).execution_options(**options), "X %", 1))
            == count
        )


def test_only_the_tenants_table_is_labelled(engine, tenants):
    with engine.connect() as connection:
        pgclust.connect(connection.execution_options(**tenants[2])).label(Place, Place.east, eps=1)
        labelled = "SELECT table_schema FROM information_schema.columns WHERE column_name = 'cluster'"
        assert connection.scalars(sa.text(labelled)).all() == ['Tenant "2"']
