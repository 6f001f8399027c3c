"""Labelling new rows with a stored model, a batch at a time, so that they may be more than fit in memory."""

import math
import sys
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from pgclust_engine.common.contract import NOISE, SKIPPED, Dataset
from pgclust_engine.kernels.arrays import Floats, Ints, Matrix
from pgclust_engine.kernels.sorting import stable_order
from pgclust_engine.pipeline import sizes
from pgclust_engine.pipeline.dataset import as_dataset
from pgclust_engine.pipeline.models.opened import OpenModel
from pgclust_engine.pipeline.partitions import kinds_of
from pgclust_engine.pipeline.preparation import Preparation, SkippedRows, usable_rows
from pgclust_engine.pipeline.reading import RowSource
from pgclust_engine.pipeline.results import Result
from pgclust_engine.pipeline.rows import Rows, concatenate
from pgclust_engine.pipeline.scaling import Scaling
from pgclust_engine.pipeline.schema import Schema
from pgclust_engine.runtime.errors import InvalidParameter
from pgclust_engine.runtime.job import Job


class Prediction:
    """Prepares new rows as the fit's rows were, and labels them. The model must be `used_by` the job."""

    def __init__(self, opened: OpenModel, source: RowSource, job: Job) -> None:
        model = opened.stored
        self._opened, self._model, self._source, self._job = opened, model, source, job
        self._skipped = SkippedRows(job)
        # A last row of NaN serves partition -1, which the model has not seen.
        self._means = None if model.means is None or source.schema.missing != "mean" else _padded(model.means)
        self._scaling = model.scaling and Scaling(*map(_padded, model.scaling))

    def results(self, batches: Iterable[Rows]) -> Iterator[Result]:
        """Label batches whose partitions are the model's, or -1 for noise. It warns of skipped rows at the end."""
        waiting: list[Rows] = []
        count = text_bytes = 0
        for rows in batches:
            waiting.append(rows)
            count += len(rows)
            text_bytes += sum(map(sys.getsizeof, rows.keys.lists)) if rows.keys else 0
            if count and count >= sizes.prediction_rows(self._job, rows.dims, text_bytes // count):
                yield self._label(waiting, count, text_bytes)
                waiting, count, text_bytes = [], 0, 0
        if count:
            yield self._label(waiting, count, text_bytes)
        self._source.rounding.refuse()
        self._skipped.warn()

    def _label(self, batches: list[Rows], count: int, text_bytes: int) -> Result:
        job, model, schema = self._job, self._model, self._source.schema
        self._require_like_the_fit(schema)
        dims = schema.dims or model.dims or 0
        with job.reserve(count * sizes.prediction_row_bytes(dims) + text_bytes, "a batch of rows"):
            rows = concatenate([batch.widened(dims) for batch in batches])
            preparation = Preparation(schema, model.partitions, self._means, self._scaling)
            usable = preparation.apply(rows, job, self._skipped)
            kinds = np.where(usable, NOISE, SKIPPED).astype(np.uint8)
            result = Result(rows.ids, np.full(count, -1), kinds, keys=rows.keys)
            usable &= (rows.partitions >= 0) & (rows.partitions < model.fitted)
            if self._scaling is not None:
                # A row too many deviations out for a float is far from every cluster.
                usable &= usable_rows(rows, False, job)
            positions = np.flatnonzero(usable)
            if len(positions) == 0:
                return result
            if len(model.partitions) > 1:
                positions = positions[stable_order(rows.partitions[positions], job)]
            rows.reorder(positions, job)
            starts = np.searchsorted(rows.partitions, np.arange(model.fitted + 1))
            return self._predict(as_dataset(rows, starts, self._source), positions, result)

    def _require_like_the_fit(self, schema: Schema) -> None:
        dims, srid = self._model.dims, self._model.columns.srid
        if None not in (schema.dims, dims) and schema.dims != dims:
            raise InvalidParameter(f"the model has {dims} features, but the source has {schema.dims}")
        if schema.srid and srid and schema.srid != srid:
            raise InvalidParameter(
                f'column "{schema.column_of(0).name}" has SRID {schema.srid}, but the model has SRID {srid}',
                hint="Use ST_Transform in the source query.",
            )

    def _predict(self, data: Dataset, positions: Ints, result: Result) -> Result:
        """Fill in the result of the rows of `data`, which stand at `positions` in it."""
        measures: dict[str, Floats] = {}
        bounds, whole = data.bounds, self._model.algorithm.takes_partitions
        for number in [0] if whole else np.flatnonzero(np.diff(bounds)).tolist():
            given = data if whole else data.partition(number)
            own = positions if whole else positions[bounds[number] : bounds[number + 1]]
            fit = self._opened.fit(number, given)
            with self._job.scope():
                answer = fit.predict(given)
            result.clusters[own] = clusters = fit.numbers[answer.labels]
            # An edited model may give a core row no cluster.
            result.kinds[own] = np.where(clusters < 0, NOISE, kinds_of(answer))
            for name, values in answer.measures.items():
                if name not in measures:
                    measures[name] = np.full(len(result.ids), math.nan)
                measures[name][own] = values
            self._job.check()
        return replace(result, measures=measures)


def _padded(values: Matrix) -> Matrix:
    return np.vstack([values, np.full(values.shape[1], math.nan)])
