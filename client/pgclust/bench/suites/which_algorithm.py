"""Every algorithm of the catalog on its defaults: the picture and the table of docs/which_algorithm.md."""

import time
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path

import numpy as np
from psycopg import errors

from pgclust.bench import Bench, Rows, call, case, figure
from pgclust.bench.agreement import rand_index
from pgclust.bench.database.scratch import Table
from pgclust.bench.datasets import NOISE, Labels, Points, PointSet, from_arrays
from pgclust.bench.results import Row

ALGORITHMS = """
    SELECT p.proname::text, 'k' = ANY (p.proargnames[:p.pronargs]) FROM pg_extension e
    JOIN pg_depend d ON (d.refclassid, d.refobjid, d.deptype) = (e.tableoid, e.oid, 'e')
    JOIN pg_proc p ON (p.tableoid, p.oid, p.pronamespace) = (d.classid, d.objid, e.extnamespace)
    WHERE e.extname = 'pgclust' AND p.proargnames[:2] = '{source, features}'
      AND starts_with(pg_get_function_result(p.oid), 'TABLE(id bigint, cluster integer, kind text, key text')
    ORDER BY 1"""
MOST_PICTURED_ROWS = 10_000
MOST_DRAWN_ROWS = 3000
GENERATED_ROWS = 10_000
GENERATED_CLUSTERS = 10
# Dimensions and share of noise.
GENERATED = ((2, 0.0), (2, 0.2), (2, 0.5), (2, 0.8), (4, 0.2), (8, 0.2), (16, 0.2), (64, 0.2))


@dataclass(frozen=True)
class ScoredRun:
    """One algorithm's labels for one data set, with their time and adjusted Rand index."""

    labels: Labels
    seconds: float
    score: float


class AlgorithmRunner:
    """Runs one algorithm on its defaults. One that takes k is told the true number of clusters."""

    def __init__(self, bench: Bench, name: str, takes_k: bool) -> None:
        self.bench, self.name, self.takes_k = bench, name, takes_k
        self.title = f"{name} (k)" if takes_k else name
        # Load its kernels before anything is timed.
        self._fetch(bench.table(generated(300, 2, 0.2)), GENERATED_CLUSTERS)

    def _fetch(self, table: Table, k: int) -> list[list[int]]:
        source = call(self.name, table, **({"k": k} if self.takes_k else {}))
        query = f"SELECT array_agg(id), array_agg(coalesce(cluster, {NOISE})) FROM {source}"
        (columns,) = self.bench.connection.execute(query, binary=True)
        return list(columns)

    def run(self, data: PointSet) -> ScoredRun | None:
        """Cluster the data, and score the labels. None if the algorithm refuses the data."""
        table = self.bench.table(data)
        start = time.perf_counter()
        try:
            ids, clusters = self._fetch(table, len(set(data.labels.tolist()) - {NOISE}))
        except errors.ProgramLimitExceeded:
            return None
        seconds = time.perf_counter() - start
        # Of a row's several clusters, the first counts.
        labels = np.array(clusters, np.int32)[np.unique(ids, return_index=True)[1]]
        return ScoredRun(labels, seconds, rand_index(data.labels, labels))


def _runners(bench: Bench) -> list[AlgorithmRunner]:
    return [AlgorithmRunner(bench, *row) for row in bench.connection.execute(ALGORITHMS).fetchall()]


def generated(rows: int, dimensions: int, noise: float) -> PointSet:
    """Gaussian clusters with deviations of 1 to 2, at least 15 apart, in uniform noise in a box of side 100."""
    random = np.random.default_rng(0)
    centres = random.uniform(10, 90, (1, dimensions))
    while len(centres) < GENERATED_CLUSTERS:
        centre = random.uniform(10, 90, dimensions)
        if np.linalg.norm(centres - centre, axis=1).min() >= 15:
            centres = np.vstack([centres, centre])
    labels = random.integers(0, GENERATED_CLUSTERS, rows)
    deviations = np.linspace(1, 2, GENERATED_CLUSTERS)[labels, None]
    points = centres[labels] + deviations * random.standard_normal((rows, dimensions))
    uniform = random.choice(rows, round(rows * noise), replace=False)
    points[uniform], labels[uniform] = random.uniform(0, 100, (len(uniform), dimensions)), NOISE
    return from_arrays("clusters_in_noise", points, labels)


