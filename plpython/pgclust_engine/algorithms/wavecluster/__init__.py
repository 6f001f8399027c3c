"""WaveCluster: Sheikholeslami, Chatterjee and Zhang, "WaveCluster: A Multi-Resolution Clustering Approach for Very
Large Spatial Databases" (1998).

Departures: only occupied cells are stored, and only the low-pass band is computed, as clusters come from it alone.
A row takes the coefficient whose centre is nearest, which undoes the filter's shift. Cells are cubes. Without a
threshold, all cells above the noise are significant, and a component is split between peaks that are distinct.
"""

from dataclasses import dataclass
from itertools import islice

from pgclust_engine.algorithms.wavecluster.levels import Signal, label_rows
from pgclust_engine.algorithms.wavecluster.tables import cell_table, level_table
from pgclust_engine.algorithms.wavecluster.transform import WAVELETS
from pgclust_engine.common.arguments import Arguments, show
from pgclust_engine.common.cells.background import background_share
from pgclust_engine.common.cells.frame import bounding_box, frame_over, grid_dimension_limit
from pgclust_engine.common.cells.resolution import fitting_size, typical_side
from pgclust_engine.common.cells.sparse import typical_weight
from pgclust_engine.common.cells.stored import stored_cells
from pgclust_engine.common.contract import Advice, Algorithm, Clustering, Dataset, Model
from pgclust_engine.common.signature import algorithm_function
from pgclust_engine.neighbors.space import Metric
from pgclust_engine.runtime.job import Job

MAX_DIMS = 6
MAX_LEVEL = 30
_SPELLINGS = {"cdf(2,2)": "cdf22", "bior2.2": "cdf22"}

check_dimensions = grid_dimension_limit("wavecluster", MAX_DIMS)


@dataclass(frozen=True)
class Parameters:
    """The arguments of wavecluster()."""

    cell_size: float | None = None
    threshold: float | None = None
    wavelet: str = "haar"
    level: int = 1


def parse(arguments: Arguments) -> Parameters:
    """Read and check the arguments."""
    spelled = "".join(arguments.text("wavelet").lower().split())
    cell_size, threshold = map(arguments.optional_positive, ("cell_size", "threshold"))
    wavelet = _SPELLINGS.get(spelled) or arguments.choice("wavelet", list(WAVELETS))
    return Parameters(cell_size, threshold, wavelet, arguments.integer("level", 0, MAX_LEVEL))


def cluster(data: Dataset, parameters: Parameters, job: Job) -> Clustering:
    """Transform the grid, and label each row by the component of its coefficient."""
    check_dimensions(data.space.dims, parameters)
    points = data.matrix(job)
    job.reserve(16 * len(points), "the rows' cells")
    box = bounding_box(points, job)
    size = parameters.cell_size or fitting_size(box, typical_side(points, box, job) / 2, 1, job)
    frame, wavelet = frame_over(box, size, 1), WAVELETS[parameters.wavelet]
    noise = background_share(points, data.weights, box)
    signal = Signal(points, data.weights, typical_weight(data.weights), noise, box, frame, wavelet)
    level = next(islice(signal.levels(job), parameters.level, None))
    found = signal.components(level, parameters.threshold, job)
    job.host.debug(f"cell_size {show(size)}, threshold {show(found.threshold)}")
    tables = {
        "cells": lambda: cell_table(level, found, job),
        "levels": lambda: level_table(signal, parameters.level, parameters.threshold, job),
    }
    labels = label_rows(points, found.significant, job)
    return Clustering(labels, tables=tables, model=found.significant.model)


def predict(model: Model, data: Dataset, parameters: Parameters, job: Job) -> Clustering:
    """Label new rows by the cell that they fall in."""
    return Clustering(label_rows(data.matrix(job), stored_cells(model, data), job))


_ADVICE = Advice(
    all_noise="Lower threshold or raise cell_size.",
    one_cluster="Raise threshold, or lower cell_size or level.",
)
_FUNCTION = algorithm_function(
    "wavecluster",
    "WaveCluster: connected dense cells in the wavelet transform of a grid",
    "cell_size float8 = NULL, threshold float8 = NULL, wavelet text = 'haar', level integer = 1",
    metric=False,
)
_LEVELS = _FUNCTION.further(
    "levels",
    "the connected components at every level of the transform that wavecluster() uses",
    "level integer, component integer, parent integer, cluster integer, cells bigint, n bigint, weight float8, "
    "lower float8[], upper float8[], cell_size float8, threshold float8",
)
_CELLS = _FUNCTION.further(
    "cells",
    "the wavelet coefficients that wavecluster() clusters with the same arguments",
    "cell bigint[], value float8, cluster integer, lower float8[], upper float8[]",
)
ALGORITHM = Algorithm(
    [_FUNCTION, _LEVELS, _CELLS],
    parse,
    cluster,
    predict,
    (Metric.euclidean,),
    _ADVICE,
    check_dimensions,
    brief_when_tiny=True,
)
