"""STING: Wang, Yang and Muntz, "STING: A Statistical Information Grid Approach to Spatial Data Mining" (1997).

Departures: the query's density is given as min_points within eps, as for DBSCAN. A cell is pruned by an exact bound
on the weight within eps, not by a confidence interval, so pruning loses no region. Only occupied cells exist. A
cell's statistics and distribution come from its rows, not from its children, and only on request.
"""

import math
from dataclasses import dataclass

import numpy as np

from pgclust_engine.algorithms.sting.min_points import choose_min_points
from pgclust_engine.algorithms.sting.pyramid import build_layers, descend
from pgclust_engine.algorithms.sting.regions import Answer, connect, label_cells
from pgclust_engine.algorithms.sting.tables import cell_table, region_table
from pgclust_engine.common import model_arrays
from pgclust_engine.common.arguments import Arguments, show
from pgclust_engine.common.cells.background import background_share
from pgclust_engine.common.cells.frame import Box, bounding_box, frame_over, grid_dimension_limit, keys_of
from pgclust_engine.common.cells.profile import least_cluster_weight
from pgclust_engine.common.cells.resolution import fitting_size, typical_side
from pgclust_engine.common.cells.sparse import Cells, admit, tally, typical_weight
from pgclust_engine.common.cells.stencil import ball, too_many_neighbours
from pgclust_engine.common.cells.stored import LabelledCells, stored_cells
from pgclust_engine.common.contract import Advice, Algorithm, Clustering, Dataset, Model
from pgclust_engine.common.signature import algorithm_function
from pgclust_engine.kernels.arrays import Bytes, Ints, Matrix
from pgclust_engine.kernels.sorting import take
from pgclust_engine.neighbors.space import Metric
from pgclust_engine.runtime.job import Job

MAX_DIMS = 6
# Eps in cells: by default, and at most.
_RADIUS = 2
MAX_RADIUS = 1000

check_dimensions = grid_dimension_limit("sting", MAX_DIMS)


@dataclass(frozen=True)
class Parameters:
    """The arguments of sting()."""

    eps: float | None = None
    min_points: float | None = None
    cell_size: float | None = None
    min_cells: int = 1


def parse(arguments: Arguments) -> Parameters:
    """Read and check the arguments."""
    eps, min_points, cell_size = map(arguments.optional_positive, ("eps", "min_points", "cell_size"))
    if eps and cell_size and eps / cell_size > MAX_RADIUS:
        raise too_many_neighbours(eps / cell_size)
    return Parameters(eps, min_points, cell_size, arguments.integer("min_cells", 1))


def _scales(points: Matrix, box: Box, parameters: Parameters, unit: float, job: Job) -> tuple[float, float]:
    """The cell size, and eps in cells. As in the paper, eps reaches at least the next cell."""
    eps, size = parameters.eps, parameters.cell_size
    if size is not None:
        return size, _RADIUS if eps is None else max(eps / size, 1.0)
    if eps is not None:
        return eps / _RADIUS, _RADIUS
    rows = parameters.min_points and min(parameters.min_points / unit, len(points))
    side = typical_side(points, box, job, rows)
    return fitting_size(box, side / _RADIUS, _RADIUS, job), _RADIUS


def cluster(data: Dataset, parameters: Parameters, job: Job) -> Clustering:
    """Find the dense cells from the top down, and join them into regions."""
    check_dimensions(data.space.dims, parameters)
    points, unit = data.matrix(job), typical_weight(data.weights)
    job.reserve(17 * len(points), "the rows' cells")
    box = bounding_box(points, job)
    size, radius = _scales(points, box, parameters, unit, job)
    frame = frame_over(box, size, math.ceil(radius))
    stencil = ball(frame, radius)
    leaf_of_row = keys_of(points, frame, job)
    leaves = tally(leaf_of_row, data.weights, job)
    admit(len(leaves.keys), job)
    min_points, min_weight = parameters.min_points, 0.0
    if min_points is None:
        total = leaves.values.sum()
        noise = background_share(points, data.weights, box) * total / box.sides_in_cells(size).prod()
        min_points = choose_min_points(leaves, stencil, float(noise), unit, job)
        min_weight = least_cluster_weight(total, unit)
    job.host.debug(f"eps {show(radius * size)}, min_points {show(min_points)}, cell_size {show(size)}")
    layers = build_layers(frame, leaves, job)
    verdicts = descend(frame, layers, radius, min_points, job)
    relevant = Cells(leaves.keys[verdicts[-1].relevant], leaves.values[verdicts[-1].relevant])
    dense = LabelledCells(frame, *connect(relevant, stencil, parameters.min_cells, min_weight, job))
    labelled = label_cells(leaves.keys, dense, stencil, job)
    answer = Answer(radius * size, min_points, layers, verdicts, dense, leaf_of_row, labelled.labels)
    return Clustering(
        *_of_rows(labelled, leaf_of_row, job),
        tables={
            "cells": lambda: cell_table(points, data.weights, answer, job),
            "regions": lambda: region_table(answer, job),
        },
        model=lambda: {**dense.model(), "radius": np.array([radius], np.float64)},
    )


def predict(model: Model, data: Dataset, parameters: Parameters, job: Job) -> Clustering:
    """Label new rows by the nearest dense cell within eps."""
    dense = stored_cells(model, data)
    radius = float(model_arrays.floats(model, "radius", (1,), 1, min(dense.frame.margin, MAX_RADIUS))[0])
    cell_of_row = keys_of(data.matrix(job), dense.frame, job)
    labelled = label_cells(tally(cell_of_row, None, job).keys, dense, ball(dense.frame, radius), job)
    return Clustering(*_of_rows(labelled, cell_of_row, job))


def _of_rows(cells: Clustering, cell_of_row: Ints, job: Job) -> tuple[Ints, Bytes]:
    assert cells.kinds is not None
    return take(cells.labels, cell_of_row, job), take(cells.kinds, cell_of_row, job)


_ADVICE = Advice(
    all_noise="Raise eps, or lower min_points or min_cells.", one_cluster="Lower eps or raise min_points."
)
_FUNCTION = algorithm_function(
    "sting",
    "STING: dense regions, found from the top of a hierarchy of cells",
    "eps float8 = NULL, min_points float8 = NULL, cell_size float8 = NULL, min_cells integer = 1",
    metric=False,
)
_CELLS = _FUNCTION.further(
    "cells",
    "the hierarchy of cells that sting() searches with the same arguments, and their statistics",
    "level integer, cell bigint, parent bigint, lower float8[], upper float8[], n bigint, weight float8, "
    "mean float8[], deviation float8[], minimum float8[], maximum float8[], distribution text[], "
    "examined boolean, relevant boolean, cluster integer",
)
_REGIONS = _FUNCTION.further(
    "regions",
    "the dense regions that sting() finds with the same arguments",
    "cluster integer, cells bigint, n bigint, weight float8, lower float8[], upper float8[], eps float8, "
    "min_points float8, cell_size float8",
    order_by="cluster",
)
ALGORITHM = Algorithm(
    [_FUNCTION, _CELLS, _REGIONS],
    parse,
    cluster,
    predict,
    (Metric.euclidean,),
    _ADVICE,
    check_dimensions,
    brief_when_tiny=True,
)
