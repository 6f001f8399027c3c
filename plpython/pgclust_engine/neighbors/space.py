"""Metrics, and how rows are laid out so that boxes can bound their distances."""

import math
import struct
from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import Enum
from functools import partial

import numpy as np
from numpy.typing import NDArray

from pgclust_engine.kernels.arrays import Floats, Ints, Matrix
from pgclust_engine.kernels.jit import kernel
from pgclust_engine.kernels.metrics import distance
from pgclust_engine.kernels.metrics.distance import DistanceSpec, pair_distances
from pgclust_engine.kernels.metrics.geodesy import ECCENTRICITY_SQUARED, EQUATORIAL_RADIUS, MEAN_RADIUS
from pgclust_engine.kernels.sampling import sample_rows
from pgclust_engine.kernels.sorting import take
from pgclust_engine.runtime.job import Job

_WIDE_DIMS = 24
_SAMPLE_VALUES = 1 << 14


class Metric(Enum):
    """The metrics, under the names that users give."""

    euclidean = distance.EUCLIDEAN
    manhattan = distance.MANHATTAN
    chebyshev = distance.CHEBYSHEV
    cosine = distance.COSINE
    geodesic = distance.GEODESIC
    haversine = distance.HAVERSINE

    @property
    def in_metres(self) -> bool:
        """Whether the features are longitude and latitude."""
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

    def __post_init__(self) -> None:
        if self.metric.in_metres:
            # Rows are also laid out on worker threads, which must not compile.
            _centre_on_earth.load()

    def __len__(self) -> int:
        return len(self.features)

    @property
    def dims(self) -> int:
        """The number of columns of `coords` that locate a row in space."""
        return 3 if self.metric.in_metres else int(self.features.shape[1])

    @property
    def width(self) -> int:
        """The number of columns of `coords`."""
        return self.dims * (2 if self.metric is Metric.cosine else 1) + (self.times is not None)

    @property
    def is_wide(self) -> bool:
        """Whether there are so many dimensions that float32 estimates of all pairs beat a tree."""
        return self.dims >= _WIDE_DIMS

    def select(self, rows: Ints | slice) -> "Space":
        """Return the space of some of the rows."""
        times = None if self.times is None else self.times[rows]
        return replace(self, features=self.features[rows], times=times)

    def take(self, rows: Ints, job: Job) -> "Space":
        """`select` any number of rows, in steps that a cancel can interrupt."""
        times = None if self.times is None else take(self.times, rows, job)
        return replace(self, features=take(self.features, rows, job), times=times)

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
        time_eps = math.inf if self.times is None else self.time_eps
        return DistanceSpec(self.metric.value, self.dims, scale, time_eps)

    def spanning_spec(self) -> DistanceSpec:
        """Make a spec for distances of any size.

        It puts the squares of the largest just below overflow, which leaves most room for the small ones. A few
        rows that lie farther out than even that allows become infinitely far, rather than all others equal.
        """
        spec = self.distance_spec()
        if not self.metric.is_flat:
            return spec
        exponent = math.frexp(spec.scale)[1] + 507 - spec.dims.bit_length()
        sizes = np.abs(self.sample()[:, : spec.dims])
        if sizes.any():
            exponent = max(exponent, -470 - math.frexp(np.quantile(sizes[sizes > 0], 0.5, method="lower"))[1])
        return spec._replace(scale=math.ldexp(1.0, min(exponent, 1000)))

    def sample(self) -> Matrix:
        """Lay out a random sample of the rows."""
        return self.select(sample_rows(len(self), max(_SAMPLE_VALUES // self.width, 16))).lay_out()

    def coords(self, job: Job) -> Matrix:
        """The rows as `kernels.metrics` reads them. It may be the features themselves, so do not write to it."""
        if self.metric.is_flat and self.times is None and self.features.dtype == np.float64:
            return np.ascontiguousarray(self.features, np.float64)
        job.reserve(8 * len(self) * self.width, "the coordinates")
        coords = np.empty((len(self), self.width))
        for part in job.slices(len(self), self.width):
            coords[part] = self.select(part).lay_out()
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

    def row_writer(self, coords: Matrix) -> Callable[..., None]:
        """Return a function that lays out its arguments, the features of a row without a time, as `coords`."""
        metric, put = (
            self.metric,
            partial(struct.Struct(f"{self.features.shape[1]}d").pack_into, coords.data, 0),
        )
        if metric is Metric.cosine:
            return lambda *features: np.copyto(coords, Space(np.array([features]), metric).lay_out())
        if metric.is_flat:
            return put
        centre = partial(_centre_on_earth.compiled, coords, metric is Metric.geodesic, coords)

        def write(longitude: float, latitude: float) -> None:
            put(longitude, latitude)
            centre()

        return write

    def distances(
        self, spec: DistanceSpec, a: Ints, b: Ints, job: Job, of_b: "Space | None" = None
    ) -> Floats:
        """Measure each pair of rows exactly, without laying out all rows. Rows `b` may be those of another space."""
        found = np.empty(len(a))
        for part in job.slices(len(a), self.width):
            left = self.select(a[part]).lay_out()
            right = (self if of_b is None else of_b).select(b[part]).lay_out()
            job.split(pair_distances, len(left), 4096, spec, left, right, found[part])
        return found


def direction_factors(vectors: Matrix) -> tuple[Matrix, Matrix, Matrix]:
    """For each vector: two powers of two that bring its largest value below 1, the vector then, and its length.

    One power could be out of a float's range.
    """
    exponents = -np.frexp(np.abs(vectors).max(axis=1, keepdims=True))[1]
    powers = np.ldexp(1.0, np.hstack([exponents // 2, exponents - exponents // 2]))
    scaled = vectors * powers[:, :1] * powers[:, 1:]
    return powers, scaled, np.sqrt(np.square(scaled).sum(axis=1, keepdims=True))


def earth_centred(degrees: Matrix, metric: Metric) -> Matrix:
    """Convert degrees to x, y, z in metres. One point gets the same three, however its longitude is written."""
    positions = np.empty((len(degrees), 3))
    _centre_on_earth(np.require(degrees, np.float64, ["C", "W"]), metric is Metric.geodesic, positions)
    return positions


@kernel
def _centre_on_earth(degrees: Matrix, on_spheroid: bool, positions: Matrix) -> None:
    """Only the first two columns of `degrees` count, so it may be `positions` itself."""
    squash = ECCENTRICITY_SQUARED if on_spheroid else 0.0
    for row in range(len(degrees)):
        longitude, latitude = degrees[row, 0], degrees[row, 1]
        if not -180 <= longitude < 180:
            longitude = (longitude + 180) % 360 - 180
        sine = math.sin(math.radians(latitude))
        cosine = 0.0 if abs(latitude) == 90 else math.cos(math.radians(latitude))
        radius = (EQUATORIAL_RADIUS if on_spheroid else MEAN_RADIUS) / math.sqrt(1 - squash * sine**2)
        positions[row, 0] = radius * cosine * math.cos(math.radians(longitude))
        positions[row, 1] = radius * cosine * math.sin(math.radians(longitude))
        positions[row, 2] = radius * (1 - squash) * sine
