"""BIRCH: Zhang, Ramakrishnan and Livny, "BIRCH: An Efficient Data Clustering Method for Very Large Databases" (1996).

Departures: entries hold means and squared deviations instead of raw sums. A split gives each side a third of the
entries at least, which bounds the tree's height and memory, in place of the paper's merging refinement. Phase 3 is
weighted k-means. Outliers wait in memory, not on disk.
"""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from pgclust_engine.algorithms.birch.passes import SEED_TOTALS, OneBatch, Passes, as_points
from pgclust_engine.algorithms.birch.seeds import Refinement, Seeds, find_seeds
from pgclust_engine.algorithms.birch.summary import DEFAULT_ENTRIES, MAX_ENTRIES, Settings, parse_settings
from pgclust_engine.algorithms.birch.tree import CFTree
from pgclust_engine.common import model_arrays
from pgclust_engine.common.arguments import Arguments, show
from pgclust_engine.common.centres.nearest import stored_centres
from pgclust_engine.common.centres.predictor import CentrePredictor
from pgclust_engine.common.centres.search import MAX_K, MAX_STARTS, Search
from pgclust_engine.common.centres.units import METRICS, points_of
from pgclust_engine.common.contract import Algorithm, Clustering, Dataset, Model
from pgclust_engine.common.signature import algorithm_function
from pgclust_engine.neighbors.space import Metric
from pgclust_engine.runtime.errors import InvalidParameter
from pgclust_engine.runtime.job import Job

_MAX_PASSES = 1000
_ENTRIES_PER_CLUSTER = 32


@dataclass(frozen=True)
class Parameters:
    """The arguments of birch()."""

    settings: Settings
    # None: each entry is a cluster.
    search: Search | None = None
    # Passes that move the centres before the rows are labelled.
    passes: int = 0
    # None: there are no outliers.
    outlier_radii: float | None = None


def parse_search(arguments: Arguments) -> Search:
    """Read the arguments of phase 3, which is k-means."""
    starts = arguments.options.integer("starts", 1, MAX_STARTS, Search.starts)
    return Search(arguments.integer("k", 1, MAX_K), starts, arguments.seed())


def parse(arguments: Arguments) -> Parameters:
    """Read and check the arguments."""
    settings, passes = parse_settings(arguments, arguments), arguments.integer("refine", 0, _MAX_PASSES)
    has_outliers = arguments.boolean("outliers")
    outlier_radii = arguments.options.positive("outlier_radii", 2.0) if has_outliers else None
    if outlier_radii is None and arguments.options.given("outlier_radii"):
        raise InvalidParameter('option "outlier_radii" needs outliers => true')
    if not arguments.given("k"):
        if arguments.options.given("starts"):
            raise InvalidParameter('option "starts" needs k')
        # The threshold alone decides the clusters, so the tree gets the room to keep it.
        wanted = MAX_ENTRIES if arguments.given("threshold") else DEFAULT_ENTRIES
        return Parameters(replace(settings, wanted_entries=wanted), None, 0, outlier_radii)
    search = parse_search(arguments)
    if settings.max_entries is not None and settings.max_entries < search.k:
        raise InvalidParameter(f"max_entries must be at least k, {search.k}, not {settings.max_entries}")
    wanted = max(DEFAULT_ENTRIES, _ENTRIES_PER_CLUSTER * search.k)
    return Parameters(replace(settings, wanted_entries=wanted), search, passes, outlier_radii)


def new_tree(dims: int, parameters: Parameters, job: Job) -> CFTree:
    """Make an empty tree for these parameters."""
    return CFTree(dims, parameters.settings, job, outliers=parameters.outlier_radii is not None)


def report_threshold(tree: CFTree, settings: Settings, job: Job) -> None:
    """Tell the user if the tree had to raise the threshold that was given."""
    job.host.debug(f"the tree has {len(tree)} entries at threshold {show(tree.threshold)}")
    if 0 < settings.threshold < tree.threshold:
        job.notice(
            f"threshold {show(settings.threshold)} was raised to keep the tree within {tree.max_entries} entries",
            detail=f"It rose to {tree.threshold:.6g}.",
            hint="Raise max_entries to keep the threshold.",
        )


