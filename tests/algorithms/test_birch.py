import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.metrics import adjusted_rand_score

from pgclust_engine.algorithms import birch
from pgclust_engine.algorithms.birch.seeds import Refinement
from pgclust_engine.common.arguments import Arguments
from pgclust_engine.common.contract import Dataset
from pgclust_engine.common.model_arrays import DamagedModel
from pgclust_engine.neighbors.space import Metric, Space

CENTRES = 20.0 * np.array([(x, y) for x in range(1, 5) for y in range(1, 4)])


def blobs(rows):
    truth = np.arange(rows) % len(CENTRES)
    return CENTRES[truth] + np.random.default_rng(0).normal(size=(rows, 2)), truth


def parameters(**arguments):
    return birch.parse(Arguments({"seed": 0, "refine": 1, "outliers": False, **arguments}))


def fit(job, points, weights=None, metric=Metric.euclidean, **arguments):
    data = Dataset(Space(np.array(points, float).reshape(len(points), -1), metric), weights=weights)
    found = birch.cluster(data, parameters(**arguments), job)
    assert (
        birch.predict(found.model(), data, parameters(**arguments), job).labels.tolist()
        == found.labels.tolist()
    )
    return found


@pytest.mark.parametrize(
    "arguments", [{}, {"max_entries": 60}, {"threshold": 2}, {"branching": 2, "refine": 0}]
)
@pytest.mark.parametrize("scale", [1, 1e300, 1e-300])
def test_blobs_are_found(job, arguments, scale):
    points, truth = blobs(6000)
    arguments = {name: value * scale if name == "threshold" else value for name, value in arguments.items()}
    found = fit(job, points * scale, k=12, **arguments)
    assert adjusted_rand_score(truth, found.labels) == 1
    gaps = cdist(points, found.model()["centres"] / scale)
    assert found.measures["distance"] / scale == pytest.approx(gaps.min(axis=1))


def test_without_k_each_entry_is_a_cluster(job):
    assert fit(job, 1e9 + np.array([0, 0.1, 0.2, 5, 5.1, 5.2]), threshold=0.5).labels.tolist() == [
        0,
        0,
        0,
        1,
        1,
        1,
    ]
    assert len(set(fit(job, np.arange(12_000), threshold=0.1).labels)) == 12_000


def test_refining_lowers_the_cost(job):
    points = np.random.default_rng(0).random((2000, 2))
    costs = [
        np.square(fit(job, points, k=8, max_entries=12, refine=n).measures["distance"]).sum()
        for n in (0, 1, 9)
    ]
    assert costs[0] > costs[1] > costs[2]


def test_weights_count_like_copies(job):
    found = fit(job, [0, 4, 100, 1000], np.array([3e300, 1e300, 1e300, 0]), k=2)
    assert found.model()["centres"][found.labels].ravel() == pytest.approx([1, 1, 100, 100])
    assert fit(job, [0, 4], np.zeros(2), k=1).model()["centres"].tolist() == [[2]]


@pytest.mark.parametrize("outliers", [False, True])
@pytest.mark.parametrize(
    ("points", "clusters"), [([5], 1), ([5] * 40, 1), ([2, 2, 2, 8, 8, 8], 2), ([1, 2, 3], 3)]
)
def test_few_distinct_rows(job, points, clusters, outliers):
    assert set(fit(job, points, k=3, outliers=outliers).labels) == set(range(clusters))


@pytest.mark.parametrize("arguments", [{"k": 12}, {"k": 12, "max_entries": 80}, {"threshold": 2.5}])
def test_outliers_become_noise_and_take_no_cluster(job, arguments):
    points, truth = blobs(3000)
    strays = 300 * np.array([(x, y) for x in (-2, -1, 1, 2) for y in (-1, 1)])
    points = np.vstack([strays, points])
    labels = fit(job, points, outliers=True, **arguments).labels
    assert (labels[:8] == -1).all()
    kept = labels[8:] >= 0
    assert kept.mean() > 0.97
    assert adjusted_rand_score(truth[kept], labels[8:][kept]) == 1
    assert (fit(job, points, **arguments).labels >= 0).all()


def test_cosine_groups_directions(job):
    random = np.random.default_rng(0)
    truth = np.arange(900) % 3
    vectors = (np.eye(4)[truth] + random.normal(0, 0.05, (900, 4))) * random.uniform(0.1, 99, (900, 1))
    found = fit(job, vectors, metric=Metric.cosine, k=3, max_entries=20)
    assert adjusted_rand_score(truth, found.labels) == 1
    assert found.measures["distance"] == pytest.approx(
        cdist(vectors, found.model()["centres"], "cosine").min(axis=1)
    )


def test_the_steps_on_chunks_give_the_same_centres(job):
    points, chosen = blobs(3000)[0], parameters(k=7, max_entries=90, outliers=True)
    tree = birch.new_tree(2, chosen, job)
    for chunk in np.array_split(points, 7):
        tree.insert(chunk)
    refinement = Refinement(birch.seeds_of(tree, chosen, False, job))
    for chunk in np.array_split(points, 11):
        refinement.add(chunk, None, job)
    whole = fit(job, points, k=7, max_entries=90, outliers=True)
    assert refinement.seeds().centres.tolist() == whole.model()["centres"].tolist()


@pytest.mark.parametrize("limits", [[1.0], [1.0, -1.0], [1.0, np.nan]])
def test_a_damaged_model_is_refused(job, limits):
    model = {**fit(job, [0, 9], k=2).model(), "limits": np.array(limits)}
    with pytest.raises(DamagedModel):
        birch.predict(model, Dataset(Space(np.zeros((1, 1)))), parameters(k=2), job)
