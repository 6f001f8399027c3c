"""The scan of wide rows. Float32 estimates settle nearly every pair, and only the others are measured exactly."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from pgclust_engine.kernels.arrays import Ints, Matrix, Matrix32, Stop
from pgclust_engine.kernels.intrinsics import stopped, unsigned
from pgclust_engine.kernels.jit import inline, kernel
from pgclust_engine.kernels.metrics.distance import DistanceSpec, Radius, radius_of
from pgclust_engine.neighbors.density import WeightUnits
from pgclust_engine.neighbors.estimates import BYTES_PER_THREAD, UNKNOWN, Bounds, Estimator
from pgclust_engine.neighbors.heaps import Heaps, finish, in_turns, new_heaps, offer
from pgclust_engine.neighbors.index import Purpose, Queries, Request
from pgclust_engine.neighbors.indexes.scan import Block, Compare, ScanIndex
from pgclust_engine.neighbors.space import Metric, Space
from pgclust_engine.neighbors.wide_rows import WideRows, distance_to_row, lay_out_row
from pgclust_engine.runtime.job import Job

_STRIP = 64
_TURN_QUERIES, _GRAIN = 256, 8


class _Side(NamedTuple):
    """The queries or the members of some estimates."""

    source: WideRows
    rows: Ints
    bounds: Bounds


class _Estimated(NamedTuple):
    """Estimates from some queries to some members, and all that it takes to measure a pair of them exactly."""

    spec: DistanceSpec
    # Its proxies are those of the estimates.
    radius: Radius
    queries: _Side
    members: _Side
    estimates: Matrix32
    # Room for each kernel at work to lay out a query and a member.
    coords: Matrix


class ProductIndex(ScanIndex):
    """A scan by matrix products, or for manhattan and chebyshev by vectorized differences."""

    _BLOCK_WORK = 2**30

    def __init__(self, request: Request, job: Job) -> None:
        super().__init__(request, job)
        for_knn = request.purpose is Purpose.knn
        # Offsets must fit a float32, which they would not in units of an unknown radius, or of none at all.
        spec = self.space.distance_spec() if for_knn or self.radius == 0 else self.spec
        self.estimator: Estimator = Estimator(self.space, request.members, spec, job)
        self._radius = radius_of(spec, self.radius)
        if for_knn:
            job.reserve(32 * len(self.rows), "the bounds of the distances")
            job.reserve(BYTES_PER_THREAD * job.threads, "the rows in float4")

    @staticmethod
    def suits(request: Request) -> bool:
        # Within a small radius a tree beats differences, which are much slower than products.
        by_products = request.space.metric in (Metric.euclidean, Metric.cosine)
        return request.space.is_wide and (by_products or request.purpose is Purpose.knn)

    def _comparer(self, space: Space) -> Callable[[Ints], Compare]:
        _sift.load()
        estimator, spec, source = self.estimator, self.spec, self.estimator.source(space)

        def prepare(rows: Ints) -> Compare:
            # A centre among the queries keeps the most digits. Unit vectors are small as they are.
            with np.errstate(over="ignore"):
                first_row = space.features[rows[0]].astype(np.float64)
                centre = first_row * estimator.spec.scale * space.metric.is_flat
            left = estimator.offsets(source, rows, centre)
            queries, fill = _Side(source, rows, estimator.block_bounds(left)), estimator.against(left)

            def compare(block: Block, a: Ints, b: Ints) -> int:
                right = estimator.offsets(estimator.rows, block.members, centre)
                members = _Side(estimator.rows, block.members, estimator.block_bounds(right))
                estimates, coords = np.empty((len(rows), len(right)), np.float32), np.empty((2, space.width))
                fill(right, estimates, 0)
                return _sift(_Estimated(spec, self._radius, queries, members, estimates, coords), block, a, b)

            return compare

        return prepare

    def _search(self, weights: WeightUnits, queries: Queries, listed: bool) -> Heaps:
        job, estimator, count = self.job, self.estimator, len(self.rows)
        source, edges = estimator.source(queries.space), np.searchsorted(self.rows, self.starts)
        members = _Side(estimator.rows, self.rows, estimator.member_bounds)
        most = min(_TURN_QUERIES, max(1, job.budget.free // (16 * count + 1)))
        heaps = new_heaps(weights, self.rows, len(queries.rows), listed, _GRAIN, job)
        most = min(most, _GRAIN * len(heaps.distances))
        job.reserve(4 * most * count, "the nearest neighbours")
        estimates = np.empty((min(most, len(queries.rows)), count), np.float32)
        coords = np.empty((2 * _TURN_QUERIES // _GRAIN, self.space.width))
        for part, turn in in_turns(heaps, most):
            _, rows, partitions = queries.select(part)
            estimator.estimate(source, rows, self.rows, estimates)
            own = _Side(source, rows, estimator.bounds(source, rows))
            known = _Estimated(self.spec, self._radius, own, members, estimates, coords)
            job.split(_search_block, len(rows), _GRAIN, turn, known, edges[partitions], edges[partitions + 1])
        return heaps


@inline
def _apart_in_time(known: _Estimated, i: int, j: int) -> bool:
    x, y = known.queries, known.members
    if len(x.source.times) == 0:
        return False
    return bool(abs(x.source.times[x.rows[i]] - y.source.times[y.rows[j]]) > known.spec.time_eps)


@kernel
def _sift(known: _Estimated, block: Block, a: Ints, b: Ints) -> int:
    """Write a block's pairs of neighbours. Only those whose bounds lie on both sides of the radius are measured."""
    spec, (eps, inner, outer), x, y, estimates, coords = known
    found, inner, bases = 0, min(inner, UNKNOWN / 2), y.bounds.base
    for i in range(len(x.rows)):
        base, is_laid_out = x.bounds.base[i], False
        for strip in range(block.first[i], block.end[i], _STRIP):
            end = min(strip + _STRIP, block.end[i])
            # This loop is vectorized, and clears most strips.
            close = 0
            for j in range(strip, end):
                close += estimates[i, unsigned(j)] + bases[unsigned(j)] + base <= outer
            for j in range(strip, end if close else strip):
                least = estimates[i, j] + bases[j] + base
                if least > outer or _apart_in_time(known, i, j):
                    continue
                if least + x.bounds.slack[i] + y.bounds.slack[j] > inner:
                    if not is_laid_out:
                        lay_out_row(spec, x.source, x.rows[i], coords, 0)
                        is_laid_out = True
                    if distance_to_row(spec, coords, 0, y.source, y.rows[j]) > eps:
                        continue
                a[found], b[found] = block.names[i], y.rows[j]
                found += 1
    return found


