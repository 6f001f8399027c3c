"""Self-organizing maps: the batch map of Kohonen, "Self-Organizing Maps" (1995), on a line or a rectangular grid.
With k, units are grouped by k-means, as in Vesanto and Alhoniemi, "Clustering of the Self-Organizing Map" (2000).

Departure: on many rows, all epochs but the last use a sample.
"""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np

from pgclust_engine.common.arguments import Arguments
from pgclust_engine.common.centres.assignment import Assignment, Totals
from pgclust_engine.common.centres.lloyd import means
from pgclust_engine.common.centres.network import MAX_UNITS, Network, Training, predict
from pgclust_engine.common.centres.predictor import CentrePredictor
from pgclust_engine.common.centres.search import Search, find_centres
from pgclust_engine.common.centres.units import METRICS, directions
from pgclust_engine.common.contract import Algorithm, Clustering, Dataset
from pgclust_engine.common.signature import algorithm_function
from pgclust_engine.kernels.arrays import Floats, IntMatrix, Matrix
from pgclust_engine.kernels.linear import orthonormal, product, rotate_apart
from pgclust_engine.runtime.errors import InvalidParameter, LimitExceeded
from pgclust_engine.runtime.job import Job

MAX_SIDE = 1000
MAX_EPOCHS = 100_000
_MOST_DEFAULT_UNITS = 400
_UNITS_PER_CLUSTER = 4
_LONGEST_DEFAULT_SHAPE = 4.0
_PLANE_ROWS, _PLANE_VALUES = 1024, 1 << 19


@dataclass(frozen=True)
class Parameters:
    """The arguments of som()."""

    width: int | None
    height: int | None
    k: int | None
    epochs: int
    radius: float
    seed: int


def parse(arguments: Arguments) -> Parameters:
    """Read and check the arguments."""
    names = ("width", "height", "k")
    width, height, k = (arguments.optional_integer(name, 1, MAX_SIDE) for name in names)
    if width and height and width * height > MAX_UNITS:
        raise LimitExceeded(f"a map has at most {MAX_UNITS} units, not {width * height}")
    if width and height and k and k > width * height:
        raise InvalidParameter(f"k must be at most the number of units, {width * height}, not {k}")
    epochs, radius = arguments.integer("epochs", 1, MAX_EPOCHS), arguments.number("radius", 0.01, MAX_SIDE)
    return Parameters(width, height, k, epochs, radius, arguments.seed())


def cluster(data: Dataset, parameters: Parameters, job: Job) -> Clustering:
    """Train the map, and label each row by its nearest unit, or by that unit's group."""
    training = Training(data, parameters.seed, job)
    points, weights, spherical = training.rows
    origin, axes = _principal_plane(training, job)
    width, height = _shape(parameters, training.count, axes)
    sample = training.sample(width * height)
    grid_y, grid_x = np.divmod(np.arange(width * height), width)

    job.phase("training the map")
    # The longer side lies along the first axis, and each side spans the rows as if they were uniform.
    steps = [(2 * (grid_x + 0.5) / width - 1), (2 * (grid_y + 0.5) / height - 1)]
    centres = origin + product(
        math.sqrt(3) * np.column_stack(steps if width >= height else steps[::-1]), axes
    )
    if spherical:
        centres = directions(np.where(centres.any(axis=1, keepdims=True), centres, points[0]))
    widest = max(max(width, height) / 4, parameters.radius)
    *early, last = np.geomspace(parameters.radius, widest, parameters.epochs)[::-1]
    for radius in early:
        totals = Assignment(sample.points, centres, job).totals(sample.weights, job)
        centres = _moved(centres, totals, width, radius, spherical, job)
    nearest = Assignment(points, centres, job)
    centres = _moved(centres, nearest.totals(weights, job), width, last, spherical, job)
    nearest.move(centres, job)

    labels = np.arange(len(centres))
    if parameters.k is not None:
        search, unit_weights = Search(parameters.k, seed=parameters.seed), nearest.totals(weights, job).weight
        labels = find_centres(centres, unit_weights, search, job, spherical=spherical).labels
        if len(np.unique(labels[unit_weights > 0])) < parameters.k:
            job.notice(f"fewer units than k, {parameters.k}, have rows, and so there are fewer clusters")
    network = Network(centres, labels, _edges(width, height))
    return training.clustering(network, nearest, grid_x=grid_x, grid_y=grid_y)


