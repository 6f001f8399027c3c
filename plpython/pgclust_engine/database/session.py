"""The engine's one way to a database.

A session is handed to each call, and is never global. Rows cross it in bulk: batches of NumPy columns come in, and
arrays go out as a table. A statement that fails raises `DatabaseError`. After that, a session is sure to work again
only once a `savepoint` around the statement has ended.

Rows in bulk come from the call's one snapshot. A statement with few rows, as `run` takes it, may see a later one.
"""

import itertools
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from decimal import Decimal
from enum import Enum, auto
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from pgclust_engine.kernels.arrays import Floats, Ints, Matrix
from pgclust_engine.pipeline.disk.store import Store
from pgclust_engine.pipeline.models.opened import KeptModels
from pgclust_engine.pipeline.results import Result, TemporaryFile
from pgclust_engine.pipeline.schema import bad_id
from pgclust_engine.runtime.budget import Budget
from pgclust_engine.runtime.errors import DatabaseError, Error
from pgclust_engine.runtime.job import Job

R = TypeVar("R")

# The bytes of text that one row of a batch may hold in each unbounded field. A longer text counts as several rows.
TEXT_BYTES = 64
# The search_path of the engine's own statements.
OWN_PATH = "pg_catalog, pg_temp"

_MAX_NAME_BYTES = 63
_BAD_ID = re.compile(r"pgclust-bad-id:([-+.\w]+)")

_serial = itertools.count(1)


class Access(Enum):
    """What a statement may do, and whose search_path resolves its names.

    The engine's own statements see only pg_catalog. Those that hold the caller's text, or touch the caller's tables,
    run under the caller's path, so whatever the engine adds to them must be qualified, operators too.
    """

    OWN = auto()
    # It also sees what the call has written.
    OWN_WRITE = auto()
    # Nothing can write, not even a function that the statement calls.
    CALLER = auto()
    # The same for EXPLAIN and PREPARE.
    CALLER_PLAN = auto()
    CALLER_WRITE = auto()


class Value(NamedTuple):
    """The value of a placeholder, with its SQL type."""

    type: str
    value: Any


class Reply(NamedTuple):
    """A statement's rows, and how many it returned or changed."""

    rows: list[dict[str, Any]]
    row_count: int


class Form(Enum):
    """How a field's values arrive in a batch."""

    # An array. A NULL float8 is NaN, and a NULL int4 is 0. An int8 that has one is only listed in `with_nulls`.
    NUMBERS = auto()
    # Timestamps as an array of microseconds since 2000, with NaN for NULL and the infinities.
    TIMES = auto()
    # Only the largest value.
    LARGEST = auto()
    # A Python list.
    LIST = auto()
    # One JSON list, as text.
    JSON = auto()
    # For text without NULLs, or UUIDs: an array of bytes with a line for each value. Only ASCII is sure to be right.
    LINES = auto()
    # For vectors as bytea: the bytes of all rows, joined.
    BYTES = auto()
    # For arrays of floats: a function that is given their number and their one length, and returns the matrix.
    ARRAYS = auto()
    # For PostGIS values: `Points`, or None if some are lines or polygons.
    POINTS = auto()


class Field(NamedTuple):
    """One column to read: an SQL expression, and the type that it is cast to."""

    name: str
    expression: str
    type: str
    form: Form = Form.NUMBERS
    # Whether it is text or bytea of any length.
    is_unbounded: bool = False
    # The source's column that it is made from, by which a data frame finds its values.
    column: str | None = None
    # For `ARRAYS` whose rows give their "length" too: SQL for the array as it is stored, if it has the field's type.
    stored: str | None = None

    @property
    def sql(self) -> str:
        return f"({self.expression})::{self.type}"


class Points(NamedTuple):
    """PostGIS points. A NULL or empty one is NaN, and so is an absent Z."""

    xy: Matrix
    z: Floats
    # -1 for a row without a point.
    srids: Ints
    # Whether any point has a Z, any has none, and any is wrapped in a collection.
    any_with_z: bool
    any_without_z: bool
    any_in_collection: bool


class Select(NamedTuple):
    """The query `SELECT fields rest`."""

    fields: Sequence[Field]
    rest: str
    values: Sequence[Value] = ()
    access: Access = Access.CALLER
    # A role for which the plan may be kept. Then it must hold no code of the caller's, whose results a plan can hold.
    kept_for: str | None = None

    @property
    def sql(self) -> str:
        return f"SELECT {', '.join(f'{field.sql} AS {field.name}' for field in self.fields)} {self.rest}"


class Pages(NamedTuple):
    """A table that can be read by ranges of pages."""

    table: str
    # About how many it has.
    number: int
    # The role that reads, unless row-level security applies to it.
    role: str | None


class BatchSize(NamedTuple):
    """The most rows of a batch. A vector that is far longer than `dims` is left out, so that it cannot swell it."""

    rows: int
    dims: int = 0


@dataclass(frozen=True)
class Batch:
    """Some rows of a query, with each field's values under its name."""

    count: int
    columns: dict[str, Any]
    # The integer fields that held a NULL.
    with_nulls: set[str]

    def __getitem__(self, name: str) -> Any:
        return self.columns[name]


