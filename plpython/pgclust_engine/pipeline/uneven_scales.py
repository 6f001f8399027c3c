"""The advice to standardize, where a few features drown the others."""

import math

import numpy as np

from pgclust_engine.common.contract import Dataset
from pgclust_engine.common.precision import is_rounding
from pgclust_engine.kernels.sampling import sample_rows
from pgclust_engine.pipeline.schema import Schema, listed_names
from pgclust_engine.runtime.job import Job

_UNEVEN_SCALES = 100
_SAMPLE_PAIRS, _SAMPLE_VALUES = 4096, 2**18
# Features decide the distances if they hold this share of the variance.
_DECIDING_SHARE = 0.99


def suggest_standardize(data: Dataset, schema: Schema, job: Job) -> None:
    """Send a NOTICE if a few features spread so widely that they alone decide the distances.

    It takes a few: among many features of one unit, such as pixels, scaling up the calm ones would only add noise.
    """
    values, starts, columns = data.space.features, data.bounds, schema.feature_columns
    if len(columns) < 2 or not schema.metric.is_flat or len(values) < 2:
        return
    # The differences of random pairs within a partition, as only those are ever measured.
    rows = sample_rows(len(values), min(_SAMPLE_PAIRS, _SAMPLE_VALUES // values.shape[1]))
    first, end = (starts[np.searchsorted(starts, rows, "right") - side] for side in (1, 0))
    steps = np.random.default_rng(0).integers(1, np.maximum(end - first, 2))
    others = first + (rows - first + steps) % (end - first)
    # With a row for each feature, NumPy is several times faster for few features.
    one, other = (values.take(each, 0).T.copy() for each in (rows, others))
    size = np.maximum(np.abs(one), np.abs(other)).max(axis=1).clip(min=1e-300)
    deviations = np.sqrt(np.square(one / size[:, None] - other / size[:, None]).mean(axis=1)) / 2 * size
    varying = np.flatnonzero(~is_rounding(deviations, size, schema.precision(len(size))))
    ranked = varying[np.argsort(-deviations[varying], kind="stable")]
    if len(ranked) < 2 or deviations[ranked[0]] / _UNEVEN_SCALES < deviations[ranked[-1]]:
        return
    shares = np.cumsum(np.square(deviations[ranked] / deviations[ranked[0]]))
    deciding = int(np.searchsorted(shares, _DECIDING_SHARE * shares[-1])) + 1
    if deciding > min(math.ceil(len(ranked) / 2), max(3, len(ranked) // 10)):
        return
    widest, narrowest = (columns[axis] for axis in (ranked[0], ranked[-1]))
    listed = listed_names([columns[axis].name.replace('"', '""') for axis in ranked[:deciding]])
    job.notice(
        f'feature "{widest.name}" spreads {float(deviations[ranked[0]]) / float(deviations[ranked[-1]]):.0f} times as '
        f'widely as "{narrowest.name}", and will decide the distances',
        detail=f"{_DECIDING_SHARE:.0%} of the variance is in {listed}.",
        hint="Add standardize => true to weigh the features equally. Distances such as eps are then in standard "
        "deviations, so choose them anew.",
    )