@case("which-table", "Every algorithm as noise and dimensions grow; writes which_algorithm.md")
def noise_and_dimensions(bench: Bench) -> Rows:
    sets = [generated(bench.data.scaled(GENERATED_ROWS), *setting) for setting in GENERATED]
    titles = [f"{dimensions}-D, {noise:.0%} noise" for dimensions, noise in GENERATED]
    lines = [["Algorithm", *titles], ["---"] * (len(sets) + 1)]
    for runner in _runners(bench):
        runs = [runner.run(data) for data in sets]
        cells = [f"{_shown(run.score)} ({run.seconds:.2f} s)" if run else "refused" for run in runs]
        lines.append([f"`{runner.name}`{' (k)' * runner.takes_k}", *cells])
        yield _mean_quality(runner, runs)
    (bench.out / "which_algorithm.md").write_text(
        "".join(f"| {' | '.join(line)} |\n" for line in lines), encoding="utf-8"
    )


@case("which-picture", "Every algorithm on the labelled sets; writes which_algorithm.png")
def picture(bench: Bench) -> Rows:
    sets = {name: _thinned(bench.data.labelled(name)) for name in bench.data.labelled_names()}
    results: dict[str, list[ScoredRun | None]] = {}
    for runner in _runners(bench):
        results[runner.title] = [runner.run(data) for data in sets.values()]
        yield _mean_quality(runner, results[runner.title])
    draw(sets, results, bench.out / "which_algorithm.png")


def _thinned(data: PointSet) -> PointSet:
    if data.rows <= MOST_PICTURED_ROWS:
        return data
    kept = np.random.default_rng(0).choice(data.rows, MOST_PICTURED_ROWS, replace=False)
    return from_arrays("thinned", data.points[kept], data.labels[kept])


def _shown(score: float) -> str:
    return f"{round(score, 2) + 0.0:.2f}"


def _mean_quality(runner: AlgorithmRunner, runs: list[ScoredRun | None]) -> Row:
    scores = [run.score for run in runs if run]
    what = f"{runner.title}: mean adjusted Rand index on {len(scores)} sets, {runs.count(None)} refused"
    return figure(what, float(np.mean(scores)) if scores else None)


def flattened(points: Points) -> Points:
    """The points in two dimensions: as they are, or on their first two principal components."""
    if points.shape[1] == 2:
        return points
    centred = points - points.mean(axis=0)
    return np.asarray(centred @ np.linalg.svd(centred, full_matrices=False)[2][:2].T)


def draw(sets: dict[str, PointSet], results: dict[str, list[ScoredRun | None]], path: Path) -> None:
    """Draw a row for each algorithm and a column for each set. All share one pair of axes, which is far quicker."""
    from matplotlib.figure import Figure
    from PIL import Image

    from pgclust.plot import INK, colours

    reference: list[ScoredRun | None] = [ScoredRun(data.labels, 0.0, 1.0) for data in sets.values()]
    results = {"reference": reference, **results}
    left, right, bottom, top = -1.35, len(sets), -len(results) + 0.85, 1.4
    canvas = Figure(figsize=(right - left, top - bottom), dpi=80)
    axes = canvas.add_axes((0, 0, 1, 1), xlim=(left, right), ylim=(bottom, top))
    axes.set_axis_off()
    for column, (name, data) in enumerate(sets.items()):
        heading = name.replace("_", "\n", 1).replace("subspace_", "sub. ")
        axes.text(column + 0.45, 1.0, heading, ha="center", size=9)
        drawn = np.random.default_rng(0).permutation(data.rows)[:MOST_DRAWN_ROWS]
        points = flattened(data.points)[drawn]
        points = (points - points.min(axis=0)) / np.ptp(points, axis=0) * (0.88, 0.76)
        for row, runs in enumerate(results.values()):
            run = runs[column]
            if run is None:
                axes.text(column + 0.45, 0.5 - row, "refused", ha="center", size=9, color=INK)
                continue
            x, y = (points + np.array([column, 0.18 - row])).T
            size = 2.0 if len(drawn) < 1000 else 0.3
            axes.scatter(x, y, size, colours(run.labels[drawn]), linewidths=0, antialiased=False)
            if row:
                axes.text(column + 0.45, 0.04 - row, _shown(run.score), ha="center", size=8, color=INK)
    for row, title in enumerate(results):
        axes.text(-0.08, 0.55 - row, title.replace(" ", "\n"), ha="right", va="center", size=9)
    image = BytesIO()
    canvas.savefig(image, format="png")
    # Few colours keep the file small.
    Image.open(image).convert("RGB").quantize(48, Image.Quantize.FASTOCTREE).save(path, optimize=True)