@kernel
def _search_block(
    stop: Stop, start: int, end: int, heaps: Heaps, known: _Estimated, firsts: Ints, ends: Ints
) -> None:
    """A first round on upper bounds finds a radius that suffices; the second measures what may lie within it."""
    spec, radius, x, y, estimates, coords = known
    slot = 2 * (start // heaps.grain)
    for query in range(start, end):
        heap = query if heaps.listed else start // heaps.grain
        distances, positions = heaps.distances[heap], heaps.positions[heap]
        lay_out_row(spec, x.source, x.rows[query], coords, slot)
        size, total, bound, base, line = 0, 0, radius.outer, x.bounds.base[query], estimates[query]
        for exact in range(2):
            size, total = 0, 0
            for column in range(firsts[query], ends[query]):
                position = unsigned(column)
                least = line[position] + y.bounds.base[position] + base
                if least > bound or _apart_in_time(known, query, position):
                    continue
                if stopped(stop):
                    return
                distance = least + x.bounds.slack[query] + y.bounds.slack[position]
                if exact:
                    distance = distance_to_row(spec, coords, slot, y.source, y.rows[position])
                    if distance > radius.eps:
                        continue
                size, total = offer(heaps, distances, positions, size, total, distance, position)
                if total >= heaps.weights.need and not exact:
                    bound = min(bound, distances[0])
        finish(heaps, query, distances, positions, size, total)
