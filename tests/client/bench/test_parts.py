"""The benchmark's parts that need no database."""

import numpy as np
import pytest

from pgclust.bench import Skip, at_most, faster, figure
from pgclust.bench import datasets as generated
from pgclust.bench.agreement import ClusterLabels, compare, differences
from pgclust.bench.cases import discover, select
from pgclust.bench.datasets import Datasets, blobs
from pgclust.bench.errors import BenchError
from pgclust.bench.results import Timing


def timing(*runs):
    return Timing("any", runs)


def test_targets_compare_the_best_runs():
    assert (faster(timing(3, 1), timing(10), 10).value, faster(timing(3, 1), timing(10), 10).verdict) == (
        10,
        "met",
    )
    assert faster(timing(1), timing(20, 9), 10).verdict == "missed"
    assert at_most(timing(3), timing(2), 1.5).verdict == "met"
    assert at_most(timing(3.1), timing(2), 1.5).verdict == "missed"


@pytest.mark.parametrize(
    ("value", "verdict"),
    [(0.5, "met"), (0.1, "missed"), (2, "missed"), (np.nan, "missed"), (None, "skipped")],
)
def test_figures_meet_both_bounds(value, verdict):
    assert figure("score", value, at_least=0.2, at_most=1).verdict == verdict


CORE = np.array([True, True, False, True, True, False])
OURS = ClusterLabels(np.array([0, 0, 0, 1, 1, -1]), CORE)


@pytest.mark.parametrize(
    ("cluster", "core", "found"),
    [
        ([7, 7, 7, 3, 3, -1], CORE, []),
        ([7, 7, 3, 3, 3, -1], None, []),
        ([7, 7, -1, 3, 3, -1], CORE, ["1 rows differ on noise"]),
        ([7, 7, 7, 7, 7, -1], None, ["1 clusters are split or merged"]),
        ([7, 8, 7, 3, 3, -1], CORE, ["1 clusters are split or merged"]),
        ([7, 7, 7, 3, 3, -1], ~CORE, ["6 rows differ on being core"]),
        ([7], None, ["1 rows instead of 6"]),
    ],
)
def test_agreement_allows_only_other_numbers_and_shared_borders(cluster, core, found):
    assert differences(OURS, ClusterLabels(np.array(cluster), core)) == found


def test_an_inexact_peer_is_reported_without_failing():
    wrong = ClusterLabels(np.full(6, -1))
    assert compare(OURS, "peer", wrong).verdict == "DISAGREE"
    reported = compare(OURS, "peer", wrong, oracle=False)
    assert reported.verdict == ""
    assert "5 rows differ on noise" in reported.what


def test_blobs_follow_their_recipe_in_batches(monkeypatch):
    monkeypatch.setattr(generated, "BATCH_VALUES", 30_000)
    data = blobs(45_000, 3)
    assert [len(points) for points, _ in data.batches()] == [10_000] * 4 + [5_000]
    assert np.count_nonzero(data.labels == -1) == 4_500
    deviations = [data.points[data.labels == label].std(axis=0).mean() for label in range(100)]
    assert 180 < min(deviations) < 300
    assert 1100 < max(deviations) < 1320
    assert np.array_equal(data.points, blobs(45_000, 3).points)
    assert not np.array_equal(data.points, blobs(45_000, 3, seed=1).points)


def test_blobs_at_the_same_density_grow_their_box_and_centres():
    points, labels = next(blobs(4_000_000, same_density=True).batches())
    assert labels.max() == 399
    assert points[labels == -1].max() == pytest.approx(200_000, rel=1e-3)
    assert blobs(1_000_000, same_density=True).name == blobs(1_000_000).name


def test_public_data_skips_with_a_reason(tmp_path):
    with pytest.raises(Skip, match="PGCLUST_DATA"):
        Datasets().household()
    with pytest.raises(Skip, match="is not in"):
        Datasets(tmp_path).labelled("s1")


def test_public_data_loads(shared_data):
    data = Datasets(shared_data)
    places = data.geonames()
    assert places.points.shape == (234_908, 2)
    assert b"NA" in places.extra["country"]
    assert data.clinc().points.shape == (23_700, 384)
    assert len(data.counties().wkt) == 3_221
    assert sorted(np.bincount(data.labelled("elki_three_clusters").labels + 1), reverse=True)[:4] == [
        150,
        100,
        50,
        30,
    ]
    assert len(np.unique(Datasets(shared_data, 0.01).labelled("birch1").labels)) == 100


def test_cases_are_selected_by_suite_name_or_pattern():
    def names(*arguments):
        return [case.name for case in select(*arguments)]

    assert len(set(names())) == len(discover())
    assert names([" Postgis-* "]) == ["postgis-eps50", "postgis-eps200"]
    assert {case.suite for case in select(["inputs"])} == {"inputs"}
    assert names(["postgis-*"], ["*200"]) == ["postgis-eps50"]
    with pytest.raises(BenchError, match="--list"):
        select(["nothing"])
