"""PostGIS columns. Points become coordinates; lines and polygons stay in PostgreSQL. M is ignored."""

import math
import re
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pgclust_engine.backend import codec as packed
from pgclust_engine.backend import spi
from pgclust_engine.database.catalog import Column
from pgclust_engine.database.reading.features import Features, RowName
from pgclust_engine.database.reading.pages import Batch, Field, texts
from pgclust_engine.kernels.geodesy import EQUATORIAL_RADIUS
from pgclust_engine.kernels.geometry_bytes import read_points
from pgclust_engine.runtime.errors import InvalidParameter

# No point is stored in more bytes, even with Z, M, a box and a few collections around it.
_POINT_BYTES = 128
_CORNERS = ("xmin", "ymin", "xmax", "ymax")
_SPHEROID = re.compile(r'(?:SPHEROID|ELLIPSOID)\["[^"]*", *(\d+(?:\.\d*)?), *(\d+(?:\.\d*)?)')
_WGS84_BY_NAME = re.compile(r"\+(?:ellps|datum)=(?:WGS84|GRS80|NAD83)\b")
_INVERSE_FLATTENING = 298.257223563


class ReferenceSystem(NamedTuple):
    """What an SRID's definition says."""

    in_degrees: bool
    # GRS80 counts, as it differs by a tenth of a millimetre.
    on_wgs84: bool


class NotOnlyPoints(Exception):
    """The column must be read again, as `Shapes`."""


class Spatial(Features):
    def __init__(self, column: Column) -> None:
        super().__init__([column])
        self.column = column
        self.dims = 2
        self.srid: int | None = None

    @property
    def is_geography(self) -> bool:
        return self.column.type == "geography"

    def value(self, alias: str = "s", cast: str | None = None) -> str:
        """The column in its own type, without any domain, or cast to the other spatial type."""
        plain = f"{self.reference(0, alias)}::{self.column.schema}.{self.column.type}"
        return plain if cast in (None, self.column.type) else f"{plain}::{self.column.schema}.{cast}"

    def dimension(self, axis: int, alias: str = "") -> str:
        return f"{self.column.schema}.st_{'xyz'[axis]}({self.value(alias, 'geometry')})"

    def system(self) -> ReferenceSystem | None:
        """None for an SRID that spatial_ref_sys lacks."""
        texts = "coalesce(srtext, '') AS wkt, coalesce(proj4text, '') AS proj"
        query = f"SELECT {texts} FROM {self.column.schema}.spatial_ref_sys WHERE srid = $1"
        for row in spi.execute(query, spi.Value("int4", self.srid)):
            on_wgs84 = bool(_WGS84_BY_NAME.search(row["proj"]))
            if axes := _SPHEROID.search(row["wkt"]):
                on_wgs84 = (
                    float(axes[1]) == EQUATORIAL_RADIUS and abs(float(axes[2]) - _INVERSE_FLATTENING) < 1e-5
                )
            return ReferenceSystem("+proj=longlat" in row["proj"] or row["wkt"].startswith("GEOG"), on_wgs84)
        return None

    def in_degrees(self) -> bool:
        """Whether the SRID is one of longitude and latitude."""
        return self.is_geography or ((system := self.system()) is not None and system.in_degrees)

    def check_srids(self, srids: NDArray[Any], row_name: RowName) -> None:
        """`srids` holds -1 for rows without a value."""
        present = srids >= 0
        if self.srid is None and present.any():
            self.srid = int(srids[present.argmax()])
        if (odd := present & (srids != self.srid)).any():
            raise InvalidParameter(
                f'column "{self.column.name}" mixes SRIDs',
                detail=f"The {row_name(int(odd.argmax()))} has SRID {srids[odd.argmax()]}, "
                f"and an earlier row has {self.srid}.",
                hint="Bring all rows into one system with ST_Transform in the source query.",
            )


