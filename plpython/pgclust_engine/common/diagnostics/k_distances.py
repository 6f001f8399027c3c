"""The k-distances, and the values of eps that they make worth trying."""

import math
from dataclasses import replace
from decimal import ROUND_CEILING, Context

import numpy as np

from pgclust_engine.common.contract import Dataset
from pgclust_engine.common.hierarchy.sparse_graph import sparse_graph
from pgclust_engine.kernels.arrays import Floats, Ints
from pgclust_engine.kernels.sampling import sample_rows
from pgclust_engine.kernels.sorting import take
from pgclust_engine.neighbors.density import weight_units
from pgclust_engine.neighbors.duplicates import first_copies
from pgclust_engine.neighbors.index import Purpose, Request
from pgclust_engine.neighbors.indexes import build_index
from pgclust_engine.neighbors.knn import core_distances
from pgclust_engine.neighbors.space import Metric
from pgclust_engine.runtime.errors import NotSupported
from pgclust_engine.runtime.job import Job

_PROBES = 4096
_COSINE_ROUNDING = 1e-12
LARGEST_EPS = 1e308
_THREE_DIGITS = Context(prec=3, rounding=ROUND_CEILING)


def quick_size(data: Dataset) -> int:
    """How many rows of this width are clustered in about a tenth of a second."""
    dims = data.space.dims
    return min(max(1_200_000 // dims**2, min(5000, math.isqrt(10**10 // dims))), 100_000)


def subset(data: Dataset, rows: Ints, job: Job) -> Dataset:
    """Some rows, ascending, as points of their own."""
    job.reserve(len(rows) * (data.space.features[:1].nbytes + 16), "a copy of the rows")
    weights = None if data.weights is None else take(data.weights, rows, job)
    starts = None if data.starts is None else np.unique(np.searchsorted(rows, data.starts))
    return Dataset(data.space.take(rows, job), data.names, weights, starts)


def require_points(data: Dataset, remedy: str) -> None:
    """Refuse to choose eps for lines or polygons."""
    if data.shapes:
        raise NotSupported(
            "eps cannot be chosen for lines or polygons",
            hint=f"{remedy}, or take ST_Centroid or ST_PointOnSurface in the source query.",
        )


def k_distances(data: Dataset, min_points: int, rows: Ints, job: Job, radius: float = math.inf) -> Floats:
    """The smallest eps that makes each of `rows` a core row."""
    job.phase("measuring k-distances")
    weights = weight_units(data.weights, min_points)
    if data.shapes:
        if radius == math.inf:
            raise NotSupported(
                "max_eps must be given for lines or polygons",
                hint="Set it to the largest eps that you would try.",
            )
        request = Request(data.space, Purpose.knn, radius, data.bounds, join=data.join, shapes=True)
        return take(sparse_graph(build_index(request, job), weights, job).cores, rows, job)
    return core_distances(data.space, weights, job, starts=data.bounds, radius=radius, rows=rows)


class DistinctRows:
    """The distinct rows. Each weighs as much as its copies together, so DBSCAN finds the same clusters."""

    def __init__(self, data: Dataset, job: Job) -> None:
        job.reserve(32 * len(data), "finding duplicates")
        first = first_copies(data.space, data.bounds, job)
        rows = np.flatnonzero(first == np.arange(len(first)))
        self.data, self.median_copies = data, 1
        if len(rows) < len(data):
            copies = np.bincount(first)[rows]
            self.median_copies = int(np.median(copies[sample_rows(len(rows), _PROBES)]))
            weights = copies if data.weights is None else np.bincount(first, data.weights)[rows]
            self.data = replace(subset(data, rows, job), weights=weights.astype(np.float64))


class Spacing:
    """The k-distances of a sample of distinct rows, as far as they say anything about eps."""

    def __init__(self, distinct: Dataset, min_points: int, job: Job) -> None:
        rows = sample_rows(len(distinct), _PROBES)
        tiny = _COSINE_ROUNDING if distinct.metric is Metric.cosine else 0.0
        distances = k_distances(distinct, min_points, rows, job)
        self.has_cores = bool(np.isfinite(distances).any())
        # A row that is core by itself says nothing about eps, but the step to the next value does.
        alone = distances <= tiny
        self.share_core_alone = float(alone.mean())
        # Distinct positions, whatever their time, in the fullest partition. Counted only where it matters.
        self.positions = len(distinct)
        if alone.any():
            sites, rows = distinct, rows[alone]
            if distinct.space.times is not None:
                sites = DistinctRows(replace(distinct, space=replace(distinct.space, times=None)), job).data
                rows = np.resize(sample_rows(len(sites), len(rows)), len(rows))
            self.positions = int(np.diff(sites.bounds).max())
            distances[alone] = k_distances(replace(sites, weights=None), 2, rows, job)
        self.distances = np.sort(distances[(distances > tiny) & (distances < math.inf)])

    def at(self, share: float) -> float:
        """The eps that this share of the distances does not exceed."""
        return float(self.distances[round(share * (len(self.distances) - 1))])

    def share_within(self, eps: float) -> float:
        """Return the share of the distances that are at most eps."""
        return int(np.searchsorted(self.distances, eps, "right")) / len(self.distances)


def round_up(eps: float) -> float:
    """Round to three digits, just above `eps`, so that distances that tie there all stay within it."""
    return float(_THREE_DIGITS.create_decimal(min(max(eps, math.ulp(0)) * (1 + 1e-6), LARGEST_EPS)))


def ladder(low: float, high: float, steps: int) -> list[float]:
    """Round values from `low` to `high` in equal ratios."""
    spaced = np.geomspace(max(low, math.ulp(0)), min(high, LARGEST_EPS), steps)
    return sorted({round_up(eps) for eps in spaced.tolist()})
