"""A fit becomes entries, and the model read from them labels new rows as the fit labelled its own."""

import json

import numpy as np
import pytest

from in_process import ArraySource, arguments_of, in_memory, parameters_of, table
from pgclust_engine.common.model_arrays import DamagedModel
from pgclust_engine.pipeline.models import format
from pgclust_engine.pipeline.models.opened import OpenModel
from pgclust_engine.pipeline.models.prediction import Prediction
from pgclust_engine.pipeline.partitions import Wanted
from pgclust_engine.runtime.errors import InvalidParameter, NotSupported
from pgclust_engine.runtime.job import Job

PREPARATION = {"standardize": True, "missing": "mean"}
ALGORITHMS = {"dbscan": {"eps": 0.2}, "kmeans": {"k": 3}}


def source(count=600, dims=2):
    random = np.random.default_rng(0)
    partition = np.arange(count) % 2
    points = (random.integers(0, 3, (count, 1)) * 9 + random.normal(size=(count, dims))) * (
        1 + 99 * partition[:, None]
    )
    points[::40, 0] = np.nan
    return ArraySource(points, partition=partition, **PREPARATION)


def fit(algorithm, job):
    """The fit's result, and its entries as they come back from a table."""
    clusters = in_memory(algorithm, source(), job, Wanted(model=True), **ALGORITHMS[algorithm])
    arguments = arguments_of(algorithm, **ALGORITHMS[algorithm], **PREPARATION)
    entries = format.encode(
        clusters.fit, algorithm, arguments, format.FittedColumns(None, None, [], False), job
    )
    stored = {
        name: format.Entry(json.loads(json.dumps(e.items)), e.data.copy()) for name, e in entries.items()
    }
    return table(clusters.results), stored


def predict(algorithm, entries, new, batches, job):
    model = OpenModel(format.decode(entries, job), parameters_of(algorithm, **ALGORITHMS[algorithm]), 0)
    with model.used_by(job):
        return list(Prediction(model, new, job).results(batches))


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_the_fitted_rows_get_their_own_labels_in_batches_of_any_size(job, algorithm):
    expected, entries = fit(algorithm, job)
    assert len({cluster for _, cluster, _ in expected}) >= 6
    for memory, several in ((2**30, False), (300_000, True)):
        with Job(2, memory) as limited:
            results = predict(algorithm, entries, source(), source().batches(), limited)
        assert table(results) == expected
        assert (len(results) > 1) == several


def test_a_row_of_a_partition_that_the_model_has_not_seen_is_noise_and_is_not_filled(job):
    new = ArraySource([[0.0, 0], [0, 0], [np.nan, 0]], partition=[0, -1, -1], **PREPARATION)
    found = table(predict("kmeans", fit("kmeans", job)[1], new, new.batches(), job))
    assert [kind for _, _, kind in found] == ["member", "noise", "skipped"]


def test_rows_of_another_width_are_refused(job):
    with pytest.raises(InvalidParameter, match="the model has 2 features, but the source has 3"):
        predict("kmeans", fit("kmeans", job)[1], source(dims=3), source(dims=3).batches(), job)


def test_a_model_that_lacks_an_entry_or_is_of_a_later_format_is_refused(job):
    _, entries = fit("kmeans", job)
    for name in ("header", "partitions", "mean", "deviation"):
        with pytest.raises(DamagedModel):
            format.decode({other: entry for other, entry in entries.items() if other != name}, job)
    entries["header"].items[0]["format"] += 1
    with pytest.raises(NotSupported, match="reads formats up to 1"):
        format.decode(entries, job)