class SpatialPoints(Spatial):
    """`z` says whether Z is a third feature. If it is None, all points must have the same Z."""

    def __init__(self, column: Column, z: bool | None) -> None:
        super().__init__(column)
        self.z = z
        self.dims = 3 if z else 2
        self._heights: set[float] = set()
        self._has_collections = False

    def dimension(self, axis: int, alias: str = "") -> str:
        if not self._has_collections:
            return super().dimension(axis, alias)
        # ST_X takes nothing but a point.
        schema = self.column.schema
        return f"{schema}.st_{'xyz'[axis]}min({schema}.box3d({self.value(alias, 'geometry')}))"

    def require_choice_of_z(self) -> None:
        """Refuse planar points whose Z differs, once all are known to be points."""
        if len(self._heights) > 1:
            raise InvalidParameter(
                f'option "z" must be given, as the points in column "{self.column.name}" differ in Z',
                detail="ST_ClusterKMeans would use Z, and ST_ClusterDBSCAN would not.",
                hint="""Add '{"z": true}' to options to measure in three dimensions, or '{"z": false}' to ignore Z.""",
            )

    def fields(self) -> list[Field]:
        # A large shape could swell a batch without bound, so a small one stands in for it.
        large = f"pg_catalog.pg_column_size({self.column.sql()}) OPERATOR(pg_catalog.>) {_POINT_BYTES}"
        value = f"CASE WHEN {large} THEN 'LINESTRING(0 0, 1 1)' ELSE {self.value()} END"
        return [Field("point", value, f"{self.column.schema}.{self.column.type}")]

    def decode(self, batch: Batch, row_name: RowName) -> NDArray[Any]:
        count, present, data = packed.split(batch["point"])
        stored = count if present is None else int(present.sum())
        points, heights = np.empty((stored, 2)), np.full(stored, math.nan)
        srids, raw = np.empty(stored, np.int64), np.frombuffer(data, np.uint8).copy()
        found = read_points(raw, raw.view(np.uint32), raw.view(np.float64), points, heights, srids)
        only_points, has_collections, with_z, without_z = found
        if not only_points:
            raise NotOnlyPoints
        self._has_collections |= has_collections
        if self.z:
            points = np.column_stack([points, heights])
        elif self.z is None and not self.is_geography:
            # To PostGIS, a point without Z is at 0.
            self._heights |= {0.0} if without_z else set()
            known = heights[~np.isnan(heights)] if with_z else heights[:0]
            self._heights |= {float(known.min()), float(known.max())} if len(known) else set()
        if present is not None:
            all_points, all_srids = np.full((count, points.shape[1]), math.nan), np.full(count, -1)
            all_points[present], all_srids[present] = points, srids
            points, srids = all_points, all_srids
        self.check_srids(srids, row_name)
        return points


class Shapes(Spatial):
    """The matrix holds each shape's x and y farthest from zero, which is enough to check it.

    With `keep`, the batch also holds each shape as "shape".
    """

    def __init__(self, column: Column, keep: bool) -> None:
        super().__init__(column)
        self.keep = keep

    def fields(self) -> list[Field]:
        schema, geometry = self.column.schema, self.value(cast="geometry")
        corners = [
            Field(name, f"{schema}.st_{name}({schema}.box3d({geometry}))", "pg_catalog.float8")
            for name in _CORNERS
        ]
        shape = Field(
            "shape",
            f"{schema}.st_asbinary({schema}.st_force2d({geometry}))",
            "pg_catalog.bytea",
            texts,
            is_unbounded=True,
        )
        srid = Field("srid", f"{schema}.st_srid({self.value()})", "pg_catalog.int4")
        return [*corners, srid, *([shape] if self.keep else [])]

    def decode(self, batch: Batch, row_name: RowName) -> NDArray[Any]:
        xmin, ymin, xmax, ymax = (packed.unpack(batch[name], np.float64, math.nan) for name in _CORNERS)
        extremes = np.column_stack([np.where(-xmin > xmax, xmin, xmax), np.where(-ymin > ymax, ymin, ymax)])
        self.check_srids(np.where(np.isnan(xmax), -1, packed.unpack(batch["srid"], np.int32, -1)), row_name)
        return extremes
