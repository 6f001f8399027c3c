"""DENCLUE: Hinneburg and Keim, "An Efficient Approach to Clustering in Large Multimedia Databases with Noise" (1998).

Departures: cubes have a side of sigma / 2, not 2 sigma, and stand in for their rows with their weight and mean; a k-d
tree finds the near ones. Every cube climbs, and a row takes the attractor of the nearest. Steps adapt their length,
and are at least the mean shift of Hinneburg and Gabriel's DENCLUE 2.0 (2007). Paths between attractors are tested
along straight lines between near cubes. The square wave has no gradient, so it is evaluated at the rows only, and a
step goes to the densest row within sigma.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from pgclust_engine.algorithms.denclue.climbing import climb_from_cubes, multi_centre_clusters
from pgclust_engine.algorithms.denclue.field import (
    MAX_DIMS,
    DensityField,
    cube_map,
    field_of,
    measure,
    measure_rows,
)
from pgclust_engine.algorithms.denclue.levels import (
    CUBE_SIDE,
    LARGEST_SIGMA,
    Background,
    WeightedRows,
    build_levels,
    choose,
    hierarchy_table,
    level_table,
)
from pgclust_engine.common import model_arrays
from pgclust_engine.common.arguments import Arguments, dimension_limit, show
from pgclust_engine.common.centres.units import relative_weights, shifted
from pgclust_engine.common.contract import (
    Advice,
    Algorithm,
    Clustering,
    Dataset,
    Labels,
    Model,
    Positions,
    Table,
)
from pgclust_engine.common.dbscan import core_or_border
from pgclust_engine.common.signature import algorithm_function
from pgclust_engine.kernels.arrays import Floats, Ints, Matrix
from pgclust_engine.kernels.sorting import put, take
from pgclust_engine.neighbors.space import Metric
from pgclust_engine.runtime.job import Job

# Up to this many rows, each distinct row is a cube of its own.
_EXACT_ROWS = 2048
# So that ten weights of 0.1 reach an xi of 1.
_SLACK = 1 - 1e-12
_LEAST_WEIGHT = 1e-200
_BRIEF_VALUES = 512

check_dimensions = dimension_limit("denclue", MAX_DIMS, "Use hdbscan or kmeans, or fewer features.")


@dataclass(frozen=True)
class Parameters:
    """The arguments of denclue()."""

    # None: from the rows.
    sigma: float | None = None
    xi: float | None = None
    square_wave: bool = False
    multi_centre: bool | None = None
    borders: bool = True
    cube_side: float | None = None
    partitioned: bool = False


def parse(arguments: Arguments) -> Parameters:
    """Read and check the arguments."""
    options = arguments.options
    if arguments.given("sigma"):
        arguments.positive("sigma")
    return Parameters(
        arguments.number("sigma", high=LARGEST_SIGMA) if arguments.given("sigma") else None,
        arguments.number("xi", 0) if arguments.given("xi") else None,
        arguments.choice("influence", ("gaussian", "square_wave")) == "square_wave",
        arguments.boolean("multi_centre") if arguments.given("multi_centre") else None,
        arguments.boolean("borders"),
        options.number("cube_side", 0, 2) if options.given("cube_side") else None,
        arguments.given("partition_by"),
    )


def _weighted_rows(points: Matrix, given: Floats | None, job: Job) -> WeightedRows:
    weights = relative_weights(given, len(points), job)
    exponent = 0 if given is None else math.frexp(given.max())[1]
    if weights.min() < _LEAST_WEIGHT:
        job.reserve(points.nbytes + 16 * len(points), "the weighted rows")
        kept = np.flatnonzero(weights >= _LEAST_WEIGHT)
        points, weights = take(points, kept, job), take(weights, kept, job)
    mean = float(weights.mean())
    return WeightedRows(points, weights / mean, max(shifted(mean, exponent), math.ulp(0)))


@dataclass(frozen=True)
class _Labeller:
    """Labels fitted rows and new ones alike. Its arrays are by cube."""

    field: DensityField
    heights: Floats
    attractors: Ints
    labels: Ints
    xi: float
    unit: float

    def __call__(self, points: Matrix, borders: bool, job: Job) -> Clustering:
        densities, guides = measure_rows(self.field, points, self.heights, job)
        job.reserve(33 * len(points), "the labels")
        labels, is_dense = take(np.append(self.labels, -1), guides, job), densities >= self.xi * _SLACK
        if not borders:
            labels[~is_dense] = -1
        attractors = take(np.append(self.attractors, np.nan), guides, job)
        attractors[labels < 0] = np.nan
        kinds = core_or_border(labels, is_dense)
        with np.errstate(over="ignore"):
            return Clustering(labels, kinds, {"density": densities * self.unit, "attractor": attractors})


def cluster(data: Dataset, parameters: Parameters, job: Job) -> Clustering:
    """Climb to the attractors of the density, and label each row by the one that it reaches."""
    with job.brief(data.space.features.size <= _BRIEF_VALUES):
        return _cluster(data, parameters, job)


def _cluster(data: Dataset, parameters: Parameters, job: Job) -> Clustering:
    check_dimensions(data.space.dims, parameters)
    points = data.matrix(job)
    rows = _weighted_rows(points, data.weights, job)
    sigma, square_wave, multi_centre = parameters.sigma, parameters.square_wave, parameters.multi_centre
    if square_wave and multi_centre is None:
        multi_centre = True
    levels = cache(lambda: build_levels(rows, None if square_wave else parameters.xi, job))
    if sigma is None:
        with job.scope():
            level, multi_centre = choose(levels(), multi_centre)
        # A ball has the spread of a Gaussian whose sigma is this much smaller.
        widening = math.sqrt(points.shape[1] + 2) if square_wave else 1.0
        sigma = min(levels()[level].sigma * widening, LARGEST_SIGMA)

    job.phase("mapping cubes")
    side = parameters.cube_side
    if side is None:
        side = 0.0 if square_wave or len(rows.points) <= _EXACT_ROWS else CUBE_SIDE
    means, weights, _ = cube_map(rows.points, rows.weights, side * sigma, job)
    field = field_of(means, weights, sigma, square_wave, job)
    if parameters.xi is None:
        background = Background(rows)
        xi = max(background.noise_level(field, job), background.path_level(field) if multi_centre else 0.0)
    else:
        xi = min(parameters.xi / rows.unit, 1e300)
    if parameters.sigma is None:
        job.notice(
            "no sigma was given; it was chosen for each partition"
            if parameters.partitioned
            else f"no sigma was given; using sigma => {show(sigma)}, xi => {show(xi * rows.unit)}, "
            f"multi_centre => {str(multi_centre).lower()}",
            hint="denclue_levels() shows the number of attractors at other values.",
        )

    job.phase("climbing")
    job.reserve(len(means) * (32 * points.shape[1] + 112), "the attractors")
    heights = measure(field, field.tree.coords, job)[0]
    found = climb_from_cubes(field, heights, job)
    count = int(np.count_nonzero(found.densities >= xi * _SLACK))
    labels = np.arange(count)
    if multi_centre:
        labels = multi_centre_clusters(field, found, xi * _SLACK, heights, job)
    attractors = np.where(found.of_start < count, found.of_start, -1)
    labeller = _Labeller(field, heights, attractors, np.append(labels, -1)[attractors], xi, rows.unit)
    job.phase("labelling")
    result = labeller(points, parameters.borders, job)

    def attractor_table() -> Table:
        held = result.labels >= 0
        own = result.measures["attractor"][held].astype(np.int64)
        with np.errstate(over="ignore"):
            densities = found.densities[:count] * rows.unit
        return {
            "attractor": np.arange(count),
            "cluster": Labels(labels),
            "centre": Positions(found.centres[:count]),
            "density": densities,
            "n": np.bincount(own, minlength=count),
            "weight": np.bincount(own, data.row_weights()[held], count),
            "sigma": np.full(count, sigma),
            "xi": np.full(count, xi * rows.unit),
        }

    def model() -> Model:
        by_position = {"heights": heights, "attractors": attractors, "labels": labeller.labels}
        arrays = {name: np.empty_like(values) for name, values in by_position.items()}
        for name, values in by_position.items():
            put(arrays[name], field.tree.origin, values, job)
        scales = {"sigma": np.array([sigma]), "xi": np.array([xi]), "unit": np.array([rows.unit])}
        return {"means": means, "weights": weights, **arrays, **scales}

    tables = {
        "attractors": attractor_table,
        "levels": lambda: level_table(levels(), parameters.multi_centre),
        "hierarchy": lambda: hierarchy_table(levels()),
    }
    return replace(result, tables=tables, model=model)


def prepare(
    model: Model, first_rows: Dataset, parameters: Parameters, job: Job
) -> Callable[[Dataset], Clustering]:
    """Rebuild a model's density function for new rows."""
    labels = model_arrays.labels(model, 1)
    check_dimensions(first_rows.space.dims, parameters)
    count, dims = len(labels), first_rows.space.dims
    means = model_arrays.floats(model, "means", (count, dims))
    weights = model_arrays.floats(model, "weights", (count,), 0, 1e20)
    heights = model_arrays.floats(model, "heights", (count,), 0, 1e20)
    attractors = model_arrays.indexes(model, "attractors", (count,), count, optional=True)
    sigma = float(model_arrays.floats(model, "sigma", (1,), math.ulp(0), LARGEST_SIGMA)[0])
    xi, unit = (float(model_arrays.floats(model, name, (1,), 0)[0]) for name in ("xi", "unit"))
    field = field_of(means, weights, sigma, parameters.square_wave, job)
    job.reserve(24 * count, "the model's index")
    order = field.tree.origin
    heights, attractors = take(heights, order, job), take(attractors, order, job)
    labeller = _Labeller(field, heights, attractors, take(labels, order, job), xi, unit)
    return lambda new: labeller(new.matrix(job), parameters.borders, job)