def seeds_of(tree: CFTree, parameters: Parameters, spherical: bool, job: Job) -> Seeds:
    """Run phases 2 and 3, with the messages that users get."""
    report_threshold(tree, parameters.settings, job)
    search = parameters.search
    seeds = find_seeds(tree, search, job, outlier_radii=parameters.outlier_radii, spherical=spherical)
    if search and len(seeds.centres) < search.k:
        job.notice(
            f"the tree has fewer distinct entries than k, {search.k}, and so there are fewer clusters",
            hint="Lower the threshold, or raise max_entries." if tree.threshold else None,
        )
    return seeds


def model_of(seeds: Seeds) -> Model:
    """Return the arrays to store."""
    return {"labels": np.arange(len(seeds.centres)), "centres": seeds.centres, "limits": seeds.limits}


def fit_seeds(rows: Passes, dims: int, parameters: Parameters, spherical: bool, job: Job) -> Seeds:
    """Run all four phases, and return the final centres. Without a row there are none."""
    with job.scope():
        job.phase("building the tree")
        tree = new_tree(dims, parameters, job)
        rows.grow(tree)
        if not len(tree):
            return Seeds(np.empty((0, dims)), np.empty(0), spherical)
        seeds = seeds_of(tree, parameters, spherical, job)
        del tree
    job.reserve(2 * seeds.centres.nbytes + 2 * SEED_TOTALS.itemsize * len(seeds.centres), "the centres")
    job.phase("refining")
    for _ in range(parameters.passes):
        refinement = Refinement(seeds)
        rows.refine(refinement)
        seeds = refinement.seeds()
    # Seeds without a row go, so that no stored centre is without a cluster.
    used = rows.count_rows(seeds)
    if used.any() and not used.all():
        seeds = replace(seeds, centres=seeds.centres[used], limits=seeds.limits[used])
        rows.count_rows(seeds)
    return seeds


def cluster(data: Dataset, parameters: Parameters, job: Job) -> Clustering:
    """Condense the rows into a tree, cluster its entries, and label the rows by the nearest centre."""
    rows = OneBatch(as_points(data, job), job)
    job.reserve(8 * len(data) * (1 if data.weights is None else 2), "the rows")
    seeds = fit_seeds(rows, data.space.dims, parameters, data.metric is Metric.cosine, job)
    return Clustering(
        rows.labels,
        measures={"distance": rows.distances},
        tables={"centres": lambda: rows.table(seeds)},
        model=lambda: model_of(seeds),
    )


def predict(model: Model, data: Dataset, parameters: Parameters, job: Job) -> Clustering:
    """Label new rows by the nearest centre, or as noise beyond its limit."""
    labels, centres = stored_centres(model, data)
    limits = model_arrays.floats(model, "limits", (len(labels),), 0, finite=False)
    found, distances = Seeds(centres, limits, data.metric is Metric.cosine).label(points_of(data, job), job)
    return Clustering(np.where(found >= 0, labels[found], -1), measures={"distance": distances})


_FUNCTION = algorithm_function(
    "birch",
    "BIRCH: condenses the rows into a CF-tree, and groups its entries into k clusters",
    "k integer = NULL, threshold float8 = NULL, branching integer = NULL, max_entries integer = NULL, "
    "outliers boolean = false, refine integer = 1",
    columns="distance float8",
    seed=True,
)
_CENTRES = _FUNCTION.further(
    "centres",
    "the centres of the clusters that birch() finds with the same arguments",
    "cluster integer, centre float8[], n bigint, weight float8, radius float8",
    order_by="cluster",
)
ALGORITHM = Algorithm(
    [_FUNCTION, _CENTRES],
    parse,
    cluster,
    metrics=METRICS,
    prepare=partial(CentrePredictor, predict, has_limits=True),
)
