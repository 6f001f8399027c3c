"""What every density hierarchy starts from: the distinct rows, their core distances, and a way to search them."""

import math
from dataclasses import dataclass

import numpy as np

from pgclust_engine.common.contract import Dataset
from pgclust_engine.common.hierarchy.sparse_graph import SparseGraph, sparse_graph
from pgclust_engine.kernels.arrays import Floats, Ints
from pgclust_engine.kernels.sorting import put, take
from pgclust_engine.neighbors.density import weight_units, weights_of_copies
from pgclust_engine.neighbors.duplicates import first_copies
from pgclust_engine.neighbors.index import Index, Purpose, Request
from pgclust_engine.neighbors.indexes import build_index
from pgclust_engine.runtime.errors import NotSupported
from pgclust_engine.runtime.job import Job

# Simple operations. On the globe, the bounds spare most pairs the slow exact distance.
_BRIEF_WORK, _GLOBE_WORK = 1 << 25, 32


@dataclass(frozen=True)
class ReachabilityGraph:
    """The mutual reachability graph, whose edges are left to an index. Identical rows share one position in that."""

    # By row.
    positions: Ints
    # By position: its first row, and its core distance, which is infinite past the radius.
    rows: Ints
    cores: Floats
    index: Index
    # The edges that matter, where the index has neither a tree nor an estimator to prune a search with.
    sparse: SparseGraph | None = None


def is_brief(data: Dataset) -> bool:
    """Whether the rows are so few that no search of them takes long, even one that meets every pair."""
    pair_work = _GLOBE_WORK if data.metric.in_metres else data.space.width + 2
    return len(data) ** 2 * pair_work <= _BRIEF_WORK


def reachability_graph(data: Dataset, min_points: int, max_eps: float, job: Job) -> ReachabilityGraph:
    """Index the distinct rows of one partition, and find their core distances."""
    weights, count = weight_units(data.weights, min_points), len(data)
    if data.shapes and max_eps == math.inf:
        raise NotSupported(
            "max_eps must be given for lines and polygons",
            detail="Their distances come from an index join, which needs a radius.",
            hint="Set max_eps to the largest distance that can matter, or cluster their centroids.",
        )
    if data.shapes:
        first = np.arange(count)
    else:
        job.phase("indexing")
        job.reserve(32 * count, "the core distances")
        first = first_copies(data.space, np.array([0, count]), job)
    members = np.flatnonzero(first == np.arange(count))
    index = build_index(Request(data.space, Purpose.knn, max_eps, None, members, data.join, data.shapes), job)
    rows, positions = index.rows, np.empty(count, np.int64)
    put(positions, rows, np.arange(len(rows)), job)
    total = weights.units.sum(dtype=np.float64) if len(weights.units) else count
    if len(rows) < count:
        positions, weights = take(positions, first, job), weights_of_copies(weights, first, count)

    job.phase("finding core distances")
    if index.tree is None and index.estimator is None:
        sparse = sparse_graph(index, weights, job)
        cores = take(sparse.cores, rows, job)
        a, b = take(positions, sparse.a, job), take(positions, sparse.b, job)
        return ReachabilityGraph(positions, rows, cores, index, sparse._replace(cores=cores, a=a, b=b))
    if total < weights.need * (1 - 1e-9):
        return ReachabilityGraph(positions, rows, np.full(len(rows), math.inf), index)
    return ReachabilityGraph(positions, rows, index.core_distances(weights, index.own(rows)), index)
