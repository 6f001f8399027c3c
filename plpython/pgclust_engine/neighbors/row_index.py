"""Rows indexed for searches whose radius is not known in advance: by a tree, or where that fails, by estimates."""

import math

import numpy as np

from pgclust_engine.kernels.arrays import Ints, Matrix
from pgclust_engine.kernels.distance import DistanceSpec
from pgclust_engine.kernels.sampling import sample_rows
from pgclust_engine.neighbors.estimates import Estimator
from pgclust_engine.neighbors.kdtree import KDTree, build_tree
from pgclust_engine.neighbors.scan import WIDE_DIMS
from pgclust_engine.neighbors.space import Metric, Space
from pgclust_engine.runtime.job import Job

# Infinity stands for rows apart in time, which no radius reaches.
LARGEST = float(np.finfo(np.float64).max)
_LEAF_ROWS = 24
_SAMPLE_VALUES = 1 << 14


def is_wide(space: Space) -> bool:
    return space.dims >= WIDE_DIMS


class RowIndex:
    """`members` (ascending) of a space. `starts` cuts the space into partitions, unless it is wide."""

    def __init__(
        self, space: Space, members: Ints, job: Job, radius: float = math.inf, starts: Ints | None = None
    ) -> None:
        self.job = job
        self.radius = min(float(radius), LARGEST)
        self.starts = np.array([0, len(space)]) if starts is None else starts
        self.space = space
        unit_spec = space.distance_spec()
        sample = space.select(sample_rows(len(space), max(_SAMPLE_VALUES // space.width, 16))).lay_out()
        self.spec = _spanning(unit_spec, sample) if space.metric.is_flat else unit_spec
        self.tree: KDTree | None = None
        # The members in the index's own order, which numbers their *places*.
        self.rows = members
        if is_wide(space):
            job.reserve(32 * len(members), "the bounds of the distances")
            self.estimator = Estimator(space, unit_spec, job)
            self.bounds = self.estimator.bounds(self.estimator.rows, members)
        else:
            self.coords = space.coords(job)
            self.tree = build_tree(
                self.coords,
                self.spec,
                job,
                starts=np.searchsorted(members, self.starts),
                rows=members,
                eps=None if space.times is None else min(radius, _spacing(space, sample)),
                leaf_rows=_LEAF_ROWS,
            )
            self.rows = self.tree.origin


def _spanning(spec: DistanceSpec, sample: Matrix) -> DistanceSpec:
    """Put the squares of the largest distances just below overflow, which leaves most room for the small ones.

    A few rows that lie farther out than even that allows become infinitely far, rather than all others equal.
    """
    exponent = math.frexp(spec.scale)[1] + 507 - spec.dims.bit_length()
    sizes = np.abs(sample[:, : spec.dims])
    if sizes.any():
        exponent = max(exponent, -470 - math.frexp(np.quantile(sizes[sizes > 0], 0.5, method="lower"))[1])
    return spec._replace(scale=math.ldexp(1.0, min(exponent, 1000)))


def _spacing(space: Space, sample: Matrix) -> float:
    """About how far apart the rows of one time window are, which tells the tree how to weigh time."""
    # Far outliers say nothing about the others, unless those are all alike.
    low, inner_low, inner_high, high = np.quantile(sample / 2, [0, 0.05, 0.95, 1], axis=0, method="nearest")
    extent = float((inner_high - inner_low)[: space.dims].max() or (high - low)[: space.dims].max())
    span = 2 * (inner_high - inner_low)[space.dims]
    in_window = len(space) * min(1.0, (space.time_eps + 1) / (float(span) + 1))
    spacing = extent / math.pow(max(in_window / _LEAF_ROWS, 1.0), 1 / space.dims)
    return (spacing * spacing / 2 if space.metric is Metric.cosine else spacing) or math.inf
