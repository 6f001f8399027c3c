"""Dense leaves, joined into regions."""

from dataclasses import dataclass

import numpy as np

from pgclust_engine.algorithms.sting.pyramid import Layer, Verdict, nearest_cells
from pgclust_engine.common.cells.merging import merge_cells
from pgclust_engine.common.cells.sparse import Cells, labels_at
from pgclust_engine.common.cells.stencil import Stencil
from pgclust_engine.common.cells.stored import LabelledCells
from pgclust_engine.common.cells.summary import consecutive
from pgclust_engine.common.contract import BORDER, CORE, NOISE, Clustering
from pgclust_engine.kernels.arrays import Ints
from pgclust_engine.kernels.sorting import take
from pgclust_engine.runtime.job import Job


@dataclass(frozen=True)
class Answer:
    """All that a search found, for the tables."""

    eps: float
    min_points: float
    layers: list[Layer]
    verdicts: list[Verdict]
    dense: LabelledCells
    leaf_of_row: Ints
    leaf_labels: Ints


def connect(dense: Cells, stencil: Stencil, min_cells: int, min_weight: float, job: Job) -> tuple[Ints, Ints]:
    """The keys of the cells in regions that are large enough, and their regions. The heaviest has enough weight."""
    keys = dense.keys
    regions = consecutive(merge_cells(keys, np.arange(len(keys)), stencil, job).clusters(len(keys)))
    weights = np.bincount(regions, dense.values)
    large = (np.bincount(regions) >= min_cells) & (weights >= min(min_weight, weights.max(initial=0)))
    kept = take(large, regions, job)
    return keys[kept], take(np.cumsum(large) - 1, regions[kept], job)


def label_cells(keys: Ints, dense: LabelledCells, stencil: Stencil, job: Job) -> Clustering:
    """Label cells by the nearest dense cell within eps. One that is not dense itself is a border."""
    positions = nearest_cells(dense.keys, keys, stencil, job)
    kinds = np.full(len(keys), NOISE, np.uint8)
    kinds[positions >= 0] = BORDER
    kinds[(positions >= 0) & (labels_at(dense.keys, positions, job) == keys)] = CORE
    return Clustering(labels_at(dense.labels, positions, job), kinds)
