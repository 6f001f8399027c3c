"""The index "grid", for callers that do not use `Index` yet."""

from pgclust_engine.neighbors.density import Density, DensityQuery, DensityRules
from pgclust_engine.neighbors.index import Purpose, Request
from pgclust_engine.neighbors.indexes import build_index
from pgclust_engine.neighbors.indexes.grid import suits_grid
from pgclust_engine.runtime.job import Job

__all__ = ["grid_density", "suits_grid"]


def grid_density(query: DensityQuery, job: Job) -> Density:
    """Run DBSCAN with this index."""
    index = build_index(Request(query.space, Purpose.density, query.eps, query.starts), job, "grid")
    return index.density(DensityRules(query.weights, query.borders, query.rho, query.known_core))
