"""What `som` and `neural_gas` share: units in feature space, joined by edges. A row belongs to its nearest unit."""

from typing import NamedTuple

import numpy as np

from pgclust_engine.common import model_arrays
from pgclust_engine.common.arguments import MAX_INTEGER
from pgclust_engine.common.centres.assignment import Assignment
from pgclust_engine.common.centres.lloyd import Problem, problem_of
from pgclust_engine.common.centres.nearest import nearest_centres, stored_centres
from pgclust_engine.common.centres.units import distances_from, from_units, points_of
from pgclust_engine.common.contract import Clustering, Dataset, Labels, Model, Positions, Table
from pgclust_engine.kernels.arrays import Floats, IntMatrix, Ints, Matrix
from pgclust_engine.kernels.sorting import take
from pgclust_engine.neighbors.space import Metric
from pgclust_engine.runtime.errors import LimitExceeded
from pgclust_engine.runtime.job import Job

MAX_UNITS = 10_000
# Units times dimensions. A NumPy step over more would hold up a cancel.
MAX_VALUES = 8_000_000
_SAMPLE_ROWS, _SAMPLE_ROWS_PER_UNIT = 32_768, 128


class Network(NamedTuple):
    """Labelled units and their edges."""

    # Where the units stand, and each one's label.
    centres: Matrix
    labels: Ints
    # One line for each edge: its two units, the smaller first.
    edges: IntMatrix


class Training:
    """The rows that a network learns from, scaled so that squares stay in range."""

    def __init__(self, data: Dataset, seed: int, job: Job) -> None:
        self._data, self._job = data, job
        spherical = data.metric is Metric.cosine
        self.rows, self._exponent = problem_of(points_of(data, job), data.weights, spherical, job)
        self.count = int(np.count_nonzero(self.rows.weights))
        self._random = np.random.default_rng(seed)
        job.reserve(8 * len(data), "the weights")
        self._running = np.cumsum(self.rows.weights)

    def draw(self, size: int) -> Ints:
        """Random rows, each with the chance of its weight."""
        drawn = np.empty(size, np.int64)
        for part in self._job.slices(size, 4):
            chances = 1 - self._random.random(len(drawn[part]))
            drawn[part] = np.searchsorted(self._running, chances * self._running[-1])
        return drawn

    def sample(self, units: int) -> Problem:
        """Draw enough rows to train so many units; all, unless there are many more."""
        (rows, dims), job = self.rows.points.shape, self._job
        if units * dims > MAX_VALUES:
            raise LimitExceeded(
                f"a network in {dims} dimensions has at most {MAX_VALUES // dims} units, not {units}",
                hint="Use fewer units, or kmeans.",
            )
        job.reserve(Assignment.size(rows, units, dims, job) + 32 * rows, "the nearest units")
        size = max(_SAMPLE_ROWS, _SAMPLE_ROWS_PER_UNIT * units)
        if rows <= size:
            return self.rows
        job.reserve(8 * size * (dims + 5), "a sample of the rows")
        return Problem(take(self.rows.points, self.draw(size), job), np.ones(size), self.rows.spherical)

    def clustering(self, network: Network, nearest: Assignment, **unit_columns: Ints) -> Clustering:
        """The result, given all rows' nearest units."""
        units, count = nearest.labels, len(network.centres)
        centres = from_units(network.centres, self._exponent)

        def unit_table() -> Table:
            ends, lengths = network.edges.ravel(), np.repeat(self._lengths(network), 2)
            with np.errstate(invalid="ignore"):
                spacing = np.bincount(ends, lengths, count) / np.bincount(ends, minlength=count)
            return {
                "unit": np.arange(count),
                "cluster": Labels(network.labels),
                "centre": Positions(centres),
                "n": np.bincount(units, minlength=count),
                "weight": np.bincount(units, self._data.row_weights(), count),
                "spacing": spacing,
                **unit_columns,
            }

        def edge_table() -> Table:
            a, b = network.edges.T
            return {"unit_a": a, "unit_b": b, "length": self._lengths(network)}

        def model() -> Model:
            # A unit whose label has no rows has no cluster that it could give to new ones.
            used = network.labels[np.bincount(units, None, count) > 0]
            kept = np.flatnonzero(np.isin(network.labels, used))
            return {"labels": network.labels[kept], "centres": centres[kept], "units": kept}

        distances = distances_from(nearest.squares, self._exponent, self.rows.spherical)
        return Clustering(
            network.labels[units],
            measures={"unit": units.astype(np.float64), "distance": distances},
            tables={"units": unit_table, "edges": edge_table},
            model=model,
        )

    def _lengths(self, network: Network) -> Floats:
        squares = squared_lengths(network.centres, network.edges, self._job)
        return distances_from(squares, self._exponent, self.rows.spherical)


def squared_lengths(centres: Matrix, edges: IntMatrix, job: Job) -> Floats:
    """Measure each edge, squared."""
    squares = np.empty(len(edges))
    for part in job.slices(len(edges), centres.shape[1]):
        squares[part] = np.square(centres[edges[part, 0]] - centres[edges[part, 1]]).sum(axis=1)
    return squares


def predict(model: Model, data: Dataset, parameters: object, job: Job) -> Clustering:
    """Give each new row the label of its nearest stored unit."""
    labels, centres = stored_centres(model, data)
    units = model_arrays.integers(model, "units", (len(labels),), 0, MAX_INTEGER)
    spherical = data.metric is Metric.cosine
    found, distances = nearest_centres(points_of(data, job), centres, job, spherical=spherical)
    measures = {"unit": units[found].astype(np.float64), "distance": distances}
    return Clustering(labels[found], measures=measures)
