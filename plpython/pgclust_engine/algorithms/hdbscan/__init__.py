"""HDBSCAN*: Campello, Moulavi and Sander, "Density-Based Clustering Based on Hierarchical Density Estimates" (2013).

The outlier score is GLOSH, of Campello, Moulavi, Zimek and Sander (2015). Departure: identical rows are infinitely
dense, which would give all rows around them the worst score, so scores compare with the densest finite level.
The paper never selects the root; here `allow_single_cluster` does, without the rows that lie far out.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from pgclust_engine.algorithms.hdbscan import prediction
from pgclust_engine.algorithms.hdbscan.condensed import CondensedTree
from pgclust_engine.algorithms.hdbscan.selection import NO_CUT, Rules, select_clusters
from pgclust_engine.algorithms.hdbscan.tables import tree_table
from pgclust_engine.common.arguments import Arguments
from pgclust_engine.common.contract import Advice, Algorithm, Clustering, Dataset, Model
from pgclust_engine.common.hierarchy.forests import small_rows, spanning_forests
from pgclust_engine.common.hierarchy.radii import parse_radii
from pgclust_engine.common.signature import TIME, algorithm_function
from pgclust_engine.kernels.sorting import stable_order, take
from pgclust_engine.neighbors.density import weight_units, weights_of_copies
from pgclust_engine.runtime.errors import InvalidParameter, NotSupported
from pgclust_engine.runtime.job import Job

SELECTIONS = ("eom", "leaf")
DEFAULT_MIN_CLUSTER_SIZE = 5


@dataclass(frozen=True)
class Parameters:
    """The arguments of hdbscan()."""

    min_cluster_size: int
    min_points: int
    selection: str = "eom"
    allow_single_cluster: bool = False
    max_eps: float = math.inf
    eps: float | None = None


def parse(arguments: Arguments) -> Parameters:
    """Read and check the arguments."""
    given = arguments.integer("min_points", 1) if arguments.given("min_points") else 0
    if arguments.given("weight_column") and not (given or arguments.given("min_cluster_size")):
        raise InvalidParameter(
            "min_cluster_size or min_points must be given with weight_column",
            hint="Set min_cluster_size to the least total weight of a cluster.",
        )
    size = arguments.integer("min_cluster_size", 2, default=max(given, DEFAULT_MIN_CLUSTER_SIZE))
    selection, (max_eps, eps) = arguments.choice("selection", SELECTIONS), parse_radii(arguments)
    if eps is not None and selection != "eom":
        raise InvalidParameter(f'eps and selection "{selection}" cannot both be given', hint="Leave one out.")
    return Parameters(size, given or size, selection, arguments.boolean("allow_single_cluster"), max_eps, eps)


def cluster(data: Dataset, parameters: Parameters, job: Job) -> Clustering:
    """Condense the spanning tree of the rows, and select clusters from it. Small partitions may come together."""
    job.reserve(128 * len(data), "the cluster tree")
    forests = spanning_forests(data, parameters.min_points, parameters.max_eps, job)
    positions, rows = forests.positions, forests.rows
    size = weights_of_copies(weight_units(data.weights, parameters.min_cluster_size), positions)
    job.check()
    weights = np.bincount(positions, data.weights).astype(np.float64)
    eps = NO_CUT if parameters.eps is None else float(parameters.eps)
    rules = Rules(
        parameters.selection == "leaf", parameters.allow_single_cluster, float(parameters.max_eps), eps
    )
    found, clusters, owner = select_clusters(forests, size, weights, rules, job)
    labels, tree = found.labels, CondensedTree(clusters, found.home, found.exit)
    standing = prediction.Standing(forests.cores, found.exit, found.limit, found.full, found.densest)
    del forests
    row_labels = take(labels, positions, job)
    if np.count_nonzero(found.never_split):
        job.notice(
            "rows that never split into two clusters of min_cluster_size are all noise",
            hint="Lower min_cluster_size, or add allow_single_cluster => true.",
        )

    def model() -> Model:
        if data.shapes:
            raise NotSupported("a model cannot hold lines or polygons", hint="Fit it on their centroids.")
        job.reserve(8 * len(rows) * (2 * data.space.features.shape[1] + 12), "the model")
        order = stable_order(rows, job)
        ordered = prediction.Standing(*(take(field, order, job) for field in standing))
        return prediction.as_model(data.space.select(rows[order]), weights[order], labels[order], ordered)

    return Clustering(
        row_labels,
        measures={name: take(values, positions, job) for name, values in standing.measures(labels).items()},
        tables={"tree": lambda: tree_table(tree, positions, owner, row_labels, data.row_weights(), job)},
        model=model,
    )


def prepare(
    model: Model, first_rows: Dataset, parameters: Parameters, job: Job
) -> Callable[[Dataset], Clustering]:
    """Index a model's rows for new rows."""
    return prediction.prepare(model, first_rows, parameters.min_points, parameters.max_eps, job)


_ADVICE = Advice(
    all_noise="Lower min_cluster_size or min_points, or raise eps or max_eps where they are given.",
    one_cluster="Try selection => 'leaf' or a lower min_cluster_size, or lower eps where it is given.",
)
_FUNCTION = algorithm_function(
    "hdbscan",
    "HDBSCAN*: the most stable clusters of at least min_cluster_size rows, at whatever density each has",
    "min_cluster_size integer = NULL, min_points integer = NULL, selection text = 'eom', "
    f"allow_single_cluster boolean = false, max_eps float8 = NULL, eps float8 = NULL, {TIME}",
    columns="probability float8, outlier_score float8, core_distance float8",
)
_TREE = _FUNCTION.further(
    "tree",
    "the condensed tree of hdbscan(): a row for each cluster and for each source row",
    "node integer, parent integer, id bigint, key text, distance float8, size float8, stability float8, "
    "selected boolean, cluster integer",
)
ALGORITHM = Algorithm(
    [_FUNCTION, _TREE],
    parse,
    cluster,
    takes_shapes=True,
    prepare=prepare,
    advice=_ADVICE,
    small_rows=lambda data, parameters, job: small_rows(data, job),
)
