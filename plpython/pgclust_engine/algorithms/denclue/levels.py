"""The hierarchy over sigma, and the values of sigma and xi that the rows suggest."""

import math
from dataclasses import dataclass

import numpy as np

from pgclust_engine.algorithms.denclue.climbing import (
    Attractors,
    climb_from,
    climb_from_cubes,
    multi_centre_clusters,
)
from pgclust_engine.algorithms.denclue.field import DensityField, cube_map, field_of, measure
from pgclust_engine.common.bounding_box import trimmed_box
from pgclust_engine.common.contract import Positions, Table
from pgclust_engine.kernels.arrays import Floats, Ints, Matrix
from pgclust_engine.kernels.sorting import take
from pgclust_engine.neighbors.knn import k_nearest
from pgclust_engine.neighbors.space import Space
from pgclust_engine.runtime.job import Job

CUBE_SIDE = 0.5
LARGEST_SIGMA = 1e307
_LEVELS_PER_DOUBLING = 4
_MOST_LEVELS = 96
# A count is judged over at least this many steps of sigma.
_WINDOW = 3
_UNSTABLE = 0.4
_LEAST_SAMPLE_VALUES = 1 << 15
_SAMPLED_SHARE = 1 / 32
_PROBES = 256


@dataclass(frozen=True)
class WeightedRows:
    """The rows of positive weight. Weights, and so densities, are in units of the mean weight."""

    points: Matrix
    weights: Floats
    unit: float


class Background:
    """What the density would be without clusters."""

    def __init__(self, rows: WeightedRows) -> None:
        low, high = trimmed_box(rows.points)
        shares = np.random.default_rng(0).random((_PROBES, len(low)))
        self._half_widths = high / 2 - low / 2
        self._probes = low + shares * self._half_widths + shares * self._half_widths
        self._count = len(rows.points)

    def noise_level(self, field: DensityField, job: Job) -> float:
        """Return a density above what chance makes in the emptier parts of the rows' box."""
        usual = float(np.quantile(measure(field, self._probes, job)[0], 0.15))
        return min(usual + 5.5 * math.sqrt(usual / (1 if field.square_wave else 2)) + 4, self._count / 4)

    def path_level(self, field: DensityField) -> float:
        """The density if the rows were spread evenly over their box."""
        dims = len(self._half_widths)
        ball = math.sqrt(math.pi) / math.gamma(dims / 2 + 1) ** (1 / dims)
        side = field.sigma * (ball if field.square_wave else math.sqrt(2 * math.pi))
        with np.errstate(over="ignore"):
            return self._count * float(np.prod(side / np.hypot(self._half_widths * field.scale * 2, side)))


@dataclass(frozen=True)
class SigmaLevel:
    """The attractors at one sigma."""

    sigma: float
    xi: float
    # Their starts are the attractors of the level before.
    attractors: Attractors
    weights: Floats
    significant: int
    multi_centre_clusters: int


