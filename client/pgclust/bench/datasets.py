"""Generated and public data for benchmarks, as arrays."""

import hashlib
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pgclust.bench.errors import Skip

Points = NDArray[np.float64]
Labels = NDArray[np.int32]
Batch = tuple[Points, Labels]

NOISE = -1
BATCH_VALUES = 2_000_000
FEWEST_ROWS = 300
BLOBS_SIDE = 100_000
BLOBS_CENTRES = 100
BLOBS_ROWS = 1_000_000
GROUP_ROWS = 20


@dataclass(frozen=True, eq=False)
class PointSet:
    """Points with true labels (-1 for noise or unknown). A row's id is its position."""

    name: str
    """Identifies the contents, so that a table that holds them can be reused."""
    rows: int
    columns: tuple[str, ...]
    batches: Callable[[], Iterator[Batch]]
    extra: Mapping[str, NDArray[Any]] = field(default_factory=dict)
    """Further columns for the table: int64, float64, or bytes of one length."""

    @cached_property
    def points(self) -> Points:
        return np.concatenate([points for points, _ in self.batches()])

    @cached_property
    def labels(self) -> Labels:
        return np.concatenate([labels for _, labels in self.batches()])


@dataclass(frozen=True)
class PolygonSet:
    """Polygons as well-known text. A row's id is its position."""

    name: str
    wkt: tuple[str, ...]


def column_names(dimensions: int) -> tuple[str, ...]:
    """The names x, y, z, or x0, x1, ... above three dimensions."""
    return tuple("xyz"[:dimensions]) if dimensions <= 3 else tuple(f"x{i}" for i in range(dimensions))


