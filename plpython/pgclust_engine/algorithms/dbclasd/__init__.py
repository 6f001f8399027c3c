"""DBCLASD: Xu, Ester, Kriegel and Sander, "A Distribution-Based Clustering Algorithm for Mining in Large Spatial
Databases" (1998).

Departures: clusters are seeded from the densest row down, so rows never switch clusters and their order does not
matter. A cluster's area comes from its rows' neighbour distances, not from a grid, and candidates from each member's
nearest neighbours. The test lets rows pass that are more regular than chance. Uniform clusters that touch and have
the same density are merged. One that lines denser ones becomes their border, or noise if it is sparser than the
average. Copies of a row count once.
"""

import math

import numpy as np

from pgclust_engine.algorithms.dbclasd.growth import LEAST_ROWS, Neighbours, grow
from pgclust_engine.algorithms.dbclasd.regions import settle
from pgclust_engine.common.arguments import dimension_limit
from pgclust_engine.common.bounding_box import trimmed_box
from pgclust_engine.common.contract import Advice, Algorithm, Clustering, Dataset, Labels, Table
from pgclust_engine.common.dbscan import core_or_border
from pgclust_engine.common.signature import algorithm_function
from pgclust_engine.kernels.arrays import Ints, Matrix
from pgclust_engine.kernels.metrics.geodesy import MEAN_RADIUS
from pgclust_engine.kernels.sorting import put, stable_order, take
from pgclust_engine.neighbors.duplicates import first_copies
from pgclust_engine.neighbors.index import Index, Purpose, Request
from pgclust_engine.neighbors.indexes import build_index
from pgclust_engine.neighbors.space import Metric, Space
from pgclust_engine.runtime.job import Job

MAX_DIMS = 4
_NEIGHBOURS = 16
_ROOM_NEIGHBOURS = 8
# Distances are clipped to this factor from the usual one, so that sums of volumes stay finite and positive.
_RANGE = 1e60

check_dimensions = dimension_limit(
    "dbclasd",
    MAX_DIMS,
    detail="In more, most rows lie at the edge of their cluster, where the expected distances do not hold.",
    hint="Use hdbscan, or fewer features.",
)


def _unit_ball(dims: int) -> float:
    return math.pow(math.pi, dims / 2) / math.gamma(dims / 2 + 1)


def _box_sides(points: Matrix, metric: Metric) -> list[float]:
    """Half the sides of the rows' box, in the unit of the distances."""
    low, high = trimmed_box(points)
    if not metric.in_metres:
        return [float(side) for side in high / 2 - low / 2]
    height = math.sin(math.radians(high[1])) - math.sin(math.radians(low[1]))
    return [MEAN_RADIUS * math.radians(min(high[0] - low[0], 360)) / 2, MEAN_RADIUS * height / 2]