class Cursor(Protocol):
    """An open query."""

    def batches(self, size: Callable[[], BatchSize]) -> Iterator[Batch]:
        """Yield its rows, asking `size` before each batch. No batch is empty."""

    def close(self) -> None: ...


@dataclass
class Savepoint:
    """Set `rolls_back` to undo its statements, and release their locks, although none has failed."""

    rolls_back: bool = False


class Session(ABC):
    """One call's connection to its database. An implementation defines the abstract methods, and inherits the rest."""

    # The caller's.
    search_path: str
    # Those that earlier calls have opened, where the connection keeps any.
    models: KeptModels | None = None

    @abstractmethod
    def run(self, access: Access, statement: str, values: Sequence[Value] = ()) -> Reply:
        """Run a statement that has few rows."""

    @abstractmethod
    def parse(self, statement: str) -> None:
        """Raise if a statement has a syntax error, without running it."""

    @abstractmethod
    def describe(self, query: str, values: Sequence[Value]) -> tuple[list[str], list[int]]:
        """Return the names and the type OIDs of the columns of a caller's query."""

    @abstractmethod
    def refuse_hidden_tables(self, query: str, values: Sequence[Value] = ()) -> None:
        """Raise if a table's name in a query means something else in the statement that called the engine."""

    @abstractmethod
    def read_batch(self, select: Select) -> Batch:
        """Read all rows of a query as one batch, which has no columns if there is no row."""

    @abstractmethod
    def open_cursor(self, select: Select, budget: Budget | None = None) -> Cursor:
        """Plan and open a query. With a `budget`, long texts make a batch shorter, and too long a one is refused."""

    @abstractmethod
    def read_pages(
        self, pages: Pages, fields: Sequence[Field], size: BatchSize, budget: Budget
    ) -> Generator[tuple[Batch, float | None], None, None]:
        """Yield the rows `s` of a table, and with each batch the share that is done."""

    @abstractmethod
    def arrays_as_table(self, columns: Mapping[str, NDArray[Any]]) -> tuple[str, list[Value]]:
        """Return a subquery of arrays of int64, float64 or bytes objects, and the values of its placeholders."""

    @abstractmethod
    def labels_as_table(self, results: Iterable[Result]) -> AbstractContextManager[str]:
        """Give a table with the columns id, cluster, kind and key. It may iterate over `results` several times."""

    @abstractmethod
    def copy_into(self, table: str, select: Select) -> int:
        """Insert a caller's query, as the current snapshot shows it, into a temporary table. Returns the rows."""

    @abstractmethod
    def spill_store(self, job: Job) -> AbstractContextManager[Store]:
        """Give a place on disk for rows that do not fit in memory."""

    @abstractmethod
    def temporary_file(self, in_memory: int) -> TemporaryFile:
        """Open a file that lasts until the call's result has been read. Its first bytes stay in memory."""

    @abstractmethod
    def in_snapshot(self, action: Callable[[], R]) -> R:
        """Run `action` with all its reading in one snapshot. Only a call that writes needs to ask for that."""

    @abstractmethod
    def savepoint(self) -> AbstractContextManager[Savepoint]:
        """Undo the statements inside if an exception passes."""

    @abstractmethod
    def stable_text(self, value: str) -> str:
        """Return SQL for a value's text, which no DateStyle, TimeZone or other setting changes."""

    @abstractmethod
    def stable_json(self, values: Sequence[str]) -> str:
        """Return SQL for the jsonb array of some values, which no setting changes."""

    @abstractmethod
    def shard_step(self, function: str, order: str, fields: Sequence[Field]) -> str | None:
        """Return SQL that aggregates fields and hands them to a step on a shard. None without the extension."""

    def run_all(self, access: Access, *statements: str) -> None:
        """Run statements whose replies are not needed, in order."""
        for statement in statements:
            self.run(access, statement)

    def create_from_labels(self, table: str, fields: Sequence[Field], results: Iterable[Result]) -> int:
        """Create a caller's table of labels, and return its rows. The fields are made from id, cluster and kind."""
        with self.labels_as_table(results) as labels:
            return self.execute_as_caller(
                f"CREATE TABLE {table} AS {Select(fields, f'FROM {labels} r').sql}"
            ).row_count

    def query(self, statement: str, *values: Value) -> list[dict[str, Any]]:
        """Run a query of the engine's own, such as one of the catalog."""
        return self.run(Access.OWN, statement, values).rows

    def value(self, statement: str, *values: Value) -> Any:
        """Return the first value of such a query, or None without a row."""
        rows = self.query(statement, *values)
        return next(iter(rows[0].values())) if rows else None

    def execute(self, statement: str, *values: Value) -> Reply:
        """Run a statement of the engine's own that writes, or that reads what the call has written."""
        return self.run(Access.OWN_WRITE, statement, values)

    def query_as_caller(self, statement: str, *values: Value) -> list[dict[str, Any]]:
        """Run a query that holds the caller's text or reads the caller's tables."""
        return self.run(Access.CALLER, statement, values).rows

    def execute_as_caller(self, statement: str, *values: Value) -> Reply:
        """Run a statement that changes the caller's tables, whose triggers and policies may need the caller's path."""
        return self.run(Access.CALLER_WRITE, statement, values)

    def failure_of(self, action: Callable[[], object], *sqlstates: str) -> str | None:
        """Try something that only PostgreSQL can judge. Returns which of `sqlstates` it failed with, or None."""
        try:
            with self.savepoint():
                action()
        except DatabaseError as error:
            if error.sqlstate not in sqlstates:
                raise
            return error.sqlstate
        return None

    def relation_oid(self, name: str) -> int | None:
        """Return the OID of the relation that a name means under the caller's search_path, if there is one."""
        (row,) = self.query_as_caller("SELECT pg_catalog.to_regclass($1)::pg_catalog.oid AS oid", text(name))
        oid: int | None = row["oid"]
        return oid

    def is_restricted(self) -> bool:
        """Tell whether this is a security-restricted operation, as filling a materialized view is. No setting does."""
        return self.failure_of(lambda: self.execute("CLOSE pgclust_no_cursor"), "34000", "42501") == "42501"

    def is_read_only(self) -> bool:
        """Tell whether the transaction may not write."""
        return self.setting("transaction_read_only") == "on"

    def setting(self, name: str) -> str:
        """Return the value of a setting."""
        return str(self.value("SELECT current_setting($1)", text(name)))

    def set_local(self, name: str, value: str) -> None:
        """Change a setting until the transaction ends."""
        self.query("SELECT set_config($1, $2, true)", text(name), text(value))

    @contextmanager
    def local_setting(self, name: str, value: str) -> Iterator[None]:
        """Change a setting for the statements inside."""
        previous = self.setting(name)
        self.set_local(name, value)
        try:
            yield
        finally:
            self.set_local(name, previous)

    def cut_name(self, name: str) -> str:
        """Cut a name to length as SQL does."""
        # Beyond ASCII, the bytes of a letter depend on the database's encoding.
        return name[:_MAX_NAME_BYTES] if name.isascii() else str(self.value("SELECT $1::name", text(name)))

    def type_name(self, declared: str) -> str:
        """Return a type as users write it."""
        return str(self.value("SELECT format_type($1::regtype, NULL)", text(declared)))

    def seconds(self, interval: str) -> Decimal:
        """Return the length of an interval."""
        return Decimal(self.value("SELECT extract(epoch FROM $1::interval)", text(interval)))

    def spatial_reference(self, schema: str, srid: int | None) -> tuple[str, str] | None:
        """Return an SRID's definition as well-known text and for PROJ, if PostGIS in `schema` knows it."""
        texts = "coalesce(srtext, '') AS wkt, coalesce(proj4text, '') AS proj"
        rows = self.query(
            f"SELECT {texts} FROM {schema}.spatial_ref_sys WHERE srid = $1", Value("int4", srid)
        )
        return (rows[0]["wkt"], rows[0]["proj"]) if rows else None


