"""The low-pass band of a discrete wavelet transform, on a sparse grid that is zero everywhere else."""

from typing import NamedTuple

import numpy as np

from pgclust_engine.common.cells.frame import Frame
from pgclust_engine.common.cells.sparse import MAX_CELLS, Cells, tally
from pgclust_engine.runtime.errors import LimitExceeded
from pgclust_engine.runtime.job import Job


class Wavelet(NamedTuple):
    """A low-pass filter."""

    # Coefficient k is the sum of taps[j] * cell[2 * k + 1 - j]. They add up to 2, so it stays a count of rows.
    taps: tuple[float, ...]
    # By how many cells the coefficients' grid starts before the grid that it is made from.
    lead: float


WAVELETS = {"haar": Wavelet((1.0, 1.0), 0.0), "cdf22": Wavelet((0.0, -0.25, 0.5, 1.5, 0.5, -0.25), 2.5)}


def coarsen(frame: Frame, cells: Cells, wavelet: Wavelet, job: Job) -> tuple[Frame, Cells]:
    """The next level. Its keys have the same strides, and its cells are centred on what they average."""
    for axis in range(len(frame.shape)):
        cells = _filter(frame, cells, axis, np.array(wavelet.taps), job)
    return frame._replace(shift=frame.shift + wavelet.lead / frame.scale, scale=frame.scale / 2), cells


def _filter(frame: Frame, cells: Cells, axis: int, taps: np.ndarray, job: Job) -> Cells:
    stride, radix, reached = frame.strides[axis], frame.radixes[axis], np.arange(len(taps) // 2)
    with job.reserve(16 * len(cells.keys) * (2 * len(reached) + 1), "the wavelet transform"):
        keys = np.empty((len(cells.keys), len(reached)), np.int64)
        values = np.empty(keys.shape)
        for some in job.slices(len(keys), 4):
            cell = cells.keys[some, None] // stride % radix - frame.margin
            coefficient = (cell >> 1) + reached
            keys[some] = cells.keys[some, None] + (coefficient - cell) * stride
            values[some] = cells.values[some, None] * taps[2 * coefficient + 1 - cell]
        summed = tally(keys.ravel(), values.ravel(), job)
    kept = summed.values != 0
    if np.count_nonzero(kept) > MAX_CELLS:
        raise LimitExceeded(
            f"the wavelet transform has more than the limit of {MAX_CELLS} coefficients",
            hint="Use larger cells or wavelet => 'haar', or use dbscan.",
        )
    return Cells(summed.keys[kept], summed.values[kept])
