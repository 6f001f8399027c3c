"""Single linkage, from the minimum spanning tree as in Gower and Ross (1969).

With min_points above 1 it is the variant of Wishart, "Mode Analysis" (1969): rows with fewer rows than that within
the distance are set aside before the others are linked.
"""

import math
from dataclasses import dataclass

import numpy as np

from pgclust_engine.common import dbscan
from pgclust_engine.common.arguments import Arguments, show
from pgclust_engine.common.contract import Advice, Algorithm, Clustering, Dataset
from pgclust_engine.common.hierarchy.forests import spanning_forests
from pgclust_engine.common.hierarchy.spanning_tree import Edges, cut
from pgclust_engine.common.signature import TIME, algorithm_function
from pgclust_engine.kernels.arrays import Floats
from pgclust_engine.kernels.sorting import stable_order, take
from pgclust_engine.runtime.errors import InvalidParameter, NotSupported, NullValue
from pgclust_engine.runtime.job import Job


@dataclass(frozen=True)
class Parameters:
    """The arguments of single_linkage()."""

    distance: float | None = None
    k: int | None = None
    min_points: int = 1


def parse(arguments: Arguments) -> Parameters:
    """Read and check the arguments."""
    hint = "Give distance to link all rows that are at most so far apart, or k for a number of clusters."
    if arguments.given("distance") and arguments.given("k"):
        raise InvalidParameter("distance and k cannot both be given", hint=hint)
    if not arguments.given("distance") and not arguments.given("k"):
        raise NullValue("distance or k must be given", hint=hint)
    min_points = dbscan.parse_min_points(arguments) or 1
    if arguments.given("k"):
        return Parameters(k=arguments.integer("k", 1), min_points=min_points)
    return Parameters(arguments.number("distance", 0), min_points=min_points)


def cluster(data: Dataset, parameters: Parameters, job: Job) -> Clustering:
    """Link the rows up to the given distance, or up to the one that leaves k clusters."""
    if parameters.distance is not None:
        linking = dbscan.Parameters(parameters.distance, parameters.min_points, borders=False)
        labels = dbscan.find_density(data, linking, job).component
        return Clustering(labels, measures={"cut_distance": np.full(len(data), parameters.distance)})
    if data.shapes:
        raise NotSupported(
            "k cannot be used with lines or polygons",
            detail="Their distances come from an index join, which needs a radius.",
            hint="Give distance instead, or cluster their centroids.",
        )
    assert parameters.k is not None
    forest = spanning_forests(data, parameters.min_points, math.inf, job)
    edges = Edges._make(field[: forest.edge_counts[0]] for field in forest.edges)
    job.reserve(144 * len(data), "the labels")
    level, found = _level_for(parameters.k, forest.cores, edges.levels, job)
    if found != parameters.k:
        job.notice(
            f"no distance gives exactly {parameters.k} clusters",
            detail=f"The cut at {show(level)} gives {found}.",
            hint="Equal distances are cut together, and rows apart in time are never linked.",
        )
    labels = take(cut(edges, forest.cores, level, job), forest.positions, job)
    return Clustering(labels, measures={"cut_distance": np.full(len(data), level)})


def _small_rows(data: Dataset, parameters: Parameters, job: Job) -> int:
    """A cut at a distance is DBSCAN, which takes partitions of any size. A self-join of shapes takes one or all."""
    return 0 if parameters.distance is None or data.shapes else len(data)


def _level_for(k: int, cores: Floats, merges: Floats, job: Job) -> tuple[float, int]:
    """The highest level with k clusters, else with the most below k, else the top; and its number of clusters."""
    events = np.concatenate([[0.0], cores[cores < math.inf], merges])
    changes = np.repeat([0, 1, -1], [1, len(events) - len(merges) - 1, len(merges)])
    order = stable_order(events, job)
    levels, counts = take(events, order, job), np.cumsum(take(changes, order, job))
    settled = np.append(levels[1:] > levels[:-1], True)
    levels, counts = levels[settled], counts[settled]
    # Below the level where there are first too many, fewer clusters only mean that rows have become noise.
    crowded = np.flatnonzero(counts > k)
    start = min(int(crowded[-1]) + 1, len(counts) - 1) if len(crowded) else 0
    best = len(counts) - 1 - int(counts[start:][::-1].argmax())
    return float(levels[best]), int(counts[best])


_ADVICE = Advice(
    all_noise="Raise distance or lower min_points.",
    one_cluster="Lower distance, or raise min_points so that no thin bridge joins clusters.",
)
_FUNCTION = algorithm_function(
    "single_linkage",
    "single linkage, cut at a distance or into k clusters; with min_points, Wishart's variant",
    f"distance float8 = NULL, k integer = NULL, min_points integer = NULL, {TIME}",
    columns="cut_distance float8",
)
ALGORITHM = Algorithm(
    [_FUNCTION],
    parse,
    cluster,
    takes_shapes=True,
    advice=_ADVICE,
    small_rows=_small_rows,
    brief_when_tiny=True,
)
