"""Identical rows. Methods that look at every pair would spend quadratic time on them, so they see each once."""

import numpy as np

from pgclust_engine.kernels.arrays import Floats, Ints, Matrix, Stop, WordMatrix
from pgclust_engine.kernels.intrinsics import stopped
from pgclust_engine.kernels.jit import kernel
from pgclust_engine.kernels.sorting import stable_sort
from pgclust_engine.neighbors.space import Space
from pgclust_engine.runtime.job import Job

_MIXER = np.uint64(0x9E3779B97F4A7C15)


def first_copies(space: Space, starts: Ints, job: Job) -> Ints:
    """For each row, the first row of its partition with the same features and time."""
    slot_count = 1 << (2 * len(space)).bit_length()
    with job.reserve(8 * (slot_count + len(space)), "finding duplicates"):
        first, slots = np.empty(len(space), np.int64), np.full(slot_count, -1)
        times = np.empty(0) if space.times is None else space.times
        words = np.ascontiguousarray(space.features).view(np.uint32)
        job.run(_find_first_copies, words, times, starts, slots, first)
        return first


@kernel
def _find_first_copies(
    stop: Stop, words: WordMatrix, times: Floats, starts: Ints, slots: Ints, first: Ints
) -> None:
    for partition in range(len(starts) - 1):
        for row in range(starts[partition], starts[partition + 1]):
            if stopped(stop):
                return
            code = np.uint64(partition) ^ np.uint64(np.int64(times[row]) if len(times) else 0)
            for k in range(words.shape[1]):
                code = (code ^ np.uint64(words[row, k])) * _MIXER
                code ^= code >> np.uint64(29)
            slot = np.int64(code >> np.uint64(1)) & (len(slots) - 1)
            while slots[slot] >= 0:
                other = slots[slot]
                same = other >= starts[partition] and (len(times) == 0 or times[other] == times[row])
                for k in range(words.shape[1]):
                    if not same:
                        break
                    same = words[other, k] == words[row, k]
                if same:
                    break
                slot = (slot + 1) & (len(slots) - 1)
            if slots[slot] < 0:
                slots[slot] = row
            first[row] = slots[slot]


def partition_numbers(starts: Ints) -> Ints:
    """Expand the bounds of the partitions into each row's partition."""
    return np.repeat(np.arange(len(starts) - 1), np.diff(starts))


class CopyFinder:
    """Finds the stored row with the very same features, time and partition."""

    def __init__(self, space: Space, starts: Ints, job: Job) -> None:
        self._space = space
        self._job = job
        self._width = space.features.shape[1] + 2
        job.reserve(40 * len(space), "the model's index")
        self._partition = partition_numbers(starts)
        codes = np.empty(len(space), np.int64)
        for part in job.slices(len(space), self._width):
            codes[part] = _hashes(_values(space, self._partition, part))
        self._codes, self._rows = stable_sort(codes, job)

    def find(self, space: Space, partition: Ints) -> Ints:
        """Return each new row's stored copy, or -1."""
        found = np.full(len(space), -1)
        for part in self._job.slices(len(space), self._width):
            values = _values(space, partition, part)
            codes = _hashes(values)
            # In order, the searches stay in the cache.
            rows = np.argsort(codes)
            positions = np.searchsorted(self._codes, codes[rows])
            while len(rows):
                rows, positions = rows[positions < len(self._codes)], positions[positions < len(self._codes)]
                alike = self._codes[positions] == codes[rows]
                rows, positions = rows[alike], positions[alike]
                stored = self._rows[positions]
                same = (_values(self._space, self._partition, stored) == values[rows]).all(axis=1)
                found[part.start + rows[same]] = stored[same]
                rows, positions = rows[~same], positions[~same] + 1
                self._job.check()
        return found


def _values(space: Space, partition: Ints, rows: Ints | slice) -> Matrix:
    times = [] if space.times is None else [space.times[rows]]
    values = np.column_stack([space.features[rows], partition[rows], *times])
    # Adding zero turns -0.0 into 0.0.
    return values.astype(np.float64, order="C") + 0.0


def _hashes(values: Matrix) -> Ints:
    bits = np.arange(1, values.shape[1] + 1, dtype=np.uint64) * _MIXER
    bits = bits + np.frombuffer(values, np.uint64).reshape(values.shape)
    for shift in (32, 29, 32):
        bits ^= bits >> np.uint64(shift)
        bits *= _MIXER
    return np.einsum("ij->i", bits).view(np.int64)  # type: ignore[no-any-return]
