"""How close the rows of a tree node can be to a row of the same tree."""

import math

from pgclust_engine.kernels.distance import COSINE, DistanceSpec, distance_from_proxy
from pgclust_engine.kernels.jit import inline
from pgclust_engine.kernels.lower_bound import least_distance
from pgclust_engine.neighbors.kdtree import KDTree


@inline
def node_gap(spec: DistanceSpec, tree: KDTree, place: int, node: int, near: float) -> float:
    """A lower bound, given their `near_proxy`.

    Rows that differ only in time are all equally far, and only their exact distance can rule them out together.
    """
    if spec.time_eps == math.inf or spec.metric >= COSINE:
        return least_distance(spec, near)
    for k in range(spec.dims):
        if tree.low[node, k] < tree.high[node, k]:
            return least_distance(spec, near)
    return distance_from_proxy(spec, near, tree.coords, place, tree.coords, tree.start[node])
