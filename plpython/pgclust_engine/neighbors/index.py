"""The questions that algorithms ask about neighbours. `indexes.build_index` chooses who answers them."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property
from typing import ClassVar, NamedTuple

import numpy as np

from pgclust_engine.kernels.arrays import Floats, IntMatrix, Ints, Matrix
from pgclust_engine.kernels.metrics.distance import LARGEST, DistanceSpec
from pgclust_engine.kernels.sorting import take
from pgclust_engine.neighbors.density import (
    Density,
    DensityRules,
    IndexJoin,
    Pairs,
    WeightUnits,
    reordered,
    weights_of_copies,
)
from pgclust_engine.neighbors.duplicates import first_copies
from pgclust_engine.neighbors.estimates import Estimator
from pgclust_engine.neighbors.heaps import Heaps, finish_all, in_turns, new_heaps, offer_pairs
from pgclust_engine.neighbors.kdtree import KDTree
from pgclust_engine.neighbors.pair_stream import find_contested, keep_nearest, stream_density
from pgclust_engine.neighbors.space import Space
from pgclust_engine.runtime.job import Job


class Purpose(Enum):
    """What an index will mostly be asked. It decides which index is fastest, and what is built in advance."""

    # `density`, once.
    density = auto()
    # Neighbours within a radius that is small for the data.
    range = auto()
    # The nearest rows and core distances, where the radius is only a limit.
    knn = auto()


@dataclass(frozen=True)
class Request:
    """The rows to index, and what for."""

    space: Space
    purpose: Purpose
    # Rows farther apart are never neighbours.
    radius: float = math.inf
    # Partition p is rows starts[p] to starts[p + 1], and may be empty. None: there is one.
    starts: Ints | None = None
    # The rows to index, ascending. None: all.
    members: Ints | None = None
    join: IndexJoin | None = None
    # Whether the rows are lines or polygons, which only `join` can measure.
    shapes: bool = False


class Queries(NamedTuple):
    """Rows whose neighbours are wanted, of the index's own space or of new rows, and the partition to search."""

    space: Space
    rows: Ints
    partitions: Ints

    def select(self, some: Ints | slice) -> "Queries":
        """Keep some of the queries."""
        return Queries(self.space, self.rows[some], self.partitions[some])


def new_rows(space: Space, partitions: Ints | None = None) -> Queries:
    """Make every row of a space a query, by default in the first partition."""
    partitions = np.zeros(len(space), np.int64) if partitions is None else partitions
    return Queries(space, np.arange(len(space)), partitions)


