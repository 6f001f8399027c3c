"""GRIDCLUS: Schikuta, "Grid-Clustering: An Efficient Hierarchical Clustering Method for Very Large Data Sets" (1996).

Departures: the grid file is loaded at once, by halving, so it does not depend on the order of the rows. Empty halves
belong to no block. Labels come from cutting the hierarchy at min_density or, without it, from leaving out
the merges of clusters whose peaks are distinct.
"""

import math
from dataclasses import dataclass

import numpy as np

from pgclust_engine.algorithms.grid_cluster.grid_file import BITS, MAX_DIMS, Blocks, keys_of, split
from pgclust_engine.algorithms.grid_cluster.hierarchy import block_table, build, merge_table
from pgclust_engine.common import model_arrays
from pgclust_engine.common.arguments import Arguments, show
from pgclust_engine.common.cells.background import background_share
from pgclust_engine.common.cells.frame import Box, bounding_box, grid_dimension_limit
from pgclust_engine.common.cells.profile import DensityProfile
from pgclust_engine.common.cells.sparse import ROUNDING, labels_at, positions_in, tally, typical_weight
from pgclust_engine.common.cells.stored import ascending_keys
from pgclust_engine.common.cells.summary import totals
from pgclust_engine.common.contract import Advice, Algorithm, Clustering, Dataset, Model
from pgclust_engine.common.signature import algorithm_function
from pgclust_engine.kernels.sorting import put, take
from pgclust_engine.neighbors.space import Metric
from pgclust_engine.runtime.job import Job

# Blocks are little more than half full, so their counts vary this much more than full ones would.
_BLOCK_SCATTER = 1.7

check_dimensions = grid_dimension_limit("grid_cluster", MAX_DIMS)


@dataclass(frozen=True)
class Parameters:
    """The arguments of grid_cluster()."""

    block_size: int | None = None
    min_density: float | None = None


def parse(arguments: Arguments) -> Parameters:
    """Read and check the arguments."""
    block_size = arguments.optional_integer("block_size", 1)
    min_density = arguments.number("min_density", 0) if arguments.given("min_density") else None
    return Parameters(block_size, min_density)


def default_block_size(distinct_rows: int) -> int:
    """Choose the capacity of a block, which grows with the cube root of the rows."""
    size = max(round(0.55 * math.cbrt(distinct_rows)), 6)
    return max(min(size, distinct_rows // 4), 1)


def cluster(data: Dataset, parameters: Parameters, job: Job) -> Clustering:
    """Split the rows into blocks, and merge neighbouring blocks from the densest down."""
    check_dimensions(data.space.dims, parameters)
    points, unit = data.matrix(job), typical_weight(data.weights)
    job.reserve(48 * len(points), "the grid file")
    box = bounding_box(points, job)
    key_of_row = keys_of(points, box, job)
    keys, copies = tally(key_of_row, None, job)
    capacity = parameters.block_size or default_block_size(len(keys))
    blocks = split(keys, copies, box, capacity, job)
    block_of_row = take(positions_in(blocks.firsts, blocks.lasts, keys, job), key_of_row, job)
    counts = totals(block_of_row, None, len(blocks.firsts), job)
    weights = counts if data.weights is None else totals(block_of_row, data.weights, len(counts), job)
    tree = build(blocks, weights, box, job)
    # Uneven weights count like fewer rows.
    scatter = _BLOCK_SCATTER / capacity * len(points) * (unit / (float(weights.sum()) or 1))
    noise = background_share(points, data.weights, box)
    profile = DensityProfile(tree.densities, tree.weights, noise, min(scatter, 4), relative=True)
    if parameters.min_density is None:
        dense = profile.above_background(0)
        peaks = profile.distinct_clusters(dense, tree.merges, unit, job)
    else:
        dense = profile.count_from(parameters.min_density * ROUNDING)
        peaks = tree.merges.clusters(dense)
    least = tree.densities[dense - 1] if dense else math.nan
    job.host.debug(f"block_size {capacity}, min_density {show(least)}")
    labels = np.full(len(counts), -1)
    put(labels, tree.order[:dense], peaks, job)
    tables = {
        "blocks": lambda: block_table(blocks, box, tree, counts, labels, job),
        "merges": lambda: merge_table(tree, counts, labels, job),
    }

    def model() -> Model:
        return {"labels": labels, "firsts": blocks.firsts, "depths": blocks.depths, "box": np.array(box)}

    return Clustering(take(labels, block_of_row, job), tables=tables, model=model)


def predict(model: Model, data: Dataset, parameters: Parameters, job: Job) -> Clustering:
    """Label new rows by the block that they fall in."""
    check_dimensions(data.space.dims, parameters)
    labels, points = model_arrays.labels(model), data.matrix(job)
    box = Box(*model_arrays.floats(model, "box", (2, points.shape[1])))
    model_arrays.require((box.low <= box.high).all(), 'Array "box" ends before it starts.')
    firsts = ascending_keys(model, "firsts", len(labels), 2**BITS)
    blocks = Blocks(firsts, model_arrays.integers(model, "depths", (len(labels),), 0, BITS))
    model_arrays.require((blocks.lasts[:-1] < blocks.firsts[1:]).all(), "Two blocks overlap.")
    positions = positions_in(blocks.firsts, blocks.lasts, keys_of(points, box, job), job)
    return Clustering(labels_at(labels, positions, job))


_ADVICE = Advice(all_noise="Lower min_density.", one_cluster="Raise min_density or lower block_size.")
_FUNCTION = algorithm_function(
    "grid_cluster",
    "grid clustering: the blocks of a grid file, merged with their neighbours in order of density",
    "block_size integer = NULL, min_density float8 = NULL",
    metric=False,
)
_BLOCKS = _FUNCTION.further(
    "blocks",
    "the blocks that grid_cluster() merges with the same arguments, the densest first",
    "block integer, n bigint, weight float8, density float8, lower float8[], upper float8[], cluster integer",
)
_MERGES = _FUNCTION.further(
    "merges",
    "the whole hierarchy of merges behind grid_cluster() with the same arguments",
    "step integer, block integer, density float8, absorbed integer, absorbed_by integer, absorbed_n bigint, "
    "n bigint, cluster integer",
)
ALGORITHM = Algorithm(
    [_FUNCTION, _BLOCKS, _MERGES],
    parse,
    cluster,
    predict,
    (Metric.euclidean,),
    _ADVICE,
    check_dimensions,
    brief_when_tiny=True,
)
