"""Every DBSCAN method and peer over rows and over eps, on Blobs or the user's table."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from psycopg import errors

from pgclust.bench import Bench, Rows, Skip, agree, beside, case, peers
from pgclust.bench.agreement import ClusterLabels, compare
from pgclust.bench.database.user_table import read_sample
from pgclust.bench.datasets import PointSet, blobs, from_arrays
from pgclust.bench.results import PlotPosition, Row, Timing

ROWS = (1_000, 4_000, 20_000, 100_000)
EPS = (25.0, 100.0, 400.0)
MIN_POINTS = 10
PROBES = 100


@dataclass(frozen=True)
class Problem:
    """One point of the sweep: the data and DBSCAN's arguments."""

    bench: Bench
    data: PointSet
    eps: float
    min_points: int

    def clustering(self, method: str) -> ClusterLabels:
        table = self.bench.table(self.data)
        return self.bench.clustering("dbscan", table, eps=self.eps, min_points=self.min_points, method=method)

    def timing(self, method: str) -> Timing:
        table = self.bench.table(self.data)
        return self.bench.algorithm(
            "dbscan", table, label=f"dbscan {method}", eps=self.eps, min_points=self.min_points, method=method
        )

    def estimated_pairs(self) -> float:
        """About how many pairs of rows lie within eps, from the first rows' neighbours."""
        points = self.data.points
        probes = points[:PROBES]
        near = sum(np.count_nonzero(np.linalg.norm(points - probe, axis=1) <= self.eps) for probe in probes)
        return float(near) * len(points) / len(probes)


def _method(name: str, problem: Problem, expected: ClusterLabels) -> tuple[Timing, Row]:
    try:
        found = problem.clustering(name)
    except (errors.FeatureNotSupported, errors.InvalidParameterValue, errors.ProgramLimitExceeded) as refusal:
        raise Skip(refusal.diag.message_primary) from refusal
    same = np.array_equal(np.asarray(found), np.asarray(expected))
    return problem.timing(name), agree(f"dbscan {name}: the labels of auto, number for number", same)


def _postgis(problem: Problem, expected: ClusterLabels) -> tuple[Timing, Row]:
    if len(problem.data.columns) != 2:
        raise Skip("works in two dimensions")
    table = problem.bench.table(problem.data, "geometry")
    arguments = (problem.bench, table, problem.eps, problem.min_points)
    return peers.postgis(*arguments), compare(expected, peers.POSTGIS, peers.postgis_clustering(*arguments))


def _scikit_learn(problem: Problem, expected: ClusterLabels) -> tuple[Timing, Row]:
    timing = peers.scikit_learn(problem.bench, problem.data.points, problem.eps, problem.min_points)
    return timing, compare(expected, peers.SCIKIT_LEARN, timing.value)


def _round_trip(problem: Problem, expected: ClusterLabels) -> tuple[Timing, Row]:
    if not 2 <= len(problem.data.columns) <= 20:
        raise Skip("works in 2 to 20 dimensions")
    table = problem.bench.table(problem.data)
    timing = peers.round_trip(problem.bench, table, problem.eps, problem.min_points)
    return timing, compare(expected, peers.PYPI_DBSCAN, timing.value, oracle=False)


def _self_join(problem: Problem, expected: ClusterLabels) -> tuple[Timing, Row]:
    """Time only the first step of DBSCAN, finding the core rows."""
    table = problem.bench.table(problem.data)
    squares = " + ".join(f"(a.{name} - b.{name}) * (a.{name} - b.{name})" for name in problem.data.columns)
    query = f"""SELECT count(*) FROM (
                    SELECT FROM {table} AS a JOIN {table} AS b ON sqrt({squares}) <= {problem.eps}
                    GROUP BY a.id HAVING count(*) >= {problem.min_points}) AS core"""
    timing = problem.bench.sql("self-join without an index", query, once=True)
    cores = int(np.sum(np.asarray(expected.core)))
    (found,) = timing.value
    return timing, agree(f"{timing.label}: {found:,} core rows of {cores:,}", found == cores)


@dataclass(frozen=True)
class Competitor:
    """A method or peer, and the most work that it is given: coordinate differences, or pairs within eps."""

    label: str
    run: Callable[[Problem, ClusterLabels], tuple[Timing, Row]]
    most_differences: float = np.inf
    most_neighbours: float = np.inf


COMPETITORS = (
    Competitor("dbscan grid", partial(_method, "grid")),
    Competitor("dbscan kdtree", partial(_method, "kdtree")),
    Competitor("dbscan gist", partial(_method, "gist"), most_neighbours=3e6),
    Competitor("dbscan scan", partial(_method, "scan"), most_differences=2e9),
    Competitor(peers.POSTGIS, _postgis, most_neighbours=1e8),
    Competitor(peers.SCIKIT_LEARN, _scikit_learn, most_neighbours=6e7),
    Competitor(peers.ROUND_TRIP, _round_trip),
    Competitor("self-join without an index", _self_join, most_differences=5e7),
)


def _compare_all(problem: Problem, positions: tuple[PlotPosition, ...]) -> Rows:
    where = f"{problem.data.rows:,} rows, eps {problem.eps:g}"
    expected, auto = problem.clustering("auto"), problem.timing("auto")
    yield Row(where, auto, positions=positions)
    neighbours = problem.estimated_pairs()
    agreed = 0
    for competitor in COMPETITORS:
        try:
            if problem.data.rows**2 * len(problem.data.columns) > competitor.most_differences:
                raise Skip("too many rows")
            if neighbours > competitor.most_neighbours:
                raise Skip(f"too many pairs (about {neighbours:,.0f})")
            timing, check = competitor.run(problem, expected)
        except (Skip, ModuleNotFoundError) as reason:
            yield Row(f"{competitor.label}: {reason}", verdict="skipped")
            continue
        yield replace(beside(auto, timing), positions=positions)
        if check.verdict == "agree":
            agreed += 1
        else:
            yield check
    if agreed:
        yield agree(f"{where}: {agreed} methods and peers give the result of auto", True)


def _samples(bench: Bench) -> list[PointSet]:
    options = bench.sweep
    sizes = sorted({bench.data.scaled(rows) for rows in options.rows})
    if options.table is None or options.features is None:
        sizes = sizes or sorted({bench.data.scaled(rows) for rows in ROWS})
        return [blobs(rows, options.dimensions or 2) for rows in sizes]
    points = read_sample(bench.connection, options.table, options.features, max(sizes, default=None))
    whole = bench.data.scaled(len(points))
    sizes = sizes or [whole // share for share in (100, 10) if whole // share >= ROWS[0]] + [whole]
    sizes = sorted({min(rows, len(points)) for rows in sizes})
    return [from_arrays("sample", points[:rows]) for rows in sizes]


@case("sweep", "dbscan's methods and peers, over rows at the middle eps and over eps at the most rows")
def sweep(bench: Bench) -> Rows:
    sets = _samples(bench)
    eps_values = sorted(set(bench.sweep.eps or EPS))
    middle, largest = eps_values[(len(eps_values) - 1) // 2], sets[-1]
    for data in sets:
        for eps in eps_values if data is largest else [middle]:
            positions = []
            if eps == middle:
                positions.append(PlotPosition(f"eps {eps:g}", "rows", data.rows))
            if data is largest:
                positions.append(PlotPosition(f"{data.rows:,} rows", "eps", eps))
            problem = Problem(bench, data, eps, bench.sweep.min_points or MIN_POINTS)
            yield from _compare_all(problem, tuple(positions))