class Index(ABC):
    """Rows arranged for questions about their neighbours.

    An index must answer `neighbours`. All other answers follow from that one, and it overrides those that it can give
    faster. They are the same for every index; of equally near rows, the first wins.
    """

    # Its name in `method => ...`.
    method: ClassVar[str]
    takes_shapes: ClassVar[bool] = False

    def __init__(self, request: Request, job: Job) -> None:
        self.request, self.space, self.job = request, request.space, job
        self.radius = min(float(request.radius), LARGEST)
        self.starts = np.array([0, len(self.space)]) if request.starts is None else request.starts

    @staticmethod
    def suits(request: Request) -> bool:
        """Whether this index is a better choice than those after it in `INDEXES`."""
        return True

    @abstractmethod
    def neighbours(self, queries: Queries) -> Pairs:
        """Yield batches of pairs: the number of a query, and a member of its partition within the radius."""

    @cached_property
    def spec(self) -> DistanceSpec:
        """How distances are measured."""
        if self.request.purpose is Purpose.knn:
            return self.space.spanning_spec()
        return self.space.distance_spec(self.request.radius)

    @cached_property
    def rows(self) -> Ints:
        """The members in the index's own order, which is the fastest for queries and numbers their *positions*."""
        return np.arange(len(self.space)) if self.request.members is None else self.request.members

    @cached_property
    def tree(self) -> KDTree | None:
        """The members in a tree of boxes, if the index has one. A hierarchy prunes its search with it."""
        return None

    @cached_property
    def estimator(self) -> Estimator | None:
        """Bounds on the distances of whole blocks of rows, if the index has them. A hierarchy prunes with them too."""
        return None

    def own(self, rows: Ints) -> Queries:
        """Make queries of rows of the index's space, members or not."""
        if len(self.starts) == 2:
            return Queries(self.space, rows, np.zeros(len(rows), np.int64))
        return Queries(self.space, rows, np.searchsorted(self.starts, rows, "right") - 1)

    def pairs(self, rows: Ints) -> Pairs:
        """Yield each pair of neighbours among `rows`, which are members and ascend, once."""
        wanted = np.zeros(len(self.space), np.bool_)
        wanted[rows] = True
        for query, b in self.neighbours(self.own(rows)):
            kept = wanted[b] & (rows[query] < b)
            yield rows[query[kept]], b[kept]

    def distances(self, a: Ints, b: Ints, of_a: Space | None = None) -> Floats:
        """Measure pairs of neighbours. Rows `a` may be those of another space."""
        return (self.space if of_a is None else of_a).distances(self.spec, a, b, self.job, self.space)

    def density(self, rules: DensityRules) -> Density:
        """Run DBSCAN, on an index of all rows. Identical rows are searched once, with the weight of all copies."""
        job, count = self.job, len(self.space)
        job.reserve(25 * count, "the labels")
        first = first_copies(self.space, self.starts, job)
        rows = np.flatnonzero(first == np.arange(count))
        if len(rows) < count:
            rules = rules._replace(weights=weights_of_copies(rules.weights, first, count))
        found = stream_density(count, rules, lambda: self.pairs(rows), self.distances, job)
        if len(rows) == count:
            return found
        return Density(take(found.core, first, job), take(found.component, first, job))

    def add_weight_within(self, weights: WeightUnits, queries: Queries, totals: Ints) -> None:
        """Add the weight of each query's neighbours to the total of its row. Counting may stop at `weights.need`."""
        for query, b in self.neighbours(queries):
            units = weights.units[b] if len(weights.units) else None
            sums = np.bincount(queries.rows[query], units, len(totals))
            totals[:] = np.minimum(totals + sums, weights.need)

    def nearest(self, queries: Queries) -> tuple[Ints, Floats]:
        """Find each query's nearest neighbour and its distance, or -1 and infinity."""
        found, least = np.full(len(queries.rows), -1), np.full(len(queries.rows), math.inf)
        for query, b in self.neighbours(queries):
            keep_nearest(query, b, self.distances(queries.rows[query], b, queries.space), found, least)
        return found, least

    def nearest_label_of_one(self, labels: Ints) -> Callable[[Sequence[float]], int] | None:
        """Return a cheap `nearest_labels` for the features of one row of the first partition, if the index has one."""
        return None

    def nearest_labels(self, queries: Queries, labels: Ints) -> Ints:
        """Find the label of each query's nearest neighbour, or -1. Only those near two labels are measured."""
        self.job.reserve(32 * len(queries.rows), "the search")
        found, contested = np.full(len(queries.rows), -1), np.zeros(len(queries.rows), np.bool_)
        for query, b in self.neighbours(queries):
            find_contested(query, b, labels, found, contested)
        if contested.any():
            found[contested] = self.nearest(queries.select(np.flatnonzero(contested)))[0]
        found[found >= 0] = labels[found[found >= 0]]
        return found

    def k_nearest(self, k: int, queries: Queries) -> tuple[IntMatrix, Matrix]:
        """List each query's k nearest neighbours and their distances. Short lists end in -1 and infinity."""
        with self.job.scope():
            heaps = self._search(WeightUnits(np.empty(0, np.int64), k), queries, listed=True)
        return heaps.positions[:, :-1], heaps.distances[:, :-1]

    def core_distances(self, weights: WeightUnits, queries: Queries) -> Floats:
        """Find the least distance within which each query's neighbours weigh `weights.need`, or infinity."""
        with self.job.scope():
            return self._search(reordered(weights, self.rows, self.job), queries, listed=False).found

    def close(self) -> None:  # noqa: B027
        """Drop what the index holds outside this process."""

    def _search(self, weights: WeightUnits, queries: Queries, listed: bool) -> Heaps:
        """Fill and finish a heap for each query. It serves both `k_nearest` and `core_distances`."""
        heaps = new_heaps(weights, self.rows, len(queries.rows), listed, 1, self.job)
        for part, turn in in_turns(heaps):
            some = queries.select(part)
            sizes, totals = np.zeros((2, len(some.rows)), np.int64)
            for query, b in self.neighbours(some):
                distances = self.distances(some.rows[query], b, some.space)
                offer_pairs(turn, query, np.searchsorted(self.rows, b), distances, sizes, totals)
            finish_all(turn, sizes, totals)
        return heaps
