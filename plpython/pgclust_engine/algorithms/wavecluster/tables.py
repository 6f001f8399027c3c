"""WaveCluster's coefficients, and its components at every level, as rows."""

from typing import Any

import numpy as np

from pgclust_engine.algorithms.wavecluster.levels import Components, Level, Signal, label_rows
from pgclust_engine.common.cells.sparse import tally
from pgclust_engine.common.cells.summary import BYTES_PER_VALUE, corners, region_bounds, totals
from pgclust_engine.common.contract import Labels, Table
from pgclust_engine.kernels.arrays import Ints
from pgclust_engine.kernels.sorting import stable_order
from pgclust_engine.runtime.job import Job


def cell_table(level: Level, found: Components, job: Job) -> Table:
    """Describe each coefficient of a level."""
    job.reserve(BYTES_PER_VALUE * len(found.labels) * (2 + len(level.frame.shape)), "the table of cells")
    cells = level.frame.cells(level.cells.keys, job)
    return {
        "cell": cells,
        "value": level.cells.values,
        "cluster": Labels(found.labels),
        **corners(level.frame.corner(cells), level.frame.corner(cells + 1)),
    }


def level_table(signal: Signal, chosen: int, threshold: float | None, job: Job) -> Table:
    """Describe the components from level 1, or 0 if that is chosen, to the last at which cells can lie apart."""
    job.reserve(48 * len(signal.points), "the table of levels")
    levels: list[dict[str, Any]] = []
    finer = np.empty(0, np.int64)
    for level in signal.levels(job):
        if level.number > max(chosen, 1) and signal.box.sides_in_cells(level.frame.cell_size).max() < 3:
            break
        if level.number == 0 and chosen > 0:
            continue
        # The same density, in cells of another volume.
        growth = 2.0 ** (len(level.frame.shape) * (level.number - chosen))
        with job.scope():
            found = signal.components(level, threshold and threshold * growth, job)
            labels = label_rows(signal.points, found.significant, job)
        levels.append(_describe(signal, level, found, labels, level.number == chosen, job))
        if len(levels) > 1:
            _adopt(levels[-2]["parent"], finer, labels, job)
        finer = labels
    table = {name: np.concatenate([level[name] for level in levels]) for name in levels[0]}
    table["parent"] = np.where(table["parent"] < 0, np.array(None), table["parent"])
    return {**table, "cluster": Labels(table["cluster"]), **corners(table["lower"], table["upper"])}


def _describe(
    signal: Signal, level: Level, found: Components, labels: Ints, chosen: bool, job: Job
) -> dict[str, Any]:
    frame, keys, components = found.significant
    count = int(components.max(initial=-1)) + 1
    job.reserve(BYTES_PER_VALUE * count * (9 + len(frame.shape)), "the table of levels")
    lower, upper = region_bounds(frame, keys, components, count, job)
    return {
        "level": np.full(count, level.number),
        "component": np.arange(count),
        "parent": np.full(count, -1),
        "cluster": np.arange(count) if chosen else np.full(count, -1),
        "cells": np.bincount(components, minlength=count),
        "n": totals(labels, None, count, job).astype(np.int64),
        "weight": totals(labels, signal.weights, count, job),
        "lower": lower,
        "upper": upper,
        "cell_size": np.full(count, frame.cell_size),
        "threshold": np.full(count, found.threshold),
    }


def _adopt(parents: Ints, finer: Ints, coarser: Ints, job: Job) -> None:
    """A component's parent is the one at the next level that has most of its rows."""
    pairs = np.empty(len(finer), np.int64)
    for some in job.slices(len(pairs), 4):
        pairs[some] = np.where((finer[some] < 0) | (coarser[some] < 0), -1, finer[some] << 32 | coarser[some])
    shared = tally(pairs, None, job)
    ranked = shared.keys[stable_order(-shared.values, job)]
    ranked = ranked[ranked >= 0]
    children, first = np.unique(ranked >> 32, return_index=True)
    parents[children] = ranked[first] & (2**32 - 1)
