"""An SQL function's arguments, defaults and result columns. The installer writes the function from them.

Users' views depend on a released signature, so it never changes: a later argument goes into `options`.
"""

import json
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

Default = str | float | bool | None

TIME = "time_column text = NULL, time_eps interval = NULL"
# The result columns with which every algorithm's own function starts.
LABELS = "id bigint, cluster integer, kind text, key text"


class Argument(NamedTuple):
    """One argument, with its SQL type. Its default is None if it is NULL, or if there is none."""

    name: str
    type: str
    default: Default


@dataclass(frozen=True)
class Signature:
    """One public SQL function."""

    name: str
    comment: str
    # The arguments and the result columns, as in CREATE FUNCTION. A default follows "=", and is a plain constant.
    declared: str
    returns: str
    # For a further function of an algorithm: which of its tables it returns, and in what order.
    table: str | None = None
    order_by: str = ""
    # Values that the function passes to the engine in place of arguments.
    fixed: Mapping[str, Default] = field(default_factory=dict)

    @property
    def arguments(self) -> list[Argument]:
        return [_argument(declared) for declared in self.declared.split(",")]

    @property
    def required(self) -> int:
        """How many arguments have no default. They come first."""
        return sum(" = " not in declared for declared in self.declared.split(","))

    @property
    def columns(self) -> dict[str, str]:
        """The type of each result column, by its name."""
        return dict(column.split() for column in self.returns.split(","))

    @property
    def returns_ids(self) -> bool:
        """Whether the result names the source's rows, which must then have a key."""
        return {"id", "key"} <= self.columns.keys()

    @property
    def returns_labels(self) -> bool:
        """Whether it has a row for each source row, which travel in bulk. Other results travel row by row."""
        return self.returns_ids and self.table is None

    @property
    def measures(self) -> list[str]:
        """The numeric columns of its own that a result of labels has. There is room for three."""
        numeric = [name for name, kind in self.columns.items() if kind not in ("text", "jsonb")]
        return [name for name in numeric if name not in ("id", "cluster")]

    def further(
        self, table: str, comment: str, columns: str, order_by: str = "", without: Collection[str] = ()
    ) -> "Signature":
        """Declare the function that returns a table of this algorithm. Arguments in `without` keep their defaults."""
        kept = ",".join(text for text in self.declared.split(",") if _argument(text).name not in without)
        fixed = {name: default for name, _, default in self.arguments if name in without} | {"table": table}
        return Signature(
            f"{self.name}_{table}", comment, kept, f"{columns}, partition text", table, order_by, fixed
        )


def _argument(declared: str) -> Argument:
    name_and_type, _, default = declared.partition(" = ")
    name, kind = name_and_type.split()
    value = default.strip("'") if default.startswith("'") else json.loads(default.lower() or "null")
    return Argument(name, kind, value)


def common_arguments(
    *, metric: bool = True, weight_column: bool = True, standardize: bool = True, seed: bool = False
) -> str:
    """Declare the arguments that follow a function's own. The flags say which of the optional ones it has."""
    arguments = {
        "params text[] = NULL": True,
        "id_column text = NULL": True,
        "metric text = NULL": metric,
        "missing text = 'skip'": True,
        "partition_by text = NULL": True,
        "weight_column text = NULL": weight_column,
        "standardize boolean = false": standardize,
        "seed integer = 0": seed,
        "options jsonb = '{}'": True,
    }
    return ", ".join(declared for declared, is_there in arguments.items() if is_there)


def algorithm_function(
    name: str, comment: str, arguments: str = "", columns: str = "", **common: bool
) -> Signature:
    """Declare an algorithm's function from its own arguments and columns. `common` is for `common_arguments`."""
    declared = ", ".join(filter(None, ["source text, features text", arguments, common_arguments(**common)]))
    return Signature(name, comment, declared, ", ".join(filter(None, [LABELS, columns])))
