"""A model's table. It holds named entries, each a JSON list and some bytes, cut into pieces of bounded size.

No setting changes how JSON or bytes are dumped, so a restored model has the same bits.
"""

import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing
from itertools import groupby, zip_longest
from operator import itemgetter
from typing import Any

import numpy as np

from pgclust_engine.common.model_arrays import DamagedModel, require
from pgclust_engine.database.call import Call
from pgclust_engine.database.session import Access, BatchSize, Field, Form, Select, Session, Value, text
from pgclust_engine.database.source import Source, misquoted_hint, not_found_hint
from pgclust_engine.database.writing.destination import Destination, find_table, table_sql
from pgclust_engine.database.writing.tables import count_rows
from pgclust_engine.kernels.arrays import Bytes
from pgclust_engine.pipeline.keys import in_bounded_lists
from pgclust_engine.pipeline.models.format import Entry
from pgclust_engine.runtime.errors import UndefinedTable, WrongObjectType, WrongState
from pgclust_engine.runtime.job import Job

_COLUMNS = {"pgclust_entry": "text", "piece": "int4", "items": "jsonb", "bytes": "bytea"}
_FIELDS = [
    Field(name, name, "pg_catalog.bytea" if kind == "bytea" else "pg_catalog.text", Form.LIST)
    for name, kind in _COLUMNS.items()
]
_PIECE_BYTES = 2**22
# What Python takes for each value of a JSON text, beside its letters.
_OBJECT_BYTES = 100


def require_model(table: Source, name: str, hint: str) -> None:
    """Refuse a table that does not have a model's columns."""
    columns = {column.name: column for column in table.columns}
    has_the_names = columns.keys() == _COLUMNS.keys()
    if not (has_the_names and all(columns[n].is_builtin(kind) for n, kind in _COLUMNS.items())):
        raise WrongObjectType(f'"{name}" is not a pgclust model', hint=hint)


def open_model(call: Call) -> Source:
    """Open the table that the argument `model` names."""
    name = call.arguments.text("model")
    table = find_model(
        call.session, name, "The model is the first argument, and the rows to label are the second."
    )
    call.session.refuse_hidden_tables(f"TABLE {table_sql(call.session, name.strip(), 'model')}")
    return table


def find_model(session: Session, name: str, if_no_model: str) -> Source:
    """Open a model's table by its name. `if_no_model` is the hint for any other table."""
    name = name.strip()
    sql = table_sql(session, name, "model")
    table = find_table(session, sql)
    if table is None:
        hint = misquoted_hint(session, name) or not_found_hint(session, "Make one with cluster_fit.")
        raise UndefinedTable(f'model "{name}" does not exist', hint=hint)
    require_model(table, name, if_no_model)
    return table


def version_query(table: str, is_plain: bool) -> str:
    """Return a query whose one value changes with what it sees of a model, and which needs the same rights.

    A plain table tells by where its rows are and who wrote them. Anything else must be read whole.
    """
    if is_plain:
        values = "tableoid, pg_catalog.pg_relation_filenode(tableoid), ctid, xmin, cmin"
        values += ", pg_catalog.octet_length(bytes), pg_catalog.num_nulls(items)"
    else:
        items = "pg_catalog.textsend(items::pg_catalog.text)"
        values = f"pg_catalog.sha256({items}), pg_catalog.sha256(bytes)"
    row = f"ROW(pgclust_entry, piece, {values})::pg_catalog.text"
    return f"SELECT pg_catalog.string_agg({row}, '' ORDER BY pgclust_entry, piece) AS version FROM {table}"


def read_version(table: Source) -> str:
    """Run the `version_query` of a model."""
    assert table.relation is not None
    return str(table.query(version_query(table.sql, table.relation.pageable))[0]["version"])


