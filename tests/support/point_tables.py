"""A table `points` from arrays, and calls on it."""

import numpy as np
from psycopg import sql
from psycopg.rows import namedtuple_row

from queries import call, fill

TYPES = {"f": "float8", "i": "bigint", "M": "date"}


def create_points(connection, points, **further):
    """The columns are id (from 0), the features x0, x1, ..., and the further ones."""
    features = {f"x{axis}": values for axis, values in enumerate(np.asarray(points, np.float64).T)}
    columns = {
        name: np.asarray(values) for name, values in {"id": range(len(points)), **features, **further}.items()
    }
    listed = ", ".join(f"{name} {TYPES.get(values.dtype.kind, 'text')}" for name, values in columns.items())
    fill(connection, "points", listed, zip(*(values.tolist() for values in columns.values()), strict=True))


def select(connection, function, **arguments):
    """The rows of a function, by default on the features of `points`."""
    if "features" not in arguments:
        names = [column.name for column in connection.execute("TABLE points LIMIT 0").description]
        arguments["features"] = ", ".join(name for name in names if name.startswith("x"))
    query = sql.SQL("SELECT * FROM {}").format(call(function, **{"source": "points", **arguments}))
    return connection.cursor(row_factory=namedtuple_row).execute(query).fetchall()
