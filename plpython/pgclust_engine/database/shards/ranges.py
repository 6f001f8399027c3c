"""Cutting shards into ranges that fit in memory, and running a step of an algorithm on each."""

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise, zip_longest
from typing import NamedTuple

import numpy as np

from pgclust_engine.database.reading.reader import Reader
from pgclust_engine.database.session import Value
from pgclust_engine.database.shards.messages import Message, require
from pgclust_engine.database.shards.remote import Question, Shard, ask, obstacle_to_pushdown
from pgclust_engine.kernels.arrays import Floats, Matrices
from pgclust_engine.neighbors.space import Metric
from pgclust_engine.pipeline.preparation import SkippedRows, usable_rows
from pgclust_engine.pipeline.rows import Rows
from pgclust_engine.pipeline.schema import require_in_range

_RANGE_BYTES = 1024


class ShardRange(NamedTuple):
    """The rows of a shard whose value of a feature, or id, is from `low` to `high`."""

    shard: Shard
    # The same as SQL. NULL, NaN and the infinities are in the shard's first range or its last.
    condition: str
    low: float
    high: float


def _compared(value: str, operator: str, number: float) -> str:
    kind = "int8" if isinstance(number, int) else "float8"
    return f"({value} OPERATOR(pg_catalog.{operator}) '{number!r}'::pg_catalog.{kind})"


def finite(value: str) -> str:
    """Return a FILTER clause that keeps an aggregate to finite values."""
    return f"FILTER (WHERE {_compared(value, '>', -math.inf)} AND {_compared(value, '<', math.inf)})"


def feature_values(reader: Reader) -> list[str]:
    """Return SQL for each feature of the row `s`."""
    axes = range(reader.features.dims or 0)
    return [f"({reader.features.dimension(axis, 's')})::pg_catalog.float8" for axis in axes]


def measure_features(reader: Reader, shards: Sequence[Shard]) -> tuple[Floats, Matrices]:
    """Return each shard's rows, and its lowest and highest value of each feature; NaN where it has none.

    It refuses features that have too many digits.
    """
    values = feature_values(reader)
    extremes = [f"pg_catalog.{end}({value}) {finite(value)}" for end in ("min", "max") for value in values]
    listed = f"ARRAY[pg_catalog.count(*)::pg_catalog.float8, {', '.join(extremes)}]"
    table = np.array(ask(reader.plan.source, [Question(shard, listed) for shard in shards]), float)
    reader.rounding.see(table[:, 1:].reshape(-1, len(values)))
    reader.rounding.refuse()
    return table[:, 0], table[:, 1:].reshape(len(shards), 2, len(values))


def cut(reader: Reader, whole: ShardRange, value: str, count: int, among: str = "") -> list[ShardRange] | str:
    """Cut a shard into `count` ranges of as many rows, or say why it cannot be. `among` is a FILTER clause."""
    if count <= 1:
        return [whole] * count
    shard = whole.shard
    reader.job.reserve(count * _RANGE_BYTES, f"the ranges of partition {shard.sql}")
    shares = ",".join(str(number / count) for number in range(1, count))
    quantiles = f"pg_catalog.percentile_disc('{{{shares}}}'::pg_catalog.float8[])"
    select = f"{quantiles} WITHIN GROUP (ORDER BY {value})"
    (found,) = ask(reader.plan.source, [Question(shard, f"{select} {among}")])
    require(all(isinstance(quantile, int | float) for quantile in found or ()))
    cuts = sorted(set(found or ()))
    if len(cuts) != count - 1:
        return f"Too many rows of partition {shard.sql} share one value for its pieces to fit."
    after = ["true", *(_compared(value, ">=", quantile) for quantile in cuts)]
    before = [*(_compared(value, "<", quantile) for quantile in cuts), "true"]
    # Only here, so that an index serves the other ranges.
    before[0] = f"({before[0]} OR {value} IS NULL)"
    ends = pairwise([whole.low, *cuts, whole.high])
    return [ShardRange(shard, f"{a} AND {b}", *own) for a, b, own in zip(after, before, ends, strict=True)]


class Step:
    """A function of schema pgclust that runs where the rows are. It gets an order, and the reader's columns."""

    def __init__(self, reader: Reader, function: str) -> None:
        self._reader, self._source, self._function = reader, reader.plan.source, function
        self._fields = reader.select()[0].fields

    def obstacle(self, shards: Sequence[Shard]) -> str | None:
        """Say why the step cannot run on these shards, if it cannot."""
        if not self._reader.plan.key.is_integer:
            return "The id is not an integer."
        if (call := self._call(1)) is None:
            return "Clustering on the shards needs the extension, and this call runs in the client."
        return obstacle_to_pushdown(self._source.session, shards, call, Value("bytea", b""))

    def _call(self, placeholder: int) -> str | None:
        return self._source.session.shard_step(self._function, f"${placeholder}", self._fields)

    def run(
        self, phase: str, ranges: Sequence[ShardRange], order: Callable[[int], bytes]
    ) -> Iterator[tuple[int, Message]]:
        """Yield the number of each range and its answer, in a fixed order. One range of each shard runs at a time."""
        by_shard: dict[Shard, list[int]] = {}
        for number, own in enumerate(ranges):
            by_shard.setdefault(own.shard, []).append(number)
        rounds = [[n for n in numbers if n is not None] for numbers in zip_longest(*by_shard.values())]
        for done, numbers in enumerate(rounds):
            with self._reader.job.steps(phase, done, len(rounds)):
                questions = [
                    Question(ranges[n].shard, str(self._call(at)), ranges[n].condition)
                    for at, n in enumerate(numbers, 1)
                ]
                answers = ask(self._source, questions, *(Value("bytea", order(n)) for n in numbers))
            answers.reverse()
            for number in numbers:
                message = Message(answers.pop())
                message.raise_failure(f"partition {ranges[number].shard.sql}")
                yield number, message


def report_left_out(rows: Rows, reader: Reader, skipped: SkippedRows) -> None:
    """Raise what reading the rows that a shard has left out would have raised, and count them as skipped."""
    if len(rows):
        schema = reader.schema
        require_in_range(rows, schema)
        require(not usable_rows(rows, schema.metric is Metric.cosine, reader.job).any())
        skipped.add(rows, schema, rows.name)
