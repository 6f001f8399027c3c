"""The question that DBSCAN asks of every neighbour search, and its answer."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from pgclust_engine.kernels.arrays import Floats, Ints, Mask, Matrix
from pgclust_engine.kernels.distance import DistanceSpec, Radius, within
from pgclust_engine.kernels.jit import inline
from pgclust_engine.kernels.sorting import take
from pgclust_engine.neighbors.space import Space
from pgclust_engine.runtime.job import Job

Pairs = Iterator[tuple[Ints, Ints]]


class WeightUnits(NamedTuple):
    """Weights as whole units, whose sums are exact and so the same in any order."""

    # One per row, or none if every row counts once.
    units: Ints
    # The units that make a row core. Sums saturate here, and so never overflow.
    need: int


@inline
def add_weight(mass: WeightUnits, total: int, row: int) -> int:
    return min(total + mass.units[row], mass.need) if len(mass.units) else total + 1


@inline
def weight_within(
    spec: DistanceSpec, reach: Radius, coords: Matrix, row: int, start: int, end: int, mass: WeightUnits
) -> int:
    """The mass of a row's neighbours among the rows from `start` to `end`."""
    total = 0
    if len(mass.units):
        for other in range(start, end):
            if within(spec, reach, coords, row, coords, other):
                total = add_weight(mass, total, other)
    else:
        for other in range(start, end):
            total += within(spec, reach, coords, row, coords, other)
    return total


def reordered(mass: WeightUnits, rows: Ints, job: Job) -> WeightUnits:
    return WeightUnits(take(mass.units, rows, job), mass.need) if len(mass.units) else mass


def weight_units(weights: Floats | None, min_points: int) -> WeightUnits:
    if weights is None:
        return WeightUnits(np.empty(0, np.int64), min_points)
    # Decimal units keep 0.3 + 0.7 at exactly 1, and rounding up keeps three thirds there too.
    unit = 10 ** (15 - len(str(min_points)))
    return WeightUnits(
        np.ceil(np.minimum(weights, min_points) * unit - 0.25).astype(np.int64), min_points * unit
    )


@dataclass(frozen=True)
class DensityQuery:
    space: Space
    # Partition p is rows starts[p] to starts[p + 1].
    starts: Ints
    eps: float
    mass: WeightUnits
    borders: bool = True
    # Core rows up to eps * (1 + rho) apart may be joined.
    rho: float = 0.0
    # For the grid and the tree: rows that are core because of neighbours outside the space.
    known_core: Mask | None = None


class Density(NamedTuple):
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
