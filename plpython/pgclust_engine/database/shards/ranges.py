"""Cutting shards into portions that fit in memory, and running a step of an algorithm on each."""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from pgclust_engine.backend import spi
from pgclust_engine.database.reading.reader import Reader
from pgclust_engine.database.shards.messages import Message, require
from pgclust_engine.database.shards.remote import NotOnShards, Question, Shard, on_each, require_pushdown
from pgclust_engine.kernels.arrays import Floats, Matrices
from pgclust_engine.pipeline.missing import Gaps
from pgclust_engine.pipeline.tiles.records import Records, column

_PORTION_BYTES = 1024


@dataclass(frozen=True)
class Portion:
    shard: Shard
    # Its part of the shard, as SQL.
    condition: str


def compared(value: str, operator: str, other: str) -> str:
    return f"{value} OPERATOR(pg_catalog.{operator}) {other}"


def float8(number: float) -> str:
    return f"'{number!r}'::pg_catalog.float8"


def finite(value: str) -> str:
    """A FILTER clause for an aggregate."""
    above, below = compared(value, ">", float8(-math.inf)), compared(value, "<", float8(math.inf))
    return f"FILTER (WHERE {above} AND {below})"


def feature_values(reader: Reader, dims: int) -> list[str]:
    """SQL for each feature of the row `s`."""
    assert reader.features is not None
    return [f"({reader.features.dimension(axis, 's')})::pg_catalog.float8" for axis in range(dims)]


def feature_ranges(reader: Reader, shards: Sequence[Shard], dims: int) -> tuple[Floats, Matrices]:
    """The rows of each shard, and its lowest and its highest value of each feature; NaN where it has none."""
    values = feature_values(reader, dims)
    extremes = [f"pg_catalog.{end}({value}) {finite(value)}" for end in ("min", "max") for value in values]
    listed = f"ARRAY[pg_catalog.count(*)::pg_catalog.float8, {', '.join(extremes)}]"
    table = np.array(on_each(reader, [Question(shard, listed) for shard in shards]), float)
    return table[:, 0], table[:, 1:].reshape(len(shards), 2, dims)


def quantiles(reader: Reader, shard: Shard, value: str, pieces: int, among: str = "") -> list[Any]:
    """The values that cut a shard into equal pieces. `among` is a FILTER clause."""
    if pieces <= 1:
        return []
    reader.call.job.reserve(pieces * _PORTION_BYTES, f"the pieces of partition {shard.sql}")
    shares = ",".join(str(piece / pieces) for piece in range(1, pieces))
    select = (
        f"pg_catalog.percentile_disc('{{{shares}}}'::pg_catalog.float8[]) WITHIN GROUP (ORDER BY {value})"
    )
    (found,) = on_each(reader, [Question(shard, f"{select} {among}")])
    require(all(isinstance(cut, int | float) for cut in found or ()))
    cuts = sorted(set(found or ()))
    if len(cuts) != pieces - 1:
        raise NotOnShards(f"Too many rows of partition {shard.sql} share one value for its pieces to fit.")
    return cuts


def between(value: str, cuts: Sequence[str]) -> list[str]:
    """The condition of each piece. NULL, NaN and the infinities go to the first piece or the last."""
    after = ["true", *(f"({compared(value, '>=', cut)})" for cut in cuts)]
    before = [*(f"({compared(value, '<', cut)})" for cut in cuts), "true"]
    if cuts:
        # Only here, so that an index serves the other pieces.
        before[0] = f"({before[0]} OR {value} IS NULL)"
    return [f"{low} AND {high}" for low, high in zip(after, before, strict=True)]


class Step:
    """A function of schema pgclust that gets an order and the reader's packed columns, where the rows are."""

    def __init__(self, reader: Reader, shards: Sequence[Shard], function: str) -> None:
        if not reader.key.is_integer:
            raise NotOnShards("The id is not an integer.")
        self._reader = reader
        self._function = function
        fields = reader.fields()[0]
        self._columns = ", ".join(field.aggregate(f"({field.expression})::{field.type}") for field in fields)
        require_pushdown(reader, shards, self._call(1), spi.Value("bytea", b""))

    def _call(self, parameter: int) -> str:
        return f"pgclust.{self._function}(${parameter}, ARRAY[{self._columns}])"

    def ask(
        self, phase: str, portions: Sequence[Portion], order: Callable[[int], bytes]
    ) -> Iterator[tuple[int, Message]]:
        """The number of each portion and its answer, in a fixed order. One portion of each shard runs at a time."""
        by_shard: dict[Shard, list[int]] = {}
        for number, portion in enumerate(portions):
            by_shard.setdefault(portion.shard, []).append(number)
        waves = [[n for n in wave if n is not None] for wave in itertools.zip_longest(*by_shard.values())]
        for done, wave in enumerate(waves):
            with self._reader.call.job.steps(phase, done, len(waves)):
                questions = [
                    Question(portions[n].shard, self._call(place), portions[n].condition)
                    for place, n in enumerate(wave, 1)
                ]
                orders = [spi.Value("bytea", order(n)) for n in wave]
                answers = on_each(self._reader, questions, *orders)
            answers.reverse()
            for number in wave:
                message = Message(answers.pop())
                message.raise_failure(f"partition {portions[number].shard.sql}")
                yield number, message


def report_irregular(reader: Reader, rows: Records, gaps: Gaps) -> None:
    """Raise what reading the rows that a shard has left out would have raised, and count them for the warning."""

    def row_name(row: int) -> str:
        return f"row with id {rows['id'][row]}"

    reader.check_values(rows["features"], column(rows, "weight"), row_name)
    require(not gaps.usable(rows["features"], column(rows, "weight"), column(rows, "time"), row_name).any())
