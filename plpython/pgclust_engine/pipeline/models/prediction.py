"""Labelling one batch of new rows, prepared as the fit's rows were."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pgclust_engine.backend.output import Result
from pgclust_engine.common import model_arrays
from pgclust_engine.common.contract import NOISE, SKIPPED, Clustering, Dataset
from pgclust_engine.database.reading.geometry import Spatial
from pgclust_engine.database.reading.keys import KeyTexts
from pgclust_engine.database.reading.partition_match import PartitionMatch
from pgclust_engine.database.reading.reader import PARTITION, Chunk, Reader
from pgclust_engine.kernels.arrays import Floats, Ints, Mask
from pgclust_engine.kernels.sorting import stable_order, take
from pgclust_engine.neighbors.space import Metric, Space
from pgclust_engine.pipeline.missing import Gaps
from pgclust_engine.pipeline.models.format import StoredModel
from pgclust_engine.pipeline.partitions import kinds_of
from pgclust_engine.pipeline.reading import Identities
from pgclust_engine.pipeline.scaling import apply_scaling
from pgclust_engine.runtime.errors import InvalidParameter

_STEP = 1 << 19


@dataclass(frozen=True)
class _Prepared:
    predict: Callable[[Dataset], Clustering]
    # The cluster number of each label that `predict` gives.
    numbers: Ints


class Prediction:
    def __init__(self, model: StoredModel, parameters: Any, reader: Reader) -> None:
        self._model = model
        self._parameters = parameters
        self._reader = reader
        self._job = reader.call.job
        self._partitions = PartitionMatch(model.partitions, reader)
        self._prepared: dict[int, _Prepared] = {}
        self.gaps = Gaps(reader)

    def label(self, chunks: Sequence[Chunk]) -> Result:
        """In the order of the rows. A partition that the model has not seen is noise."""
        job, reader = self._job, self._reader
        identities = _identities(chunks)
        features = self._features(chunks)
        weights, times = _joined([c.weights for c in chunks]), _joined([c.times for c in chunks])
        codes = _joined([chunk.groups.get(PARTITION) for chunk in chunks])
        partition = self._partitions.of(np.zeros(len(identities), np.int64) if codes is None else codes)

        if self._model.fill is not None and reader.missing == "mean":
            rows, axes = np.nonzero(~np.isfinite(features) & (partition >= 0)[:, None])
            features[rows, axes] = self._model.fill[partition[rows], axes]
        usable = self.gaps.usable(features, weights, times, lambda row: f"row with {identities.name(row)}")
        rows = np.flatnonzero(usable & (partition >= 0))
        rows = rows if codes is None else rows[stable_order(partition[rows], job)]
        features = take(features, rows, job)
        if self._model.scaling is not None and len(rows):
            features, rows = self._standardize(features, rows, partition, usable, identities)
        fitted = np.searchsorted(partition[rows], self._model.fitted)
        features, rows = features[:fitted], rows[:fitted]

        result = Result(
            identities, np.full(len(usable), -1), np.where(usable, NOISE, SKIPPED).astype(np.uint8), {}
        )
        if len(rows) == 0:
            return result
        weights, times = (None if values is None else values[rows] for values in (weights, times))
        space = Space(features, reader.metric, times if reader.time_eps < math.inf else None, reader.time_eps)
        starts = self._starts(partition[rows])[: self._model.fitted + 1]
        names = reader.features.names() if reader.features else ()
        data = Dataset(space, names, weights, starts if len(starts) > 2 else None, times=times)
        return self._predict(data, rows, result)

    def _features(self, chunks: Sequence[Chunk]) -> NDArray[Any]:
        features, model = self._reader.features, self._model
        assert features is not None
        if None not in (features.dims, model.dims) and features.dims != model.dims:
            raise InvalidParameter(f"the model has {model.dims} features, but the source has {features.dims}")
        srid = model.reading.srid
        if isinstance(features, Spatial) and features.srid and srid and features.srid != srid:
            raise InvalidParameter(
                f'column "{features.column.name}" has SRID {features.srid}, but the model has SRID {srid}',
                hint="Use ST_Transform in the source query.",
            )
        # Rows that are all NULL give no length.
        dims = features.dims or model.dims or 0
        return np.concatenate(
            [
                chunk.features
                if chunk.features.shape[1]
                else np.full((len(chunk.ids), dims), math.nan, features.dtype)
                for chunk in chunks
            ]
        )

    def _starts(self, partition: Ints) -> Ints:
        return np.searchsorted(partition, np.arange(len(self._model.partitions) + 1))

    def _standardize(
        self, features: NDArray[Any], rows: Ints, partition: Ints, usable: Mask, identities: Identities
    ) -> tuple[NDArray[Any], Ints]:
        """The scaled features of those `rows` that can still be labelled, and these rows."""
        assert self._model.scaling is not None
        features = features.astype(np.float64, copy=False)
        with np.errstate(over="ignore"):
            apply_scaling(features, self._model.scaling, self._starts(partition[rows]), self._job)
        kept = np.ones(len(rows), np.bool_)
        if self._reader.metric is Metric.cosine:
            self.gaps.exclude_zero_vectors(
                kept, features, 0, lambda row: f"row with {identities.name(rows[row])}"
            )
            usable[rows[~kept]] = False
        # A row too many deviations out for a float is far from every cluster.
        kept &= np.isfinite(features).all(axis=1)
        return (features, rows) if kept.all() else (features[kept], rows[kept])

    def _predict(self, data: Dataset, rows: Ints, result: Result) -> Result:
        measures: dict[str, Floats] = {}
        bounds, whole = data.bounds, self._model.algorithm.takes_partitions
        for number in [0] if whole else np.flatnonzero(np.diff(bounds)).tolist():
            given = data if whole else data.partition(number)
            places = rows if whole else rows[bounds[number] : bounds[number + 1]]
            prepared = self._prepared.get(number) or self._prepare(number, given)
            with self._job.scope():
                answer = prepared.predict(given)
            result.clusters[places] = clusters = prepared.numbers[answer.labels]
            # An edited model may give a core row no cluster.
            result.kinds[places] = np.where(clusters < 0, NOISE, kinds_of(answer))
            for name, values in answer.measures.items():
                if name not in measures:
                    measures[name] = np.full(len(result.clusters), math.nan)
                measures[name][places] = values
            self._job.check()
        return Result(result.identities, result.clusters, result.kinds, measures)

    def _prepare(self, number: int, first_rows: Dataset) -> _Prepared:
        model = self._model.fits[number]
        stored = model_arrays.labels(model)
        self._job.reserve(16 * len(stored) + 1024, "the model")
        # Numbers that last from run to run grow without bound, and algorithms expect small labels.
        numbers, labels = np.array([-1]), np.empty_like(stored)
        for start in range(0, len(stored), _STEP):
            numbers = np.union1d(numbers, stored[start : start + _STEP])
            self._job.check()
        for start in range(0, len(stored), _STEP):
            labels[start : start + _STEP] = np.searchsorted(numbers, stored[start : start + _STEP]) - 1
            self._job.check()
        predict = self._model.algorithm.predictor(
            {**model, "labels": labels}, first_rows, self._parameters, self._job
        )
        self._prepared[number] = _Prepared(predict, np.roll(numbers, -1))
        return self._prepared[number]


def _joined(arrays: Sequence[NDArray[Any] | None]) -> NDArray[Any] | None:
    present = [array for array in arrays if array is not None]
    return np.concatenate(present) if present else None


def _identities(chunks: Sequence[Chunk]) -> Identities:
    keys = KeyTexts()
    for chunk in chunks:
        if chunk.keys is not None:
            keys.append(chunk.keys, len(chunk.ids))
    return Identities(np.concatenate([chunk.ids for chunk in chunks]), keys if keys.lists else None)
