"""The values of a result that are not plain numbers, as every caller gets them."""

import json
import math
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

import numpy as np

from pgclust_engine.pipeline.fit import Record
from pgclust_engine.pipeline.results import Result

# Times are microseconds since this day.
EPOCH = datetime(2000, 1, 1)

_JULIAN_EPOCH = 2_451_545


@dataclass(frozen=True)
class Moment:
    """A record's timestamp, which may lie outside the years of Python's own. Without a zone, it is in the session's."""

    since_epoch: timedelta
    is_utc: bool

    def __str__(self) -> str:
        """Text that PostgreSQL reads in any DateStyle."""
        clock = (EPOCH + self.since_epoch % timedelta(days=1)).time()
        return f"J{_JULIAN_EPOCH + self.since_epoch.days} {clock}" + "+00" * self.is_utc


def row_notes(batch: Result) -> list[str | None] | None:
    """Return the note of each row's cluster, if the result has notes."""
    if batch.notes is None:
        return None
    return [None if number < 0 else batch.notes[number] for number in batch.clusters.tolist()]


def row_measures(batch: Result) -> list[Record]:
    """Return each row's measures as JSON holds them, without those that are NULL."""
    columns = {name: _plain(values) for name, values in batch.measures.items()}
    rows = range(len(batch.ids))
    return [{name: own[row] for name, own in columns.items() if own[row] is not None} for row in rows]


def record_json(record: Record) -> str:
    """Write a record as jsonb_to_record() reads it: NaN is NULL, and an infinity is text."""
    return json.dumps(_plain(record), ensure_ascii=False)


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, float):
        return value if math.isfinite(value) else None if math.isnan(value) else str(value)
    if isinstance(value, Mapping):
        return {name: _plain(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, timedelta):
        return f"{value.days} days {value % timedelta(days=1)}"
    return str(value) if isinstance(value, Moment) else value
