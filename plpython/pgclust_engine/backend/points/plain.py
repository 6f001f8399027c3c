"""Points that are just like one which has been read and checked, and so need no second reading.

Reading costs a millisecond however few the points are, which a small group or a single row cannot afford.
"""

import struct
from collections.abc import Sequence
from math import hypot
from operator import le

import numpy as np

from pgclust_engine.backend.points.stored import PointReader, is_list, numbers_of
from pgclust_engine.common.arguments import Arguments
from pgclust_engine.database.reading.geometry import SpatialPoints
from pgclust_engine.kernels.arrays import Ints, Matrix
from pgclust_engine.kernels.value_order import sort_few
from pgclust_engine.neighbors.space import Metric
from pgclust_engine.pipeline.models.one_row import ORDINARY_SIZE
from pgclust_engine.pipeline.rounding import RoundingWatch
from pgclust_engine.pipeline.schema import DEGREE_LIMITS

# What precedes the coordinates of a geometry that is one point: its type and its count.
_ONE_POINT = struct.pack("=II", 1, 1)


class PlainPoints:
    """Points with the same bytes as a sample before their coordinates, and so of its type, length and SRID.

    Their coordinates must also be ordinary: finite, on the globe where that counts, and not too large to be exact.
    """

    def __init__(self, sample: bytes, reader: PointReader) -> None:
        (start, kind), schema = numbers_of(reader.column), reader.schema
        assert schema.dims is not None
        self.length, self.metric = len(sample), schema.metric
        self._head, self._is_cosine = sample[:start], schema.metric is Metric.cosine
        self._unpack = struct.Struct(f"={start}x{schema.dims}{np.dtype(kind).char}").unpack_from
        fields = {"names": ["values"], "formats": [(kind, (schema.dims,))], "offsets": [start]}
        self._record = np.dtype({**fields, "itemsize": len(sample)})  # type: ignore[call-overload]
        # A model's radius is fixed. A group's rounding is judged by its own arguments and spread.
        largest = min(reader.rounding.harmless_size, ORDINARY_SIZE) if reader.plan.fitted else ORDINARY_SIZE
        self._rounded = schema if reader.rounding.is_needed else None
        limits = DEGREE_LIMITS if schema.metric.in_metres else (largest,) * schema.dims
        self._is_reversed = reader.plan.has_latitude_first
        self._limits = tuple(float(min(limit, largest)) for limit in limits)
        self._least_limit = min(self._limits)
        self._head_row, self._limit_row = np.frombuffer(self._head, np.uint8).copy(), np.array(self._limits)

    @classmethod
    def like(cls, sample: bytes, reader: PointReader) -> "PlainPoints | None":
        """Take one of the points that a reader has read as the sample, unless it is missing or unusual."""
        features, column, (start, kind) = reader.features, reader.column, numbers_of(reader.column)
        rest = len(sample) - start - np.dtype(kind).itemsize * (features.dims or 0)
        may_ignore_rest = isinstance(features, SpatialPoints) and (
            features.z is not None or features.is_geography
        )
        if not features.dims or rest < 0 or (rest >= 8 and not may_ignore_rest):
            return None
        if isinstance(features, SpatialPoints) and not sample[:start].endswith(_ONE_POINT):
            return None
        if is_list(column) and any(sample[4:8]):
            return None
        found = np.frombuffer(sample, kind, features.dims, start)
        return cls(sample, reader) if (found == reader.coordinates(sample)).all() else None

    def one(self, point: bytes) -> Sequence[float] | None:
        """Return a point's features, if it is plain."""
        if len(point) != self.length or not point.startswith(self._head):
            return None
        values = self._unpack(point)[::-1] if self._is_reversed else self._unpack(point)
        # The length settles most points at once. It is NaN if any value is.
        if 0 < hypot(*values) <= self._least_limit:
            return values
        is_within = all(map(le, map(abs, values), self._limits))
        return values if is_within and (any(values) or not self._is_cosine) else None

    def few(self, points: bytearray, arguments: Arguments) -> tuple[Matrix, Ints] | None:
        """Return the features of a few points of this length in `value_order`, and that order, if all are plain."""
        features: Matrix = np.frombuffer(points, self._record)["values"].astype(np.float64)
        order = np.empty(len(features), np.int64)
        if not sort_few(np.frombuffer(points, np.uint8), self._head_row, self._limit_row, features, order):
            return None
        if self._rounded is not None:
            watch = RoundingWatch(self._rounded, arguments)
            if np.abs(features).max() > watch.harmless_size:
                watch.see(features)
                if watch.significant():
                    return None
        return None if self._is_cosine and not features.any(axis=1).all() else (features, order)
