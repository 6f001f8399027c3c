"""What holds for all four grid methods."""

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

from grids import blobs, dataset, groups, labelled
from pgclust_engine.algorithms import clique, grid_cluster, sting, wavecluster
from pgclust_engine.common.model_arrays import DamagedModel
from pgclust_engine.runtime.errors import LimitExceeded

WHOLE_SPACE = (wavecluster, sting, grid_cluster)


def each(methods):
    return pytest.mark.parametrize("method", methods, ids=lambda method: method.__name__.split(".")[-1])


every_method = each((*WHOLE_SPACE, clique))


def best_labels(result):
    return (
        result.labels if result.rows is None else result.labels[np.unique(result.rows, return_index=True)[1]]
    )


def with_defaults(method, points, job, weights=None):
    return method.cluster(dataset(points, weights), method.Parameters(), job)


@each(WHOLE_SPACE)
@pytest.mark.parametrize(
    ("shape", "least"),
    [
        ((30, 2, 3), 0.9),
        ((1000, 2, 3), 0.95),
        ((600, 1, 3), 0.85),
        ((5000, 2, 1, 0.3), 0.7),
        ((20_000, 2, 5, 0.5), 0.7),
        ((2000, 3, 4, 0.1), 0.75),
        ((1000, 5, 4), 0.9),
    ],
)
def test_the_defaults_find_blobs(method, shape, least, job):
    points, truth = blobs(*shape)
    assert adjusted_rand_score(truth, with_defaults(method, points, job).labels) >= least


@each(WHOLE_SPACE)
def test_the_defaults_leave_thin_noise_out(method, job):
    points, truth = blobs(100_000, 2, 9, 0.05)
    labels = with_defaults(method, points, job).labels
    assert np.mean(labels[truth < 0] < 0) > 0.7
    assert np.mean(labels[truth >= 0] >= 0) > 0.95
    assert len(set(labels)) == 10


@each(WHOLE_SPACE)
def test_the_defaults_on_public_sets(method, shared_data, job):
    scores = []
    for name in (
        "aggregation",
        "chameleon_t4_8k",
        "chameleon_t7_10k",
        "elki_three_clusters",
        "hdbscan",
        "s1",
    ):
        points, truth = labelled(shared_data, name)
        scores.append(adjusted_rand_score(truth, with_defaults(method, points, job).labels))
    assert min(scores) > 0.5
    assert np.mean(scores) > 0.7


@each(WHOLE_SPACE)
def test_the_defaults_take_whole_numbers_copies_and_a_far_outlier(method, job):
    points, truth = blobs(9000, 2, 3)
    assert adjusted_rand_score(truth, with_defaults(method, points.round(), job).labels) > 0.95
    assert adjusted_rand_score(truth, with_defaults(method, [*points, [1e7, -1e7]], job).labels[:-1]) > 0.95
    assert groups(with_defaults(method, [0] * 8 + [9] * 8, job).labels) == groups([0] * 8 + [1] * 8)


@every_method
def test_scale_and_constant_features_change_nothing(method, job):
    points, truth = blobs(900, 2, 3)
    expected = with_defaults(method, points, job)
    for unit in (2.0**1000, 2.0**-1000):
        assert groups(with_defaults(method, points * unit, job).labels) == groups(expected.labels)
    padded = best_labels(with_defaults(method, np.column_stack([points, np.full(900, 7.0)]), job))
    assert adjusted_rand_score(best_labels(expected), padded) > 0.95
    assert adjusted_rand_score(truth, padded) > 0.5


@every_method
@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "points",
    [
        [[1, 2]],
        [[3, 3]] * 50,
        [[-1.7e308, 0], [1.7e308, 1], [0, 1e-300]] * 9,
        [0, 5e-324, 1e-323] * 9,
        [1, 1 + 2e-16] * 9,
    ],
    ids=["one", "equal", "huge", "tiny", "adjacent"],
)
@pytest.mark.parametrize("weight", [None, 0.0, 1e-300, 1e300])
def test_odd_inputs_give_labels_tables_and_a_model_that_repeats_them(method, points, weight, job):
    weights = None if weight is None else np.full(len(points), weight)
    result = with_defaults(method, points, job, weights)
    labels = best_labels(result)
    assert len(labels) == len(points)
    if weight == 0:
        assert (labels == -1).all()
    elif len(points) == 50:
        assert len(groups(labels)) == 1
    for table in result.tables.values():
        assert len({len(getattr(column, "values", column)) for column in table().values()}) == 1
    assert (method.predict(result.model(), dataset(points), method.Parameters(), job).labels == labels).all()


@every_method
def test_a_model_labels_new_rows_and_survives_any_edit(method, job):
    points, rng = blobs(3000, 2, 3, 0.05)[0], np.random.default_rng(0)
    fit = with_defaults(method, points, job)
    model, new = fit.model(), dataset([*(points + 1e-3), [1e300, -1e300]])
    labels = method.predict(model, new, method.Parameters(), job).labels
    assert np.mean(labels[:-1] == best_labels(fit)) > 0.99
    assert labels[-1] == -1
    refused = 0
    for name, array in model.items():
        edits = [array[:-1], array[::-1].copy(), -array]
        for value in (0, -1, 7, 2**62, *([np.nan, 1e308] if array.dtype == float else [])):
            edits.append(array.copy())
            edits[-1].flat[rng.integers(array.size)] = value
        for edited in edits:
            try:
                labels = method.predict({**model, name: edited}, new, method.Parameters(), job).labels
            except DamagedModel:
                refused += 1
            else:
                assert set(labels) <= {-1, *{**model, name: edited}["labels"]}
    assert refused >= 3 * len(model)


@every_method
def test_too_many_dimensions_are_refused_with_a_method_that_fits(method, job):
    with pytest.raises(LimitExceeded, match=f"at most {method.MAX_DIMS} dimensions") as refusal:
        with_defaults(method, np.eye(method.MAX_DIMS + 1), job)
    assert "hdbscan" in refusal.value.hint


@each((wavecluster, sting))
def test_cells_too_small_to_number_are_refused(method, job):
    with pytest.raises(LimitExceeded, match="too small for the range"):
        method.cluster(dataset([[0, 0], [1e7, 1e7]]), method.Parameters(cell_size=1e-4), job)