def from_arrays(
    name: str,
    points: NDArray[Any],
    labels: NDArray[Any] | None = None,
    columns: tuple[str, ...] = (),
    extra: Mapping[str, NDArray[Any]] | None = None,
) -> PointSet:
    """A data set of these arrays, whose name ends in a hash of them."""
    points = np.ascontiguousarray(points, np.float64)
    truth = np.full(len(points), NOISE, np.int32) if labels is None else labels.astype(np.int32)
    digest = hashlib.sha256(points.tobytes() + truth.tobytes()).hexdigest()[:8]
    step = max(1, BATCH_VALUES // points.shape[1])

    def batches() -> Iterator[Batch]:
        return ((points[at : at + step], truth[at : at + step]) for at in range(0, len(points), step))

    columns = columns or column_names(points.shape[1])
    return PointSet(f"{name}_{len(points)}_{digest}", len(points), columns, batches, extra or {})


def blobs(
    rows: int, dimensions: int = 2, *, same_density: bool = False, noise: float = 0.1, seed: int = 0
) -> PointSet:
    """Gaussian clusters in uniform noise, generated batch by batch.

    There are 100 centres in a box of side 100,000. With `same_density`, the centres and the box's volume
    are those of one million rows scaled by the number of rows.
    """
    growth = rows / BLOBS_ROWS if same_density else 1
    count = max(1, round(BLOBS_CENTRES * growth))
    side = BLOBS_SIDE * growth ** (1 / dimensions)
    step = max(1, BATCH_VALUES // dimensions)

    def batches() -> Iterator[Batch]:
        random = np.random.default_rng(seed)
        centres = random.uniform(0, side, (count, dimensions))
        deviations = random.uniform(200, 1200, count)
        for start in range(0, rows, step):
            size = min(step, rows - start)
            labels = random.integers(0, count, size, np.int32)
            points = centres[labels] + deviations[labels, None] * random.standard_normal((size, dimensions))
            uniform = random.choice(size, round(size * noise), replace=False)
            points[uniform] = random.uniform(0, side, (len(uniform), dimensions))
            labels[uniform] = NOISE
            yield points, labels

    name = f"blobs_{rows}_{dimensions}d_side{side:.0f}_noise{noise:g}_seed{seed}"
    return PointSet(name, rows, column_names(dimensions), batches)


def small_groups(rows: int) -> PointSet:
    """Groups of 20 rows, by the column `part`. Each has two centres in a box of side 20, with a deviation of 1."""
    random = np.random.default_rng(0)
    part = np.arange(rows) // GROUP_ROWS
    centres = random.uniform(0, 20, (part[-1] + 1, 2, 2))
    points = centres[part, random.integers(2, size=rows)] + random.standard_normal((rows, 2))
    return from_arrays("small_groups", points, extra={"part": part})


class Datasets:
    """The data sets of a run, shrunk by its scale. A public one skips the case when its file is absent."""

    def __init__(self, folder: Path | None = None, scale: float = 1) -> None:
        self.folder = folder
        self.scale = scale
        self._read_csv = cache(self._read_csv_afresh)
        self.household = cache(self._household)

    def scaled(self, rows: int) -> int:
        """The number of rows at this run's scale, but not shrunk below `FEWEST_ROWS`."""
        return max(round(rows * self.scale), min(rows, FEWEST_ROWS))

    def blobs(self, rows: int, *, same_density: bool = False) -> PointSet:
        """Two-dimensional Blobs at this run's scale."""
        return blobs(self.scaled(rows), same_density=same_density)

    def _household(self) -> PointSet:
        """Seven measures of a household's power use, each scaled to whole numbers from 0 to 100,000."""
        measures = self._read_csv_afresh("household_power.csv.gz", without="time")
        values = measures.to_numpy(np.float64)
        low, high = values.min(axis=0), values.max(axis=0)
        values = values[: self.scaled(len(values))]
        points = np.round((values - low) / (high - low) * 100_000)
        return from_arrays("household", points, None, tuple(measures.columns))

    def geonames(self) -> PointSet:
        """Places as `lon, lat`; the table also has `population` and `country`."""
        places = self._head(self._read_csv("geonames_cities500.csv.gz", without="name"))
        extra = {"population": places.population.to_numpy(np.int64), "country": places.country.to_numpy("S2")}
        return from_arrays("geonames", places[["lon", "lat"]].to_numpy(), None, ("lon", "lat"), extra)

    def clinc(self) -> PointSet:
        """Sentence embeddings in 384 dimensions, labelled by intent."""
        intents = self._head(self._read_csv("clinc150.csv")).label
        vectors = np.load(self._path("clinc150_minilm.npy"))[: len(intents)]
        return from_arrays("clinc", vectors, np.where(intents == "oos", NOISE, pd.factorize(intents)[0]))

    def labelled_names(self) -> list[str]:
        """The names that `labelled` takes."""
        return sorted(path.stem for path in self._path("labelled").glob("*.csv"))

    def labelled(self, name: str) -> PointSet:
        """A set with reference labels, such as `birch1`. A smaller scale takes rows throughout its sorted file."""
        frame = self._read_csv(f"labelled/{name}.csv")
        kept = min(len(frame), self.scaled(len(frame)))
        frame = frame.iloc[np.linspace(0, len(frame) - 1, kept, dtype=int)]
        text = frame.label.astype(str)
        labels = np.where(text.isin(["0", "Noise"]), NOISE, pd.factorize(text)[0])
        features = frame.drop(columns="label")
        return from_arrays(name, features.to_numpy(), labels, tuple(features.columns))

    def counties(self) -> PolygonSet:
        """The outlines of the US counties."""
        wkt = tuple(self._head(self._read_csv("us_counties.csv.gz")).wkt)
        return PolygonSet(f"counties_{len(wkt)}", wkt)

    def polygons(self, rows: int) -> PolygonSet:
        """Irregular hexagons of radius 10 to 40 around the points of Blobs."""
        centres = self.blobs(rows).points
        random = np.random.default_rng(1)
        angles = np.arange(6) * np.pi / 3 + random.uniform(0, np.pi / 3, (len(centres), 1))
        radii = random.uniform(10, 40, angles.shape)
        corners = centres[:, None] + radii[..., None] * np.stack([np.cos(angles), np.sin(angles)], axis=-1)
        rings = corners[:, [*range(6), 0]].reshape(len(centres), -1)
        template = "POLYGON((" + ",".join(["%.2f %.2f"] * 7) + "))"
        polygons = tuple(template % tuple(ring) for ring in rings.tolist())
        return PolygonSet(f"hexagons_{len(centres)}", polygons)

    def _head(self, frame: pd.DataFrame) -> pd.DataFrame:
        return frame.head(self.scaled(len(frame)))

    def _path(self, name: str) -> Path:
        if self.folder is None:
            raise Skip(f"needs {name}: name its folder with --data or PGCLUST_DATA")
        if not (self.folder / name).exists():
            raise Skip(f"needs {name}, which is not in {self.folder}")
        return self.folder / name

    def _read_csv_afresh(self, name: str, without: str = "") -> pd.DataFrame:
        # The country code NA is Namibia, not a missing value.
        return pd.read_csv(self._path(name), usecols=lambda column: column != without, keep_default_na=False)
