"""STING's hierarchy of cells, and the search for dense cells from its top."""

import math
from dataclasses import dataclass

import numpy as np

from pgclust_engine.common.cells.frame import Frame
from pgclust_engine.common.cells.sparse import ROUNDING, Cells, first_at_least, tally
from pgclust_engine.common.cells.stencil import Stencil, ball
from pgclust_engine.kernels.arrays import Floats, Ints, Mask, Stop
from pgclust_engine.kernels.jit import kernel
from pgclust_engine.kernels.sorting import take
from pgclust_engine.runtime.job import Job


@dataclass(frozen=True)
class Layer:
    """One level of cells, which are `span` leaves wide. Its keys have the leaves' strides."""

    span: int
    cells: Cells
    # Each cell's position in the layer above; -1 for the root.
    parents: Ints


@dataclass(frozen=True)
class Verdict:
    """What the search found of each cell of a layer."""

    examined: Mask
    # Whether the cell can hold a dense leaf. For a leaf: whether it is dense.
    relevant: Mask


def build_layers(frame: Frame, leaves: Cells, job: Job) -> list[Layer]:
    """Sum the leaves into ever coarser layers, and return them from the root down."""
    layers, cells, span = [], leaves, 1
    while len(cells.keys) > 1:
        job.reserve(26 * len(cells.keys), "the hierarchy of cells")
        parents = np.empty(len(cells.keys), np.int64)
        for some in job.slices(len(parents), 4):
            parents[some] = frame.keys(frame.cells(cells.keys[some], job) >> 1)
        layers.append(Layer(span, cells, parents))
        cells, span = tally(parents, cells.values, job), span * 2
    return [Layer(span, cells, np.array([-1])), *reversed(layers)]


def descend(frame: Frame, layers: list[Layer], radius: float, min_points: float, job: Job) -> list[Verdict]:
    """Search the layers from the root for dense leaves.

    Only the children of relevant cells are examined: the weight within eps of a cell bounds that of its leaves.
    """
    verdicts, above, need = [], np.ones(1, np.bool_), min_points * ROUNDING
    for layer in layers:
        examined, relevant = take(above, layer.parents, job), np.zeros(len(layer.parents), np.bool_)
        positions = np.flatnonzero(examined)
        stencil = ball(frame, radius, layer.span)
        relevant[positions] = weight_around(layer.cells, positions, stencil, job, need) >= need
        verdicts.append(Verdict(examined, relevant))
        above = relevant
    return verdicts


def weight_around(
    cells: Cells, positions: Ints, stencil: Stencil, job: Job, enough: float = math.inf
) -> Floats:
    """The weight under the stencil at each of the positions. Counting stops at `enough`."""
    sums = np.empty(len(positions))
    job.split(_weigh, len(positions), stencil.grain, cells, positions, stencil, enough, sums)
    return sums


def nearest_cells(keys: Ints, wanted: Ints, stencil: Stencil, job: Job) -> Ints:
    """For each wanted key, the position of the nearest of `keys` under the stencil, or -1. Ties go to the first."""
    positions = np.empty(len(wanted), np.int64)
    job.split(_nearest, len(wanted), stencil.grain, keys, wanted, stencil, positions)
    return positions


@kernel
def _weigh(
    stop: Stop,
    start: int,
    end: int,
    cells: Cells,
    positions: Ints,
    stencil: Stencil,
    enough: float,
    sums: Floats,
) -> None:
    keys = cells.keys
    for entry in range(start, end):
        total = 0.0
        for run in range(len(stencil.middles)):
            middle = keys[positions[entry]] + stencil.middles[run]
            position = first_at_least(keys, middle - stencil.halves[run])
            while position < len(keys) and keys[position] <= middle + stencil.halves[run]:
                total += cells.values[position]
                position += 1
            if total >= enough:
                break
        sums[entry] = total


@kernel
def _nearest(
    stop: Stop, start: int, end: int, keys: Ints, wanted: Ints, stencil: Stencil, positions: Ints
) -> None:
    for entry in range(start, end):
        best, best_square = -1, 2**62
        for run in range(len(stencil.middles)):
            if wanted[entry] < 0 or stencil.squares[run] > best_square:
                break
            middle = wanted[entry] + stencil.middles[run]
            after = first_at_least(keys, middle)
            for position in range(max(after - 1, 0), min(after + 1, len(keys))):
                offset = abs(keys[position] - middle)
                if offset <= stencil.halves[run]:
                    square = stencil.squares[run] + offset * offset
                    if square < best_square or (square == best_square and position < best):
                        best, best_square = position, square
        positions[entry] = best
