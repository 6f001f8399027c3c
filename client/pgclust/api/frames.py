"""Frames and matrices as people hand them over, turned into a table and the names of its features."""

from collections.abc import Mapping
from typing import Any

import narwhals as nw
import numpy as np

from pgclust.api.arguments import COLUMN_ARGUMENT, SqlNames, is_frame
from pgclust.api.values import plain


def with_plain_frame(given: Mapping[str, Any], has_features: bool) -> dict[str, Any]:
    """Return arguments whose `source` is an eager frame or a matrix, and whose columns are named by strings.

    A matrix is cut to its `features`, which are the numbers of columns. Those of GeoPandas default to its geometry.
    """
    arguments = dict(given)
    frame = arguments["source"] = _table(arguments["source"])
    if isinstance(frame, np.ndarray):
        if not isinstance(features := arguments.get("features"), str | None):
            arguments["source"] = _columns_of_matrix(frame, features)
        elif features not in (None, "*"):
            raise TypeError(
                f"a matrix has no column {features!r}: leave features out, or give the columns' numbers"
            )
        arguments["features"] = SqlNames("*")
    elif arguments.get("features") is None and has_features:
        names = nw.from_native(frame, eager_only=True).columns
        default = getattr(type(frame), "active_geometry_name", None) and frame.active_geometry_name
        if default or len(names) == 1:
            arguments["features"] = default or names[0]
    return {
        name: _as_names(value) if COLUMN_ARGUMENT.fullmatch(name) else value
        for name, value in arguments.items()
    }


def _table(frame: Any) -> Any:
    if not is_frame(frame):
        raise TypeError(
            f"expected a data frame or a matrix, not {type(frame).__name__}; "
            "for a table in a database, call the method of pgclust.connect()"
        )
    found = nw.from_native(frame, pass_through=True, allow_series=True)
    if isinstance(found, nw.Series):
        return frame.to_frame() if hasattr(frame, "to_frame") else found.to_frame().to_native()
    if isinstance(found, nw.LazyFrame):
        return found.collect().to_native()
    if isinstance(found, nw.DataFrame):
        return found.to_native()
    if hasattr(frame, "__arrow_c_stream__"):
        return nw.from_arrow(frame, backend="pyarrow").to_native()
    matrix = (
        np.ma.filled(frame.astype(np.float64), np.nan) if np.ma.isMaskedArray(frame) else np.asarray(frame)
    )
    if matrix.ndim not in (1, 2) or matrix.dtype.kind not in "biufO":
        raise TypeError(
            f"a matrix must hold a row of numbers for each point, not {matrix.dtype} of shape {matrix.shape}"
        )
    matrix = matrix.astype(np.float64) if matrix.dtype.kind in "bO" else matrix
    return matrix[:, None] if matrix.ndim == 1 else matrix


def _columns_of_matrix(matrix: Any, features: Any) -> Any:
    numbers = np.atleast_1d(plain(features))
    if numbers.dtype.kind != "i":
        raise TypeError(f"the features of a matrix are the numbers of its columns, not {features!r}")
    return matrix[:, numbers]


def _as_names(columns: Any) -> Any:
    """pandas also names columns by numbers."""
    columns = plain(columns)
    if isinstance(columns, list):
        return [str(name) if isinstance(name, int) else name for name in columns]
    return str(columns) if isinstance(columns, int) else columns
