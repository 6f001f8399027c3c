"""pgclust.dbscan(frame, ...) and its like, and results as frames."""

import datetime
import uuid
from decimal import Decimal

import geopandas as gpd
import numpy as np
import pandas as pd
import polars as pl
import psycopg
import pyarrow as pa
import pytest
import shapely
from sklearn.cluster import DBSCAN

import pgclust
from queries import interrupted_after

X = [10, 0, 50, 1, 11, 2]
CLUSTERS = [1, 0, -1, 0, 1, 0]
DBSCAN_1_2 = {"eps": 1, "min_points": 2}
KINDS_OF_FRAME = {
    "pandas": pd.DataFrame,
    "pandas on Arrow": lambda columns: pa.table(columns).to_pandas(types_mapper=pd.ArrowDtype),
    "nullable pandas": lambda columns: pd.DataFrame(columns).convert_dtypes(),
    "Polars": pl.DataFrame,
    "lazy Polars": pl.LazyFrame,
    "Arrow": pa.table,
    "Arrow batch": pa.record_batch,
}


@pytest.fixture(params=KINDS_OF_FRAME)
def make(request):
    return KINDS_OF_FRAME[request.param]


def test_rows_are_answered_in_their_order_as_scikit_learn_groups_them(make):
    points = np.random.default_rng(0).random((3000, 2))
    expected = DBSCAN(0.02, min_samples=5).fit(points)
    core = expected.core_sample_indices_
    found = pgclust.dbscan(make({"X 1": points[:, 0], 'y"': points[:, 1]}), ["X 1", 'y"'], 0.02, 5)
    assert found.id.tolist() == list(range(3000))
    assert np.flatnonzero(found.kind == "core").tolist() == core.tolist()
    assert np.array_equal(found.cluster < 0, expected.labels_ < 0)
    assert len({*zip(found.cluster[core], expected.labels_[core], strict=True)}) == expected.labels_.max() + 1


@pytest.mark.parametrize(
    "values",
    [
        X,
        list(map(float, X)),
        list(map(Decimal, X)),
        [[x, 0.0] for x in map(float, X)],
        [[np.float32(x)] + [np.float32(0)] * 39 for x in X],
    ],
    ids=["integers", "floats", "decimals", "lists", "embeddings"],
)
def test_features_of_any_type_and_with_a_null(make, values):
    with pytest.warns(pgclust.ServerWarning, match='skipped 1 row with a missing value in "x"') as warned:
        found = pgclust.dbscan(make({"x": [None, *values]}), "x", **DBSCAN_1_2)
    assert found.cluster.tolist() == [-1, *CLUSTERS]
    assert (found.kind[0], warned[0].filename) == ("skipped", __file__)


@pytest.mark.parametrize(
    ("matrix", "features"),
    [
        (np.array(X), None),
        ([[x, 0] for x in X], None),
        (np.array([X, X[::-1]], np.uint8).T, [0]),
        (np.pad(np.array([X], np.float32).T, ((0, 0), (0, 40))), "*"),
        (np.ma.MaskedArray([[x, 0] for x in X], [[x == 50] * 2 for x in X]), None),
        (pd.DataFrame(np.array([X, X[::-1]]).T), [0]),
        (pd.Series(X), None),
        (pl.Series("x", [[x, 0] for x in X], pl.Array(pl.Float32, 2)), None),
    ],
    ids=range(8),
)
@pytest.mark.filterwarnings("ignore::pgclust.ServerWarning")
def test_a_matrix_or_one_column(matrix, features):
    assert pgclust.dbscan(matrix, features, **DBSCAN_1_2).cluster.tolist() == CLUSTERS


def test_the_input_is_left_as_it_is():
    points = np.array([[1.0, np.nan], [2, 5], [4, 7]])
    points.flags.writeable = False
    assert len(pgclust.kmeans(points, k=2, standardize=True, missing="mean")) == 3


def test_partitions_weights_and_times(make):
    day = datetime.datetime(2020, 1, 1, tzinfo=datetime.UTC)
    times = [day + datetime.timedelta(hours=hours) for hours in (0, 30, 0, 36, 0, 100)]
    columns = {"x": [0] * 6, "w": [1, 1, 1, 1, 2, 1], "part": ["a", "a", None, None, "b", "b"]}
    for at in times, [time.replace(tzinfo=None) for time in times]:
        for time_eps in "1 day 6 hours", "1.25 Days", "30:00", datetime.timedelta(hours=30):
            named = {"partition_by": "part", "weight_column": "w", "time_column": "at", "time_eps": time_eps}
            found = pgclust.dbscan(make(columns | {"at": at}), "x", **named, **DBSCAN_1_2)
            assert found.cluster.tolist() == [0, 0, -1, -1, 1, -1]
    dates = make({"x": [0] * 3, "at": [day.date(), day.date().replace(day=2), day.date().replace(day=9)]})
    assert pgclust.dbscan(dates, "x", time_column="at", time_eps="1 day", **DBSCAN_1_2).cluster.tolist() == [
        0,
        0,
        -1,
    ]


