"""The search from single features upwards, within fixed bounds on its work."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations, islice

import numpy as np

from pgclust_engine.algorithms.clique.units import MAX_CANDIDATES, Locator, Subspace, candidate_count
from pgclust_engine.kernels.arrays import Floats
from pgclust_engine.runtime.errors import LimitExceeded
from pgclust_engine.runtime.job import Job

MAX_SUBSPACES = 10_000
# Rows and candidate units, summed over the subspaces.
MAX_VISITS = 4_000_000_000
MAX_UNITS = 500_000
MAX_MEMBERSHIPS = 10_000_000
# Of a cluster's density to the mean, where the density was not given.
_LEAST_CONTRAST = 1.1
_BYTES_PER_UNIT = 32
_BYTES_PER_SUBSPACE = 1024


@dataclass
class SubspaceSearch:
    """One search for dense units, and the count of its work."""

    locator: Locator
    rows: int
    weights: Floats | None
    total_weight: float
    intervals: int
    # The weight that makes a unit dense.
    need: float
    # If given, clusters that uniform rows of this typical weight could explain are left out.
    typical_weight: float | None
    min_dimensions: int
    max_dimensions: int | None
    job: Job

    def __post_init__(self) -> None:
        self._subspaces = self._visits = self._units = 0
        self._memberships = 0.0

    def run(self, axes: list[int]) -> list[Subspace]:
        """Every subspace with dense units, parents first. Labels count from 0 in each."""
        found: list[Subspace] = []
        candidates: Iterator[tuple[Subspace | None, int]] = ((None, axis) for axis in axes)
        for dimensions in range(1, (self.max_dimensions or len(axes)) + 1):
            level = self._level(list(islice(candidates, MAX_SUBSPACES + 1)), dimensions)
            if isinstance(level, str):
                self._stop(dimensions, level)
                break
            if not level:
                break
            found += level
            candidates = self._extensions(level)
        return found

    def _extensions(self, level: list[Subspace]) -> Iterator[tuple[Subspace, int]]:
        """Monotonicity: a unit is dense only if all its projections are, so every projection needs dense units."""
        known = {subspace.axes for subspace in level}
        axes = sorted({subspace.axes[-1] for subspace in level})
        for parent in level:
            for axis in axes:
                projections = combinations((*parent.axes, axis), len(parent.axes))
                if axis > parent.axes[-1] and known.issuperset(projections):
                    yield parent, axis
            self.job.check()

    def _level(self, candidates: list[tuple[Subspace | None, int]], dimensions: int) -> list[Subspace] | str:
        """The candidates that have dense units, or else what there would be too much of."""
        radix = self.intervals + 1
        sizes = [candidate_count(parent, radix) for parent, _ in candidates]
        self._subspaces += len(candidates)
        self._visits += self.rows * len(candidates) + sum(sizes)
        if self._subspaces > MAX_SUBSPACES:
            return f"{MAX_SUBSPACES} subspaces"
        if self._visits > MAX_VISITS:
            return f"{MAX_VISITS} visits of rows and units"
        if max(sizes, default=0) > MAX_CANDIDATES:
            return f"{MAX_CANDIDATES} candidate units in one subspace"
        most_memberships = max(MAX_MEMBERSHIPS, 3 * self.rows)
        may_stop = self.max_dimensions is None and dimensions > self.min_dimensions
        level = []
        for parent, axis in candidates:
            sums = self.locator.weigh(parent, axis, radix, self.weights)
            keys = np.flatnonzero(sums >= self.need)
            if len(keys) == 0:
                continue
            self._units += len(keys)
            if self._units > MAX_UNITS:
                return f"{MAX_UNITS} dense units"
            self.job.reserve(_BYTES_PER_UNIT * len(keys) + _BYTES_PER_SUBSPACE, "the dense units")
            subspace = Subspace(parent, axis, keys, radix, np.full(len(keys), -1))
            if dimensions >= self.min_dimensions:
                self._label(subspace, sums[keys])
            if may_stop and self._memberships > most_memberships:
                return f"{most_memberships} result rows"
            level.append(subspace)
        return level

    def _label(self, subspace: Subspace, weights: Floats) -> None:
        components = subspace.components(self.job)
        sizes = np.bincount(components, weights)
        kept = np.ones(len(sizes), np.bool_)
        if self.typical_weight is not None:
            per_unit = self.total_weight / float(self.intervals) ** len(subspace.axes)
            expected = np.bincount(components) * per_unit
            kept = sizes >= chance_limit(_LEAST_CONTRAST * expected.astype(np.float64), self.typical_weight)
        subspace.labels = np.where(kept, np.cumsum(kept) - 1, -1)[components]
        self._memberships += float(sizes[kept].sum()) / self.total_weight * self.rows

    def _stop(self, dimensions: int, excess: str) -> None:
        if self.max_dimensions is not None or dimensions <= self.min_dimensions:
            raise LimitExceeded(
                f"clique would need more than {excess} to reach {dimensions} dimensions",
                hint="Raise density or lower max_dimensions. For clusters in all features, use hdbscan or kmeans.",
            )
        self.job.notice(
            f"clique stopped after subspaces of {dimensions - 1} dimensions: the next need more than {excess}",
            hint="Raise density or min_dimensions. For clusters in all features, use hdbscan or kmeans.",
        )


def chance_limit(expected: Floats, typical_weight: float) -> Floats:
    """The weight that randomly placed rows hardly ever reach."""
    return np.asarray(expected + 4 * np.sqrt(expected) * math.sqrt(typical_weight))
