"""cluster_summary and cluster_score, against brute force and scikit-learn."""

from datetime import date, timedelta

import numpy as np
import psycopg
import pytest
from sklearn.metrics import adjusted_rand_score, silhouette_score

import oracles
from point_tables import create_points, select

pytestmark = pytest.mark.both_engines


def test_a_summary_by_hand(sql):
    create_points(
        sql,
        [[0, 0], [4, 0], [5, 3], [50, 50], [60, 50], [-9, 9], [np.nan, 0]],
        cluster=["7", "7", "7", "b", "b", None, "7"],
        day=np.datetime64("2020-01-01") + np.arange(7),
    )
    sql.execute("SET TimeZone = 'Asia/Tokyo'")
    seven, b, noise = select(sql, "cluster_summary", time_column="day")
    assert seven[:12] == (
        7,
        "7",
        "cluster",
        3,
        3,
        [3, 1],
        1,
        None,
        pytest.approx(2.3874, abs=1e-4),
        4,
        [0, 0],
        [5, 3],
    )
    assert (seven.first_time.date(), seven.first_time.hour) == (date(2020, 1, 1), 0)
    assert (seven.last_time.date(), seven.time_span) == (date(2020, 1, 3), timedelta(2))
    assert b[:7] == (None, "b", "cluster", 2, 2, [55, 50], 3)
    assert noise[:12] == (None, None, "noise", 1, 1, None, None, None, None, None, [-9, 9], [-9, 9])
    assert [row.size for row in select(sql, "cluster_summary", noise_label="7")] == [2, 4]

    keyed = "SELECT 'r' || id AS id, x0, x1, cluster, day + timetz '12:00+02' AS seen FROM points"
    first = select(sql, "cluster_summary", source=keyed, time_column="seen", standardize=True)[0]
    assert (first.medoid_id, first.medoid_key, first.first_time.hour) == (None, "r1", 19)
    assert first.centroid + first.extent_high == pytest.approx([3, 1, 5, 3])


@pytest.mark.parametrize("metric", oracles.METRICS)
@pytest.mark.parametrize("weighted", [False, True])
def test_medoids_and_scores_equal_brute_force(sql, metric, weighted):
    rng = np.random.default_rng(3)
    count = 80 if metric == "geodesic" else 500
    label, part = rng.geometric(0.3, count) - 2, rng.integers(0, 2, count)
    points = rng.exponential(size=(count, 3 if metric in oracles.FLAT_METRICS else 2)).round(1) + 0.1
    points[:, 0] += label
    truth, weight = np.where(rng.random(count) < 0.7, label, 0), rng.integers(1, 4 if weighted else 2, count)
    create_points(sql, points, cluster=label, truth=truth, part=part, weight=weight)
    matrix = oracles.distances(points, metric)
    np.fill_diagonal(matrix, 0)
    arguments = {"metric": metric, "partition_by": "part", "noise_label": "-1"}
    arguments |= {"weight_column": "weight"} if weighted else {}

    summary = select(sql, "cluster_summary", **arguments)
    assert sum(row.size for row in summary) == count
    for row in (row for row in summary if row.kind == "cluster"):
        own = np.flatnonzero((label == row.cluster) & (part == int(row.partition)))
        means = matrix[np.ix_(own, own)] @ weight[own] / weight[own].sum()
        assert row.medoid_id == own[np.isclose(means, means.min(), 1e-10, 1e-14).argmax()]
        assert (row.mean_distance, row.radius) == pytest.approx(
            (means.min(), matrix[row.medoid_id, own].max())
        )
        assert (row.size, row.weight) == (len(own), weight[own].sum())
        assert [row.extent_low, row.extent_high] == [points[own].min(0).tolist(), points[own].max(0).tolist()]
        assert row.centroid == pytest.approx(np.average(points[own], 0, weight[own]), abs=0.01)

    scores = select(sql, "cluster_score", truth_column="truth", **arguments)
    assert len(scores) == 2
    for row in scores:
        own = np.repeat(np.arange(count), weight * (part == int(row.partition)))
        members = own[label[own] >= 0]
        expected = silhouette_score(matrix[np.ix_(members, members)], label[members], metric="precomputed")
        assert row.silhouette == pytest.approx(expected)
        assert row.adjusted_rand_index == pytest.approx(adjusted_rand_score(truth[own], label[own]))
        assert (row.clusters, row.noise_share) == (
            len(set(label[members])),
            pytest.approx(1 - len(members) / len(own)),
        )