def test_a_star_takes_the_numbers_but_no_id_or_label(make):
    frame = make(
        {"id": [9, 7, 5, 3, 1, 90], "x": X, "name": list("abcdef"), "cluster": [0, 9, 18, 27, 36, 45]}
    )
    found = pgclust.dbscan(frame, "*", **DBSCAN_1_2)
    assert (found.cluster.tolist(), found.id.tolist()) == (CLUSTERS, [9, 7, 5, 3, 1, 90])
    assert found.notices[0].startswith('features "*" takes "x", and')


def test_a_result_lines_up_with_its_pandas_frame():
    frame = pd.DataFrame({"x": X, "id": [1, 1, 2, 2, 3, 3]}, index=[5, 4, 3, 2, 1, 0])
    found = pgclust.dbscan(frame, "x", **DBSCAN_1_2).to_pandas()
    frame["area"] = found.cluster
    assert frame.area.fillna(-1).tolist() == CLUSTERS
    # Positions must not pass for the frame's own "id".
    assert list(found) == ["row", "cluster", "kind", "key"]
    farthest = pgclust.k_distance(frame, "x", k=1).to_pandas()
    assert frame.x[farthest.index[0]] == 50


@pytest.mark.parametrize("key", ["code", "token", ["part", "at"]], ids=str)
def test_a_key_comes_back_in_its_own_type(key):
    at = pd.date_range("2020-01-01 10:00", periods=6, freq="-500ms", tz="Asia/Tokyo")
    frame = pd.DataFrame(
        {"x": X, "code": list("fedcba"), "token": [uuid.uuid4() for _ in X], "part": 1, "at": at}
    )
    found = (
        pgclust.dbscan(frame, "x", id_column=key, **DBSCAN_1_2).to_pandas().rename(columns={"key": "code"})
    )
    assert found.cluster.fillna(-1).tolist() == CLUSTERS
    assert frame.merge(found[::-1], on=key).cluster.fillna(-1).tolist() == CLUSTERS


def test_geopandas_is_measured_as_postgis_is():
    places = gpd.GeoDataFrame(
        geometry=[*shapely.points([179.999, -179.999, 0], 60), shapely.Point()], crs="OGC:CRS84"
    )
    with pytest.raises(pgclust.FrameError, match="metric must be given for the longitude and latitude"):
        pgclust.dbscan(places, eps=200)
    with pytest.warns(pgclust.ServerWarning, match="skipped 1 row"):
        found = pgclust.dbscan(places, eps=112, min_points=2, metric="geodesic")
    assert found.kind.tolist() == ["core", "core", "noise", "skipped"]
    assert set(pgclust.dbscan(places[:3].geometry, eps=111, min_points=2, metric="geodesic").kind) == {
        "noise"
    }
    with pytest.raises(pgclust.FrameError, match="SRID 3857 is projected"):
        pgclust.dbscan(places.to_crs(3857), "geometry", eps=1, metric="geodesic")
    stacked = gpd.GeoSeries(shapely.points([0, 0], [0, 0], [0, 9]))
    with pytest.raises(pgclust.FrameError, match='option "z" must be given'):
        pgclust.dbscan(stacked, **DBSCAN_1_2)
    assert [pgclust.dbscan(stacked, z=z, **DBSCAN_1_2).kind[0] for z in (True, False)] == ["noise", "core"]


FRAME = pd.DataFrame(
    {"x": X, "name": list("aabcde"), "v": [[1.0] * (1 + x % 2) for x in X], "at": pd.Timestamp(0)}
)


@pytest.mark.parametrize(
    ("frame", "named", "error", "message"),
    [
        (FRAME, {"features": "X"}, pgclust.FrameError, 'Perhaps you meant "x"'),
        (FRAME, {"features": "x, name"}, pgclust.FrameError, r'give \["x", "name"\]'),
        (FRAME, {"features": "name"}, pgclust.FrameError, "of type text cannot be a feature"),
        (FRAME, {"features": "v"}, pgclust.FrameError, "rows of different lengths"),
        (FRAME, {"features": "x", "min_samples": 3}, pgclust.FrameError, "is called min_points"),
        (FRAME, {"features": "x", "min_points": 2.5}, pgclust.FrameError, "whole number"),
        (FRAME, {"features": "x", "id_column": "name"}, pgclust.FrameError, 'Several rows have key "a"'),
        (FRAME, {"features": "x", "method": "gist"}, pgclust.FrameError, "runs in PostgreSQL"),
        (FRAME, {"features": "x", "max_memory": "lots"}, pgclust.FrameError, "with a unit"),
        (
            FRAME,
            {"features": "x", "time_column": "at", "time_eps": "3 moons"},
            pgclust.FrameError,
            "not an interval",
        ),
        (
            FRAME.assign(k=FRAME.x / 2),
            {"features": "x", "id_column": "k"},
            pgclust.FrameError,
            "0.5 is not a whole",
        ),
        (FRAME, {}, TypeError, "is missing features"),
        (gpd.GeoSeries([shapely.box(0, 0, 1, 1)]), {}, pgclust.FrameError, "must be in a database"),
        (np.zeros((2, 2, 2)), {}, TypeError, "a row of numbers for each point"),
        (np.zeros((2, 2)), {"features": "x"}, TypeError, "a matrix has no column"),
        (
            np.array([1700000000000000000, 1700000000000000020]).repeat(3),
            {},
            pgclust.FrameError,
            "rounding could decide",
        ),
        ("places", {"features": "x"}, TypeError, r"pgclust.connect\(\)"),
    ],
    ids=range(17),
)
def test_bad_input_is_named(frame, named, error, message):
    with pytest.raises(error, match=message):
        pgclust.dbscan(frame, eps=1, **named)


