"""A task's result as the columns that its SQL function would return."""

import json
from collections.abc import Iterable, Sequence
from datetime import UTC, tzinfo
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pgclust.columns import DTYPES, Column, column_of, joined
from pgclust_engine.common.contract import KINDS
from pgclust_engine.common.signature import Signature
from pgclust_engine.database.call import Call
from pgclust_engine.pipeline.fit import Record
from pgclust_engine.pipeline.records import EPOCH, Moment, row_measures, row_notes
from pgclust_engine.pipeline.results import Result
from pgclust_engine.tasks.registry import find_task

_KINDS = np.array(KINDS, object)


def result_columns(call: Call, function: Signature, zone: tzinfo) -> dict[str, Column]:
    """Run a function's task. Times are shown in `zone`."""
    task = find_task(call.name)
    if function.returns_labels:
        return _label_columns(task.labels(call), function)
    records = _in_order(list(task.records(call)), function.order_by)
    return {
        name: column_of(
            [_typed(record.get(name), kind, zone) for record in records], DTYPES.get(kind, object)
        )
        for name, kind in function.columns.items()
    }


def _label_columns(results: Iterable[Result], function: Signature) -> dict[str, Column]:
    # Only with keys does a batch differ from the whole.
    batches = [batch for result in results for batch in (result.batches() if result.keys else [result])]
    return {
        name: joined([_label_column(batch, name, kind) for batch in batches], DTYPES.get(kind, object))
        for name, kind in function.columns.items()
    }


def _label_column(batch: Result, name: str, kind: str) -> Column:
    count, dtype = len(batch.ids), DTYPES.get(kind, object)
    if name == "id" and batch.keys is None:
        return _masked(batch.ids, np.zeros(count, np.bool_), dtype)
    if name == "cluster":
        return _masked(batch.clusters, batch.clusters < 0, dtype)
    if name == "kind":
        return np.ma.MaskedArray(_KINDS.take(batch.kinds), np.zeros(count, np.bool_))
    if name == "key" and batch.keys is not None:
        return column_of(json.loads(batch.keys.lists[0]), object)
    if name in batch.measures:
        return _masked(batch.measures[name], np.isnan(batch.measures[name]), dtype)
    if kind == "jsonb":
        return column_of(row_measures(batch), object)
    if kind == "text" and name != "key" and (notes := row_notes(batch)) is not None:
        return column_of(notes, object)
    return np.ma.MaskedArray(
        np.empty(count, object) if dtype is object else np.zeros(count, dtype), np.ones(count, np.bool_)
    )


def _masked(values: NDArray[Any], nulls: NDArray[np.bool_], dtype: type) -> Column:
    return np.ma.MaskedArray(np.where(nulls, 0, values).astype(dtype, copy=False), nulls)


def _typed(value: Any, kind: str, zone: tzinfo) -> Any:
    """A record's value as psycopg gives one of that SQL type. NaN is NULL."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, list | tuple):
        return [_typed(item, kind.removesuffix("[]"), zone) for item in value]
    if isinstance(value, Moment):
        return (EPOCH + value.since_epoch).replace(tzinfo=UTC if value.is_utc else zone).astimezone(zone)
    if value is None or value != value:
        return None
    return float(value) if kind == "float8" else str(value) if kind == "text" else value


def _in_order(records: list[Record], order_by: str) -> Sequence[Record]:
    """As ORDER BY sorts them under the collation "C"."""
    for term in reversed(order_by.split(",") if order_by else []):
        name, *descending = term.split()
        records.sort(key=lambda record: (record[name] is None, record[name]), reverse=bool(descending))
    return records
