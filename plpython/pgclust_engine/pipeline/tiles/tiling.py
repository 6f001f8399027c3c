"""Which tile a row belongs to, and which other tiles it may have neighbours in."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from pgclust_engine.kernels.arrays import Floats, Ints, Mask, Matrix
from pgclust_engine.kernels.metrics.distance import axis_difference, radius_of
from pgclust_engine.kernels.metrics.geodesy import TIGHTEST_RADIUS
from pgclust_engine.neighbors.space import Metric, Space
from pgclust_engine.pipeline.rows import Rows
from pgclust_engine.runtime.job import Job

_PADDING = 1 + 1e-9
# Deeper cuts are by id, which always halves the rows.
_MAX_SPATIAL_DEPTH = 48


@dataclass(frozen=True)
class Neighbourhood:
    """What makes two rows neighbours, and a row core."""

    metric: Metric
    eps: float
    time_eps: float
    min_points: int
    borders: bool = True
    rho: float = 0.0

    def space(self, rows: Rows) -> Space:
        """Return rows as a neighbour search takes them."""
        return rows.space(self.metric, self.time_eps)


class Tiling(Protocol):
    """A cut of space into tiles. Its answers may include too many rows, never too few."""

    @property
    def neighbourhood(self) -> Neighbourhood: ...

    def __len__(self) -> int: ...

    def near_others(self, tile: int, rows: Rows, steps: int) -> Mask:
        """Return which of a tile's rows can reach a row of another tile in this many steps of eps."""

    def reaching(self, tile: int, rows: Rows) -> Iterator[tuple[int, Ints]]:
        """Yield each other tile, with those of a tile's rows that can have a neighbour in it."""


@dataclass(frozen=True)
class _Cut:
    axis: int
    value: float
    below: "_Cut | int"
    above: "_Cut | int"


