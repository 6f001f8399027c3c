"""The index "kdtree", for callers that do not use `Index` yet."""

from pgclust_engine.neighbors.density import Density, DensityQuery, DensityRules
from pgclust_engine.neighbors.index import Purpose, Request
from pgclust_engine.neighbors.indexes import build_index
from pgclust_engine.runtime.job import Job


def tree_density(query: DensityQuery, job: Job) -> Density:
    """Run DBSCAN with this index."""
    index = build_index(Request(query.space, Purpose.density, query.eps, query.starts), job, "kdtree")
    return index.density(DensityRules(query.weights, query.borders, query.rho, query.known_core))