@pytest.mark.parametrize("metric", ["geodesic", "haversine"])
def test_medoids_of_clusters_as_large_as_continents(sql, metric):
    rng = np.random.default_rng(5)
    points = rng.uniform(-1, 1, (4, 40, 2)) * np.array([[10, 10], [40, 40], [90, 70], [180, 90]])[:, None]
    create_points(sql, points.reshape(-1, 2), cluster=np.arange(160) // 40)
    expected = [
        40 * at + oracles.distances(own, metric).sum(axis=1).argmin() for at, own in enumerate(points)
    ]
    assert [row.medoid_id for row in select(sql, "cluster_summary", metric=metric)] == expected


def test_centroid_and_extent_across_the_antimeridian_and_the_pole(sql):
    points = [
        [179, 10],
        [-179, 10],
        [179.5, -10],
        [-179.5, -10],
        [0, 80],
        [120, 80],
        [-120, 80],
        [0, 0],
        [180, 0],
    ]
    create_points(sql, points, cluster=[0, 0, 0, 0, 1, 1, 1, 2, 2])
    pacific, arctic, balanced = select(sql, "cluster_summary", metric="geodesic")
    assert np.abs(pacific.centroid) == pytest.approx([180, 0])
    assert (pacific.extent_low, pacific.extent_high) == ([179, -10], [-179, 10])
    assert arctic.centroid[1] == pytest.approx(90)
    assert balanced.centroid is None


@pytest.mark.parametrize("unit", [1e-300, 1e300])
def test_extreme_features_and_weights(sql, unit):
    points = np.array([[0], [1], [5], [20], [21]])
    create_points(sql, points * unit, cluster=[0, 0, 0, 1, 1], weight=[1e300, 1e300, 1e300, 0, 0])
    heavy, weightless = select(sql, "cluster_summary", weight_column="weight")
    assert (heavy.centroid[0] / unit, heavy.medoid_id) == (pytest.approx(2), 1)
    assert (weightless.centroid[0] / unit, weightless.medoid_id) == (pytest.approx(20.5), 3)
    assert select(sql, "cluster_score")[0].silhouette == pytest.approx(
        silhouette_score(points, [0, 0, 0, 1, 1])
    )


def test_a_sampled_silhouette_is_close_even_with_many_small_clusters(sql):
    rng = np.random.default_rng(4)
    label = np.append(np.arange(1500) // 3 + 2, np.arange(1500) % 2)
    points = rng.uniform(0, 1000, (502, 2))[label] + rng.normal(size=(3000, 2)) * 3
    create_points(sql, points, cluster=label)
    (exact,), (sampled,) = select(sql, "cluster_score"), select(sql, "cluster_score", sample_size=400)
    assert (exact.silhouette, exact.silhouette_rows) == (pytest.approx(silhouette_score(points, label)), 3000)
    assert (sampled.silhouette, sampled.silhouette_rows) == (pytest.approx(exact.silhouette, abs=0.03), 400)


def test_scores_where_little_is_defined(sql):
    create_points(sql, [[0], [1], [2]], cluster=[0, 0, 0], truth=["a", "a", "a"], other=["a", "b", None])
    assert select(sql, "cluster_score", truth_column="truth") == [(3, 1, 0, None, 0, 1, None)]
    assert select(sql, "cluster_score", features=None, truth_column="other") == [(3, 1, 0, None, 0, 0, None)]
    for function in ("cluster_score", "cluster_summary"):
        assert select(sql, function, source="SELECT * FROM points WHERE false") == []
        with pytest.raises(psycopg.Error, match='"nope"'), sql.transaction():
            select(sql, function, label_column="nope")
    with pytest.raises(psycopg.Error, match="features or truth_column must be given"):
        select(sql, "cluster_score", features=None)
