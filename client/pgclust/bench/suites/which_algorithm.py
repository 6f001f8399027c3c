"""Every algorithm of the catalog on its defaults: the picture and the table of docs/which_algorithm.md."""

import time
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path

import numpy as np
from psycopg import errors

from pgclust.bench import Bench, Rows, call, case, figure
from pgclust.bench.database.scratch import Table
from pgclust.bench.datasets import NOISE, Dataset, Labels, Points, from_arrays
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
class Trial:
    labels: Labels
    seconds: float
    rand_index: float


class Contestant:
    """An algorithm. If it takes k, it is told the true number of clusters."""

    def __init__(self, bench: Bench, name: str, takes_k: bool) -> None:
        self.bench, self.name, self.takes_k = bench, name, takes_k
        # Load its kernels before anything is timed.
        self._fetch(bench.table(generated(300, 2, 0.2)), GENERATED_CLUSTERS)

    @property
    def title(self) -> str:
        return f"{self.name} (k)" if self.takes_k else self.name

    def _fetch(self, table: Table, k: int) -> list[list[int]]:
        source = call(self.name, table, **({"k": k} if self.takes_k else {}))
        query = f"SELECT array_agg(id), array_agg(coalesce(cluster, {NOISE})) FROM {source}"
        (columns,) = self.bench.connection.execute(query, binary=True)
        return list(columns)

    def run(self, data: Dataset) -> Trial | None:
        """None if the algorithm refuses the data."""
        from sklearn.metrics import adjusted_rand_score

        table = self.bench.table(data)
        start = time.perf_counter()
        try:
            ids, clusters = self._fetch(table, len(set(data.labels.tolist()) - {NOISE}))
        except errors.ProgramLimitExceeded:
            return None
        seconds = time.perf_counter() - start
        # Of a row's several clusters, the first counts.
        labels = np.array(clusters, np.int32)[np.unique(ids, return_index=True)[1]]
        return Trial(labels, seconds, float(adjusted_rand_score(data.labels, labels)))


def contestants(bench: Bench) -> list[Contestant]:
    return [Contestant(bench, *row) for row in bench.connection.execute(ALGORITHMS).fetchall()]


def generated(rows: int, dimensions: int, noise: float) -> Dataset:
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
    for contestant in contestants(bench):
        trials = [contestant.run(data) for data in sets]
        cells = [
            f"{shown(trial.rand_index)} ({trial.seconds:.2f} s)" if trial else "refused" for trial in trials
        ]
        lines.append([f"`{contestant.name}`{' (k)' * contestant.takes_k}", *cells])
        yield mean_quality(contestant, trials)
    (bench.out / "which_algorithm.md").write_text("".join(f"| {' | '.join(line)} |\n" for line in lines))


@case("which-picture", "Every algorithm on the labelled sets; writes which_algorithm.png")
def picture(bench: Bench) -> Rows:
    sets = {name: thinned(bench.data.labelled(name)) for name in bench.data.labelled_names()}
    results: dict[str, list[Trial | None]] = {}
    for contestant in contestants(bench):
        results[contestant.title] = [contestant.run(data) for data in sets.values()]
        yield mean_quality(contestant, results[contestant.title])
    draw(sets, results, bench.out / "which_algorithm.png")


def thinned(data: Dataset) -> Dataset:
    if data.rows <= MOST_PICTURED_ROWS:
        return data
    kept = np.random.default_rng(0).choice(data.rows, MOST_PICTURED_ROWS, replace=False)
    return from_arrays("thinned", data.points[kept], data.labels[kept])


def shown(rand_index: float) -> str:
    return f"{round(rand_index, 2) + 0.0:.2f}"


def mean_quality(contestant: Contestant, trials: list[Trial | None]) -> Row:
    scores = [trial.rand_index for trial in trials if trial]
    what = f"{contestant.title}: mean adjusted Rand index on {len(scores)} sets, {trials.count(None)} refused"
    return figure(what, float(np.mean(scores)) if scores else None)


def flattened(points: Points) -> Points:
    """Above two dimensions, the first two principal components."""
    if points.shape[1] == 2:
        return points
    centred = points - points.mean(axis=0)
    return np.asarray(centred @ np.linalg.svd(centred, full_matrices=False)[2][:2].T)


def draw(sets: dict[str, Dataset], results: dict[str, list[Trial | None]], path: Path) -> None:
    """A row for each algorithm and a column for each set, on one pair of axes, which draws far sooner than a grid."""
    from matplotlib.figure import Figure
    from PIL import Image

    from pgclust.plot import INK, colours

    reference: list[Trial | None] = [Trial(data.labels, 0.0, 1.0) for data in sets.values()]
    results = {"reference": reference, **results}
    left, right, bottom, top = -1.35, len(sets), -len(results) + 0.85, 1.4
    canvas = Figure(figsize=(right - left, top - bottom), dpi=80)
    axes = canvas.add_axes((0, 0, 1, 1), xlim=(left, right), ylim=(bottom, top))
    axes.set_axis_off()
    for column, (name, data) in enumerate(sets.items()):
        axes.text(
            column + 0.45, 1.0, name.replace("_", "\n", 1).replace("subspace_", "sub. "), ha="center", size=9
        )
        drawn = np.random.default_rng(0).permutation(data.rows)[:MOST_DRAWN_ROWS]
        points = flattened(data.points)[drawn]
        points = (points - points.min(axis=0)) / np.ptp(points, axis=0) * (0.88, 0.76)
        for row, trials in enumerate(results.values()):
            trial = trials[column]
            if trial is None:
                axes.text(column + 0.45, 0.5 - row, "refused", ha="center", size=9, color=INK)
                continue
            x, y = (points + np.array([column, 0.18 - row])).T
            size = 2.0 if len(drawn) < 1000 else 0.3
            axes.scatter(x, y, size, colours(trial.labels[drawn]), linewidths=0, antialiased=False)
            if row:
                axes.text(column + 0.45, 0.04 - row, shown(trial.rand_index), ha="center", size=8, color=INK)
    for row, title in enumerate(results):
        axes.text(-0.08, 0.55 - row, title.replace(" ", "\n"), ha="right", va="center", size=9)
    image = BytesIO()
    canvas.savefig(image, format="png")
    # Few colours keep the file small.
    Image.open(image).convert("RGB").quantize(48, Image.Quantize.FASTOCTREE).save(path, optimize=True)
