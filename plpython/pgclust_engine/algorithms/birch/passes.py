"""All that BIRCH asks of its rows, which may be in memory, on disk or on other servers."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from pgclust_engine.algorithms.birch.seeds import Refinement, Seeds
from pgclust_engine.algorithms.birch.tree import CFTree
from pgclust_engine.common.contract import Labels, Positions, Table
from pgclust_engine.kernels.arrays import Floats, Ints, Mask, Matrix
from pgclust_engine.runtime.job import Job

CENSUS = np.dtype(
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


class Piece(NamedTuple):
    """Some rows, in id order."""

    ids: Ints
    points: Matrix
    weights: Floats | None
    # The largest weight of all pieces.
    heaviest: float

    def shares(self, rows: slice = slice(None)) -> Floats | None:
        """Weights of at most 1 in the same proportions. None: every row counts once, also if all weigh nothing."""
        if self.weights is None or self.heaviest == 0:
            return None
        return np.ldexp(self.weights[rows], -math.frexp(self.heaviest)[1])


class Census:
    """Sums over each seed's rows. How the rows are cut into pieces changes nothing."""

    def __init__(self, seeds: int) -> None:
        self.sums = np.zeros(seeds, CENSUS)
        self.sums["first_id"], self.sums["exponent"] = np.iinfo(np.int64).max, _LEAST_EXPONENT

    def add(self, piece: Piece, labels: Ints, distances: Floats, job: Job) -> None:
        sums = self.sums
        for rows in job.slices(len(labels)):
            members = labels[rows] >= 0
            own, gaps, shares = labels[rows][members], distances[rows][members], piece.shares(rows)
            share = np.ones(len(own)) if shares is None else shares[members]
            np.add.at(sums["rows"], own, 1)
            np.minimum.at(sums["first_id"], own, piece.ids[rows][members])
            np.add.at(sums["weight"], own, 1.0 if piece.weights is None else piece.weights[rows][members])
            np.add.at(sums["share"], own, share)
            farthest = np.full(len(sums), math.ulp(0))
            np.maximum.at(farthest, own, gaps)
            self._widen(np.frexp(farthest)[1])
            np.add.at(sums["spread"], own, share * np.square(np.ldexp(gaps, -sums["exponent"][own])))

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
    """Each method is one pass over all rows."""

    def grow(self, tree: CFTree) -> None: ...

    def refine(self, refinement: Refinement) -> None: ...

    def survey(self, seeds: Seeds) -> Mask:
        """Which seeds have a row. The rows keep what else they have found, for the last seeds are the final ones."""


@dataclass
class Pieces:
    """Rows that come a piece at a time, as often as they are asked for."""

    pieces: Callable[[], Iterable[Piece]]
    job: Job

    def grow(self, tree: CFTree) -> None:
        for piece in self.pieces():
            tree.insert(piece.points, piece.shares())

    def refine(self, refinement: Refinement) -> None:
        for piece in self.pieces():
            refinement.add(piece.points, piece.shares(), self.job)

    def survey(self, seeds: Seeds) -> Mask:
        self.census = Census(len(seeds.centres))
        for piece in self.pieces():
            self.census.add(piece, *seeds.label(piece.points, self.job), self.job)
        return np.asarray(self.census.sums["rows"] > 0)


class OnePiece(Pieces):
    """Rows in memory, which keep their labels."""

    def __init__(self, piece: Piece, job: Job) -> None:
        super().__init__(lambda: [piece], job)
        self._piece = piece

    def survey(self, seeds: Seeds) -> Mask:
        self.labels, self.distances = seeds.label(self._piece.points, self.job)
        return np.bincount(self.labels + 1, minlength=len(seeds.centres) + 1)[1:] > 0

    def table(self, seeds: Seeds) -> Table:
        census = Census(len(seeds.centres))
        census.add(self._piece, self.labels, self.distances, self.job)
        return census.table(seeds)
