"""All that BIRCH asks of its rows, which may be in memory, on disk or on other servers."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from pgclust_engine.algorithms.birch.seeds import Refinement, Seeds
from pgclust_engine.algorithms.birch.tree import CFTree
from pgclust_engine.common.centres.units import points_of
from pgclust_engine.common.contract import Dataset, Labels, Positions, Table
from pgclust_engine.kernels.arrays import Floats, Ints, Mask
from pgclust_engine.neighbors.space import Space
from pgclust_engine.runtime.job import Job

SEED_TOTALS = np.dtype(
    [
        ("rows", "<i8"),
        ("first_id", "<i8"),
        ("weight", "<f8"),
        ("share", "<f8"),
        # Squared distances times shares, in units of 4 ** exponent, in which they stay in range.
        ("spread", "<f8"),
        ("exponent", "<i4"),
    ]
)
_LEAST_EXPONENT = -1074


def as_points(data: Dataset, job: Job) -> Dataset:
    """Move rows into the space where means are taken, as `Batches` needs them."""
    return replace(data, space=Space(points_of(data, job)))


class SeedTotals:
    """Sums over each seed's rows. How the rows are cut into batches changes nothing."""

    def __init__(self, seeds: int) -> None:
        self.sums = np.zeros(seeds, SEED_TOTALS)
        self.sums["first_id"], self.sums["exponent"] = np.iinfo(np.int64).max, _LEAST_EXPONENT

    def add(self, data: Dataset, shares: Floats | None, labels: Ints, distances: Floats, job: Job) -> None:
        """Count labelled rows. `shares` are their weights, scaled to at most 1."""
        sums = self.sums
        for rows in job.slices(len(labels)):
            members = labels[rows] >= 0
            own, lengths = labels[rows][members], distances[rows][members]
            share = np.ones(len(own)) if shares is None else shares[rows][members]
            np.add.at(sums["rows"], own, 1)
            ids = np.arange(rows.start, rows.stop) if data.ids is None else data.ids[rows]
            np.minimum.at(sums["first_id"], own, ids[members])
            np.add.at(sums["weight"], own, 1.0 if data.weights is None else data.weights[rows][members])
            np.add.at(sums["share"], own, share)
            farthest = np.full(len(sums), math.ulp(0))
            np.maximum.at(farthest, own, lengths)
            self._widen(np.frexp(farthest)[1])
            np.add.at(sums["spread"], own, share * np.square(np.ldexp(lengths, -sums["exponent"][own])))

    def merge(self, other: np.ndarray) -> None:
        """Take in the `sums` of other rows."""
        sums = self.sums
        self._widen(other["exponent"])
        sums["spread"] += np.ldexp(other["spread"], 2 * (other["exponent"] - sums["exponent"]))
        sums["first_id"] = np.minimum(sums["first_id"], other["first_id"])
        for name in ("rows", "weight", "share"):
            sums[name] += other[name]

    def _widen(self, exponents: np.ndarray) -> None:
        sums = self.sums
        wider = np.maximum(sums["exponent"], exponents)
        sums["spread"] = np.ldexp(sums["spread"], 2 * (sums["exponent"] - wider))
        sums["exponent"] = wider

    def table(self, seeds: Seeds) -> Table:
        """One row for each seed that has rows. The radius is the root of their mean squared distance."""
        used = np.flatnonzero(self.sums["rows"])
        sums = self.sums[used]
        with np.errstate(all="ignore"):
            radius = np.ldexp(np.sqrt(sums["spread"] / sums["share"]), sums["exponent"])
        return {
            "cluster": Labels(used),
            "centre": Positions(seeds.centres[used]),
            "n": sums["rows"],
            "weight": sums["weight"],
            "radius": radius,
        }


class Passes(Protocol):
    """Rows that can be read again and again. Each method is one pass over all of them."""

    def grow(self, tree: CFTree) -> None:
        """Insert the rows into the tree."""

    def refine(self, refinement: Refinement) -> None:
        """Add the rows to the sums of their nearest seeds."""

    def count_rows(self, seeds: Seeds) -> Mask:
        """Label the rows, and return which seeds have one. What else the last such pass finds is kept."""


@dataclass
class Batches:
    """Rows that come a batch at a time, in id order, as often as they are asked for. Each batch is `as_points`."""

    batches: Callable[[], Iterable[Dataset]]
    # The largest weight in all batches.
    heaviest: float
    job: Job

    def _shares(self, data: Dataset) -> Floats | None:
        """Weights of at most 1 in the same proportions. None: every row counts once, also if all weigh nothing."""
        if data.weights is None or self.heaviest == 0:
            return None
        return np.ldexp(data.weights, -math.frexp(self.heaviest)[1])

    def grow(self, tree: CFTree) -> None:
        for data in self.batches():
            tree.insert(data.matrix(self.job), self._shares(data))

    def refine(self, refinement: Refinement) -> None:
        for data in self.batches():
            refinement.add(data.matrix(self.job), self._shares(data), self.job)

    def count_rows(self, seeds: Seeds) -> Mask:
        self.seed_totals = SeedTotals(len(seeds.centres))
        for data in self.batches():
            labels, distances = seeds.label(data.matrix(self.job), self.job)
            self.seed_totals.add(data, self._shares(data), labels, distances, self.job)
        return np.asarray(self.seed_totals.sums["rows"] > 0)


class OneBatch(Batches):
    """Rows in memory, which keep their labels."""

    def __init__(self, data: Dataset, job: Job) -> None:
        super().__init__(lambda: [data], 0.0 if data.weights is None else float(data.weights.max()), job)
        self._data = data

    def count_rows(self, seeds: Seeds) -> Mask:
        self.labels, self.distances = seeds.label(self._data.matrix(self.job), self.job)
        return np.bincount(self.labels + 1, minlength=len(seeds.centres) + 1)[1:] > 0

    def table(self, seeds: Seeds) -> Table:
        """Describe the clusters of the last `count_rows`."""
        seed_totals = SeedTotals(len(seeds.centres))
        seed_totals.add(self._data, self._shares(self._data), self.labels, self.distances, self.job)
        return seed_totals.table(seeds)
