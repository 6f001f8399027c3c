"""Where a new row would join the fitted tree, which it leaves unchanged."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from pgclust_engine.algorithms.hdbscan.condensed import closeness
from pgclust_engine.common import model_arrays
from pgclust_engine.common.contract import Clustering, Dataset, Model
from pgclust_engine.common.hierarchy.radii import defined
from pgclust_engine.kernels.arrays import Floats, Ints
from pgclust_engine.neighbors.density import weight_units
from pgclust_engine.neighbors.index import Purpose, Request, new_rows
from pgclust_engine.neighbors.indexes import build_index
from pgclust_engine.neighbors.space import Metric, Space
from pgclust_engine.runtime.job import Job

# The stored rows among which a new row looks for its lowest edge.
_CANDIDATES = 16


class Standing(NamedTuple):
    """How each distinct row stands in the tree. The fields are distances."""

    core: Floats
    # It leaves its last cluster below this.
    exit: Floats
    # Its label holds up to this.
    limit: Floats
    # Probability is 1, and the outlier score 0, from these down.
    full: Floats
    densest: Floats

    def measures(self, labels: Ints) -> dict[str, Floats]:
        """Compute the further result columns."""
        return {
            "probability": np.where(labels >= 0, closeness(self.full, self.exit), 0.0),
            "outlier_score": 1 - closeness(self.densest, self.exit),
            "core_distance": defined(self.core),
        }


def as_model(space: Space, weights: Floats, labels: Ints, standing: Standing) -> Model:
    """Return the arrays to store."""
    times = {} if space.times is None else {"times": space.times}
    points = space.features.astype(np.float64)
    return {"labels": labels, "points": points, "weights": weights, **times, **standing._asdict()}


def prepare(
    model: Model, first_rows: Dataset, min_points: int, max_eps: float, job: Job
) -> Callable[[Dataset], Clustering]:
    """Check and index a model, and return the function that labels new rows."""
    labels = model_arrays.labels(model, at_least=1)
    count = len(labels)
    arrays = (model_arrays.floats(model, name, (count,), 0, finite=False) for name in Standing._fields)
    stored = Standing(*arrays)
    weights = model_arrays.floats(model, "weights", (count,), 0, finite=False)
    index = build_index(Request(_stored_rows(model, count, first_rows.space), Purpose.knn, max_eps), job)
    # A new row counts itself as one row, and no other new row.
    others = weight_units(weights, min_points - 1)

    def predict(data: Dataset) -> Clustering:
        with job.scope():
            job.reserve(len(data) * (24 * _CANDIDATES + 160), "the nearest neighbours")
            new = new_rows(data.space)
            cores = index.core_distances(others, new) if others.need else np.zeros(len(data))
            near, distances = index.k_nearest(min(_CANDIDATES, count), new)
        levels = np.maximum(np.maximum(distances, cores[:, None]), stored.core[near])
        # A row that was fitted keeps its answer.
        fitted = distances[:, 0] == 0
        choice = new.rows, np.where(fitted, 0, levels.argmin(axis=1))
        standing = Standing(*(field[near[choice]] for field in stored))
        exits = np.maximum(np.where(fitted, 0, levels[choice]), standing.exit)
        standing = standing._replace(core=np.where(fitted, standing.core, cores), exit=exits)
        found = np.where((exits <= standing.limit) & (exits < math.inf), labels[near[choice]], -1)
        return Clustering(found, measures=standing.measures(found))

    return predict


def _stored_rows(model: Model, count: int, new: Space) -> Space:
    points = model_arrays.floats(model, "points", (count, new.features.shape[1]))
    if new.metric is Metric.cosine:
        model_arrays.require(points.any(axis=1).all(), 'Array "points" holds a vector of zeros.')
    if new.metric.in_metres:
        latitudes = np.abs(points[:, 1])
        model_arrays.require((latitudes <= 90).all(), 'Array "points" holds a latitude past a pole.')
    times = None if new.times is None else model_arrays.floats(model, "times", (count,), -(2.0**63), 2.0**63)
    return Space(points, new.metric, times, new.time_eps)
