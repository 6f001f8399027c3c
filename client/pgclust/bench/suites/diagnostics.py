"""The sweep against one dbscan() call, and the suggested eps against the best one."""

from collections.abc import Iterable
from functools import partial

import numpy as np

from pgclust.bench import Bench, Rows, agree, at_most, call, case, figure
from pgclust.bench.agreement import rand_index
from pgclust.bench.datasets import PointSet, blobs, from_arrays

SWEPT = [20.0, 30.0, 40.0, 50.0, 75.0, 100.0, 150.0, 200.0, 300.0, 400.0]
SEARCH_STEPS, SEARCH_REFINEMENTS = 24, 8


@case("eps-sweep", "dbscan_sweep, Blobs 1 M, 10 values of eps from 20 to 400, min_points 10")
def sweep(bench: Bench) -> Rows:
    table = bench.table(bench.data.blobs(1_000_000))
    source = call("dbscan_sweep", table, eps_values=SWEPT, min_points=10)
    query = f"SELECT array_agg(noise_share ORDER BY eps) FROM {source}"
    ours = bench.sql("dbscan_sweep", query, warm_up=query)
    time_dbscan = partial(bench.algorithm, "dbscan", table, min_points=10)
    singles = [time_dbscan(label=f"dbscan, eps {eps:g}", eps=eps) for eps in SWEPT]
    yield at_most(ours, max(singles, key=lambda timing: timing.seconds), 4)
    noise = [1 - clustered / rows for rows, clustered in (timing.value for timing in singles)]
    yield agree("noise shares equal dbscan's", np.allclose(ours.value[0], noise, rtol=0, atol=1e-12))


def suggested_and_best(bench: Bench, data: PointSet) -> tuple[float, float]:
    """The adjusted Rand index at the suggested eps, and the best one at the suggested or default min_points."""
    table = bench.table(data)

    def score(**arguments: object) -> float:
        return rand_index(data.labels, bench.clustering("dbscan", table, **arguments).cluster)

    suggest = f"SELECT eps, min_points FROM {call('dbscan_suggest', table)}"
    ((eps, suggested_points),) = bench.connection.execute(suggest)
    best = suggested = score()
    for min_points in {suggested_points, min(max(2 * len(data.columns), 4), 20)}:
        values = np.geomspace(eps / 10, eps * 5, SEARCH_STEPS).tolist()
        coarse = {value: score(eps=value, min_points=min_points) for value in values}
        step, peak = values[1] / values[0], max(coarse, key=coarse.__getitem__)
        around = np.geomspace(peak / step, peak * step, SEARCH_REFINEMENTS + 2)[1:-1].tolist()
        best = max(best, *coarse.values(), *(score(eps=value, min_points=min_points) for value in around))
    return suggested, best


def _against_search(bench: Bench, sets: Iterable[tuple[str, PointSet]]) -> Rows:
    scores = []
    for name, data in sets:
        scores.append(suggested_and_best(bench, data))
        yield figure(f"{name}: adjusted Rand index (best by search {scores[-1][1]:.2f})", scores[-1][0])
    suggested, best = np.mean(scores, axis=0)
    yield figure(f"mean {suggested:.3f} over the best mean {best:.3f}", suggested / best, at_least=0.8)


@case("no-eps-labelled", "dbscan without eps on the labelled sets")
def labelled(bench: Bench) -> Rows:
    sets = ((name, bench.data.labelled(name)) for name in bench.data.labelled_names())
    yield from _against_search(bench, sets)


@case("no-eps-generated", "dbscan without eps on generated sets")
def generated(bench: Bench) -> Rows:
    from sklearn import datasets

    rows, seed = bench.data.scaled(3000), 11
    coarse, coarse_labels = datasets.make_blobs(4 * rows, centers=8, center_box=(-40, 40), random_state=seed)
    arrays = {
        "moons": datasets.make_moons(rows, noise=0.08, random_state=seed),
        "rings": datasets.make_circles(rows, noise=0.06, factor=0.5, random_state=seed),
        "rounded": (coarse.round(), coarse_labels),
        "uneven": datasets.make_blobs(
            [rows, rows // 4, rows // 10, rows // 20],
            cluster_std=[2, 1, 0.5, 0.3],
            center_box=(-20, 20),
            random_state=seed,
        ),
        "wide": datasets.make_blobs(rows, 32, centers=12, cluster_std=3, random_state=seed),
    }
    sets = {name: from_arrays(name, *made) for name, made in arrays.items()}
    for dimensions, noise in ((2, 0.1), (2, 0.4), (5, 0.2)):
        name = f"Blobs, {dimensions} dimensions, {noise:.0%} noise"
        sets[name] = blobs(10 * rows, dimensions, noise=noise, seed=seed)
    yield from _against_search(bench, sets.items())