def test_columns_that_are_not_read_may_hold_anything(make):
    odd = {
        "nothing": [None] * 6,
        "span": [datetime.timedelta(1)] * 6,
        "record": [{"a": 1}] * 6,
        "raw": [b"x"] * 6,
    }
    assert pgclust.dbscan(make({"x": X, **odd}), "x", **DBSCAN_1_2).cluster.tolist() == CLUSTERS


def test_no_rows(make):
    assert len(pgclust.dbscan(make({"x": np.empty(0)}), "x", eps=1)) == 0


def test_a_matrix_past_the_memory_limit_is_clustered_in_tiles_and_ctrl_c_stops_a_kernel():
    points = np.random.default_rng(0).random((150_000, 2))
    expected = pgclust.dbscan(points, eps=0.003, min_points=5).cluster
    assert np.array_equal(pgclust.dbscan(points, eps=0.003, min_points=5, max_memory="4MB").cluster, expected)
    pgclust.dbscan(points[:100], eps=0.1, method="scan")
    with interrupted_after(0.3):
        pgclust.dbscan(points, eps=0.1, method="scan")


def test_the_package_lists_its_functions_for_frames():
    assert {"dbscan", "kmeans_centres", "cluster_score"} <= set(dir(pgclust))
    assert "min_points" in pgclust.dbscan.__doc__
    assert not hasattr(pgclust, "cluster_table")


def test_a_stored_model_takes_a_frames_columns_as_the_fit_took_its_own(sql, make):
    sql.execute("""CREATE TABLE visits AS SELECT n AS id, 50.0 AS lat, 8.0 AS lon, date '2020-01-01' AS day,
                   true AS open, 1.50 AS fee, 0.1::real AS share FROM generate_series(1, 3) n""")
    named = {"metric": "geodesic", "eps": 100, "min_points": 2}
    client = pgclust.connect(sql)
    model = client.fit("m", "visits", ["lat", "lon"], partition_by=["day", "open", "fee", "share"], **named)
    days = [datetime.date(2020, 1, 2), datetime.date(2020, 1, 1)]
    columns = {"lon": [8, 8], "lat": [50, 50], "day": days, "open": [True] * 2, "fee": [1.5] * 2}
    columns["share"] = np.float32([0.1, 0.1])
    assert model.predict(make(columns)).cluster.tolist() == [-1, 0]
    with pytest.raises(psycopg.errors.DatatypeMismatch, match="fitted on, date"):
        model.predict(make(columns | {"day": [datetime.datetime(2020, 1, 1)] * 2}))
    whole = client.fit("whole", "visits", ["lat", "lon"], **named)
    assert whole.predict(np.array([[8, 50], [50, 8]])).cluster.tolist() == [-1, 0]
    with pytest.raises(TypeError, match="needs a table in a database"):
        client.label(make(columns), "lat")


def test_results_convert_with_their_nulls_and_types():
    frame = pd.DataFrame({"id": [uuid.UUID(int=n) for n in range(6)], "x": X})
    result = pgclust.optics(frame, "x", min_points=2, eps=1)
    rows = list(result)
    assert None in {row["cluster"] for row in rows}
    assert result.to_arrow().to_pylist() == rows
    assert result.to_arrow().schema.field("id").type == pa.uuid()
    assert result.to_polars().to_dicts() == [row | {"id": str(row["id"])} for row in rows]
    assert result.to_polars().schema["cluster"] == pl.Int32
    centres = pgclust.kmeans_centres(frame, "x", k=3)
    assert centres.to_polars().to_dicts() == centres.to_arrow().to_pylist() == list(centres)
    assert centres.to_polars().schema["partition"] == pl.String
    at = pl.datetime_range(datetime.date(2020, 1, 1), datetime.date(2020, 1, 6), time_zone="UTC", eager=True)
    timed = pl.DataFrame({"at": at, "n": 1, "x": X})
    found = pgclust.dbscan(timed, "x", id_column=["n", "at"], **DBSCAN_1_2).to_polars()
    assert len(timed.join(found, on=["n", "at"])) == 6


def test_a_notebook_shows_both_ends_and_text_stays_text():
    frame = pd.DataFrame({"id": [f"<b>{n}" for n in range(100)], "x": 0})
    shown = pgclust.dbscan(frame, "*", **DBSCAN_1_2)._repr_html_()
    assert shown.count("<tr>") == 12
    assert all(text in shown for text in ("<th>cluster</th>", "&lt;b&gt;0<", "&lt;b&gt;99<", "100 rows"))
    assert "<b>" not in shown
