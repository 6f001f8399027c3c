"""DBSCAN on so few rows that comparing all pairs in one kernel is quicker than setting anything up."""

from collections.abc import Callable

import numpy as np

from pgclust_engine.kernels.arrays import Ints, Mask, Matrix
from pgclust_engine.kernels.jit import kernel
from pgclust_engine.kernels.metrics.distance import DistanceSpec, Radius, distance, radius_of, within
from pgclust_engine.kernels.union_find import find, union
from pgclust_engine.neighbors.density import Density, DensityRules, WeightUnits, weight_within
from pgclust_engine.neighbors.index import Purpose, Request
from pgclust_engine.neighbors.indexes.scan import ScanIndex
from pgclust_engine.neighbors.space import Space

# Pairs times features that take about as long as a grid's setup.
_MOST_WORK = 2**17


class FewRowsIndex(ScanIndex):
    """It speeds up DBSCAN alone, and leaves other questions to the scan."""

    @staticmethod
    def suits(request: Request) -> bool:
        return (
            request.purpose is Purpose.density
            and len(request.space) * request.space.features.size <= _MOST_WORK
        )

    def density(self, rules: DensityRules) -> Density:
        return all_pairs(self.space, self.radius, rules)(self.space.coords(self.job), self.starts)


def all_pairs(like: Space, eps: float, rules: DensityRules) -> Callable[[Matrix, Ints], Density]:
    """Return a function that runs DBSCAN on the `coords` and `starts` of few rows, of a space like this one."""
    spec, compiled = like.distance_spec(eps), _cluster.compiled
    fixed = (*spec, *radius_of(spec, eps), *rules.weights, rules.borders)

    def density(coords: Matrix, starts: Ints) -> Density:
        core = np.zeros(len(coords), np.bool_) if rules.known_core is None else rules.known_core.copy()
        component = np.empty(len(coords), np.int64)
        compiled(*fixed, coords, starts, core, component)
        return Density(core, component)

    return density


@kernel
def _cluster(
    metric: int,
    dims: int,
    scale: float,
    time_eps: float,
    eps: float,
    inner: float,
    outer: float,
    units: Ints,
    need: int,
    borders: bool,
    coords: Matrix,
    starts: Ints,
    core: Mask,
    component: Ints,
) -> None:
    """It takes the fields of its named tuples one by one, as the tuples would cost more than the work."""
    spec, radius = DistanceSpec(metric, dims, scale, time_eps), Radius(eps, inner, outer)
    for partition in range(len(starts) - 1):
        start, end = starts[partition], starts[partition + 1]
        for row in range(start, end):
            core[row] |= (
                weight_within(spec, radius, coords, row, start, end, WeightUnits(units, need)) >= need
            )
            component[row] = row if core[row] else -1
            for other in range(start, row if core[row] else start):
                if core[other] and within(spec, radius, coords, row, coords, other):
                    union(component, row, other)
        for row in range(start, end):
            nearest, least = row if core[row] else -1, np.inf
            for other in range(start, end if borders and not core[row] else start):
                if core[other] and within(spec, radius, coords, row, coords, other):
                    found = distance(spec, coords, row, coords, other)
                    if nearest < 0 or found < least:
                        nearest, least = other, found
            if nearest >= 0:
                component[row] = find(component, nearest)
