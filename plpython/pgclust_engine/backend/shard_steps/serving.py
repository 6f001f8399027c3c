"""What the functions that run on a shard share. Anybody can call them, with any bytes."""

import json
import struct
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from pgclust_engine.backend import codec as packed
from pgclust_engine.backend import failures
from pgclust_engine.backend.host import begin
from pgclust_engine.database.shards.messages import BadMessage, Message, encode, require
from pgclust_engine.kernels.arrays import Ints
from pgclust_engine.runtime.errors import NullValue
from pgclust_engine.runtime.job import Job


def serve(
    task: str,
    answer: Callable[[Message, list[Any], Job], bytes],
    order: bytes | None,
    columns: list[Any] | None,
) -> bytes:
    """The answer, or the error as a message."""
    try:
        with begin(task, "{}", "") as call:
            return answer(Message(order), columns or [], call.job)
    except Exception as error:
        return encode(json.loads(failures.describe(error)))


@contextmanager
def decoding() -> Iterator[None]:
    try:
        yield
    except (struct.error, ValueError, TypeError, IndexError):
        raise BadMessage from None


def packed_ids(raw: bytes | None) -> Ints:
    """An aggregate over no rows is NULL."""
    if raw is None:
        return np.empty(0, np.int64)
    with decoding():
        count, present, ids = packed.split(raw)
    if present is not None:
        raise NullValue("the id column holds a null", hint="Every row needs an id of its own.")
    require(len(ids) == 8 * count)
    return np.frombuffer(ids, np.int64)
