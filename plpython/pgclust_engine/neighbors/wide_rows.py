"""Wide rows, read where they are. As float8 coordinates they would take several times their memory."""

from typing import NamedTuple

import numpy as np

from pgclust_engine.kernels.arrays import Floats, Matrix, Matrix32
from pgclust_engine.kernels.intrinsics import unsigned
from pgclust_engine.kernels.jit import helper
from pgclust_engine.kernels.metrics.distance import COSINE, DistanceSpec, distance, distance_from_proxy
from pgclust_engine.neighbors.space import Metric, Space, direction_factors
from pgclust_engine.runtime.job import Job

_NEARLY_PARALLEL = 1e-9


class WideRows(NamedTuple):
    """A space in the form that kernels read a row at a time."""

    # The features, in whichever of these has their type. The other is empty.
    singles: Matrix32
    doubles: Matrix
    # Empty without time.
    times: Floats
    # For cosine, a row for each vector: two powers of two that together bring it into range, and its length then.
    factors: Matrix


def wide_rows(space: Space, job: Job) -> WideRows:
    """Wrap a space's features without copying them."""
    features = np.ascontiguousarray(space.features)
    factors = np.empty((len(space) * (space.metric is Metric.cosine), 3))
    job.reserve(factors.nbytes, "the lengths of the vectors")
    for part in job.slices(len(factors), space.dims):
        powers, _, lengths = direction_factors(features[part].astype(np.float64))
        factors[part] = np.hstack([powers, lengths])
    singles = features if features.dtype == np.float32 else np.empty((0, 0), np.float32)
    doubles = features if features.dtype == np.float64 else np.empty((0, 0), np.float64)
    times = np.empty(0) if space.times is None else np.ascontiguousarray(space.times)
    return WideRows(singles, doubles, times, factors)  # type: ignore[arg-type]


@helper
def lay_out_row(spec: DistanceSpec, rows: WideRows, row: int, coords: Matrix, slot: int) -> None:
    """Write to `coords[slot]` exactly what `Space.lay_out` gives for one row."""
    _copy_values(spec, rows, row, coords, slot)
    if spec.metric == COSINE:
        vector, length = coords.shape[1] - spec.dims, rows.factors[row, 2]
        for k in range(spec.dims):
            coords[unsigned(slot), k] = coords[unsigned(slot), unsigned(vector + k)] / length


@helper
def distance_to_row(spec: DistanceSpec, coords: Matrix, slot: int, rows: WideRows, row: int) -> float:
    """The distance from the row that is laid out at `slot` to another, for which it uses the next slot."""
    if spec.metric == COSINE and not len(rows.times):
        # The unit vector matters only between rows that may be parallel.
        _copy_values(spec, rows, row, coords, slot + 1)
        found = distance_from_proxy(spec, 1.0, coords, slot, coords, slot + 1)
        if found > _NEARLY_PARALLEL:
            return found
    lay_out_row(spec, rows, row, coords, slot + 1)
    return distance(spec, coords, slot, coords, slot + 1)


@helper
def _copy_values(spec: DistanceSpec, rows: WideRows, row: int, coords: Matrix, slot: int) -> None:
    """All of a row's coordinates but a unit vector."""
    row, slot, dims = unsigned(row), unsigned(slot), spec.dims
    start, first, second = 0, 1.0, 1.0
    if spec.metric == COSINE:
        start, first, second = coords.shape[1] - dims, rows.factors[row, 0], rows.factors[row, 1]
    if len(rows.singles):
        for k in range(dims):
            coords[slot, unsigned(start + k)] = rows.singles[row, k] * first * second
    else:
        for k in range(dims):
            coords[slot, unsigned(start + k)] = rows.doubles[row, k] * first * second
    if len(rows.times):
        coords[slot, dims] = rows.times[row]
