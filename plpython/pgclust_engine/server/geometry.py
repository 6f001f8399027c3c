"""PostGIS columns. Points become two coordinates; lines and polygons stay in PostgreSQL. Z and M are ignored."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pgclust_engine.errors import InvalidParameter
from pgclust_engine.kernels.geometry_bytes import read_points
from pgclust_engine.server import packed, spi
from pgclust_engine.server.batches import Batch, Field, texts
from pgclust_engine.server.catalog import Column
from pgclust_engine.server.features import Features, RowName

# No point is stored in more bytes, even with Z, M and a box.
_POINT_BYTES = 96
_CORNERS = ("xmin", "ymin", "xmax", "ymax")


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
        return f"{self.column.schema}.st_{'xy'[axis]}({self.value(alias, 'geometry')})"

    def in_degrees(self) -> bool:
        """Whether the SRID is one of longitude and latitude."""
        known = f"SELECT proj4text LIKE '%+proj=longlat%' OR srtext ~ '^GEOG' FROM {self.column.schema}.spatial_ref_sys"
        return self.is_geography or bool(spi.scalar(f"{known} WHERE srid = $1", spi.Value("int4", self.srid)))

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
    def fields(self) -> list[Field]:
        # A large shape could swell a batch without bound, so a small one stands in for it.
        large = f"pg_catalog.pg_column_size({self.column.sql()}) OPERATOR(pg_catalog.>) {_POINT_BYTES}"
        value = f"CASE WHEN {large} THEN 'LINESTRING(0 0, 1 1)' ELSE {self.value()} END"
        return [Field("point", value, f"{self.column.schema}.{self.column.type}")]

    def decode(self, batch: Batch, row_name: RowName) -> NDArray[Any]:
        count, present, data = packed.split(batch["point"])
        stored = count if present is None else int(present.sum())
        points, srids = np.empty((stored, 2)), np.empty(stored, np.int64)
        raw = np.frombuffer(data, np.uint8).copy()
        if not read_points(raw, raw.view(np.uint32), raw.view(np.float64), points, srids):
            raise NotOnlyPoints
        if present is not None:
            all_points, all_srids = np.full((count, 2), math.nan), np.full(count, -1)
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
        self.fixed_width = not keep

    def fields(self) -> list[Field]:
        schema, geometry = self.column.schema, self.value(cast="geometry")
        corners = [
            Field(name, f"{schema}.st_{name}({schema}.box3d({geometry}))", "pg_catalog.float8")
            for name in _CORNERS
        ]
        shape = Field(
            "shape", f"{schema}.st_asbinary({schema}.st_force2d({geometry}))", "pg_catalog.bytea", texts
        )
        srid = Field("srid", f"{schema}.st_srid({self.value()})", "pg_catalog.int4")
        return [*corners, srid, *([shape] if self.keep else [])]

    def decode(self, batch: Batch, row_name: RowName) -> NDArray[Any]:
        xmin, ymin, xmax, ymax = (packed.unpack(batch[name], np.float64, math.nan) for name in _CORNERS)
        extremes = np.column_stack([np.where(-xmin > xmax, xmin, xmax), np.where(-ymin > ymax, ymin, ymax)])
        self.check_srids(np.where(np.isnan(xmax), -1, packed.unpack(batch["srid"], np.int32, -1)), row_name)
        return extremes
