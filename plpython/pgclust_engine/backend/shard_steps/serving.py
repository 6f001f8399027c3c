"""What the steps on a shard share. Anybody can call them, with any bytes."""

import json
import struct
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from pgclust_engine.backend import codec, failures
from pgclust_engine.backend.host import begin
from pgclust_engine.backend.session import BackendSession
from pgclust_engine.common.arguments import Arguments
from pgclust_engine.database.reading.reader import decode_rows
from pgclust_engine.database.session import Field, Form
from pgclust_engine.database.shards.messages import BadMessage, Message, encode, require
from pgclust_engine.database.shards.orders import RowFormat
from pgclust_engine.kernels.arrays import Ints
from pgclust_engine.pipeline import sizes
from pgclust_engine.pipeline.rows import TIME, Rows, unpack
from pgclust_engine.pipeline.schema import Schema
from pgclust_engine.runtime.errors import NullValue
from pgclust_engine.runtime.job import Job

Answer = Callable[[Message, list[Any], Job], bytes]


def serve(name: str, answer: Answer, order: bytes | None, columns: list[Any] | None) -> bytes:
    """Return a step's answer to an order, or its error as a message."""
    try:
        with begin(name, "{}", BackendSession("")) as call, np.errstate(all="ignore"):
            return answer(Message(order), columns or [], call.job)
    except Exception as error:
        return encode(json.loads(failures.describe(error)))


def decode_columns(form: RowFormat, columns: list[Any], job: Job) -> Rows:
    """Turn the aggregated columns that a step is handed into rows."""
    features = form.features()
    fields = [Field("id", "", "pg_catalog.int8"), *features.fields()]
    for name in form.roles:
        fields.append(Field(name, "", "pg_catalog.float8", Form.TIMES if name == TIME else Form.NUMBERS))
    require(len(columns) == len(fields))
    # An aggregate over no rows is NULL.
    if columns[0] is None:
        return unpack(b"", form.layout)
    try:
        count = codec.length(columns[0])
        require(0 < count <= len(columns[0]) * 8)
        job.reserve(sizes.SHARD_COPIES * count * form.layout.itemsize, "a range of the shard")
        by_name = {field.name: raw for field, raw in zip(fields, columns, strict=True)}
        batch = codec.decode(fields, count, by_name)
        if "id" in batch.with_nulls:
            raise NullValue("the id column holds a null", hint="Every row needs an id of its own.")
        rows = decode_rows(batch, features, Schema(["id"], []))
    except (struct.error, ValueError, TypeError, IndexError):
        raise BadMessage from None
    require(all(len(values) == count for values in rows.columns.values()))
    as_kernels_need = partial(np.require, requirements=["C", "W", "A"])
    return Rows({name: as_kernels_need(rows[name], form.layout[name].base) for name in rows.columns})


def split_regular(rows: Rows, form: RowFormat, job: Job) -> tuple[Rows, Rows]:
    """Return the rows to cluster, and those that need a warning or an error."""
    regular = form.regular(rows, job)
    return rows if regular.all() else rows.select(regular), rows.select(~regular)


def sample_of(ids: Ints, given: Arguments) -> Ints:
    """Draw the share of some ids that an order asks for."""
    return ids[np.random.default_rng(0).random(len(ids)) < given.number("sample_share", 0, 1)]
