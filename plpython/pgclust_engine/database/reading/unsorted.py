"""Reading rows with a UUID or a text key as they are stored, and ranking the keys afterwards."""

from collections.abc import Callable

import numpy as np

from pgclust_engine.database.catalog import Column
from pgclust_engine.database.reading.keys import collation_of
from pgclust_engine.database.reading.plan import ReadPlan
from pgclust_engine.database.reading.reader import Reader
from pgclust_engine.database.session import Batch, Field, Form, Value, if_at_most
from pgclust_engine.pipeline.plain_keys import MAX_KEY_BYTES, PlainKeys
from pgclust_engine.pipeline.reading import read_rows
from pgclust_engine.pipeline.rows import Rows

_LINES = "key_lines"
# Whether a collation sorts ASCII by its bytes. PostgreSQL's built-in ones all do.
_BY_BYTES = """
    SELECT provider = 'b' OR (provider = 'c' AND lower(locale) IN ('c', 'posix', 'c.utf8', 'c.utf-8'))
    FROM (SELECT collprovider, collcollate FROM pg_collation WHERE oid = $1 AND collprovider <> 'd'
          UNION ALL
          SELECT datlocprovider, datcollate FROM pg_database
          WHERE datname = current_database() AND $1 = '"default"'::regcollation::oid) c(provider, locale)"""


class UnsortedReader(Reader):
    """A reading whose ids only count the rows, so its errors name the wrong ones. It may raise `NotPlainError`."""

    @staticmethod
    def suits(plan: ReadPlan) -> bool:
        """Tell whether the key's order is that of the bytes of its text."""
        source, columns = plan.source, plan.key.columns
        if len(columns) != 1 or plan.is_keyless or source.is_frame:
            return False
        # Text may turn out not to be plain, and only a table is cheap to read again.
        if source.table and columns[0].is_builtin("text", "varchar"):
            return bool(source.session.value(_BY_BYTES, Value("oid", collation_of(source, columns[0]))))
        return columns[0].is_builtin("uuid")

    def __init__(self, plan: ReadPlan) -> None:
        super().__init__(plan)
        self._keys = PlainKeys(self.job)

    def read_ranked(self, working_memory: Callable[[int], float] | None) -> Rows | None:
        """Return what `read_rows` gives for an ordinary reader."""
        rows = read_rows(self, self.job, working_memory)
        if rows is not None:
            self.job.phase("sorting")
            order, keys = self._keys.ranked()
            ids = rows.columns.pop("id")
            with self.job.reserve(24 * len(ids), "sorting the rows"):
                rows.reorder(order, self.job)
            rows = Rows({"id": ids, **rows.columns}, keys or None)
        self._keys = PlainKeys(self.job)
        return rows

    def _key_fields(self) -> tuple[list[Field], str]:
        return [_as_lines(self.plan.key.columns[0])], ""

    def _decode(self, batch: Batch) -> Rows:
        self._keys.append(batch[_LINES], batch.count)
        batch.columns["id"] = np.arange(self._count + 1, self._count + batch.count + 1)
        return super()._decode(batch)


def _as_lines(column: Column) -> Field:
    if column.type == "uuid":
        return Field(_LINES, column.sql(), "pg_catalog.uuid", Form.LINES)
    text = f"{column.sql()}::pg_catalog.text"
    short = if_at_most(f"pg_catalog.octet_length({text})", MAX_KEY_BYTES, text)
    # A quotation mark, which is not plain, stands in for NULL and for a long key.
    return Field(_LINES, f"""coalesce({short}, '"')""", "pg_catalog.text", Form.LINES)
