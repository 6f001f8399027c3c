"""A model's table. It holds named entries, each a JSON list and some bytes, cut into pieces of bounded size.

No setting changes how JSON or bytes are dumped, so a restored model has the same bits.
"""

import json
from collections.abc import Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import Any

import numpy as np
import plpy

from pgclust_engine.backend import spi
from pgclust_engine.backend.ctes import refuse_hidden_ctes
from pgclust_engine.backend.host import Call
from pgclust_engine.common.model_arrays import DamagedModel, require
from pgclust_engine.database.reading.keys import in_bounded_runs
from pgclust_engine.database.source import Source
from pgclust_engine.database.writing.destination import Destination, find_table, table_sql
from pgclust_engine.kernels.arrays import Bytes
from pgclust_engine.runtime.errors import UndefinedTable, WrongObjectType, WrongState
from pgclust_engine.runtime.job import Job

_COLUMNS = {"pgclust_entry": "text", "piece": "int4", "items": "jsonb", "bytes": "bytea"}
_PIECE_BYTES = 2**22
# What Python takes for each value of a JSON text, beside its letters.
_OBJECT_BYTES = 100


@dataclass(frozen=True)
class Entry:
    items: list[Any]
    data: Bytes = field(default_factory=lambda: np.empty(0, np.uint8))


def require_model(table: Source, name: str, hint: str) -> None:
    columns = {column.name: column for column in table.columns}
    if columns.keys() != _COLUMNS.keys() or not all(
        columns[n].is_builtin(kind) for n, kind in _COLUMNS.items()
    ):
        raise WrongObjectType(f'"{name}" is not a pgclust model', hint=hint)


def open_model(call: Call) -> Source:
    name = call.arguments.text("model").strip()
    table = find_table(call.caller, table_sql(name, "model"))
    if table is None:
        raise UndefinedTable(
            f'model "{name}" does not exist', hint=call.caller.lookup_hint("Make one with cluster_fit.")
        )
    refuse_hidden_ctes(call.caller, f"TABLE {table_sql(name, 'model')}")
    require_model(table, name, "The model is the first argument, and the rows to label are the second.")
    return table


def write_entries(call: Call, destination: Destination, entries: Mapping[str, Entry]) -> None:
    """An existing table is refilled, which keeps its grants and views, and lets its readers go on."""
    caller, table = call.caller, destination.sql
    call.job.phase("storing the model")
    if destination.existing is None:
        columns = ", ".join(f"{name} pg_catalog.{kind} NOT NULL" for name, kind in _COLUMNS.items())
        caller.write(f"""
            CREATE TABLE {table} ({columns}, PRIMARY KEY (pgclust_entry, piece));
            ALTER TABLE {table} ALTER bytes SET STORAGE EXTERNAL;
            COMMENT ON TABLE {table} IS 'a pgclust model, for cluster_predict()'""")
    else:
        caller.write(f"DELETE FROM {table}")
    _require_rows(caller, destination, 0)
    written = 0
    for name, entry in entries.items():
        for piece, (items, data) in enumerate(_pieces(entry)):
            written += 1
            caller.write(
                f"INSERT INTO {table} ({', '.join(_COLUMNS)}) VALUES ($1, $2, $3::pg_catalog.jsonb, $4)",
                spi.text(name),
                spi.Value("pg_catalog.int4", piece),
                spi.text(items),
                spi.Value("pg_catalog.bytea", data.tobytes()),
            )
    _require_rows(caller, destination, written)


def _require_rows(caller: spi.Caller, destination: Destination, count: int) -> None:
    if caller.count_rows(destination.sql) != count:
        raise WrongState(f'a policy, rule or trigger kept model "{destination.name}" from being stored')


def _pieces(entry: Entry) -> Iterator[tuple[str, Bytes]]:
    """Each piece's items as JSON, and its bytes. There is at least one."""
    runs = in_bounded_runs(json.dumps(item, ensure_ascii=False) for item in entry.items)
    blocks = (
        entry.data[start : start + _PIECE_BYTES] for start in range(0, len(entry.data) or 1, _PIECE_BYTES)
    )
    for items, data in zip_longest(runs, blocks):
        yield f"[{', '.join(items or ())}]", entry.data[:0] if data is None else data


def read_entries(table: Source, job: Job, only: str | None = None) -> dict[str, Entry]:
    """It reads the table twice, so it needs one snapshot."""
    rows = f"FROM {table.sql} WHERE $1 IS NULL OR pgclust_entry OPERATOR(pg_catalog.=) $1"
    sizes = table.caller.query(
        f"""SELECT pgclust_entry, pg_catalog.sum(pg_catalog.octet_length(bytes)) AS bytes,
                   pg_catalog.sum(pg_catalog.octet_length(items::pg_catalog.text)) AS letters,
                   pg_catalog.sum(pg_catalog.regexp_count(items::pg_catalog.text, '[[{{,:]')) AS objects
            {rows} GROUP BY 1""",
        spi.text(only),
    )
    for row in sizes:
        job.reserve(
            (row["bytes"] or 0) + 2 * (row["letters"] or 0) + _OBJECT_BYTES * (row["objects"] or 0),
            "the model",
        )
    entries = {row["pgclust_entry"]: Entry([], np.zeros(row["bytes"] or 0, np.uint8)) for row in sizes}
    pieces, filled = dict.fromkeys(entries, 0), dict.fromkeys(entries, 0)
    plan = f"SELECT {', '.join(_COLUMNS)} {rows} ORDER BY piece"
    cursor = table.caller.read(lambda: plpy.cursor(spi.prepare(plan, [spi.text(only)]), [only]))
    with closing(cursor):
        while fetched := table.caller.read(lambda: cursor.fetch(1)):
            name, piece, items, data = fetched[0].values()
            require(None not in (name, items, data), "A row holds a null.")
            require(piece == pieces.get(name), f'A piece of entry "{name}" is missing or repeated.')
            place = entries[name].data[filled[name] : filled[name] + len(data)]
            require(len(place) == len(data), f'Entry "{name}" changed while it was read.')
            place[:] = np.frombuffer(data, np.uint8)
            entries[name].items.extend(_parse_items(name, items))
            pieces[name] += 1
            filled[name] += len(data)
    return entries


def _parse_items(name: str, text: str) -> list[Any]:
    try:
        items = json.loads(text)
    except (ValueError, RecursionError):
        items = None
    if not isinstance(items, list):
        raise DamagedModel(f'The items of entry "{name}" are not a plain JSON list.')
    return items
