"""From a tree to centres (phases 2 and 3 of BIRCH), and from centres to labels (phase 4), a batch at a time."""

from dataclasses import dataclass, replace

import numpy as np

from pgclust_engine.algorithms.birch.nodes import SQUARES
from pgclust_engine.algorithms.birch.summary import TreeSummary
from pgclust_engine.algorithms.birch.tree import CFTree, sparse_entries
from pgclust_engine.common.centres.assignment import Assignment, Totals
from pgclust_engine.common.centres.lloyd import means
from pgclust_engine.common.centres.nearest import nearest_centres
from pgclust_engine.common.centres.search import Search, find_centres
from pgclust_engine.common.centres.units import directions, distances_from, from_units, in_units, shifted
from pgclust_engine.kernels.arrays import Floats, Ints, Matrix
from pgclust_engine.runtime.job import Job

_CONDENSED_ENTRIES, _ENTRIES_PER_CLUSTER = 4096, 16
# Outliers show only once the other entries hold several rows each.
_ROWS_PER_ENTRY = 8
# Unit vectors of one direction can be this far apart.
_DIRECTION_ROUNDING = 1e-7


@dataclass(frozen=True)
class Seeds:
    """The centres that rows are labelled by."""

    centres: Matrix
    # A row that is farther than this from its centre is noise.
    limits: Floats
    # Rows and centres are unit vectors, and distances are cosine distances.
    spherical: bool = False
    # The tree's, in whose units sums over its rows stay in range.
    exponent: int = 0

    def label(self, points: Matrix, job: Job) -> tuple[Ints, Floats]:
        """Each row's centre, or -1, and its distance from the nearest centre."""
        labels, distances = nearest_centres(
            points, self.centres, job, spherical=self.spherical, may_index=True
        )
        if np.isfinite(self.limits).any():
            labels[distances > self.limits[labels]] = -1
        return labels, distances


class Refinement:
    """One pass that moves the seeds to the means of their rows. How the rows are cut into batches changes nothing."""

    def __init__(self, seeds: Seeds) -> None:
        self.start = seeds
        self._centres = from_units(seeds.centres, -seeds.exponent)
        k = len(seeds.centres)
        self.totals = Totals(
            np.zeros(k), np.zeros(k), np.zeros(seeds.centres.shape), np.full(k, -1), np.zeros(k)
        )

    def add(self, points: Matrix, weights: Floats | None, job: Job) -> None:
        """Add a batch of rows to the sums of their nearest seeds."""
        seeds = self.start
        with job.scope():
            size = Assignment.size(len(points), len(seeds.centres), points.shape[1], job)
            job.reserve(size + 32 * len(points), "refining")
            found = Assignment(in_units(points, seeds.exponent, job), self._centres, job)
            weights = np.ones(len(points)) if weights is None else weights
            if np.isfinite(seeds.limits).any():
                distances = distances_from(found.squares, seeds.exponent, seeds.spherical)
                weights = weights * (distances <= seeds.limits[found.labels])
            found.totals(weights, job, self.totals)

    def seeds(self) -> Seeds:
        """Return the seeds at the means of their rows."""
        moved = means(self._centres, self.totals.weight, self.totals.pull, self.start.spherical)
        return replace(self.start, centres=from_units(moved, self.start.exponent))


def find_seeds(
    tree: CFTree,
    search: Search | None,
    job: Job,
    *,
    outlier_radii: float | None = None,
    spherical: bool = False,
) -> Seeds:
    """Condense the tree, which must have an entry, and cluster its entries. Without `search`, each is a seed."""
    job.phase("condensing")
    summary = _condensed(tree, search, outlier_radii is not None)
    with job.reserve(5 * summary.entries.nbytes, "clustering the entries"):
        points, weights = summary.means, summary.weights
        centres, labels = points, np.arange(len(points))
        if spherical:
            # The sum of an entry's rows is its direction times its length and weight.
            lengths = np.linalg.norm(points, axis=1)
            centres, weights = directions(np.where(lengths[:, None] > 0, points, 1)), weights * lengths
        if search:
            centres, labels, _, _ = find_centres(centres, weights, search, job, spherical=spherical)
        limits = np.full(len(centres), np.inf)
        if outlier_radii is not None:
            floor = max(shifted(summary.threshold, -summary.exponent), _DIRECTION_ROUNDING * spherical)
            with np.errstate(over="ignore"):
                radius = outlier_radii * np.maximum(_radii(summary, centres, labels), floor)
                limits = distances_from(np.square(radius), summary.exponent, spherical)
        return Seeds(from_units(centres, summary.exponent), limits, spherical, summary.exponent)


def _condensed(tree: CFTree, search: Search | None, outliers: bool) -> TreeSummary:
    """The entries for phase 3: few enough to be quick, and without outliers, as long as k are left."""
    fallback = tree.summary(with_outliers=True)
    if search:
        size = max(_CONDENSED_ENTRIES, _ENTRIES_PER_CLUSTER * search.k)
        if outliers and tree.threshold == 0:
            size = min(size, max(len(tree) // _ROWS_PER_ENTRY, 2 * search.k))
        tree.condense(size)
    summary = tree.summary()
    if outliers:
        summary = replace(summary, entries=summary.entries[~sparse_entries(summary.entries)])
    return fallback if search and len(summary) < search.k else summary


def _radii(summary: TreeSummary, centres: Matrix, labels: Ints) -> Floats:
    """Each cluster's root-mean-square radius, in the entries' units."""
    offsets = np.square(summary.means - centres[labels]).sum(axis=1)
    squares = summary.entries[:, SQUARES] + summary.weights * offsets
    return np.asarray(np.sqrt(np.bincount(labels, squares) / np.bincount(labels, summary.weights)))
