"""The geometries of GeoPandas, as PostGIS would give them."""

import math
from functools import cache
from typing import Any

import numpy as np

from pgclust_engine.database.session import Points

_WGS84 = 4326
# The last SRID that PostGIS leaves to its users.
_WITHOUT_A_CODE = 998_999


def srid(shapes: Any) -> int:
    """Return the SRID of a GeoSeries, or 0 if it has no coordinate system."""
    return 0 if shapes.crs is None else _code(shapes.crs)


@cache
def _code(crs: Any) -> int:
    # GeoParquet's default, CRS84, differs only in the order of its axes, and x is always the longitude.
    return (
        _WGS84 if crs.equals(f"EPSG:{_WGS84}", ignore_axis_order=True) else crs.to_epsg() or _WITHOUT_A_CODE
    )


def points(shapes: Any, rows: slice) -> Points | None:
    """Return some rows of a GeoSeries, or None if one is more than a point."""
    import shapely

    values = np.asarray(shapes.array[rows])
    found, owners = shapely.get_coordinates(values, include_z=True, return_index=True)
    if (owners[1:] == owners[:-1]).any():
        return None
    xyz, srids = np.full((len(values), 3), math.nan), np.full(len(values), -1)
    xyz[owners], srids[owners] = found, srid(shapes)
    is_flat = np.isnan(found[:, 2])
    return Points(xyz[:, :2].copy(), xyz[:, 2], srids, not is_flat.all(), bool(is_flat.any()), False)
