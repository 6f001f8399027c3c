"""An SQL function's arguments, defaults and result columns. The installer writes the function from them.

Users' views depend on a released signature, so it never changes: a later argument goes into `options`.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

Default = str | float | bool | None


class Argument(NamedTuple):
    """One argument, with its SQL type. Unless it is required, a default of None is NULL."""

    name: str
    type: str
    default: Default = None
    is_required: bool = False


SOURCE = Argument("source", "text", is_required=True)
FEATURES = Argument("features", "text", is_required=True)
PARAMS = Argument("params", "text[]")
OPTIONS = Argument("options", "jsonb", "{}")
TIME = (Argument("time_column", "text"), Argument("time_eps", "interval"))

# The result columns with which every algorithm's own function starts.
LABELS = "id bigint, cluster integer, kind text, key text"


def common_arguments(
    *, metric: bool = True, weight_column: bool = True, standardize: bool = True, seed: bool = False
) -> list[Argument]:
    """List the arguments that follow a function's own. The flags say which of the optional ones it has."""
    return [
        PARAMS,
        Argument("id_column", "text"),
        *[Argument("metric", "text")] * metric,
        Argument("missing", "text", "skip"),
        Argument("partition_by", "text"),
        *[Argument("weight_column", "text")] * weight_column,
        *[Argument("standardize", "boolean", False)] * standardize,
        *[Argument("seed", "integer", 0)] * seed,
        OPTIONS,
    ]


@dataclass(frozen=True)
class Signature:
    """One public SQL function."""

    name: str
    comment: str
    arguments: Sequence[Argument]
    # As in RETURNS TABLE.
    returns: str
    # For a further function of an algorithm: which of its tables it returns, and in what order.
    table: str | None = None
    order_by: str = ""
    # Values that the function passes to the engine in place of arguments.
    fixed: Mapping[str, Default] = field(default_factory=dict)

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
        return [
            name
            for name, kind in self.columns.items()
            if name not in _COMMON and kind not in ("text", "jsonb")
        ]


_COMMON = ("id", "cluster", "kind", "key")
