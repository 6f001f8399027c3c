"""The rows of each cluster, and the clusters as a table."""

from collections.abc import Sequence

import numpy as np

from pgclust_engine.algorithms.clique.descriptions import Wording, condition, cover
from pgclust_engine.algorithms.clique.units import Locator, Subspace
from pgclust_engine.common.cells.sparse import labels_at
from pgclust_engine.kernels.arrays import Floats, Ints, Matrix
from pgclust_engine.kernels.sorting import stable_sort
from pgclust_engine.runtime.job import Job

_LABEL_BITS = 24


def best_first(subspaces: list[Subspace]) -> list[Subspace]:
    """Sort the subspaces that have clusters: the most dimensions first, then in the order of the features."""
    return sorted((s for s in subspaces if s.labels.max() >= 0), key=lambda s: (-len(s.axes), s.axes))


def number_clusters(subspaces: list[Subspace]) -> Floats:
    """Makes labels differ across subspaces, the best first. Returns the number of dimensions of each."""
    dimensions: list[int] = []
    for subspace in best_first(subspaces):
        count = int(subspace.labels.max()) + 1
        subspace.labels[subspace.labels >= 0] += len(dimensions)
        dimensions += [len(subspace.axes)] * count
    return np.array(dimensions, np.float64)


def memberships(subspaces: list[Subspace], locator: Locator, rows: int, job: Job) -> tuple[Ints, Ints]:
    """Rows and labels, ordered by both. A row in no cluster appears once, with -1."""
    entries, alone = [], np.ones(rows, np.bool_)
    for subspace in best_first(subspaces):
        labels = labels_at(subspace.labels, locator.positions(subspace), job)
        for some in job.slices(rows, 4):
            inside = np.flatnonzero(labels[some] >= 0) + some.start
            job.reserve(40 * len(inside), "the memberships")
            entries.append(inside << _LABEL_BITS | labels[inside] + 1)
            alone[inside] = False
    entries.append(np.flatnonzero(alone) << _LABEL_BITS)
    joined, start = np.empty(sum(map(len, entries)), np.int64), 0
    while entries:
        start += len(entry := entries.pop())
        joined[start - len(entry) : start] = entry
        job.check()
    members, labels = stable_sort(joined, job)
    for some in job.slices(len(members), 4):
        labels[some] = (members[some] & (1 << _LABEL_BITS) - 1) - 1
        members[some] >>= _LABEL_BITS
    return members, labels


def best_labels(subspaces: list[Subspace], locator: Locator, rows: int, job: Job) -> tuple[Ints, Floats]:
    """Each row's first cluster, and its number of dimensions."""
    best, dimensions = np.full(rows, -1), np.full(rows, np.nan)
    for subspace in best_first(subspaces):
        labels = labels_at(subspace.labels, locator.positions(subspace), job)
        new = (best < 0) & (labels >= 0)
        best[new], dimensions[new] = labels[new], len(subspace.axes)
    return best, dimensions


def cluster_table(
    subspaces: list[Subspace], edges: Matrix, names: Sequence[str], wording: Wording, job: Job
) -> dict[str, list[object]]:
    """Describe each cluster, in the order of the labels."""
    table: dict[str, list[object]] = {"dimensions": [], "subspace": [], "units": [], "description": []}
    for subspace in best_first(subspaces):
        axes, intervals = list(subspace.axes), subspace.intervals()
        values, also = [wording.values[axis] for axis in axes], wording.conditions(axes)
        order = np.argsort(subspace.labels, kind="stable")
        starts = np.searchsorted(subspace.labels[order], np.unique(subspace.labels[subspace.labels >= 0]))
        bounds = edges[axes]
        for units in np.split(order, starts)[1:]:
            description = condition(cover(intervals[units], job), values, bounds, also)
            job.reserve(len(description) + 256, "the descriptions")
            row = (len(axes), [names[axis] for axis in axes], len(units), description)
            for column, value in zip(table.values(), row, strict=True):
                column.append(value)
    return table
