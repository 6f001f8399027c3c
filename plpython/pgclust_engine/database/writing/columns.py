"""The label column and the kind column of a table, whether they exist yet or not."""

from dataclasses import dataclass, replace

from pgclust_engine.database.call import Call
from pgclust_engine.database.catalog import INTEGER_TYPES, Column
from pgclust_engine.database.marks import Mark, Role, read_marks, write_mark
from pgclust_engine.database.names import parse_name, quote
from pgclust_engine.database.session import Session
from pgclust_engine.database.source import Source
from pgclust_engine.database.writing import tables
from pgclust_engine.runtime.errors import DuplicateColumn, InvalidParameter, WrongState, WrongType

# For the label column and the kind column: its role, its column in a table of labels, and its type when it is added.
_ROLES: tuple[tuple[Role, str, str], ...] = (
    ("clusters", "cluster", "pg_catalog.int4"),
    ("kinds", "kind", "pg_catalog.text"),
)


@dataclass(frozen=True)
class WrittenColumn:
    """A column that a run writes."""

    name: str
    role: Role
    # Its column in a table of labels.
    value: str
    type: str
    exists: bool

    @property
    def sql(self) -> str:
        return quote(self.name)


def column_names(call: Call) -> list[str]:
    """Return the name of the label column, then that of any kind column."""
    given = ["label_column", *["kind_column"] * call.arguments.given("kind_column")]
    names = [parse_name(call.session, call.arguments.text(argument), argument) for argument in given]
    if len(set(names)) < len(names):
        raise InvalidParameter(f'label_column and kind_column are both "{names[0]}"')
    return names


class LabelColumns:
    """The columns that a run writes to a table, which is None if it has yet to be created.

    The constructor refuses columns that must not be written or added.
    """

    def __init__(self, session: Session, names: list[str], table: Source | None, overwrite: bool) -> None:
        present = {column.name: column for column in table.columns} if table else {}
        roles = zip(names, _ROLES, strict=False)
        self.columns = [WrittenColumn(name, *role, exists=name in present) for name, role in roles]
        self._session, self._table = session, table
        marks = read_marks(session, table.sql) if table else {}
        role_of = {column.name: column.role for column in self.columns}
        self._marks = {name: mark for name, mark in marks.items() if mark.role == role_of.get(name)}
        # Columns of the user's that are taken over because they hold nothing.
        self._empty = [c for c in self.columns if c.exists and c.name not in self._marks and not overwrite]
        # Whether a child table has values in a column that its parent lacks, and so cannot show.
        self.hidden_values = False
        self.require_empty()
        for column in self.columns:
            if column.exists:
                _require_type(session, column, present[column.name])
            elif table is not None:
                self._check_addition(table, column, overwrite)

    @property
    def earlier(self) -> Mark | None:
        """The label column's mark, if it holds an earlier run's numbers."""
        return self._marks.get(self.label.name)

    def require_empty(self) -> None:
        """Refuse a column of the user's that has a value, or a kind column that was there before any label column."""
        for column in self._empty:
            assert self._table is not None
            if not (self.label.exists and tables.has_no_row(self._table, f"{column.sql} IS NOT NULL")):
                raise _not_ours(f'column "{column.name}"')

    def _check_addition(self, table: Source, column: WrittenColumn, overwrite: bool) -> None:
        if child := tables.child_with_column(table, column.name):
            if not overwrite:
                raise _not_ours(f'column "{column.name}" of child table {child}')
            self.hidden_values = True
        if publication := tables.publication_of(table):
            raise WrongState(
                f'cannot add column "{column.name}" to a table in publication "{publication}"',
                detail="Subscribers that lack the column would stop replicating.",
                hint=f"Run ALTER TABLE {table.sql} ADD {column.sql} {column.type} on each subscriber and then here, "
                "and repeat the call.",
            )

    @property
    def label(self) -> WrittenColumn:
        return self.columns[0]

    @property
    def absent(self) -> list[WrittenColumn]:
        return [column for column in self.columns if not column.exists]

    def differ(self, table: str, labels: str) -> str:
        """Return SQL for whether the row `table` has other labels than the row `labels`, from a table of labels."""
        tests = []
        for column in self.columns:
            old, new = f"{table}.{column.sql}", f"{labels}.{column.value}"
            # IS DISTINCT FROM would take its operator from the search_path.
            differs = f"coalesce({old} OPERATOR(pg_catalog.<>) {new}, {old} IS NOT NULL OR {new} IS NOT NULL)"
            tests.append(differs if column.exists else f"{new} IS NOT NULL")
        return f"({' OR '.join(tests)})"

    def assignments(self, labels: str) -> str:
        """Return the SET list that copies the labels of the row `labels`."""
        return ", ".join(f"{column.sql} = {labels}.{column.value}" for column in self.columns)

    def add_absent(self, table: str) -> None:
        """Add the columns that the table lacks."""
        if self.absent:
            additions = ", ".join(f"ADD {column.sql} {column.type}" for column in self.absent)
            self._session.execute_as_caller(f"ALTER TABLE {table} {additions}")
        self.columns = [replace(column, exists=True) for column in self.columns]

    def mark(self, table: str, next_number: int) -> Mark:
        """Mark the columns as cluster_table's, and return the label column's mark."""
        for column in self.columns[1:]:
            write_mark(self._session, table, column.name, column.role)
        return write_mark(self._session, table, self.label.name, self.label.role, next_number)


def _require_type(session: Session, column: WrittenColumn, found: Column) -> None:
    is_label = column.role == "clusters"
    types, wanted = (INTEGER_TYPES, "an integer") if is_label else (("text", "varchar"), "text")
    if not found.is_builtin(*types):
        raise WrongType(f'column "{column.name}" must be {wanted}, not {session.type_name(found.declared)}')


def _not_ours(column: str) -> DuplicateColumn:
    return DuplicateColumn(
        f"{column} exists, and was not written by cluster_table",
        hint="Name another column, or add overwrite => true to replace its values.",
    )
