"""What every density hierarchy starts from: the distinct rows, their core distances, and a way to search them."""

import math
from dataclasses import dataclass

import numpy as np

from pgclust_engine.kernels.arrays import Floats, Ints
from pgclust_engine.kernels.sorting import put, take
from pgclust_engine.neighbors.density import IndexJoin, WeightUnits
from pgclust_engine.neighbors.duplicates import first_copies
from pgclust_engine.neighbors.knn import mass_of_copies, search
from pgclust_engine.neighbors.row_index import RowIndex
from pgclust_engine.neighbors.space import Space
from pgclust_engine.neighbors.sparse_graph import Graph, sparse_graph
from pgclust_engine.runtime.job import Job


@dataclass(frozen=True)
class Landscape:
    """Identical rows share one *place*."""

    # By row.
    places: Ints
    # By place: its first row, and its core distance, which is infinite past the radius.
    rows: Ints
    cores: Floats
    index: RowIndex | Graph


def of_points(space: Space, mass: WeightUnits, radius: float, job: Job) -> Landscape:
    job.phase("indexing")
    job.reserve(32 * len(space), "the core distances")
    first = first_copies(space, np.array([0, len(space)]), job)
    index = RowIndex(space, np.flatnonzero(first == np.arange(len(first))), job, radius)
    places = np.empty(len(space), np.int64)
    put(places, index.rows, np.arange(len(index.rows)), job)
    total = mass.units.sum(dtype=np.float64) if len(mass.units) else len(space)
    if len(index.rows) < len(space):
        places, mass = take(places, first, job), mass_of_copies(mass, first)
    job.phase("finding core distances")
    if total < mass.need * (1 - 1e-9):
        cores = np.full(len(index.rows), math.inf)
    else:
        units = take(mass.units, index.rows, job) if len(mass.units) else mass.units
        cores = search(index, WeightUnits(units, mass.need), index.rows)[0]
    return Landscape(places, index.rows, cores, index)


def of_shapes(join: IndexJoin, count: int, mass: WeightUnits, radius: float, job: Job) -> Landscape:
    job.phase("finding core distances")
    graph = sparse_graph(join, count, mass, radius, job)
    return Landscape(np.arange(count), np.arange(count), graph.cores, graph)
