"""The label column and the kind column of a table, whether they exist yet or not."""

import re
from dataclasses import dataclass

from pgclust_engine.algorithms.arguments import MAX_INTEGER, Arguments
from pgclust_engine.errors import DuplicateColumn, InvalidParameter, WrongType
from pgclust_engine.server import spi
from pgclust_engine.server.catalog import INTEGER_TYPES, parse_names, type_name
from pgclust_engine.server.labelling.marks import read_mark, write_mark
from pgclust_engine.server.source import Source

_LABEL_MARK = re.compile(r"clusters \(next number (\d{1,10})\)")
_KIND_MARK = "kinds"


@dataclass(frozen=True)
class Written:
    name: str
    # Its column of pgclust.labels().
    value: str
    type: str
    exists: bool

    @property
    def sql(self) -> str:
        return spi.quote(self.name)


def column_names(arguments: Arguments) -> list[str]:
    """The label column, then any kind column."""
    names = []
    for argument in ["label_column", *(["kind_column"] if arguments.given("kind_column") else [])]:
        name, *more = parse_names(arguments.text(argument), argument)
        if more:
            raise InvalidParameter(f'{argument} must name one column, not "{arguments.text(argument)}"')
        names.append(name)
    if len(set(names)) < len(names):
        raise InvalidParameter(f'label_column and kind_column are both "{names[0]}"')
    return names


def holds_labels(table: Source, column: str) -> bool:
    return _LABEL_MARK.match(read_mark(table, column, _label_mark(0))) is not None


class LabelColumns:
    """`table` is None where it has yet to be created."""

    def __init__(self, names: list[str], table: Source | None, overwrite: bool) -> None:
        present = {column.name: column for column in table.columns} if table else {}
        roles = [
            ("cluster", "int4", INTEGER_TYPES, "an integer"),
            ("kind", "text", ("text", "varchar"), "text"),
        ]
        self.columns: list[Written] = []
        # The first number that no run has used. None where the column holds no earlier run's numbers.
        self.unused: int | None = None
        for name, (value, created, allowed, wanted) in zip(names, roles, strict=False):
            self.columns.append(Written(name, value, f"pg_catalog.{created}", name in present))
            if table is None or name not in present:
                continue
            line = _label_mark(0) if value == "cluster" else _KIND_MARK
            mark = read_mark(table, name, line)
            if numbered := _LABEL_MARK.match(mark):
                self.unused = min(int(numbered[1]), MAX_INTEGER + 1)
            elif mark != _KIND_MARK and not overwrite:
                raise DuplicateColumn(
                    f'column "{name}" exists, and was not written by cluster_table',
                    detail=f'Its comment lacks the line "pgclust: {line}".',
                    hint="Name another column, or add overwrite => true to replace its values.",
                )
            if not present[name].is_builtin(*allowed):
                raise WrongType(f'column "{name}" must be {wanted}, not {type_name(present[name])}')

    @property
    def label(self) -> Written:
        return self.columns[0]

    @property
    def absent(self) -> list[Written]:
        return [column for column in self.columns if not column.exists]

    def differ(self, table: str, labels: str) -> str:
        """SQL: does the row of one alias lack what the row of the other, from pgclust.labels(), says?"""
        tests = []
        for column in self.columns:
            old, new = f"{table}.{column.sql}", f"{labels}.{column.value}"
            # IS DISTINCT FROM would take its operator from the search_path.
            differs = f"coalesce({old} OPERATOR(pg_catalog.<>) {new}, {old} IS NOT NULL OR {new} IS NOT NULL)"
            tests.append(differs if column.exists else f"{new} IS NOT NULL")
        return f"({' OR '.join(tests)})"

    def assignments(self, labels: str) -> str:
        return ", ".join(f"{column.sql} = {labels}.{column.value}" for column in self.columns)

    def add_absent(self, caller: spi.Caller, table: str) -> None:
        if self.absent:
            caller.write(f"ALTER TABLE {table} {', '.join(f'ADD {c.sql} {c.type}' for c in self.absent)}")
        self.columns = [Written(column.name, column.value, column.type, True) for column in self.columns]

    def mark(self, table: str, unused: int) -> None:
        for column, mark in zip(self.columns, (_label_mark(unused), _KIND_MARK), strict=False):
            write_mark(table, column.name, mark)


def _label_mark(unused: int) -> str:
    return f"clusters (next number {unused})"