def _principal_plane(training: Training, job: Job) -> tuple[Floats, Matrix]:
    """The mean of some rows, and their first two principal axes, each as long as the deviation along it."""
    points = training.rows.points
    job.reserve(40 * min(_PLANE_ROWS * points.shape[1], _PLANE_VALUES), "the principal axes")
    some = points[training.draw(min(max(_PLANE_VALUES // points.shape[1], 16), _PLANE_ROWS))]
    origin = some[0] + (some - some[0]).mean(axis=0)
    offsets = some - origin
    unit = np.abs(offsets).max() or 1.0
    offsets /= unit
    # Subspace iteration, as a full decomposition of wide rows could not be cancelled.
    across = offsets.T.copy()
    basis = orthonormal(product(np.random.default_rng(0).normal(size=(len(offsets), 4)).T, offsets))
    for _ in range(8):
        basis = orthonormal(product(orthonormal(product(basis, across)), offsets))
        job.check()
    # The basis turns along with the rows' coordinates in it, until those are uncorrelated.
    turned = np.hstack([product(basis, across), basis])
    rotate_apart(turned, len(offsets))
    lengths = np.sqrt(np.square(turned[:, : len(offsets)]).mean(axis=1))
    longest = np.argsort(-lengths, kind="stable")[:2]
    axes = turned[longest, len(offsets) :] * (unit * lengths[longest, None])
    # An axis has no sign of its own. This one makes the grid's coordinates grow with the features.
    signs = np.sign(axes[[0, 1], np.abs(axes).argmax(axis=1)])
    return origin, axes * signs[:, None]


def _shape(parameters: Parameters, rows: int, axes: Matrix) -> tuple[int, int]:
    """By default about 5 sqrt(rows) units, with sides in the proportion of the rows' two main deviations."""
    units = max(min(5 * math.sqrt(rows), rows, _MOST_DEFAULT_UNITS), _UNITS_PER_CLUSTER * (parameters.k or 0))
    width, height = parameters.width, parameters.height
    if width is None and height is None:
        longer, shorter = (math.hypot(*axis) for axis in axes)
        ratio = min(longer / shorter, _LONGEST_DEFAULT_SHAPE) if shorter > 1e-9 * longer else units
        height = max(round(math.sqrt(units / ratio)), 1)
    width = width or min(max(round(units / (height or 1)), 1), MAX_SIDE)
    return width, height or min(max(round(units / width), 1), MAX_SIDE)


def _moved(centres: Matrix, totals: Totals, width: int, radius: float, spherical: bool, job: Job) -> Matrix:
    """Each unit goes to the mean of all rows, weighted by a Gaussian of how far their units are on the grid."""
    height = len(centres) // width
    along_y, along_x = (_neighbourhood(side, radius) for side in (height, width))

    def smoothed(values: Matrix) -> Matrix:
        grids = product(along_y, values.reshape(height, -1)).reshape(height, width, -1)
        swapped = product(along_x, grids.swapaxes(0, 1).reshape(width, -1)).reshape(width, height, -1)
        return swapped.swapaxes(0, 1).reshape(values.shape)

    # Differences from one of the units keep the digits that sums of coordinates would lose.
    offsets = centres - centres[totals.weight.argmax()]
    weight, pull = smoothed(totals.weight[:, None]), np.empty_like(centres)
    for axes in job.slices(centres.shape[1], len(centres) * (1 + (width + height) // 64)):
        sums = totals.weight[:, None] * offsets[:, axes] + totals.pull[:, axes]
        pull[:, axes] = smoothed(sums) - weight * offsets[:, axes]
    return means(centres, weight[:, 0], pull, spherical)


def _neighbourhood(side: int, radius: float) -> Matrix:
    steps = np.arange(side)
    # Cut off before products of its values lose digits.
    influence = np.where(steps < 10 * radius, np.exp(-0.5 * np.square(steps / radius)), 0.0)
    return np.asarray(influence[np.abs(steps[:, None] - steps)])


def _edges(width: int, height: int) -> IntMatrix:
    grid = np.arange(width * height).reshape(height, width)
    across, down = grid[:, :-1].ravel(), grid[:-1].ravel()
    return np.vstack([np.column_stack([across, across + 1]), np.column_stack([down, down + width])])


_FUNCTION = algorithm_function(
    "som",
    "a self-organizing map: a line or grid of units fitted to the rows; each unit, or each of k groups, is a cluster",
    "width integer = NULL, height integer = NULL, k integer = NULL, epochs integer = 30, radius float8 = 0.3",
    columns="unit integer, distance float8",
    seed=True,
)
_UNITS = _FUNCTION.further(
    "units",
    "the units of the map that som() fits with the same arguments",
    "unit integer, cluster integer, grid_x integer, grid_y integer, centre float8[], n bigint, weight float8, "
    "spacing float8",
    order_by="partition, unit",
)
_EDGES = _FUNCTION.further(
    "edges",
    "the pairs of adjacent units of the map that som() fits with the same arguments",
    "unit_a integer, unit_b integer, length float8",
    order_by="partition, unit_a, unit_b",
)
ALGORITHM = Algorithm(
    [_FUNCTION, _UNITS, _EDGES], parse, cluster, metrics=METRICS, prepare=partial(CentrePredictor, predict)
)
