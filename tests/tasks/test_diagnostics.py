"""k_distance, dbscan_sweep, dbscan_suggest, and what dbscan says about its parameters."""

import numpy as np
import psycopg
import pytest
from sklearn import datasets
from sklearn.metrics import adjusted_rand_score

import oracles
from point_tables import create_points, select
from queries import messages

pytestmark = pytest.mark.both_engines


def labels(sql, **arguments):
    rows = sorted(select(sql, "dbscan", **arguments))
    return np.array([-1 if row.cluster is None else row.cluster for row in rows])


def blobs(count, seed=0, centres=((0, 0), (10, 0), (0, 10))):
    rng = np.random.default_rng(seed)
    truth = np.arange(count) % len(centres)
    return np.array(centres)[truth] + rng.normal(size=(count, len(centres[0]))), truth


def test_k_does_not_count_the_row_itself(sql):
    create_points(sql, [[0], [1], [3], [np.nan], [7]])
    curve = select(sql, "k_distance", k=1)
    assert [(row.rank, row.distance, row.id) for row in curve] == [(1, 4, 4), (2, 2, 2), (3, 1, 0), (4, 1, 1)]
    assert [row.distance for row in select(sql, "k_distance")] == [7, 7, 6, 4]
    assert [row.distance for row in select(sql, "k_distance", k=4)] == [np.inf] * 4
    assert [row.distance for row in select(sql, "k_distance", k=1, max_eps=2)] == [np.inf, 2, 1, 1]


@pytest.mark.parametrize("metric", oracles.METRICS)
def test_k_distances_equal_the_oracle(sql, metric):
    rng = np.random.default_rng(1)
    points = rng.normal(size=(60, 2)).round(1) + 0.05
    part, weight, day = rng.integers(0, 2, 60), rng.choice([0, 0.5, 1, 3], 60), rng.integers(0, 4, 60)
    create_points(sql, points, part=part, weight=weight, day=np.datetime64("2020-01-01") + day)
    matrix = oracles.distances(points, metric)
    matrix[(part[:, None] != part) | (abs(day[:, None] - day) > 1)] = np.inf
    order = matrix.argsort(axis=1)
    reached = (weight[order].cumsum(axis=1) >= 4).argmax(axis=1)
    expected = np.sort(matrix, axis=1)[np.arange(60), reached]

    common = {"partition_by": "part", "weight_column": "weight", "time_column": "day", "time_eps": "1 day"}
    curve = select(sql, "k_distance", k=3, metric=metric, **common)
    assert [row.distance for row in curve] == pytest.approx([expected[row.id] for row in curve], 1e-9)
    for value in (0, 1):
        own = [row for row in curve if row.partition == str(value)]
        assert sorted(row.id for row in own) == np.flatnonzero(part == value).tolist()
        assert [row.rank for row in own] == list(range(1, len(own) + 1))
        assert [row.distance for row in own] == sorted((row.distance for row in own), reverse=True)


def test_a_sampled_curve_measures_against_all_rows_and_keeps_keys(sql):
    create_points(sql, blobs(300)[0])
    whole = {f"r{row.id}": row.distance for row in select(sql, "k_distance")}
    source = "SELECT 'r' || id AS id, x0, x1 FROM points"
    sampled = select(sql, "k_distance", source=source, sample_size=40)
    assert len(sampled) == 40
    assert all(row.id is None and row.distance == whole[row.key] for row in sampled)


