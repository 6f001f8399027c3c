"""Label rows with a stored model, a batch at a time, so that the source may be larger than memory."""

import json
import sys
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace

from pgclust_engine.backend import codec as packed
from pgclust_engine.backend import output
from pgclust_engine.backend.host import Call
from pgclust_engine.backend.output import Result
from pgclust_engine.backend.spool import Spool
from pgclust_engine.common.arguments import Arguments
from pgclust_engine.database.reading.geometry import NotOnlyPoints
from pgclust_engine.database.reading.new_rows import reading_arguments
from pgclust_engine.database.reading.reader import Chunk, Reader
from pgclust_engine.database.reading.unique_ids import IdWatch
from pgclust_engine.database.source import bound_params, open_source
from pgclust_engine.database.writing import model_table as storage
from pgclust_engine.pipeline import fit as clustering
from pgclust_engine.pipeline.fit import no_shapes
from pgclust_engine.pipeline.models import format
from pgclust_engine.pipeline.models.prediction import Prediction
from pgclust_engine.runtime.job import Job

# Large enough to pay for an index that is built per batch, small enough for a cancel between NumPy's steps.
_BATCH_BYTES = 2**26
# A row's features are copied several times on their way, beside its id, place, label and measures.
_FEATURE_COPIES = 4
_BYTES_PER_ROW = 96


def _row_bytes(dims: int) -> int:
    return 8 * _FEATURE_COPIES * dims + _BYTES_PER_ROW


def _batch_bytes(job: Job) -> int:
    return min(_BATCH_BYTES, job.budget.free // 8)


class _SmallReader(Reader):
    """Its chunks shrink with the memory."""

    def batch_rows(self) -> int:
        dims = (self.features.dims if self.features else 0) or 0
        return max(1, min(super().batch_rows(), _batch_bytes(self.call.job) // _row_bytes(dims)))


def labels(call: Call) -> Spool:
    job = call.job
    job.phase("loading the model")
    model = format.decode(storage.read_entries(storage.open_model(call), job), job)
    fitted = replace(call, task=model.name, arguments=Arguments(model.arguments))
    parameters = clustering.parse(model.algorithm, fitted)
    text = call.arguments.text("source")
    source = open_source(call.caller, text, bound_params(call.arguments, text))
    arguments = reading_arguments(call.arguments, model, source, job)
    reader = _SmallReader(
        replace(fitted, arguments=arguments), model.algorithm.metrics, source=source, fitted=model.reading
    )

    job.phase("predicting")
    prediction, ids = Prediction(model, parameters, reader), IdWatch(reader)
    spool = Spool(job)
    try:
        with closing(reader.chunks()) as chunks:
            for batch in _batches(chunks, ids, job):
                result = prediction.label(batch)
                with_measures = call.arguments.boolean("measures")
                spool.extend(
                    _with_measures(result) if with_measures else replace(result, measures={}).chunks()
                )
        ids.finish()
        reader.refuse_rounding()
        prediction.gaps.warn()
    except Exception as error:
        spool.close()
        if isinstance(error, NotOnlyPoints):
            raise no_shapes() from None
        raise
    return spool


def _batches(chunks: Iterator[Chunk], ids: IdWatch, job: Job) -> Iterator[list[Chunk]]:
    batch: list[Chunk] = []
    size = 0
    for chunk in chunks:
        ids.see(chunk)
        batch.append(chunk)
        size += len(chunk.ids) * _row_bytes(chunk.features.shape[1]) + sys.getsizeof(chunk.keys)
        if size >= _batch_bytes(job):
            with job.reserve(size, "a batch of rows"):
                yield batch
            batch, size = [], 0
    if batch:
        with job.reserve(size, "a batch of rows"):
            yield batch


def _with_measures(result: Result) -> Iterator[output.Chunk]:
    """Each row's measures by name, as its note."""
    start = 0
    for chunk in replace(result, measures={}).chunks():
        count = packed.split(chunk.codes or b"")[0]
        columns = [output.plain(values[start : start + count]) for values in result.measures.values()]
        rows = zip(*columns, strict=True) if columns else [()] * count
        notes = [
            {name: value for name, value in zip(result.measures, row, strict=True) if value is not None}
            for row in rows
        ]
        yield chunk._replace(notes=json.dumps(notes))
        start += count
