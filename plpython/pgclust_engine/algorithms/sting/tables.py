"""STING's hierarchy and regions as rows."""

from typing import Any

import numpy as np

from pgclust_engine.algorithms.sting.regions import Answer
from pgclust_engine.algorithms.sting.statistics import DISTRIBUTIONS, measure
from pgclust_engine.common.cells.sparse import labels_at
from pgclust_engine.common.cells.summary import BYTES_PER_VALUE, corners, region_bounds, totals
from pgclust_engine.common.contract import Labels, Lengths, Positions, Table
from pgclust_engine.kernels.arrays import Floats, Matrix
from pgclust_engine.kernels.sorting import take
from pgclust_engine.runtime.job import Job


def cell_table(points: Matrix, weights: Floats | None, answer: Answer, job: Job) -> Table:
    """Describe each cell. They are numbered from the root, which is cell 0 at level 0."""
    frame, layers = answer.dense.frame, answer.layers
    firsts = np.cumsum([0, *(len(layer.parents) for layer in layers)])
    table_bytes = BYTES_PER_VALUE * firsts[-1] * (6 + 4 * points.shape[1])
    job.reserve(32 * len(points) + table_bytes, "the table of cells")
    levels: list[dict[str, Any]] = []
    cell_of = answer.leaf_of_row
    for level in reversed(range(len(layers))):
        layer, verdict = layers[level], answer.verdicts[level]
        count, cells = len(layer.parents), frame.cells(layer.cells.keys, job)
        columns = {
            "level": np.full(count, level),
            "cell": firsts[level] + np.arange(count),
            "parent": layer.parents + (firsts[level - 1] if level else 0),
            "lower": frame.corner(cells * layer.span),
            "upper": frame.corner((cells + 1) * layer.span),
            "weight": layer.cells.values,
            "examined": verdict.examined,
            "relevant": verdict.relevant,
            "cluster": answer.leaf_labels if layer.span == 1 else np.full(count, -1),
        }
        levels.insert(0, columns | measure(points, weights, cell_of, count, job)._asdict())
        cell_of = take(layer.parents, cell_of, job)
    table = {name: np.concatenate([level[name] for level in levels]) for name in levels[0]}
    distributions = take(np.array(DISTRIBUTIONS, object), table["distribution"].ravel(), job)
    return {
        **table,
        "parent": np.where(table["parent"] < 0, np.array(None), table["parent"]),
        **{name: Positions(table[name]) for name in ("lower", "upper", "mean", "minimum", "maximum")},
        "deviation": Lengths(table["deviation"]),
        "distribution": distributions.reshape(table["distribution"].shape),
        "cluster": Labels(table["cluster"]),
    }


def region_table(answer: Answer, job: Job) -> Table:
    """Describe each dense region."""
    frame, keys, regions = answer.dense
    count = int(regions.max(initial=-1)) + 1
    job.reserve(8 * len(answer.leaf_of_row) + BYTES_PER_VALUE * count * (7 + len(frame.shape)), "the regions")
    return {
        "cluster": Labels(np.arange(count)),
        "cells": np.bincount(regions, minlength=count),
        "n": totals(labels_at(answer.leaf_labels, answer.leaf_of_row, job), None, count, job).astype(
            np.int64
        ),
        "weight": totals(answer.leaf_labels, answer.layers[-1].cells.values, count, job),
        **corners(*region_bounds(frame, keys, regions, count, job)),
        "eps": np.full(count, answer.eps),
        "min_points": np.full(count, answer.min_points),
        "cell_size": np.full(count, frame.size),
    }
