"""The scratch schema, the only place where a benchmark writes, and the tables in it."""

import hashlib
import secrets
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np
from psycopg import sql

from pgclust.bench.database import wire
from pgclust.bench.datasets import PointSet, PolygonSet
from pgclust.bench.errors import BenchError, Skip
from pgclust.connecting import Connection

Layout = Literal["columns", "point", "geometry", "vector", "array"]

KEPT_SCHEMA = "pgclust_bench"
MARK = "Scratch tables of pgclust bench; safe to drop."


@dataclass(frozen=True)
class ColumnFormat:
    """How a layout stores all features in one column."""

    column: str
    type: str
    encode: Callable[[wire.Column], wire.Column]
    extension: str | None = None


COLUMN_FORMATS = {
    "point": ColumnFormat("p", "point", wire.as_point),
    "geometry": ColumnFormat("geom", "geometry", wire.as_geometry, "postgis"),
    "vector": ColumnFormat("v", "vector({dimensions})", wire.as_vector, "vector"),
    "array": ColumnFormat("a", "float8[]", wire.as_array),
}


@dataclass(frozen=True)
class Table:
    """A filled table. Its name is qualified and quoted, so it serves in SQL text and as a `source`."""

    name: str
    features: str
    rows: int

    def __str__(self) -> str:
        return self.name


class ScratchSchema:
    """Makes and fills a run's tables. With `keep`, they are left for the next run."""

    def __init__(self, connection: Connection, keep: bool) -> None:
        self._connection = connection
        self._keep = keep
        self.schema = KEPT_SCHEMA if keep else f"{KEPT_SCHEMA}_{secrets.token_hex(4)}"

    def create(self) -> None:
        """Create the schema, or reuse a kept one that a benchmark made."""
        found = self._connection.execute(
            "SELECT obj_description(oid, 'pg_namespace') FROM pg_namespace WHERE nspname = %s", [self.schema]
        ).fetchone()
        if found is None:
            statement = sql.SQL("CREATE SCHEMA {0}; COMMENT ON SCHEMA {0} IS {1}")
            self._connection.execute(statement.format(sql.Identifier(self.schema), MARK))
        elif found != (MARK,):
            raise BenchError(f'schema "{self.schema}" was not made by pgclust bench; run without --keep')

    def close(self) -> None:
        """Drop the schema, unless it is to be kept."""
        if not self._keep:
            self._connection.execute(sql.SQL("DROP SCHEMA {} CASCADE").format(sql.Identifier(self.schema)))

    def name(self, table: str) -> str:
        """A qualified name for a table that a case makes itself."""
        return sql.Identifier(self.schema, table).as_string()

    def require(self, extension: str) -> None:
        """Skip the case unless the database has the extension."""
        if not self._connection.execute("SELECT FROM pg_extension WHERE extname = %s", [extension]).rowcount:
            raise Skip(f"needs CREATE EXTENSION {extension}")

    def points(self, data: PointSet, layout: Layout, index: bool, labels: bool) -> Table:
        """A table of the points, filled unless it already is. `labels` adds their true labels."""
        column_format = COLUMN_FORMATS.get(layout)
        features = dict.fromkeys(data.columns, "float8")
        if column_format:
            features = {column_format.column: column_format.type.format(dimensions=len(data.columns))}
            if column_format.extension:
                self.require(column_format.extension)
        others = {name: wire.sql_type(values.dtype) for name, values in data.extra.items()}
        if labels:
            others["label"] = "integer"

        def batches() -> Iterator[list[wire.Column]]:
            start = 0
            for points, truth in data.batches():
                stop = start + len(points)
                yield [
                    np.arange(start, stop),
                    *([column_format.encode(points)] if column_format else points.T),
                    *(values[start:stop] for values in data.extra.values()),
                    *([truth] if labels else []),
                ]
                start = stop

        fill = partial(wire.copy_in, self._connection, batches=batches())
        return self._table(data.name, data.rows, features, others, index, fill)

    def shapes(self, data: PolygonSet, index: bool) -> Table:
        """A table of the polygons, filled unless it already is."""
        self.require("postgis")

        def fill(name: str) -> None:
            with self._connection.cursor().copy(f"COPY {name} FROM STDIN (FREEZE)") as copy:
                for row in enumerate(data.wkt):
                    copy.write_row(row)

        return self._table(data.name, len(data.wkt), {"geom": "geometry"}, {}, index, fill)

    def rekeyed(self, table: Table, key_type: str) -> Table:
        """A copy of a table of columns whose key is a uuid or a text, in an order unrelated to that of the rows."""

        def fill(name: str) -> None:
            key = f"md5(id::text)::uuid::{key_type}"
            self._connection.execute(f"INSERT INTO {name} SELECT {key}, {table.features} FROM {table}")

        described = self._connection.execute(f"SELECT {table.features} FROM {table} LIMIT 0").description
        features = dict.fromkeys((column.name for column in described or ()), "float8")
        return self._table(
            f"{key_type}_keys_of_{table}".replace('"', ""), table.rows, features, {}, False, fill, key_type
        )

    def _table(
        self,
        contents: str,
        rows: int,
        features: dict[str, str],
        others: dict[str, str],
        index: bool,
        fill: Callable[[str], None],
        key_type: str = "bigint",
    ) -> Table:
        digest = hashlib.sha256(repr((contents, features, others, index)).encode()).hexdigest()[:10]
        quoted = {column: sql.Identifier(column).as_string() for column in features | others}
        listed = ", ".join(quoted[column] for column in features)
        table = Table(self.name(f"{contents[:30]}_{digest}"), listed, rows)
        if self._is_filled(table):
            return table
        definitions = ", ".join(f"{quoted[column]} {kind}" for column, kind in (features | others).items())
        with self._connection.transaction():
            self._connection.execute(f"DROP TABLE IF EXISTS {table}")
            create = f"CREATE UNLOGGED TABLE {table} (id {key_type}, {definitions}) WITH (autovacuum_enabled = off)"
            self._connection.execute(create)
            fill(table.name)
            self._connection.execute(f"ALTER TABLE {table} ADD PRIMARY KEY (id)")
            if index:
                self._connection.execute(f"CREATE INDEX ON {table} USING gist ({table.features})")
            self._connection.execute(f"ANALYZE {table}")
        return table

    def _is_filled(self, table: Table) -> bool:
        # A server crash empties unlogged tables, so that a kept one exists is not enough.
        exists = self._connection.execute("SELECT WHERE to_regclass(%s) IS NOT NULL", [table.name]).rowcount
        return bool(exists and self._connection.execute(f"SELECT FROM {table} LIMIT 1").rowcount)
