"""The edges that the rows support: competitive Hebbian learning, with the effect of ageing."""

import math
from typing import NamedTuple

import numpy as np

from pgclust_engine.algorithms.neural_gas.growth import two_nearest
from pgclust_engine.common.centres.assignment import over_rows
from pgclust_engine.common.centres.lloyd import Problem
from pgclust_engine.common.centres.network import squared_lengths
from pgclust_engine.kernels.arrays import Floats, IntMatrix, Ints, Mask, Matrix, Stop
from pgclust_engine.kernels.intrinsics import stopped
from pgclust_engine.kernels.jit import allocating_kernel
from pgclust_engine.kernels.union_find import flatten, union_pairs
from pgclust_engine.runtime.job import Job

# In many dimensions a unit has so many neighbours that no edge is renewed often. So its wins count for at most
# this many times the renewals of its best edge.
_MOST_WINS_PER_RENEWAL = 5
# The gap around a fragment, of fewer rows than this or than the average unit, may be chance, as in a cluster's tail.
_FRAGMENT_ROWS = 10
# A fragment keeps an edge to a larger component within so many of that one's radii.
_FRAGMENT_RADII = 4


class _Votes(NamedTuple):
    """Each row's two nearest units, whether it lies over the middle half of their edge, and its squared error."""

    first: Ints
    second: Ints
    between: Mask
    errors: Floats


class _Units(NamedTuple):
    centres: Matrix
    # Sums over each one's rows.
    rows: Floats
    weight: Floats
    error: Floats


def components(count: int, edges: IntMatrix, job: Job) -> Ints:
    """For each unit, the first unit of its connected component."""
    labels = np.arange(count)
    union_pairs(job.stop, 0, len(edges), labels, edges[:, 0].copy(), edges[:, 1].copy())
    flatten(labels)
    return labels


def lasting_edges(sample: Problem, centres: Matrix, max_age: int, job: Job) -> IntMatrix:
    """The pairs that are some rows' two nearest units often enough not to grow older than `max_age`."""
    (points, weights, _), count = sample, len(centres)
    if count == 1:
        return np.empty((0, 2), np.int64)
    job.reserve(128 * len(points) + 3 * centres.nbytes, "the edges")
    size = len(points)
    first, second = np.empty((2, size), np.int64)
    votes = _Votes(first, second, np.empty(size, np.bool_), np.empty(size))
    over_rows(job, _vote, len(points), centres.size + 16, points, np.ascontiguousarray(centres.T), votes)
    counted = weights > 0
    first, second, weights = votes.first[counted], votes.second[counted], weights[counted]
    between, errors = votes.between[counted], votes.errors[counted]
    codes = np.minimum(first, second) * count + np.maximum(first, second)
    pairs, pair_of_row = np.unique(codes, return_inverse=True)
    job.check()
    edges = np.column_stack(np.divmod(pairs, count))
    sums = (np.bincount(first, values, count) for values in (np.ones(len(first)), weights, weights * errors))
    units = _Units(centres, *(values.astype(np.float64) for values in sums))

    # An edge ages whenever one of its units wins, and is renewed whenever they are the nearest two.
    renewals, best = np.bincount(pair_of_row, weights), np.zeros(count)
    np.maximum.at(best, edges.ravel(), np.repeat(renewals, 2))
    wins = np.minimum(units.weight, _MOST_WINS_PER_RENEWAL * best)[edges].sum(axis=1)
    kept = (renewals * max_age >= wins) & (np.bincount(pair_of_row, between) > 0)
    lengths = squared_lengths(centres, edges, job)
    while len(links := _links_of_fragments(units, edges, lengths, components(count, edges[kept], job))):
        kept[links] = True
        job.check()
    return np.asarray(edges[kept])


def _links_of_fragments(units: _Units, edges: IntMatrix, squares: Floats, labels: Ints) -> Ints:
    """For each fragment, its shortest edge to a component nearby. It gets one, so it cannot become a bridge."""
    count = len(labels)
    rows = np.bincount(labels, units.rows, count)
    weight = np.maximum(np.bincount(labels, units.weight, count), math.ulp(0))
    offsets, means = units.centres - units.centres[labels], np.zeros_like(units.centres)
    np.add.at(means, labels, offsets * (units.weight / weight[labels])[:, None])
    errors = units.error + units.weight * np.square(offsets - means[labels]).sum(axis=1)
    # Of each unit's component, squared. That of a few rows says little, so it is at least that of the average unit.
    average = units.error.sum() / weight.sum()
    radii = np.maximum(np.bincount(labels, errors, count)[labels] / weight[labels], average)

    a, b = labels[edges].T
    smaller, larger = np.where(rows[a] < rows[b], (a, b), (b, a))
    is_fragment = rows[smaller] < max(_FRAGMENT_ROWS, units.rows.mean())
    links = np.flatnonzero((a != b) & is_fragment & (squares <= _FRAGMENT_RADII**2 * radii[larger]))
    links = links[np.argsort(squares[links], kind="stable")]
    return links[np.unique(smaller[links], return_index=True)[1]]


@allocating_kernel
def _vote(stop: Stop, start: int, end: int, points: Matrix, centres: Matrix, votes: _Votes) -> None:
    squares = np.empty(centres.shape[1])
    for row in range(start, end):
        if stopped(stop):
            return
        a, b = two_nearest(centres, points, row, squares)
        apart = 0.0
        for axis in range(len(centres)):
            apart += (centres[axis, a] - centres[axis, b]) ** 2
        votes.first[row], votes.second[row], votes.errors[row] = a, b, squares[a]
        votes.between[row] = squares[b] - squares[a] <= apart / 2
