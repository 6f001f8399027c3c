"""DBSCAN's model: its distinct core rows. A new row takes the cluster of the nearest one within eps.

A copy of a stored row gets that row's label, and is core if it has one. Without border rows, the model also stores
the fit's noise rows that are within eps of a core row, so that they stay noise.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from pgclust_engine.common import model_arrays
from pgclust_engine.common.contract import Clustering, Dataset, Model
from pgclust_engine.common.dbscan import core_or_border
from pgclust_engine.kernels.arrays import Ints
from pgclust_engine.kernels.sorting import take
from pgclust_engine.neighbors.density import Density
from pgclust_engine.neighbors.duplicates import CopyFinder, first_copies, partition_numbers
from pgclust_engine.neighbors.index import Purpose, Request, new_rows
from pgclust_engine.neighbors.indexes import build_index
from pgclust_engine.neighbors.space import Metric, Space
from pgclust_engine.runtime.job import Job


def build_model(data: Dataset, density: Density, eps: float, borders: bool, job: Job) -> Model:
    """Return the arrays to store."""
    job.reserve(26 * len(data), "the model")
    distinct = first_copies(data.space, data.bounds, job) == np.arange(len(data))
    kept = distinct & density.core
    if not borders:
        with job.scope():
            cores = _CoreRows(data.space, data.bounds, np.flatnonzero(kept), density.component, eps, job)
            others = np.flatnonzero(distinct & ~density.core)
            near = cores.label(_select(data.space, others, job), partition_numbers(data.bounds)[others]) >= 0
            kept[others[near]] = True
    rows = np.flatnonzero(kept)
    space = _select(data.space, rows, job)
    return {
        "features": Dataset(space).matrix(job),
        **({} if space.times is None else {"times": space.times}),
        "starts": np.searchsorted(rows, data.bounds),
        "labels": take(density.component, rows, job),
    }


class Predictor:
    """Labels batches of new rows by a model, which it checks and indexes once."""

    def __init__(self, model: Model, first_rows: Dataset, eps: float, job: Job) -> None:
        self._job = job
        labels, like = model_arrays.labels(model), first_rows.space
        starts = model_arrays.offsets(model, "starts", len(labels), len(first_rows.bounds) - 1)
        features = model_arrays.floats(model, "features", (len(labels), like.features.shape[1]))
        if like.metric is Metric.cosine:
            model_arrays.require(features.any(axis=1).all(), 'Array "features" holds a zero vector.')
        times = None
        if like.times is not None:
            times = model_arrays.floats(model, "times", (len(labels),), -(2.0**63), 2.0**63)
        space = replace(like, features=features, times=times)
        self._labels = np.append(labels, -1)
        self._copies = CopyFinder(space, starts, job)
        self._cores = _CoreRows(space, starts, np.flatnonzero(labels >= 0), labels, eps, job)

    def __call__(self, data: Dataset) -> Clustering:
        self._job.reserve(58 * len(data), "the labels")
        partition = partition_numbers(data.bounds)
        copied = self._copies.find(data.space, partition)
        labels, new = self._labels[copied], np.flatnonzero(copied < 0)
        labels[new] = self._cores.label(_select(data.space, new, self._job), partition[new])
        return Clustering(labels, core_or_border(labels, copied >= 0))

    def one_row(self) -> Callable[[Sequence[float]], int] | None:
        """Where all stored rows are core, a copy of one is simply nearest to it."""
        cores = self._cores
        return (
            cores.index.nearest_label_of_one(cores.labels)
            if len(cores.labels) == len(self._labels) - 1
            else None
        )


def _select(space: Space, rows: Ints, job: Job) -> Space:
    if len(rows) == len(space):
        return space
    job.reserve(len(rows) * (space.features[:1].nbytes + 8), "the model")
    return space.take(rows, job)


class _CoreRows:
    """An index of the core rows, and their labels."""

    def __init__(self, space: Space, starts: Ints, cores: Ints, labels: Ints, eps: float, job: Job) -> None:
        request = Request(_select(space, cores, job), Purpose.range, eps, np.searchsorted(cores, starts))
        self.index, self.labels = build_index(request, job), take(labels, cores, job)

    def label(self, new: Space, partitions: Ints) -> Ints:
        """Give new rows the label of the nearest core row of their partition within eps."""
        return self.index.nearest_labels(new_rows(new, partitions), self.labels)