@pytest.mark.parametrize(
    "arguments",
    [
        {},
        {"min_points": 7, "borders": False},
        {"metric": "cosine"},
        {"metric": "geodesic"},
        {"standardize": True, "partition_by": "part"},
        {"min_points": 9, "weight_column": "weight"},
        {"time_column": "day", "time_eps": "1 day", "metric": "manhattan"},
    ],
    ids=str,
)
def test_a_sweep_equals_dbscan_and_dbscan_takes_the_suggestion(sql, arguments):
    rng = np.random.default_rng(2)
    weight, day = rng.choice([0, 0.5, 1, 3], 300), np.datetime64("2020-01-01") + rng.integers(0, 6, 300)
    create_points(sql, blobs(300)[0].round(1) + 0.05, part=np.arange(300) % 2, weight=weight, day=day)
    counted = weight if "weight_column" in arguments else np.ones(300)

    swept = select(sql, "dbscan_sweep", **arguments)
    assert len(swept) == 10
    assert swept[0].noise_share > 0.3
    assert swept[-1].noise_share < 0.02
    for row in swept:
        found = sorted(select(sql, "dbscan", eps=row.eps, **arguments))
        cluster = np.array([-1 if each.cluster is None else each.cluster for each in found])
        assert (row.clusters, row.core_rows) == (
            cluster.max() + 1,
            sum(each.kind == "core" for each in found),
        )
        assert row.noise_share == pytest.approx(counted[cluster < 0].sum() / counted.sum())
        assert row.largest_share == pytest.approx(counted[cluster == 0].sum() / counted[cluster >= 0].sum())

    (suggestion,) = select(sql, "dbscan_suggest", **{k: v for k, v in arguments.items() if k != "borders"})
    assert 0 < suggestion.eps_low <= suggestion.eps <= suggestion.eps_high
    with messages(sql) as heard:
        automatic = labels(sql, **arguments)
    chosen = {"eps": suggestion.eps, "min_points": suggestion.min_points}
    assert heard[0][:2] == (
        "NOTICE",
        f"no eps was given; using eps => {suggestion.eps:.15g}, min_points => {suggestion.min_points}",
    )
    assert (automatic == labels(sql, **arguments | chosen)).all()


def test_the_flags_are_the_papers(sql):
    # Ten groups of nine rows, which join in steps, and ten rows far from all.
    starts = [0, 20, 40, 80, 120, 160, 300, 500, 700, 900]
    create_points(
        sql, [[start + step] for start in starts for step in range(9)] + [[k * 1e4] for k in range(1, 11)]
    )
    swept = select(sql, "dbscan_sweep", eps_values="{1e6, 0.5, 2, 12, 32, 2, 2e6}")
    assert [(row.eps, row.clusters, row.largest_share, row.flags) for row in swept] == [
        (0.5, 0, None, "noise above 30%"),
        (2, 10, 0.1, None),
        (12, 8, 0.3, "largest cluster above 20%"),
        (32, 5, 0.6, "largest cluster above 50%"),
        (1e6, 1, 1, "noise below 1%; largest cluster above 50%"),
        (2e6, 1, 1, "noise below 1%; largest cluster above 50%"),
    ]


def test_a_sweep_reads_its_source_once(sql):
    create_points(sql, blobs(50)[0])
    sql.execute("""
        CREATE FUNCTION heard() RETURNS SETOF points LANGUAGE plpgsql
        AS $$ BEGIN RAISE NOTICE 'read'; RETURN QUERY TABLE points; END $$""")
    with messages(sql) as heard:
        select(sql, "dbscan_sweep", source="SELECT * FROM heard()")
    assert [message for _, message, _ in heard] == ["read"]


def noisy(points, truth, share):
    count = int(len(points) * share)
    noise = np.random.default_rng(0).uniform(points.min(axis=0), points.max(axis=0), (count, points.shape[1]))
    return np.vstack([points, noise]), np.append(truth, [-1] * count)


def changed(change, points, truth):
    return change(points), np.resize(truth, len(change(points)))


