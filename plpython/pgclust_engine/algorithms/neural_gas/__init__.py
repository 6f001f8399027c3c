"""Growing neural gas: Fritzke, "A Growing Neural Gas Network Learns Topologies" (1995). Each connected component of
the network is a cluster.

Departures: errors fade more slowly in a larger network. After the growth, whose last state depends on its last
signals, the units move to the means of their rows, and the edges are drawn once more, from all rows or a large
sample. An edge then needs rows in its middle half, so that a cluster with one unit is not tied to the next, and
a fragment of a few rows stays with a component nearby.
"""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np

from pgclust_engine.algorithms.neural_gas.edges import components, lasting_edges
from pgclust_engine.algorithms.neural_gas.growth import Rules, grow
from pgclust_engine.common.arguments import Arguments
from pgclust_engine.common.centres.assignment import Assignment
from pgclust_engine.common.centres.lloyd import Problem, means
from pgclust_engine.common.centres.network import MAX_UNITS, MAX_VALUES, Network, Training, predict
from pgclust_engine.common.centres.predictor import CentrePredictor
from pgclust_engine.common.centres.units import METRICS, directions
from pgclust_engine.common.contract import Advice, Algorithm, Clustering, Dataset
from pgclust_engine.common.signature import algorithm_function
from pgclust_engine.kernels.arrays import Matrix
from pgclust_engine.runtime.job import Job

_MOST_DEFAULT_UNITS = 1000
_ROWS_PER_UNIT = 10
_SETTLING_STEPS = 4


@dataclass(frozen=True)
class Parameters:
    """The arguments of neural_gas()."""

    max_units: int | None
    rules: Rules
    seed: int


def parse(arguments: Arguments) -> Parameters:
    """Read and check the arguments."""
    max_units = arguments.optional_integer("max_units", 2, MAX_UNITS)
    max_age = arguments.integer("max_age", 1)
    signals = arguments.integer("signals_per_unit", 1, 100_000)
    winner_rate = arguments.options.number("winner_rate", 0, 1, 0.2)
    rules = Rules(signals, max_age, winner_rate, arguments.options.number("neighbor_rate", 0, 1, 0.006))
    return Parameters(max_units, rules, arguments.seed())


def default_units(rows: int, dims: int) -> int:
    """Choose the units: enough to follow thin shapes, and few enough that several rows support each edge."""
    units = min(max(rows / _ROWS_PER_UNIT, math.sqrt(rows)), 2 * rows ** (1 / 2 if dims > 1 else 1 / 3))
    return min(math.ceil(units), _MOST_DEFAULT_UNITS, MAX_VALUES // dims)


def cluster(data: Dataset, parameters: Parameters, job: Job) -> Clustering:
    """Grow the network, and label each row by the connected component of its nearest unit."""
    training = Training(data, parameters.seed, job)
    wanted = parameters.max_units or default_units(training.count, data.space.dims)
    max_units = max(min(wanted, training.count), 2)
    sample = training.sample(max_units)
    job.phase("growing the network")
    centres = grow(training, max_units, parameters.rules, job)

    job.phase("joining units")
    centres = _settled(sample, centres, job)
    edges = lasting_edges(sample, centres, parameters.rules.max_age, job)
    labels = components(len(centres), edges, job)
    job.phase("labelling")
    nearest = Assignment(training.rows.points, centres, job)
    return training.clustering(Network(centres, labels, edges), nearest)


def _settled(sample: Problem, centres: Matrix, job: Job) -> Matrix:
    """The units at the means of their rows, without those that have none."""
    points, weights, spherical = sample
    if spherical:
        centres = directions(np.where(centres.any(axis=1, keepdims=True), centres, points[0]))
    nearest = Assignment(points, centres, job)
    for _ in range(_SETTLING_STEPS):
        totals = nearest.totals(weights, job)
        nearest.move(means(nearest.centres, totals.weight, totals.pull, spherical), job)
    return nearest.centres[nearest.totals(weights, job).weight > 0]


_ADVICE = Advice(
    all_noise="Try hdbscan.",
    one_cluster="Raise max_units or lower max_age. Noise between clusters links their units; hdbscan copes with that.",
)
_FUNCTION = algorithm_function(
    "neural_gas",
    "growing neural gas: a network that follows the shape of the rows; each connected part is a cluster",
    "max_units integer = NULL, max_age integer = 50, signals_per_unit integer = 100",
    columns="unit integer, distance float8",
    seed=True,
)
_UNITS = _FUNCTION.further(
    "units",
    "the units of the network that neural_gas() grows with the same arguments",
    "unit integer, cluster integer, centre float8[], n bigint, weight float8, spacing float8",
    order_by="partition, unit",
)
_EDGES = _FUNCTION.further(
    "edges",
    "the edges of the network that neural_gas() grows with the same arguments",
    "unit_a integer, unit_b integer, length float8",
    order_by="partition, unit_a, unit_b",
)
ALGORITHM = Algorithm(
    [_FUNCTION, _UNITS, _EDGES],
    parse,
    cluster,
    metrics=METRICS,
    prepare=partial(CentrePredictor, predict),
    advice=_ADVICE,
)