class CutTree:
    """A tiling by cuts along the coordinates, time and partitions, so that no tile has more than `most` sampled rows.

    Rows that no such cut can separate are separated by their ids, and are each other's halo.
    """

    def __init__(self, sample: Rows, most: int, neighbourhood: Neighbourhood, job: Job) -> None:
        self.neighbourhood = neighbourhood
        self._job = job
        space = neighbourhood.space(sample)
        spec = space.distance_spec(neighbourhood.eps)
        margins = [axis_difference(spec, radius_of(spec, neighbourhood.eps).outer) * _PADDING] * space.dims
        times = [] if space.times is None else [neighbourhood.time_eps * _PADDING]
        self._margins = np.array([*margins, *times, 0, math.inf])
        self._boxes: list[tuple[Floats, Floats]] = []
        open_box = np.full(len(self._margins), math.inf)
        self._root = self._grow(self._axes(sample), max(most, 1), -open_box, open_box, 0)

    def __len__(self) -> int:
        return len(self._boxes)

    def _axes(self, rows: Rows) -> Matrix:
        """A row per axis: the coordinates, any time, the partition, and the id."""
        axes = np.empty((len(self._margins), len(rows)))
        with self._job.scope():
            axes[:-2] = self.neighbourhood.space(rows).coords(self._job).T[: len(axes) - 2]
        axes[-2] = rows.partitions
        axes[-1] = rows.ids
        return axes

    def _grow(self, axes: Matrix, most: int, low: Floats, high: Floats, depth: int) -> _Cut | int:
        self._job.check()
        count = axes.shape[1]
        choices = []
        if count > most:
            tiles = -(-count // most)
            wanted = count * (tiles // 2) // tiles
            for axis in range(len(axes)) if depth < _MAX_SPATIAL_DEPTH else [len(axes) - 1]:
                choices += _scored_cuts(axis, axes[axis], wanted, self._margins[axis])
        if not choices:
            self._boxes.append((low, high))
            return len(self._boxes) - 1
        _, axis, value = min(choices)
        below = axes[axis] < value
        wall = np.arange(len(axes)) == axis
        lower = self._grow(axes[:, below], most, low, np.where(wall, value, high), depth + 1)
        upper = self._grow(axes[:, ~below], most, np.where(wall, value, low), high, depth + 1)
        return _Cut(axis, value, lower, upper)

    def _descend(
        self, node: _Cut | int, axes: Matrix, rows: Ints, margins: Floats
    ) -> Iterator[tuple[int, Ints]]:
        if len(rows) == 0:
            return
        if isinstance(node, int):
            yield node, rows
            return
        values, margin = axes[node.axis].take(rows), margins[node.axis]
        with np.errstate(over="ignore"):
            below = values - margin <= node.value if margin else values < node.value
            above = values + margin >= node.value if margin else ~below
        yield from self._descend(node.below, axes, rows.compress(below), margins)
        yield from self._descend(node.above, axes, rows.compress(above), margins)

    def split(self, rows: Rows) -> Iterator[tuple[int, Ints]]:
        """Yield each tile, with the rows that belong to it."""
        return self._descend(self._root, self._axes(rows), np.arange(len(rows)), np.zeros_like(self._margins))

    def reaching(self, tile: int, rows: Rows) -> Iterator[tuple[int, Ints]]:
        found = self._descend(self._root, self._axes(rows), np.arange(len(rows)), self._margins)
        return ((other, near) for other, near in found if other != tile)

    def near_others(self, tile: int, rows: Rows, steps: int) -> Mask:
        near = np.zeros(len(rows), np.bool_)
        with np.errstate(over="ignore"):
            margins = self._margins * steps
            for values, margin, low, high in zip(self._axes(rows), margins, *self._boxes[tile], strict=True):
                if margin and low > -math.inf:
                    near |= values - margin <= low
                if margin and high < math.inf:
                    near |= values + margin >= high
        return near


def _scored_cuts(axis: int, values: Floats, wanted: int, margin: float) -> list[tuple[float, int, float]]:
    """The cuts just below and above the wanted rank. Their score counts the halo, and the rows out of balance."""
    quantile = float(np.partition(values, wanted)[wanted])
    scored = []
    for value in (quantile, math.nextafter(quantile, math.inf)):
        below = int(np.count_nonzero(values < value))
        if 0 < below < len(values):
            with np.errstate(over="ignore"):
                halo = int(np.count_nonzero(np.abs(values - value) <= margin)) if margin else 0
            scored.append((float(halo + abs(below - wanted)), axis, value))
    return scored


@dataclass(frozen=True)
class FeatureRanges:
    """Tiles given by a range of one feature each, as range partitions are."""

    neighbourhood: Neighbourhood
    feature: int
    ranges: list[tuple[float, float]]

    def __len__(self) -> int:
        return len(self.ranges)

    def _near(self, rows: Rows, other: int, steps: int) -> Mask:
        values, (low, high) = rows.features[:, self.feature], self.ranges[other]
        radius = self.neighbourhood.eps * steps * _PADDING
        if self.neighbourhood.metric.in_metres:
            # No path on the globe turns its normal faster than this.
            angle = min((radius + 1e-3) / TIGHTEST_RADIUS, math.pi / 2)
            radius = math.degrees(angle) if angle < math.pi / 2 else 180
            if self.feature == 0:
                sine = math.sin(angle) / np.cos(np.radians(rows.features[:, 1]))
                turn = np.where(sine < 1, np.degrees(np.arcsin(sine.clip(-1, 1))), 180) * _PADDING + 1e-9
                past = (values - low) % 360
                return np.asarray((past <= high - low + turn) | (past >= 360 - turn))
        with np.errstate(over="ignore"):
            return np.asarray((values + radius >= low) & (values - radius <= high))

    def near_others(self, tile: int, rows: Rows, steps: int) -> Mask:
        near = np.zeros(len(rows), np.bool_)
        for other in range(len(self.ranges)):
            if other != tile:
                near |= self._near(rows, other, steps)
        return near

    def reaching(self, tile: int, rows: Rows) -> Iterator[tuple[int, Ints]]:
        for other in range(len(self.ranges)):
            if other != tile and len(near := np.flatnonzero(self._near(rows, other, 1))):
                yield other, near
