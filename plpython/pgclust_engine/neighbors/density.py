"""Weights, DBSCAN's question to an index and its answer, and the self-join that a database offers."""

from collections.abc import Iterator
from typing import NamedTuple, Protocol

import numpy as np

from pgclust_engine.kernels.arrays import Floats, Ints, Mask, Matrix
from pgclust_engine.kernels.jit import inline
from pgclust_engine.kernels.metrics.distance import DistanceSpec, Radius, within
from pgclust_engine.kernels.sorting import take
from pgclust_engine.runtime.job import Job

Pairs = Iterator[tuple[Ints, Ints]]


class WeightUnits(NamedTuple):
    """Weights as whole units, whose sums are exact and so the same in any order."""

    # One per row, or none if every row counts once.
    units: Ints
    # The units that make a row core. Sums saturate here, and so never overflow.
    need: int


@inline
def add_weight(weights: WeightUnits, total: int, row: int) -> int:
    """Add a row's weight to a total, which saturates at the need."""
    return min(total + weights.units[row], weights.need) if len(weights.units) else total + 1


@inline
def weight_within(
    spec: DistanceSpec, radius: Radius, coords: Matrix, row: int, start: int, end: int, weights: WeightUnits
) -> int:
    """The weight of a row's neighbours among the rows from `start` to `end`."""
    total = 0
    if len(weights.units):
        for other in range(start, end):
            if within(spec, radius, coords, row, coords, other):
                total = add_weight(weights, total, other)
    else:
        for other in range(start, end):
            total += within(spec, radius, coords, row, coords, other)
    return total


def reordered(weights: WeightUnits, rows: Ints, job: Job) -> WeightUnits:
    """Return the weights of `rows`, in that order."""
    return WeightUnits(take(weights.units, rows, job), weights.need) if len(weights.units) else weights


def weight_units(weights: Floats | None, min_points: int) -> WeightUnits:
    """Convert weights to whole units, with `min_points` as the need."""
    if weights is None:
        return WeightUnits(np.empty(0, np.int64), min_points)
    # Decimal units keep 0.3 + 0.7 at exactly 1, and rounding up keeps three thirds there too.
    unit = 10 ** (15 - len(str(min_points)))
    units = np.ceil(np.minimum(weights, min_points) * unit - 0.25).astype(np.int64)
    return WeightUnits(units, min_points * unit)


def weights_of_copies(weights: WeightUnits, first: Ints, count: int = 0) -> WeightUnits:
    """Sum the weights of rows under their `first` copies. A float8 holds these sums exactly until they saturate."""
    sums = np.bincount(first, weights.units if len(weights.units) else None, count)
    return WeightUnits(np.minimum(sums, weights.need).astype(np.int64), weights.need)


class DensityRules(NamedTuple):
    """What makes a row core, and what joins a cluster."""

    weights: WeightUnits
    borders: bool = True
    # Core rows up to eps * (1 + rho) apart may be joined.
    rho: float = 0.0
    # Rows that are core because of neighbours outside the index.
    known_core: Mask | None = None


class Density(NamedTuple):
    """DBSCAN's result, by row."""

    core: Mask
    # Shared by connected core rows, and by each border row and its nearest core row; -1 for noise.
    component: Ints


class IndexJoin(Protocol):
    """A self-join that PostgreSQL runs over a GiST index."""

    def pairs(self, eps: float, rows: Ints | None = None) -> Pairs:
        """Batches of pairs of `rows` (ascending; default all), each pair once and within one partition.

        For shapes these are the neighbours. For points they are candidates, among which are all neighbours.
        """

    def shape_distances(self, a: Ints, b: Ints) -> Floats:
        """The distance of each pair of lines or polygons."""

    def close(self) -> None:
        """Drop any temporary copy. After an error, the rollback does."""

    def select(self, rows: slice) -> "IndexJoin":
        """The same join over one partition, with its rows numbered from zero."""
