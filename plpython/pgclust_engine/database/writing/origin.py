"""Which source an output table was filled from, so that a run on another one does not empty it."""

import hashlib
import json
from dataclasses import asdict, dataclass

from pgclust_engine.database.catalog import table_oid
from pgclust_engine.database.plans import tables_read
from pgclust_engine.database.reading.keys import Key
from pgclust_engine.database.session import Value
from pgclust_engine.database.source import Source

_NAMES = """
    SELECT DISTINCT root::oid AS oid, root::text AS name
    FROM unnest($1) scanned, coalesce(CASE WHEN $2 THEN pg_partition_root(scanned) END, scanned::regclass) root"""
_COLUMN_NUMBERS = """
    SELECT array_agg(attnum ORDER BY place) FROM unnest($2) WITH ORDINALITY listed(name, place)
    JOIN pg_attribute ON attrelid = $1 AND attname = name::name"""


@dataclass(frozen=True)
class Origin:
    """An output table's source. It holds both names, which outlast a dump, and numbers, which outlast a rename."""

    # The OID of the output table. Once that differs, the database was restored, and the other numbers mean nothing.
    output: int
    # The OID of each table by its name: the source itself, or the tables that its query reads.
    tables: dict[str, int]
    # A hash of the query, whose text may be secret. None for a table or a view.
    query: str | None
    # The names of the key's columns, and for a table or a view their numbers.
    key: list[str]
    key_numbers: list[int] | None

    @classmethod
    def of(cls, source: Source, key: Key, output: str) -> "Origin":
        """Describe the source of the table `output`."""
        session, relation, names = source.session, source.relation, key.names
        oids = [relation.oid] if relation else list(tables_read(source))
        rows = session.query(_NAMES, Value("oid[]", oids), Value("boolean", relation is None))
        tables = {row["name"]: row["oid"] for row in rows}
        if relation is None:
            query = hashlib.sha256(" ".join(source.sql.split()).encode()).hexdigest()[:16]
            return cls(table_oid(session, output), tables, query, names, None)
        numbers = session.value(_COLUMN_NUMBERS, Value("oid", relation.oid), Value("text[]", names))
        return cls(table_oid(session, output), tables, None, names, numbers)

    @classmethod
    def from_note(cls, note: str) -> "Origin | None":
        """Read what `note` wrote. None where no run has left one, or a restore has dropped the comments."""
        try:
            origin = cls(**json.loads(note))
        except (ValueError, TypeError):
            return None
        return origin if isinstance(origin.tables, dict) else None

    def note(self) -> str:
        """Write it as the text that a mark keeps."""
        return json.dumps(asdict(self), ensure_ascii=False)

    def reads_the_tables_of(self, other: "Origin") -> bool:
        """Tell whether one reads all the tables that the other does. A query may gain or lose a join."""
        if not (self.tables and other.tables):
            return self.tables == other.tables
        return self._is_within(other) or other._is_within(self)

    def _is_within(self, other: "Origin") -> bool:
        renamed = list(other.tables.values()) if self.output == other.output else []
        return all(name in other.tables or oid in renamed for name, oid in self.tables.items())

    def has_the_key_of(self, other: "Origin") -> bool:
        """Tell whether the key has the same columns, perhaps under new names."""
        same_table = self.output == other.output and list(self.tables.values()) == list(other.tables.values())
        return self.key == other.key or (same_table and self.key_numbers == other.key_numbers is not None)
