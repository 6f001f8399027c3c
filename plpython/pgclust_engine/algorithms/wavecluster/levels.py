"""The transform's levels, and the connected components of each."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from pgclust_engine.algorithms.wavecluster.transform import Wavelet, coarsen
from pgclust_engine.common.cells.frame import Box, Frame, keys_of
from pgclust_engine.common.cells.merging import merge_cells
from pgclust_engine.common.cells.profile import DensityProfile
from pgclust_engine.common.cells.sparse import ROUNDING, Cells, admit, labels_at, positions_in, tally
from pgclust_engine.common.cells.stencil import touching
from pgclust_engine.common.cells.stored import LabelledCells
from pgclust_engine.common.cells.summary import consecutive
from pgclust_engine.kernels.arrays import Floats, Ints, Matrix
from pgclust_engine.kernels.sorting import put, stable_order, take
from pgclust_engine.runtime.job import Job


@dataclass(frozen=True)
class Level:
    """The coefficients at one resolution."""

    number: int
    frame: Frame
    cells: Cells


@dataclass(frozen=True)
class Components:
    """The connected significant cells of one level."""

    threshold: float
    # For each of the level's cells: 0, 1, 2, ... by falling peak, or -1.
    labels: Ints
    significant: LabelledCells


@dataclass(frozen=True)
class Signal:
    """The rows on their grid, as the input of the transform."""

    points: Matrix
    weights: Floats | None
    typical_weight: float
    background_share: float
    box: Box
    frame: Frame
    wavelet: Wavelet

    def levels(self, job: Job) -> Iterator[Level]:
        """Yield ever coarser levels without end. Level 0 is the grid itself."""
        level = Level(0, self.frame, tally(keys_of(self.points, self.frame, job), self.weights, job))
        while True:
            with job.scope():
                admit(len(level.cells.keys), job)
            yield level
            level = Level(level.number + 1, *coarsen(level.frame, level.cells, self.wavelet, job))

    def components(self, level: Level, threshold: float | None, job: Job) -> Components:
        """Connect a level's significant cells."""
        keys, values = level.cells
        admit(len(keys), job)
        order = stable_order(-values, job)
        profile = self._profile(level, take(values, order, job))
        if threshold is None:
            # The filter's negative taps meet in faint echoes where there are no rows.
            count = profile.above_background(self.typical_weight / 2)
        else:
            count = profile.count_from(threshold * ROUNDING)
        merges = merge_cells(keys, order[:count], touching(level.frame), job)
        if threshold is None:
            peaks = profile.distinct_clusters(count, merges, self.typical_weight, job)
            threshold = float(profile.densities[count - 1]) if count else math.nan
        else:
            peaks = merges.clusters(count)
        labels = np.full(len(keys), -1)
        put(labels, order[:count], consecutive(peaks), job)
        significant = LabelledCells(level.frame, keys[labels >= 0], labels[labels >= 0])
        return Components(threshold, labels, significant)

    def _profile(self, level: Level, values: Floats) -> DensityProfile:
        gain = (sum(tap * tap for tap in self.wavelet.taps) / 2) ** len(self.frame.shape)
        volume = float(self.box.sides_in_cells(level.frame.cell_size).prod())
        scatter = self.typical_weight * (gain if level.number else 1)
        return DensityProfile(values, values, self.background_share * float(values.sum()) / volume, scatter)


def label_rows(points: Matrix, cells: LabelledCells, job: Job) -> Ints:
    """Label each row by its cell, or -1."""
    positions = positions_in(cells.keys, cells.keys, keys_of(points, cells.frame, job), job)
    return labels_at(cells.labels, positions, job)
