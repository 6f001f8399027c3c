"""SQLAlchemy's tables, columns and select() as the names and the query text that the SQL functions take."""

from decimal import Decimal
from functools import partial
from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql.psycopg import PGCompiler_psycopg, PGDialect_psycopg
from sqlalchemy.types import TypeEngine

from pgclust.api.connections import SchemaMap
from pgclust.api.values import as_text

# What psycopg would send as the value's type; without it `whole_number > 1.5` would read 1.5 as an integer.
NUMBER_TYPES = {bool: "boolean", int: "bigint", float: "float8", Decimal: "numeric"}


def _schema_of(named: Any, schemas: SchemaMap) -> Any:
    """As in SQLAlchemy, declared tables and types are translated, but not aliases or a bare table()."""
    is_declared = isinstance(named, sa.schema.SchemaItem | sa.types.SchemaType)
    return schemas.get(named.schema, named.schema) if is_declared else named.schema


class _Compiler(PGCompiler_psycopg):
    """Writes every bound value as `$n`, and appends its text to `values`."""

    def __init__(self, statement: sa.ClauseElement, values: list[str | None], schemas: SchemaMap) -> None:
        self.values = values
        self.placeholders: dict[tuple[str | None, str], str] = {}
        dialect = PGDialect_psycopg(paramstyle="named")  # type: ignore[no-untyped-call]
        dialect.identifier_preparer.schema_for_object = partial(_schema_of, schemas=schemas)
        super().__init__(dialect, statement)

    def visit_bindparam(self, bindparam: sa.BindParameter[Any], **flags: Any) -> Any:  # type: ignore[override]
        if bindparam.required:
            raise ValueError(f"the bound parameter {bindparam.key!r} has no value")
        return super().visit_bindparam(bindparam, **flags | {"literal_binds": True})  # type: ignore[no-untyped-call]

    def render_literal_value(self, value: Any, type_: TypeEngine[Any]) -> str:
        adapted = type_.dialect_impl(self.dialect)
        if process := adapted.bind_processor(self.dialect):
            value = process(value)
        stored = adapted.impl_instance if isinstance(adapted, sa.TypeDecorator) else adapted
        cast = next((f"::{name}" for kind, name in NUMBER_TYPES.items() if isinstance(value, kind)), "")
        if stored.render_bind_cast and not isinstance(stored, sa.types.NullType):
            cast = self.render_bind_cast(type_, stored, "")  # type: ignore[no-untyped-call]
        # One placeholder for equal values, or an expression would differ from itself in GROUP BY.
        key = (as_text(value), cast)
        if key not in self.placeholders:
            self.values.append(key[0])
            self.placeholders[key] = f"${len(self.values)}{cast}"
        return self.placeholders[key]


def compile_select(query: Any, values: list[str | None], schemas: SchemaMap) -> str:
    """The SQL of a select(), a text() or an ORM query. Its bound values are appended to `values`."""
    statement = getattr(query, "statement", query)
    if not isinstance(statement, sa.SelectBase | sa.TextClause):
        raise TypeError(f"a query must be SQL text or a select(), not {type(query).__name__}")
    if not schemas and isinstance(statement, sa.Executable):
        schemas = statement.get_execution_options().get("schema_translate_map") or {}
    return str(_Compiler(statement, values, schemas))


def table_parts(table: Any, schemas: SchemaMap) -> tuple[str, ...]:
    """The schema, if there is one, and the name of a table or mapped class."""
    found = sa.inspect(table, raiseerr=False)
    if getattr(found, "inherits", None) is not None:
        raise TypeError(f"{table.__name__} is not one whole table: pass select({table.__name__}) instead")
    found = getattr(found, "local_table", found)
    if not isinstance(found, sa.TableClause):
        raise TypeError(f"expected a table, a mapped class or a select(), not {type(table).__name__}")
    schema = _schema_of(found, schemas)
    return (schema, found.name) if schema else (found.name,)


def column_name(column: Any) -> str:
    """The name of a column or of a labelled expression."""
    element = column.__clause_element__()
    if not isinstance(element, sa.ColumnClause | sa.Label):
        raise TypeError(f"{element} is not a column: an expression belongs in a select(), under a label")
    return str(element.name)
