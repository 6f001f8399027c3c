"""Metrics, and how rows are laid out so that boxes can bound their distances."""

import math
from dataclasses import dataclass, replace
from enum import Enum

import numpy as np
from numpy.typing import NDArray

from pgclust_engine.kernels import distance
from pgclust_engine.kernels.arrays import Floats, Ints, Matrix
from pgclust_engine.kernels.distance import DistanceSpec, pair_distances
from pgclust_engine.kernels.geodesy import ECCENTRICITY_SQUARED, EQUATORIAL_RADIUS, MEAN_RADIUS
from pgclust_engine.runtime.job import Job

_BLOCK_VALUES = 1 << 18


class Metric(Enum):
    euclidean = distance.EUCLIDEAN
    manhattan = distance.MANHATTAN
    chebyshev = distance.CHEBYSHEV
    cosine = distance.COSINE
    geodesic = distance.GEODESIC
    haversine = distance.HAVERSINE

    @property
    def in_metres(self) -> bool:
        return self in (Metric.geodesic, Metric.haversine)

    @property
    def is_flat(self) -> bool:
        """Whether distances come straight from the differences of the features."""
        return self.value >= distance.EUCLIDEAN


@dataclass(frozen=True)
class Space:
    """Finite rows and their metric. In metres, the features are longitude and latitude in degrees."""

    features: NDArray[np.float64] | NDArray[np.float32]
    metric: Metric = Metric.euclidean
    # Microseconds. Rows more than `time_eps` apart are never neighbours.
    times: Floats | None = None
    time_eps: float = math.inf

    def __len__(self) -> int:
        return len(self.features)

    @property
    def dims(self) -> int:
        """The number of columns of `coords` that place a row in space."""
        return 3 if self.metric.in_metres else int(self.features.shape[1])

    @property
    def width(self) -> int:
        return self.dims * (2 if self.metric is Metric.cosine else 1) + (self.times is not None)

    def select(self, rows: Ints | slice) -> "Space":
        return replace(
            self, features=self.features[rows], times=None if self.times is None else self.times[rows]
        )

    def distance_spec(self, typical: float | None = None) -> DistanceSpec:
        """A spec for distances of about `typical`; by default, of about the size of the features."""
        scale = 1.0
        if self.metric.is_flat:
            if typical is None or typical == math.inf:
                typical = max(float(self.features.max(initial=0)), -float(self.features.min(initial=0)))
            elif typical == 0:
                # No difference may vanish in its square.
                typical = math.ulp(0)
            scale = math.ldexp(1.0, min(max(-math.frexp(typical)[1], -1022), 1000))
        return DistanceSpec(
            self.metric.value, self.dims, scale, math.inf if self.times is None else self.time_eps
        )

    def coords(self, job: Job) -> Matrix:
        """The rows as `kernels.distance` reads them. It may be the features themselves, so do not write to it."""
        if self.metric.is_flat and self.times is None and self.features.dtype == np.float64:
            return np.ascontiguousarray(self.features, np.float64)
        job.reserve(8 * len(self) * self.width, "the coordinates")
        coords = np.empty((len(self), self.width))
        step = _BLOCK_VALUES // max(self.width, 1)
        for start in range(0, len(self), step):
            coords[start : start + step] = self.select(slice(start, start + step)).lay_out()
            job.check()
        return coords

    def lay_out(self) -> Matrix:
        """`coords` of a few rows: the position, then the time, then for cosine the vector itself."""
        features = self.features.astype(np.float64)
        position, vectors = features, []
        if self.metric.in_metres:
            position = earth_centred(features, self.metric)
        elif self.metric is Metric.cosine:
            _, scaled, lengths = direction_factors(features)
            position, vectors = scaled / lengths, [scaled]
        return np.hstack([position, *([] if self.times is None else [self.times[:, None]]), *vectors])

    def distances(self, spec: DistanceSpec, a: Ints, b: Ints, job: Job) -> Floats:
        """The exact distance of each pair of rows, without laying out all rows."""
        found = np.empty(len(a))
        step = max(1, _BLOCK_VALUES // self.width)
        for start in range(0, len(a), step):
            part = slice(start, start + step)
            left, right = self.select(a[part]).lay_out(), self.select(b[part]).lay_out()
            rows = np.arange(len(left))
            job.split(pair_distances, len(rows), 4096, spec, left, rows, right, rows, found[part])
        return found


def direction_factors(vectors: Matrix) -> tuple[NDArray[np.int32], Matrix, Matrix]:
    """For each vector: the exponent of its largest value, the vector over that power of two, and its length then."""
    exponents = np.frexp(np.abs(vectors).max(axis=1, keepdims=True))[1]
    scaled = np.ldexp(vectors, -exponents)
    return exponents, scaled, np.sqrt(np.square(scaled).sum(axis=1, keepdims=True))


def earth_centred(degrees: Matrix, metric: Metric) -> Matrix:
    """x, y, z in metres. One place gets one position, however its longitude is written."""
    longitude, latitude = degrees[:, 0], degrees[:, 1]
    wrapped = np.where((longitude < -180) | (longitude >= 180), (longitude + 180) % 360 - 180, longitude)
    sine = np.sin(np.radians(latitude))
    cosine = np.where(np.abs(latitude) == 90, 0.0, np.cos(np.radians(latitude)))
    squash = ECCENTRICITY_SQUARED if metric is Metric.geodesic else 0.0
    radius = (EQUATORIAL_RADIUS if metric is Metric.geodesic else MEAN_RADIUS) / np.sqrt(1 - squash * sine**2)
    x, y = radius * cosine * np.cos(np.radians(wrapped)), radius * cosine * np.sin(np.radians(wrapped))
    return np.column_stack([x, y, radius * (1 - squash) * sine])
