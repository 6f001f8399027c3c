"""The default min_points: above the noise, where distinct regions tell the most about the rows."""

import math

import numpy as np

from pgclust_engine.algorithms.sting.pyramid import weight_around
from pgclust_engine.common.cells.merging import Merges, merge_cells
from pgclust_engine.common.cells.profile import DensityProfile
from pgclust_engine.common.cells.sparse import Cells
from pgclust_engine.common.cells.stencil import Stencil
from pgclust_engine.kernels.arrays import Floats, Stop
from pgclust_engine.kernels.intrinsics import stopped
from pgclust_engine.kernels.jit import inline, kernel
from pgclust_engine.kernels.sorting import stable_order, take
from pgclust_engine.runtime.job import Job

_FEWEST_ROWS = 3
# What it is worth that a row is in a region at all, in nats.
_COVERAGE = 0.5


def choose_min_points(
    leaves: Cells, stencil: Stencil, noise: float, typical_weight: float, job: Job
) -> float:
    """Choose the value with most weight in distinct regions, times their sizes' entropy. `noise` is per leaf."""
    around = weight_around(leaves, np.arange(len(leaves.keys)), stencil, job)
    order = stable_order(-around, job)
    densities, weights = take(around, order, job), take(leaves.values, order, job)
    profile = DensityProfile(densities, weights, noise * stencil.cells, typical_weight)
    count = profile.above_background(_FEWEST_ROWS * typical_weight)
    if count == 0:
        return 1.0
    merges = merge_cells(leaves.keys, order[:count], stencil, job)
    shares = weights[:count] / weights.sum()
    best = job.run(_best_count, densities[:count], profile.bars(count), shares, merges)
    return float(densities[best - 1])


@inline
def _information(share: float) -> float:
    return -share * math.log(share) if share > 0 else 0.0


@kernel
def _best_count(stop: Stop, densities: Floats, bars: Floats, shares: Floats, merges: Merges) -> int:
    # Peaks become distinct in the order of their ranks. A cluster's share is kept at its peak.
    distinct, merge, covered, information = 0, 0, 0.0, 0.0
    best, best_score = 0, 0.0
    for step in range(len(densities)):
        if stopped(stop):
            break
        while distinct < step and bars[distinct] > densities[step]:
            covered += shares[distinct]
            information += _information(shares[distinct])
            distinct += 1
        while merge < len(merges.step) and merges.step[merge] == step:
            absorbed, into = merges.absorbed[merge], merges.into[merge]
            if absorbed < distinct:
                information -= _information(shares[absorbed])
            elif into < distinct:
                covered += shares[absorbed]
            if into < distinct:
                information += _information(shares[into] + shares[absorbed]) - _information(shares[into])
            shares[into] += shares[absorbed]
            shares[absorbed] = 0.0
            merge += 1
        score = _COVERAGE * covered + information - _information(covered)
        ends_tie = step + 1 == len(densities) or densities[step + 1] < densities[step]
        if ends_tie and score >= best_score - 1e-9:
            best, best_score = step + 1, max(score, best_score)
    return best
