"""The scratch schema, the only place where a benchmark writes, and the tables in it."""

import hashlib
import secrets
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np
from psycopg import sql

from pgclust.bench.database import wire
from pgclust.bench.datasets import Dataset, Shapes
from pgclust.bench.errors import BenchError, Skip

Layout = Literal["columns", "point", "geometry", "vector", "array"]

KEPT_SCHEMA = "pgclust_bench"
MARK = "Scratch tables of pgclust bench; safe to drop."


@dataclass(frozen=True)
class Packing:
    """A layout that holds all features in one column."""

    column: str
    type: str
    encode: Callable[[wire.Column], wire.Column]
    extension: str | None = None


PACKINGS = {
    "point": Packing("p", "point", wire.as_point),
    "geometry": Packing("geom", "geometry", wire.as_geometry, "postgis"),
    "vector": Packing("v", "vector({dimensions})", wire.as_vector, "vector"),
    "array": Packing("a", "float8[]", wire.as_array),
}


@dataclass(frozen=True)
class Table:
    name: str
    """Qualified and quoted: fit for SQL text and for `source`."""
    features: str
    rows: int

    def __str__(self) -> str:
        return self.name


class Scratch:
    def __init__(self, connection: wire.Connection, keep: bool) -> None:
        self._connection = connection
        self._keep = keep
        self.schema = KEPT_SCHEMA if keep else f"{KEPT_SCHEMA}_{secrets.token_hex(4)}"

    def create(self) -> None:
        found = self._connection.execute(
            "SELECT obj_description(oid, 'pg_namespace') FROM pg_namespace WHERE nspname = %s", [self.schema]
        ).fetchone()
        if found is None:
            self._connection.execute(
                sql.SQL("CREATE SCHEMA {0}; COMMENT ON SCHEMA {0} IS {1}").format(
                    sql.Identifier(self.schema), MARK
                )
            )
        elif found != (MARK,):
            raise BenchError(f'schema "{self.schema}" was not made by pgclust bench; run without --keep')

    def close(self) -> None:
        if not self._keep:
            self._connection.execute(sql.SQL("DROP SCHEMA {} CASCADE").format(sql.Identifier(self.schema)))

    def name(self, table: str) -> str:
        """A qualified name for a table that a case makes itself."""
        return sql.Identifier(self.schema, table).as_string()

    def require(self, extension: str) -> None:
        if not self._connection.execute("SELECT FROM pg_extension WHERE extname = %s", [extension]).rowcount:
            raise Skip(f"needs CREATE EXTENSION {extension}")

    def points(self, data: Dataset, layout: Layout, index: bool, labels: bool) -> Table:
        packing = PACKINGS.get(layout)
        if packing and packing.extension:
            self.require(packing.extension)
        features = (
            {packing.column: packing.type.format(dimensions=len(data.columns))}
            if packing
            else dict.fromkeys(data.columns, "float8")
        )
        others = {name: wire.sql_type(values.dtype) for name, values in data.extra.items()}
        if labels:
            others["label"] = "integer"

        def chunks() -> Iterator[list[wire.Column]]:
            start = 0
            for points, truth in data.chunks():
                stop = start + len(points)
                yield [
                    np.arange(start, stop),
                    *([packing.encode(points)] if packing else points.T),
                    *(values[start:stop] for values in data.extra.values()),
                    *([truth] if labels else []),
                ]
                start = stop

        return self._table(
            data.name,
            data.rows,
            features,
            others,
            index,
            lambda name: wire.copy_in(self._connection, name, chunks()),
        )

    def shapes(self, data: Shapes, index: bool) -> Table:
        self.require("postgis")

        def fill(name: sql.SQL) -> None:
            with self._connection.cursor().copy(sql.SQL("COPY {} FROM STDIN (FREEZE)").format(name)) as copy:
                for row in enumerate(data.wkt):
                    copy.write_row(row)

        return self._table(data.name, len(data.wkt), {"geom": "geometry"}, {}, index, fill)

    def _table(
        self,
        contents: str,
        rows: int,
        features: dict[str, str],
        others: dict[str, str],
        index: bool,
        fill: Callable[[sql.SQL], None],
    ) -> Table:
        digest = hashlib.sha256(repr((contents, features, others, index)).encode()).hexdigest()[:10]
        quoted = {column: sql.Identifier(column).as_string() for column in features | others}
        table = Table(
            self.name(f"{contents[:30]}_{digest}"), ", ".join(map(quoted.__getitem__, features)), rows
        )
        if self._is_filled(table):
            return table
        definitions = ", ".join(f"{quoted[column]} {kind}" for column, kind in (features | others).items())
        with self._connection.transaction():
            self._connection.execute(f"DROP TABLE IF EXISTS {table}")
            self._connection.execute(
                f"CREATE UNLOGGED TABLE {table} (id bigint, {definitions}) WITH (autovacuum_enabled = off)"
            )
            fill(sql.SQL(table.name))
            self._connection.execute(f"ALTER TABLE {table} ADD PRIMARY KEY (id)")
            if index:
                self._connection.execute(f"CREATE INDEX ON {table} USING gist ({table.features})")
            self._connection.execute(f"ANALYZE {table}")
        return table

    def _is_filled(self, table: Table) -> bool:
        # A server crash empties unlogged tables, so that a kept one exists is not enough.
        exists = self._connection.execute("SELECT WHERE to_regclass(%s) IS NOT NULL", [table.name]).rowcount
        return bool(exists and self._connection.execute(f"SELECT FROM {table} LIMIT 1").rowcount)
