"""Identical rows. Methods that look at every pair would spend quadratic time on them, so they see each once."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from pgclust_engine.kernels.arrays import Floats, Ints, Stop, WordMatrix
from pgclust_engine.kernels.intrinsics import stopped
from pgclust_engine.kernels.jit import kernel
from pgclust_engine.kernels.sorting import take
from pgclust_engine.neighbors.density import Density, DensityQuery, WeightUnits
from pgclust_engine.neighbors.space import Space
from pgclust_engine.runtime.job import Job


def first_copies(space: Space, starts: Ints, job: Job) -> Ints:
    """For each row, the first row of its partition with the same features and time."""
    slot_count = 1 << (2 * len(space)).bit_length()
    with job.reserve(8 * (slot_count + len(space)), "finding duplicates"):
        first, slots = np.empty(len(space), np.int64), np.full(slot_count, -1)
        times = np.empty(0) if space.times is None else space.times
        job.run(
            _find_first_copies,
            np.ascontiguousarray(space.features).view(np.uint32),
            times,
            starts,
            slots,
            first,
        )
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
                code = (code ^ np.uint64(words[row, k])) * np.uint64(0x9E3779B97F4A7C15)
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


@kernel
def _gather_mass(stop: Stop, mass: WeightUnits, first: Ints, units: Ints) -> None:
    for row in range(len(first)):
        units[first[row]] = min(units[first[row]] + (mass.units[row] if len(mass.units) else 1), mass.need)


def on_distinct_rows(
    query: DensityQuery, job: Job, solve: Callable[[DensityQuery, Ints], Density]
) -> Density:
    """Let `solve` look at the given rows alone, each with the mass of its copies, and give the copies its answer."""
    job.reserve(41 * len(query.space), "the labels")
    first = first_copies(query.space, query.starts, job)
    rows = np.flatnonzero(first == np.arange(len(first)))
    if len(rows) == len(first):
        return solve(query, rows)
    units = np.zeros(len(first), np.int64)
    job.run(_gather_mass, query.mass, first, units)
    density = solve(replace(query, mass=WeightUnits(units, query.mass.need)), rows)
    return Density(take(density.core, first, job), take(density.component, first, job))