def text(value: str | None) -> Value:
    """Make a value of type text."""
    return Value("pg_catalog.text", value)


def unique_name(purpose: str) -> str:
    """Make a name for a cursor or a temporary table."""
    return f"pgclust_{purpose}_{next(_serial)}"


def total_length(values: Sequence[str]) -> str:
    """Return SQL for the bytes of some texts together."""
    lengths = (f"coalesce(pg_catalog.octet_length({value}), 0)::pg_catalog.int8" for value in values)
    return f"({' OPERATOR(pg_catalog.+) '.join(lengths)})"


def if_at_most(length: str, limit: int, value: str) -> str:
    """Return SQL for a value that is NULL where a length passes a limit."""
    return f"CASE WHEN {length} OPERATOR(pg_catalog.<=) {limit} THEN {value} END"


def whole_id(value: str, kind: str) -> str:
    """Return SQL for a value of type numeric or float8 as a bigint. It fails rather than round.

    Plain SQL cannot raise an error, so it casts a text that is no number, which `explained` recognizes.
    """
    value = f"{value}::pg_catalog.{kind}"
    tests = {"=": f"pg_catalog.trunc({value})", ">=": -(2**63), "<": 2**63}
    fits = " AND ".join(
        f"{value} OPERATOR(pg_catalog.{test}) ({other})::pg_catalog.{kind}" for test, other in tests.items()
    )
    refusal = f"pg_catalog.concat('pgclust-bad-id:', {value})::pg_catalog.int8"
    return f"CASE WHEN {fits} THEN {value}::pg_catalog.int8 WHEN {value} IS NOT NULL THEN {refusal} END"


def explained(error: DatabaseError) -> Error:
    """Return the error that a session raises for a failed statement: that of `whole_id`, or else the one given."""
    if error.sqlstate != "22P02" or not (found := _BAD_ID.search(error.message)):
        return error
    return bad_id(found[1])


def as_times(stamps: Ints) -> Floats:
    """Turn PostgreSQL's timestamps into the form `TIMES`. The extremes are its -infinity and infinity."""
    extremes = np.iinfo(np.int64)
    return np.where((stamps == extremes.min) | (stamps == extremes.max), np.nan, stamps)