_ADVICE = Advice(
    all_noise="Lower xi or raise sigma. denclue_levels() shows other values of sigma.",
    one_cluster="Lower sigma or raise xi. denclue_levels() shows other values of sigma.",
)
_FUNCTION = algorithm_function(
    "denclue",
    "DENCLUE: rows climb to the peaks of a kernel density; peaks below xi are noise",
    "sigma float8 = NULL, xi float8 = NULL, influence text = 'gaussian', multi_centre boolean = NULL, "
    "borders boolean = true",
    columns="density float8, attractor integer",
)
_ATTRACTORS = _FUNCTION.further(
    "attractors",
    "the peaks of the density that denclue() finds with the same arguments",
    "attractor integer, cluster integer, centre float8[], density float8, n bigint, weight float8, sigma float8, "
    "xi float8",
    order_by="partition, attractor",
)
_LEVELS = _FUNCTION.further(
    "levels",
    "the number of attractors as sigma grows, and the sigma that denclue() chooses",
    "level integer, sigma float8, xi float8, attractors integer, multi_centre_clusters integer, chosen boolean",
    order_by="partition, level",
    without=("sigma", "influence", "borders"),
)
_HIERARCHY = _FUNCTION.further(
    "hierarchy",
    "the tree in which attractors merge as sigma grows",
    "level integer, sigma float8, attractor integer, parent integer, centre float8[], density float8, "
    "weight float8",
    order_by="partition, level, attractor",
    without=("sigma", "influence", "multi_centre", "borders"),
)
ALGORITHM = Algorithm(
    [_FUNCTION, _ATTRACTORS, _LEVELS, _HIERARCHY],
    parse,
    cluster,
    metrics=(Metric.euclidean,),
    advice=_ADVICE,
    check_dimensions=check_dimensions,
    prepare=prepare,
)