GENERATED = {
    "moons": lambda: datasets.make_moons(600, noise=0.05, random_state=7),
    "rings": lambda: datasets.make_circles(800, noise=0.04, factor=0.4, random_state=7),
    "noise": lambda: noisy(*blobs(1500, 7, [(0, 0), (15, 0), (0, 15), (40, 40)]), 0.25),
    "wide": lambda: noisy(*blobs(600, 7, np.eye(40)[:5] * 15), 0.1),
    "coarse": lambda: changed(np.round, *blobs(6000, 7, [(0, 0), (15, 0), (0, 15)])),
    "tenths": lambda: changed(lambda x: x.round() / 10, *blobs(6000, 7, [(0, 0), (15, 0), (0, 15)])),
    "copied": lambda: changed(lambda x: np.tile(x, (30, 1)), *blobs(150, 7)),
    "huge": lambda: changed(lambda x: x * 1e300, *blobs(300, 7)),
    "tiny": lambda: changed(lambda x: x * 1e-300, *blobs(300, 7)),
    "three values": lambda: (np.tile([[0.0], [1], [9]], (50, 1)), np.tile([0, 1, 2], 50)),
    "sampled": lambda: noisy(*blobs(6000, 7, np.eye(16)[:6] * 15), 0.05),
}


@pytest.mark.parametrize("name", GENERATED)
def test_dbscan_without_eps_finds_generated_clusters(sql, name):
    points, truth = GENERATED[name]()
    create_points(sql, points)
    assert adjusted_rand_score(truth, labels(sql)) > 0.88


@pytest.mark.parametrize("name", ["coarse", "copied"])
def test_duplicates_raise_min_points_and_never_give_an_eps_of_zero(sql, name):
    points, truth = GENERATED[name]()
    create_points(sql, points)
    (suggestion,) = select(sql, "dbscan_suggest")
    assert "a typical row occurs" in suggestion.reason
    assert np.median([row.distance for row in select(sql, "k_distance", k=3)]) == 0
    assert adjusted_rand_score(truth, labels(sql, min_points=4)) > 0.88


@pytest.mark.parametrize(
    ("points", "expected"),
    [
        ([[1]], [-1]),
        ([[1], [2], [3]], [-1] * 3),
        ([[5]] * 6, [0] * 6),
        ([[0]] * 4 + [[9]] * 4, [0] * 4 + [1] * 4),
    ],
)
def test_dbscan_without_eps_on_next_to_nothing(sql, points, expected):
    create_points(sql, points)
    assert labels(sql).tolist() == expected
    assert select(sql, "dbscan_sweep")[0].core_rows == sum(label >= 0 for label in expected)


@pytest.mark.parametrize("function", ["k_distance", "dbscan_sweep", "dbscan_suggest", "dbscan"])
def test_no_rows_give_no_rows(sql, function):
    create_points(sql, [[1]])
    assert select(sql, function, source="SELECT * FROM points WHERE false") == []


def test_a_degenerate_result_raises_one_notice(sql):
    points = np.append(np.arange(95), np.arange(5) * 1000 + 1000)[:, None]
    create_points(sql, points[np.random.default_rng(0).permutation(100)], part=np.arange(100) % 2)

    def said(**arguments):
        with messages(sql) as heard:
            select(sql, "dbscan", **arguments)
        return [(message, hint.split(".")[0]) for _, message, hint in heard]

    assert said(eps=0.5) == [("all 100 rows are noise", "Raise eps or lower min_points")]
    assert said(eps=3) == [("95 of 100 rows are in one cluster", "Lower eps")]
    assert said(eps=50, partition_by="part") == [
        ("95 of 100 rows are in one cluster per partition", "Lower eps")
    ]
    assert said(eps=0.5, source="SELECT * FROM points LIMIT 99") == []
    sql.execute("UPDATE points SET x0 = -500 WHERE x0 = 0")
    assert said(eps=3) == []


