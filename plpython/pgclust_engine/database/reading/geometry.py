"""PostGIS columns. Points become coordinates; lines and polygons stay in PostgreSQL. M is ignored."""

import re
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pgclust_engine.database.catalog import Column
from pgclust_engine.database.reading.features import Features, RowName
from pgclust_engine.database.session import Batch, Field, Form, Points, Session
from pgclust_engine.kernels.metrics.geodesy import EQUATORIAL_RADIUS
from pgclust_engine.pipeline.reading import SHAPE
from pgclust_engine.runtime.errors import InvalidParameter

_CORNERS = ("xmin", "ymin", "xmax", "ymax")
_SPHEROID = re.compile(r'(?:SPHEROID|ELLIPSOID)\["[^"]*", *(\d+(?:\.\d*)?), *(\d+(?:\.\d*)?)')
_WGS84_BY_NAME = re.compile(r"\+(?:ellps|datum)=(?:WGS84|GRS80|NAD83)\b")
_INVERSE_FLATTENING = 298.257223563


class ReferenceSystem(NamedTuple):
    """What an SRID's definition says."""

    in_degrees: bool
    # GRS80 counts, as it differs by a tenth of a millimetre.
    on_wgs84: bool


class Spatial(Features):
    """A geometry or a geography."""

    def __init__(self, session: Session, column: Column, dims: int = 2) -> None:
        super().__init__([column], dims)
        self._session, self.column = session, column

    @property
    def is_geography(self) -> bool:
        return self.column.type == "geography"

    def value(self, alias: str = "s", cast: str | None = None) -> str:
        """Return SQL for the column in its own type, without any domain, or cast to the other spatial type."""
        plain = f"{self.reference(0, alias)}::{self.column.schema}.{self.column.type}"
        return plain if cast in (None, self.column.type) else f"{plain}::{self.column.schema}.{cast}"

    def dimension(self, axis: int, alias: str = "") -> str:
        return f"{self.column.schema}.st_{'xyz'[axis]}({self.value(alias, 'geometry')})"

    def system(self) -> ReferenceSystem | None:
        """Look the SRID up. None for one that spatial_ref_sys lacks."""
        if not self.srid or (found := self._session.spatial_reference(self.column.schema, self.srid)) is None:
            return None
        wkt, proj = found
        on_wgs84 = bool(_WGS84_BY_NAME.search(proj))
        if axes := _SPHEROID.search(wkt):
            radius, inverse_flattening = map(float, axes.groups())
            on_wgs84 = radius == EQUATORIAL_RADIUS and abs(inverse_flattening - _INVERSE_FLATTENING) < 1e-5
        return ReferenceSystem("+proj=longlat" in proj or wkt.startswith("GEOG"), on_wgs84)

    def in_degrees(self) -> bool:
        """Tell whether the SRID is one of longitude and latitude."""
        return self.is_geography or ((system := self.system()) is not None and system.in_degrees)

    def check_srids(self, srids: NDArray[Any], row_name: RowName) -> None:
        """Refuse rows of different SRIDs. `srids` holds -1 for rows without a value."""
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
    """Points. `z` says whether Z is a third feature. If it is None, all points must have the same Z."""

    def __init__(self, session: Session, column: Column, z: bool | None) -> None:
        super().__init__(session, column, 3 if z else 2)
        self.z = z
        self._heights: frozenset[float] = frozenset()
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
        column = self.column
        return [
            Field("point", self.value(), f"{column.schema}.{column.type}", Form.POINTS, column=column.name)
        ]

    def decode(self, batch: Batch, row_name: RowName) -> NDArray[Any]:
        points: Points = batch["point"]
        self._has_collections |= points.any_in_collection
        self.check_srids(points.srids, row_name)
        if self.z is None and not self.is_geography:
            # To PostGIS, a point without Z is at 0.
            self._heights |= {0.0} if points.any_without_z else set()
            known = points.z[~np.isnan(points.z)] if points.any_with_z else points.z[:0]
            self._heights |= {float(known.min()), float(known.max())} if len(known) else set()
        return np.column_stack([points.xy, points.z]) if self.z else points.xy


class Shapes(Spatial):
    """Lines and polygons. The matrix holds each shape's x and y farthest from zero, which is enough to check it.

    With `keep`, the batch also holds each shape itself, as well-known binary.
    """

    def __init__(self, session: Session, column: Column, keep: bool) -> None:
        super().__init__(session, column)
        self.keep = keep

    def fields(self) -> list[Field]:
        schema, geometry = self.column.schema, self.value(cast="geometry")
        box = f"{schema}.box3d({geometry})"
        fields = [Field(name, f"{schema}.st_{name}({box})", "pg_catalog.float8") for name in _CORNERS]
        fields.append(Field("srid", f"{schema}.st_srid({self.value()})", "pg_catalog.int4"))
        binary = f"{schema}.st_asbinary({schema}.st_force2d({geometry}))"
        return fields + [Field(SHAPE, binary, "pg_catalog.bytea", Form.LIST, is_unbounded=True)] * self.keep

    def decode(self, batch: Batch, row_name: RowName) -> NDArray[Any]:
        xmin, ymin, xmax, ymax = (batch[name] for name in _CORNERS)
        self.check_srids(np.where(np.isnan(xmax), -1, batch["srid"]), row_name)
        return np.column_stack([np.where(-xmin > xmax, xmin, xmax), np.where(-ymin > ymax, ymin, ymax)])