def _neighbours(index: Index, position_of: Ints, sides: list[float], job: Job) -> tuple[Neighbours, float]:
    """The lists, by position in the index, and the distance whose ball has a volume of 1 in them."""
    count = len(index.rows)
    job.reserve(count * (16 * _NEIGHBOURS + 8), "the nearest neighbours")
    rows, volumes = np.empty((count, _NEIGHBOURS), np.int64), np.empty((count, _NEIGHBOURS))
    for some in job.slices(count, 2 * _NEIGHBOURS):
        with job.steps("finding neighbours", some.start, count):
            near, distances = index.k_nearest(_NEIGHBOURS + 1, index.own(index.rows[some]))
        # A row too far out to have neighbours lists itself, at an infinite distance.
        rows[some] = position_of[np.where(near[:, 1:] < 0, index.rows[some, None], near[:, 1:])]
        volumes[some] = distances[:, 1:]
    usual = float(np.quantile(volumes[:: 1 + count // 4096, _ROOM_NEIGHBOURS - 1], 0.5, method="lower"))
    usual = min(max(usual, math.ulp(0)), 1e308)
    # Along a feature that is narrower than the distances between rows, a ball does not grow.
    wide = [side / usual * 2 for side in sides if side > usual / 8] or [1.0]
    for part in job.slices(count, _NEIGHBOURS):
        with np.errstate(over="ignore"):
            volumes[part] = np.clip(volumes[part] / usual, 1 / _RANGE, _RANGE) ** len(wide)
    even_room = math.prod(wide) / _unit_ball(len(wide)) / count
    room = volumes[:, _ROOM_NEIGHBOURS - 1] / _ROOM_NEIGHBOURS
    return Neighbours(rows, volumes, room, len(wide), even_room), usual


def cluster(data: Dataset, parameters: None, job: Job) -> Clustering:
    """Grow uniform regions from the densest rows, and settle which are clusters."""
    check_dimensions(data.space.features.shape[1], parameters)
    job.reserve(len(data) * (112 + 8 * MAX_DIMS), "growing the clusters")
    # Adding zero turns -0.0 into 0.0.
    points = data.matrix(job) + 0.0
    space = Space(points, data.metric)
    first = first_copies(space, data.bounds, job)
    distinct = np.flatnonzero(first == np.arange(len(data)))
    if len(distinct) < LEAST_ROWS:
        return Clustering(np.full(len(data), -1), tables={"clusters": lambda: {"cluster": []}})
    index = build_index(Request(space, Purpose.knn, members=distinct), job)
    position_of = np.zeros(len(data), np.int64)
    put(position_of, index.rows, np.arange(len(distinct)), job)
    near, usual = _neighbours(index, position_of, _box_sides(take(points, distinct, job), data.metric), job)

    job.phase("growing clusters")
    order = stable_order(near.volumes[:, -1], job)
    regions = grow(near, order, job)
    settled, is_border = settle(near, regions, order, job)
    positions = take(position_of, first, job)
    labels = take(settled, positions, job)
    kinds = core_or_border(labels, ~take(is_border, positions, job))
    # The table must not keep the neighbour lists alive.
    count, dims = len(regions.sizes), near.dims
    of_region, grown = np.full(count, -1), (settled >= 0) & ~is_border
    put(of_region, regions.of_row[grown], settled[grown], job)
    sizes, mean_room, chi_squared, retried = (values[of_region >= 0] for values in regions[1:])
    owners = of_region[of_region >= 0]

    def table() -> Table:
        clusters, owner = np.unique(owners, return_inverse=True)
        worst = np.zeros(len(clusters))
        np.maximum.at(worst, owner, chi_squared)
        with np.errstate(all="ignore"):
            volumes = np.bincount(owner, sizes * mean_room) * _unit_ball(dims) * np.float64(usual) ** dims
            densities = np.bincount(owner, sizes) / volumes
        return {
            "cluster": Labels(clusters),
            "n": np.bincount(labels + 1, minlength=count + 1)[clusters + 1],
            "density": densities,
            "chi_squared": worst,
            "retried": np.bincount(owner, retried).astype(np.int64),
        }

    return Clustering(labels, kinds, tables={"clusters": table})


_ADVICE = Advice(
    all_noise="The rows may have no evenly filled regions. Try hdbscan.",
    one_cluster="The rows may be evenly spread. Try hdbscan.",
)
_FUNCTION = algorithm_function(
    "dbclasd",
    "DBCLASD: clusters of any shape within which the rows are uniform; it has no parameters",
    weight_column=False,
)
_CLUSTERS = _FUNCTION.further(
    "clusters",
    "the density and the test statistic of each cluster of dbclasd()",
    "cluster integer, n bigint, density float8, chi_squared float8, retried bigint",
    order_by="partition, cluster",
)
ALGORITHM = Algorithm(
    [_FUNCTION, _CLUSTERS],
    lambda _: None,
    cluster,
    metrics=(Metric.euclidean, Metric.geodesic, Metric.haversine),
    advice=_ADVICE,
    check_dimensions=check_dimensions,
    brief_when_tiny=True,
)