@pytest.mark.parametrize(
    ("function", "arguments", "message"),
    [
        ("k_distance", {"k": -1}, "k must be at least 0"),
        ("k_distance", {"weight_column": "x0"}, "k must be given with weight_column"),
        ("k_distance", {"sample_size": 0}, "sample_size must be at least 1"),
        ("dbscan_sweep", {"eps_values": "{1, -1}"}, "each of eps_values must be at least 0, not -1"),
        ("dbscan_sweep", {"eps_values": "{NaN}"}, "not NaN"),
        ("dbscan_sweep", {"eps_values": "{1, NULL}"}, "each of eps_values must not be null"),
        ("dbscan_sweep", {"eps_values": "{}"}, "at least one number"),
        ("dbscan_sweep", {"eps_values": "{{1}}"}, "flat array"),
        ("dbscan_sweep", {"eps_values": [1.0] * 1001}, "may hold 1000 values, not 1001"),
        ("dbscan_suggest", {"weight_column": "x0"}, "min_points must be given with weight_column"),
        ("dbscan_suggest", {"options": '{"x": 1}'}, 'unrecognized option "x"'),
    ],
)
def test_bad_arguments_are_named(sql, function, arguments, message):
    create_points(sql, [[1]])
    with pytest.raises(psycopg.Error, match=message):
        select(sql, function, **arguments)


@pytest.mark.postgis
def test_polygons_are_swept_but_get_no_suggestion(sql):
    sql.execute("""
        CREATE TABLE lots AS
        SELECT id, ST_MakeEnvelope(x, 0, x + 1, 1) AS geom
        FROM unnest('{0, 2, 4, 10}'::int[]) WITH ORDINALITY l(x, id)""")
    lots = {"source": "lots", "features": "geom"}
    swept = select(sql, "dbscan_sweep", eps_values="{0.5, 1, 5}", min_points=2, **lots)
    assert [row.core_rows for row in swept] == [0, 3, 4]
    assert [row.distance for row in select(sql, "k_distance", k=1, max_eps=9, **lots)] == [5, 1, 1, 1]
    with pytest.raises(psycopg.Error, match="max_eps must be given"), sql.transaction():
        select(sql, "k_distance", **lots)
    for function in ("dbscan", "dbscan_suggest", "dbscan_sweep"):
        with (
            pytest.raises(psycopg.errors.FeatureNotSupported, match="eps cannot be chosen"),
            sql.transaction(),
        ):
            select(sql, function, **lots)


def test_a_model_fitted_without_eps_keeps_the_one_that_was_used(sql):
    create_points(sql, np.append(np.arange(50), np.arange(50) + 200)[:, None])
    eps = select(sql, "dbscan_suggest")[0].eps
    sql.execute("SELECT cluster_fit('model', 'points', 'x0')")
    sql.execute(
        f"TRUNCATE points; INSERT INTO points VALUES (0, {249 + eps * 0.99}), (1, {249 + eps * 1.01})"
    )
    predicted = sql.execute("SELECT cluster FROM cluster_predict('model', 'points') ORDER BY id").fetchall()
    assert predicted == [(1,), (None,)]


@pytest.mark.parametrize(
    "arguments", [{"time_column": "day", "time_eps": "1 day"}, {"partition_by": "day"}], ids=str
)
def test_rows_that_no_eps_joins_do_not_make_a_large_eps_look_good(sql, arguments):
    points, truth = blobs(1200, 7, [(0, 0), (8, 0), (0, 8)])
    week = np.arange(1200) // 300
    create_points(sql, points, day=np.datetime64("2020-01-01") + week * 7)
    assert adjusted_rand_score(truth + 3 * week, labels(sql, **arguments)) > 0.88


def test_events_at_a_few_fixed_sites_stay_apart(sql):
    site = np.arange(300) % 3
    create_points(sql, site[:, None] / 100, day=np.datetime64("2020-01-01") + np.arange(300) // 3)
    assert (labels(sql, time_column="day", time_eps="5 days") == site).all()


def test_min_points_of_one_still_joins_near_rows(sql):
    create_points(sql, [[0], [1], [2.5], [20], [21], [22.5]])
    assert labels(sql, min_points=1).tolist() == [0, 0, 0, 1, 1, 1]
