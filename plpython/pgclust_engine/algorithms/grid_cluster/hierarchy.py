"""Blocks in the order of their density, the merges that follow from it, and both as rows."""

from dataclasses import dataclass

import numpy as np

from pgclust_engine.algorithms.grid_cluster.grid_file import Blocks, bounds, neighbours
from pgclust_engine.common.cells.frame import Box
from pgclust_engine.common.cells.merging import Merges, merge_pairs
from pgclust_engine.common.cells.summary import BYTES_PER_VALUE, corners
from pgclust_engine.common.contract import Labels, Table
from pgclust_engine.kernels.arrays import Floats, Ints
from pgclust_engine.kernels.sorting import put, stable_order, stable_sort, take
from pgclust_engine.runtime.job import Job


@dataclass(frozen=True)
class Hierarchy:
    """The blocks by rank, the densest first and ties by key, and their merges."""

    order: Ints
    # As multiples of the bounding box's.
    densities: Floats
    weights: Floats
    merges: Merges


def build(blocks: Blocks, weights: Floats, box: Box, job: Job) -> Hierarchy:
    """Rank the blocks by density, and merge neighbours in that order."""
    densities = np.ldexp(weights / (weights.sum() or 1), blocks.depths)
    order, ranks = stable_order(-densities, job), np.empty(len(weights), np.int64)
    put(ranks, order, np.arange(len(order)), job)
    with job.reserve(2 * len(box.low) * len(order) * 40, "the neighbouring blocks"):
        ranked_pairs = ((ranks[a], ranks[b]) for a, b in neighbours(blocks, box, job))
        pairs = np.concatenate([np.maximum(a, b) * len(order) + np.minimum(a, b) for a, b in ranked_pairs])
        later, earlier = stable_sort(pairs, job)
        for some in job.slices(len(later), 4):
            later[some], earlier[some] = np.divmod(later[some], len(order))
        merges = merge_pairs(later, earlier, len(order), job)
    return Hierarchy(order, take(densities, order, job), take(weights, order, job), merges)


def block_table(blocks: Blocks, box: Box, tree: Hierarchy, counts: Floats, labels: Ints, job: Job) -> Table:
    """Describe each block, the densest first."""
    job.reserve(BYTES_PER_VALUE * len(counts) * (5 + 2 * len(box.low)), "the table of blocks")
    ranked = Blocks(take(blocks.firsts, tree.order, job), take(blocks.depths, tree.order, job))
    return {
        "block": np.arange(len(counts)),
        "n": take(counts, tree.order, job).astype(np.int64),
        "weight": tree.weights,
        "density": tree.densities,
        "cluster": Labels(take(labels, tree.order, job)),
        **corners(*bounds(ranked, box, job)),
    }


def merge_table(tree: Hierarchy, counts: Floats, labels: Ints, job: Job) -> Table:
    """Describe each merge, in order."""
    step, absorbed, into, _ = tree.merges
    job.reserve(BYTES_PER_VALUE * len(counts) * 10, "the table of merges")
    sizes, merged = take(counts, tree.order, job).astype(np.int64).tolist(), []
    for some in job.slices(len(step), 4):
        for lesser, greater in zip(absorbed[some].tolist(), into[some].tolist(), strict=True):
            sizes[greater] += sizes[lesser]
            merged.append(sizes[greater])
    return {
        "step": np.arange(len(step)),
        "block": step,
        "density": take(tree.densities, step, job),
        "absorbed": absorbed,
        "absorbed_by": into,
        # An absorbed cluster grows no further.
        "absorbed_n": take(np.array(sizes), absorbed, job),
        "n": merged,
        "cluster": Labels(take(labels, take(tree.order, step, job), job)),
    }