def write_entries(call: Call, destination: Destination, entries: Mapping[str, Entry]) -> None:
    """Store a model. An existing table is refilled, which keeps its grants and views, and lets its readers go on."""
    session, table = call.session, destination.sql
    call.job.phase("storing the model")
    if destination.existing is None:
        columns = ", ".join(f"{name} pg_catalog.{kind} NOT NULL" for name, kind in _COLUMNS.items())
        session.run_all(
            Access.CALLER_WRITE,
            f"CREATE TABLE {table} ({columns}, PRIMARY KEY (pgclust_entry, piece))",
            f"ALTER TABLE {table} ALTER bytes SET STORAGE EXTERNAL",
            f"COMMENT ON TABLE {table} IS 'a pgclust model, for cluster_predict()'",
        )
    else:
        session.execute_as_caller(f"DELETE FROM {table}")
    _require_rows(session, destination, 0)
    insert = f"INSERT INTO {table} ({', '.join(_COLUMNS)}) VALUES ($1, $2, $3::pg_catalog.jsonb, $4)"
    written = 0
    for name, entry in entries.items():
        for piece, (items, data) in enumerate(_pieces(entry)):
            written += 1
            number, stored = Value("pg_catalog.int4", piece), Value("pg_catalog.bytea", data.tobytes())
            session.execute_as_caller(insert, text(name), number, text(items), stored)
    _require_rows(session, destination, written)


def _require_rows(session: Session, destination: Destination, count: int) -> None:
    if count_rows(session, destination.sql) != count:
        raise WrongState(f'a policy, rule or trigger kept model "{destination.name}" from being stored')


def _pieces(entry: Entry) -> Iterator[tuple[str, Bytes]]:
    """Each piece's items as JSON, and its bytes. There is at least one."""
    runs = in_bounded_lists(json.dumps(item, ensure_ascii=False) for item in entry.items)
    starts = range(0, len(entry.data) or 1, _PIECE_BYTES)
    blocks = (entry.data[start : start + _PIECE_BYTES] for start in starts)
    for items, data in zip_longest(runs, blocks):
        yield f"[{', '.join(items or ())}]", entry.data[:0] if data is None else data


def read_entries(table: Source, job: Job, only: str | None = None) -> dict[str, Entry]:
    """Read a model's entries, or `only` one of them. They come from one snapshot, whatever else the call reads."""
    return table.session.in_snapshot(lambda: _read_entries(table, job, only))


def _read_entries(table: Source, job: Job, only: str | None) -> dict[str, Entry]:
    rows = f"FROM {table.sql} m WHERE $1 IS NULL OR pgclust_entry OPERATOR(pg_catalog.=) $1"
    (total,) = table.session.query_as_caller(
        f"""SELECT pg_catalog.sum(pg_catalog.octet_length(bytes)) AS bytes,
                   pg_catalog.sum(pg_catalog.octet_length(items::pg_catalog.text)) AS letters,
                   pg_catalog.sum(pg_catalog.regexp_count(items::pg_catalog.text, '[[{{,:]')) AS objects {rows}""",
        text(only),
    )
    json_bytes = 2 * (total["letters"] or 0) + _OBJECT_BYTES * (total["objects"] or 0)
    job.reserve((total["bytes"] or 0) + json_bytes, "the model")
    select = Select(_FIELDS, f"{rows} ORDER BY m.pgclust_entry, m.piece", [text(only)])
    # A small model comes in one batch, and a large one piece by piece.
    size = BatchSize(1 if (total["bytes"] or 0) + json_bytes > _PIECE_BYTES else 1024)
    with closing(table.session.open_cursor(select)) as cursor:
        batches = cursor.batches(lambda: size)
        pieces = (
            row for batch in batches for row in zip(*(batch[field.name] for field in _FIELDS), strict=True)
        )
        return {name: _joined(name, own) for name, own in groupby(pieces, itemgetter(0))}


def _joined(name: str, pieces: Iterable[tuple[Any, ...]]) -> Entry:
    listed, joined = [], bytearray()
    for number, (_, piece, items, data) in enumerate(pieces):
        require(None not in (name, items, data), "A row holds a null.")
        require(piece == str(number), f'A piece of entry "{name}" is missing or repeated.')
        listed += _parse_items(name, items)
        joined += data
    return Entry(listed, np.frombuffer(joined, np.uint8))


def _parse_items(name: str, text: str) -> list[Any]:
    try:
        items = json.loads(text)
    except (ValueError, RecursionError):
        items = None
    if not isinstance(items, list):
        raise DamagedModel(f'The items of entry "{name}" are not a plain JSON list.')
    return items
