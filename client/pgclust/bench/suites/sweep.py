"""Every DBSCAN method and peer over rows and over eps, on Blobs or the user's table."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from psycopg import errors

from pgclust.bench import Bench, Rows, Skip, Timing, agree, beside, case, peers
from pgclust.bench.agreement import Clustering, compare
from pgclust.bench.database.user_table import read_sample
from pgclust.bench.datasets import Dataset, blobs, from_arrays
from pgclust.bench.results import Position, Row

ROWS = (1_000, 4_000, 20_000, 100_000)
EPS = (25.0, 100.0, 400.0)
MIN_POINTS = 10
PROBES = 100


@dataclass(frozen=True)
class Work:
    bench: Bench
    data: Dataset
    eps: float
    min_points: int

    def clustering(self, method: str) -> Clustering:
        table = self.bench.table(self.data)
        return self.bench.clustering("dbscan", table, eps=self.eps, min_points=self.min_points, method=method)

    def timing(self, method: str) -> Timing:
        table = self.bench.table(self.data)
        return self.bench.algorithm(
            "dbscan", table, label=f"dbscan {method}", eps=self.eps, min_points=self.min_points, method=method
        )

    def estimated_pairs(self) -> float:
        points = self.data.points
        probes = points[:PROBES]
        near = sum(np.count_nonzero(np.linalg.norm(points - probe, axis=1) <= self.eps) for probe in probes)
        return float(near) * len(points) / len(probes)


def method(name: str, work: Work, expected: Clustering) -> tuple[Timing, Row]:
    try:
        found = work.clustering(name)
    except (errors.FeatureNotSupported, errors.InvalidParameterValue, errors.ProgramLimitExceeded) as refusal:
        raise Skip(refusal.diag.message_primary) from refusal
    same = np.array_equal(np.asarray(found), np.asarray(expected))
    return work.timing(name), agree(f"dbscan {name}: the labels of auto, number for number", same)


def postgis(work: Work, expected: Clustering) -> tuple[Timing, Row]:
    if len(work.data.columns) != 2:
        raise Skip("works in two dimensions")
    arguments = (work.bench, work.bench.table(work.data, "geometry"), work.eps, work.min_points)
    return peers.postgis(*arguments), compare(expected, peers.POSTGIS, peers.postgis_clustering(*arguments))


def scikit_learn(work: Work, expected: Clustering) -> tuple[Timing, Row]:
    timing = peers.scikit_learn(work.bench, work.data.points, work.eps, work.min_points)
    return timing, compare(expected, peers.SCIKIT_LEARN, timing.value)


def round_trip(work: Work, expected: Clustering) -> tuple[Timing, Row]:
    if not 2 <= len(work.data.columns) <= 20:
        raise Skip("works in 2 to 20 dimensions")
    timing = peers.round_trip(work.bench, work.bench.table(work.data), work.eps, work.min_points)
    return timing, compare(expected, peers.PYPI_DBSCAN, timing.value, oracle=False)


def self_join(work: Work, expected: Clustering) -> tuple[Timing, Row]:
    """Only the first step of DBSCAN, finding the core rows."""
    table = work.bench.table(work.data)
    squares = " + ".join(f"(a.{name} - b.{name}) * (a.{name} - b.{name})" for name in work.data.columns)
    query = f"""SELECT count(*) FROM (
                    SELECT FROM {table} AS a JOIN {table} AS b ON sqrt({squares}) <= {work.eps}
                    GROUP BY a.id HAVING count(*) >= {work.min_points}) AS core"""
    timing = work.bench.sql("self-join without an index", query, once=True)
    cores = int(np.sum(np.asarray(expected.core)))
    return timing, agree(
        f"{timing.label}: {timing.value[0]:,} core rows of {cores:,}", timing.value[0] == cores
    )


@dataclass(frozen=True)
class Contender:
    """The limits keep each run to seconds: work grows with all pairs of rows, or with those within eps."""

    label: str
    run: Callable[[Work, Clustering], tuple[Timing, Row]]
    most_differences: float = np.inf
    most_neighbours: float = np.inf


CONTENDERS = (
    Contender("dbscan grid", partial(method, "grid")),
    Contender("dbscan kdtree", partial(method, "kdtree")),
    Contender("dbscan gist", partial(method, "gist"), most_neighbours=3e6),
    Contender("dbscan scan", partial(method, "scan"), most_differences=2e9),
    Contender(peers.POSTGIS, postgis, most_neighbours=1e8),
    Contender(peers.SCIKIT_LEARN, scikit_learn, most_neighbours=6e7),
    Contender(peers.ROUND_TRIP, round_trip),
    Contender("self-join without an index", self_join, most_differences=5e7),
)


def contest(work: Work, positions: tuple[Position, ...]) -> Rows:
    where = f"{work.data.rows:,} rows, eps {work.eps:g}"
    expected, auto = work.clustering("auto"), work.timing("auto")
    yield Row(where, auto, positions=positions)
    neighbours = work.estimated_pairs()
    agreed = 0
    for contender in CONTENDERS:
        try:
            if work.data.rows**2 * len(work.data.columns) > contender.most_differences:
                raise Skip("too many rows")
            if neighbours > contender.most_neighbours:
                raise Skip(f"too many pairs (about {neighbours:,.0f})")
            timing, check = contender.run(work, expected)
        except (Skip, ModuleNotFoundError) as reason:
            yield Row(f"{contender.label}: {reason}", verdict="skipped")
            continue
        yield replace(beside(auto, timing), positions=positions)
        if check.verdict == "agree":
            agreed += 1
        else:
            yield check
    if agreed:
        yield agree(f"{where}: {agreed} methods and peers give the result of auto", True)


def samples(bench: Bench) -> list[Dataset]:
    options = bench.sweep
    sizes = sorted({bench.data.scaled(rows) for rows in options.rows})
    if options.table is None or options.features is None:
        sizes = sizes or sorted({bench.data.scaled(rows) for rows in ROWS})
        return [blobs(rows, options.dimensions or 2) for rows in sizes]
    points = read_sample(bench.connection, options.table, options.features, max(sizes, default=None))
    whole = bench.data.scaled(len(points))
    sizes = sizes or [whole // share for share in (100, 10) if whole // share >= ROWS[0]] + [whole]
    return [
        from_arrays("sample", points[:rows]) for rows in sorted({min(rows, len(points)) for rows in sizes})
    ]


@case("sweep", "dbscan's methods and peers, over rows at the middle eps and over eps at the most rows")
def sweep(bench: Bench) -> Rows:
    sets = samples(bench)
    eps_values = sorted(set(bench.sweep.eps or EPS))
    middle, largest = eps_values[(len(eps_values) - 1) // 2], sets[-1]
    for data in sets:
        for eps in eps_values if data is largest else [middle]:
            positions = []
            if eps == middle:
                positions.append(Position(f"eps {eps:g}", "rows", data.rows))
            if data is largest:
                positions.append(Position(f"{data.rows:,} rows", "eps", eps))
            yield from contest(Work(bench, data, eps, bench.sweep.min_points or MIN_POINTS), tuple(positions))