def _sample(rows: WeightedRows, job: Job) -> WeightedRows:
    count = len(rows.points)
    size = max(_LEAST_SAMPLE_VALUES // max(rows.points.shape[1], 2), int(count * _SAMPLED_SHARE))
    if count <= size:
        return rows
    drawn = np.random.default_rng(0).choice(count, size, replace=False)
    weights = take(rows.weights, drawn, job)
    mean = float(weights.mean())
    return WeightedRows(take(rows.points, drawn, job), weights / mean, rows.unit * count / size)


def _first_sigma(distinct: Matrix, job: Job) -> float:
    """So small that few rows share an attractor."""
    asked = np.arange(0, len(distinct), 1 + len(distinct) // 1024)
    with job.scope():
        distances = k_nearest(Space(distinct), min(5, 2 + len(distinct) // 10), job, rows=asked)[1][:, -1]
    distances = distances[(distances > 0) & (distances < math.inf)]
    sigma = 0.3 * float(np.quantile(distances, 0.25, method="lower")) if len(distances) else 1.0
    return min(max(sigma, math.ulp(0)), LARGEST_SIGMA)


def build_levels(rows: WeightedRows, xi: float | None, job: Job) -> list[SigmaLevel]:
    """Find the attractors at rising sigmas, each from the last. `xi` and the results are in the user's units."""
    rows = _sample(rows, job)
    count, dims = rows.points.shape
    job.reserve(count * (32 * dims + 96), "the hierarchy")
    starts, weights, _ = cube_map(rows.points, rows.weights, 0.0, job)
    background, first = Background(rows), _first_sigma(starts, job)
    levels: list[SigmaLevel] = []
    for number in range(_MOST_LEVELS):
        sigma = first * 2 ** (number / _LEVELS_PER_DOUBLING)
        if sigma > LARGEST_SIGMA:
            break
        with job.steps("choosing sigma", number, max(number + 1, 32)), job.scope():
            cubes = cube_map(rows.points, rows.weights, CUBE_SIDE * sigma, job)
            field = field_of(cubes.means, cubes.weights, sigma, False, job)
            found = climb_from(field, starts, job)
            noise = background.noise_level(field, job) if xi is None else xi / rows.unit
            path = max(noise, background.path_level(field)) if xi is None else noise
            # With most rows in cubes of their own, the attractors mark the paths about as well, and cost less.
            if len(cubes.means) < 0.75 * count and found.densities[1:].max(initial=-1) >= path:
                heights = measure(field, field.tree.coords, job)[0]
                of_cubes = climb_from_cubes(field, heights, job)
                joined = multi_centre_clusters(field, of_cubes, path, heights, job)
            else:
                joined = multi_centre_clusters(field, found, path, None, job)
        job.reserve(len(starts) * (8 * dims + 24), "the hierarchy")
        starts, weights = found.centres, np.bincount(found.of_start, weights).astype(np.float64)
        significant = int(np.count_nonzero(found.densities >= noise))
        with np.errstate(over="ignore"):
            found = found._replace(densities=found.densities * rows.unit)
            shown = (noise * rows.unit, found, weights * rows.unit)
        levels.append(SigmaLevel(sigma, *shown, significant, len(np.unique(joined))))
        if significant <= 1 and weights.max() > 0.9 * count:
            break
    return levels


def _steadiest(counts: Ints) -> tuple[float, int]:
    """The least relative change of a count above 1 within a window, and where that window starts."""
    best = (math.inf, len(counts) - 1)
    # Up to its peak, a count grows as chance clumps pass xi.
    for start in range(int(counts.argmax()), len(counts) - _WINDOW):
        for steps in range(_WINDOW, min(2 * _WINDOW + 1, len(counts) - start)):
            window = counts[start : start + steps + 1].tolist()
            if min(window) > 1:
                # Of two constant counts, the larger is less likely an accident.
                change = (max(window) - min(window) + 0.6) / min(window)
                best = min(best, (change * _WINDOW / steps, start))
    return best


def choose(levels: list[SigmaLevel], multi_centre: bool | None) -> tuple[int, bool]:
    """Choose a level, and whether its attractors are joined.

    It is where the count of attractors is stable or, for want of one, that of multi-centre clusters.
    """
    of_attractors = _steadiest(np.array([level.significant for level in levels]))
    of_clusters = _steadiest(np.array([level.multi_centre_clusters for level in levels]))
    if multi_centre is None:
        multi_centre = of_clusters[0] < min(of_attractors[0], _UNSTABLE)
    change, start = of_clusters if multi_centre else of_attractors
    return start + 1 if change < _UNSTABLE else len(levels) - 1, multi_centre


def level_table(levels: list[SigmaLevel], multi_centre: bool | None) -> Table:
    """Describe each level."""
    chosen, _ = choose(levels, multi_centre)
    return {
        "level": np.arange(len(levels)),
        "sigma": np.array([level.sigma for level in levels]),
        "xi": np.array([level.xi for level in levels]),
        "attractors": np.array([level.significant for level in levels]),
        "multi_centre_clusters": np.array([level.multi_centre_clusters for level in levels]),
        "chosen": np.arange(len(levels)) == chosen,
    }


def hierarchy_table(levels: list[SigmaLevel]) -> Table:
    """The attractors that reach xi, and their ancestors."""
    tables, listed = [], np.empty(0, np.int64)
    for number, level in enumerate(levels):
        own = np.union1d(listed, np.arange(level.significant))
        is_last = number + 1 == len(levels)
        listed = np.full(len(own), -1) if is_last else levels[number + 1].attractors.of_start[own]
        centres, densities, _ = level.attractors
        where = (np.full(len(own), number), np.full(len(own), level.sigma), own, listed)
        tables.append((*where, centres[own], densities[own], level.weights[own]))
    columns = map(np.concatenate, zip(*tables, strict=True))
    numbers, sigmas, own, parents, centres, densities, weights = columns
    return {
        "level": numbers,
        "sigma": sigmas,
        "attractor": own,
        "parent": [None if parent < 0 else parent for parent in parents.tolist()],
        "centre": Positions(centres),
        "density": densities,
        "weight": weights,
    }
