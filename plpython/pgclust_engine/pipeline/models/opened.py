"""Models that are ready to label rows, and those that a connection keeps for its next calls."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple, cast

import numpy as np

from pgclust_engine.common import model_arrays
from pgclust_engine.common.contract import Clustering, Dataset
from pgclust_engine.kernels.arrays import Ints
from pgclust_engine.pipeline.models.format import StoredModel
from pgclust_engine.runtime.job import Job

# What Python takes for a model, beside its arrays.
_MODEL_BYTES = 2**14
# Between statements, kept models hold at most this share of pgclust.max_memory.
KEPT_SHARE = 0.25


class OpenFit(NamedTuple):
    """One of a model's fits, checked and indexed."""

    predict: Callable[[Dataset], Clustering]
    # The cluster number of each label that `predict` gives.
    numbers: Ints


class _BorrowedJob:
    """Stands for the job of whichever call is using a model. An index keeps its job, and outlives the call."""

    def __init__(self) -> None:
        self.jobs: list[Job] = []

    def __getattr__(self, name: str) -> Any:
        return getattr(self.jobs[-1], name)


class OpenModel:
    """A checked model, with the indexes that have been built for it so far."""

    def __init__(self, stored: StoredModel, parameters: Any, size: int, version: str = "") -> None:
        self.stored, self.parameters = stored, parameters
        # Its bytes, indexes included.
        self.size = size + _MODEL_BYTES
        # What its table held.
        self.version = version
        # The quick ways to label one point, by the point's type.
        self.shortcuts: dict[int, Any] = {}
        self._fits: dict[object, OpenFit] = {}
        self._job = _BorrowedJob()

    @contextmanager
    def used_by(self, job: Job) -> Iterator[None]:
        """Let a call use the model, which meanwhile counts against its budget."""
        self._job.jobs.append(job)
        try:
            with job.scope():
                job.reserve(self.size, "the model")
                yield
        finally:
            self._job.jobs.pop()

    def fit(self, number: int, rows: Dataset) -> OpenFit:
        """Return the fit of a partition, for rows like these. The first time, that builds its index."""
        space = rows.space
        key = number, space.metric, space.features.shape[1], space.times is None, space.time_eps
        if key not in self._fits:
            held = self._job.budget.held
            self._fits[key] = self._open(number, rows, cast(Job, self._job))
            self.size += self._job.budget.held - held
        return self._fits[key]

    def _open(self, number: int, first_rows: Dataset, job: Job) -> OpenFit:
        model = self.stored.fits[number]
        stored = model_arrays.labels(model)
        job.reserve(16 * len(stored) + 1024, "the model")
        # Numbers that last from run to run grow without bound, and algorithms expect small labels.
        numbers, labels = np.array([-1]), np.empty_like(stored)
        for rows in job.slices(len(stored)):
            numbers = np.union1d(numbers, stored[rows])
        for rows in job.slices(len(stored)):
            labels[rows] = np.searchsorted(numbers, stored[rows]) - 1
        renumbered = {**model, "labels": labels}
        predict = self.stored.algorithm.predictor(renumbered, first_rows, self.parameters, job)
        return OpenFit(predict, np.roll(numbers, -1))


class KeptModels(dict[int, OpenModel]):
    """Open models by the OIDs of their tables, the longest unused first."""

    def trim(self, limit: float) -> None:
        """Let go of models until the rest have at most so many bytes: of those that are too large, then the oldest."""
        for table in [table for table, model in self.items() if model.size > limit]:
            del self[table]
        excess = sum(model.size for model in self.values()) - limit
        while excess > 0 and self:
            excess -= self.pop(next(iter(self))).size
