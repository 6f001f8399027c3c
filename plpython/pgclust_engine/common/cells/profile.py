"""Which densities are more than chance: the basis of the default thresholds."""

import math
from dataclasses import dataclass

import numpy as np

from pgclust_engine.common.cells.merging import Merges
from pgclust_engine.common.cells.summary import totals
from pgclust_engine.kernels.arrays import Floats, Ints, Stop
from pgclust_engine.kernels.intrinsics import stopped
from pgclust_engine.kernels.jit import kernel
from pgclust_engine.kernels.sorting import take
from pgclust_engine.kernels.union_find import find, flatten
from pgclust_engine.runtime.job import Job

# In standard errors: how far a cluster's cells are above the noise.
_CLEARANCE = 3.0
# In standard errors: by how much a distinct peak exceeds the highest random one.
_PEAK_MARGIN = 0.35
# With less of the weight above it, the noise is the data.
_LEAST_SHARE = 0.02


def least_cluster_weight(total: float, typical_weight: float) -> float:
    """Return the weight below which a cluster is a speck of noise, or of another cluster's fringe."""
    return max(4.0, math.cbrt(total / typical_weight)) * typical_weight


@dataclass(frozen=True)
class DensityProfile:
    """Cells or blocks by falling density."""

    densities: Floats
    weights: Floats
    # The density of uniform noise.
    background: float
    # The variance of a density over its mean; if `relative`, over its squared mean.
    scatter: float
    relative: bool = False

    def count_from(self, density: float) -> int:
        """Count the items that have at least this density."""
        return len(self.densities) - int(np.searchsorted(self.densities[::-1], density))

    def above_background(self, least: float) -> int:
        """How many items stand out from the noise, and have the `least` density or else the highest."""
        least = max(min(least, float(self.densities[:1].sum())), math.ulp(0))
        if self.background > 0:
            clear = float(self._moved(np.array([self.background]), _CLEARANCE)[0])
            count = self.count_from(max(least, clear))
            if self.weights[:count].sum() > _LEAST_SHARE * self.weights.sum():
                return count
        return self.count_from(least)

    def bars(self, count: int) -> Floats:
        """Return, for each item as a peak, the density below which a dip is too deep to be chance."""
        return self._moved(self.densities[:count], -math.sqrt(2 * math.log(count + 1)) - _PEAK_MARGIN)

    def distinct_clusters(self, count: int, merges: Merges, typical_weight: float, job: Job) -> Ints:
        """The peak of each of the first `count` items, or -1, if clusters with distinct peaks never merge."""
        peaks, bars = np.arange(count), self.bars(count)
        job.run(_grow, self.densities, bars, merges, peaks)
        flatten(peaks)
        weights = totals(peaks, self.weights[:count], count, job)
        least = least_cluster_weight(self.weights.sum(), typical_weight)
        real = (bars >= self.background) & (weights >= least)
        real[:1] = True
        return np.where(take(real, peaks, job), peaks, -1)

    def _moved(self, densities: Floats, errors: float) -> Floats:
        if self.relative:
            return densities * math.exp(errors * math.sqrt(self.scatter))
        return np.square(np.maximum(np.sqrt(densities) + errors * math.sqrt(self.scatter) / 2, 0))


@kernel
def _grow(stop: Stop, densities: Floats, bars: Floats, merges: Merges, parent: Ints) -> None:
    for merge in range(len(merges.step)):
        step = merges.step[merge]
        if step >= len(parent) or stopped(stop):
            return
        a, b = find(parent, step), find(parent, merges.neighbour[merge])
        if bars[max(a, b)] <= densities[step]:
            parent[max(a, b)] = min(a, b)
