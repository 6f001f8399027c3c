"""Labelled cells as a model."""

import math
from typing import NamedTuple

import numpy as np

from pgclust_engine.common import model_arrays
from pgclust_engine.common.cells.frame import MAX_KEYS, MAX_SIDE, Frame
from pgclust_engine.common.contract import Dataset, Model
from pgclust_engine.kernels.arrays import Ints


class LabelledCells(NamedTuple):
    """The cells that belong to clusters, by ascending keys."""

    frame: Frame
    keys: Ints
    labels: Ints

    def model(self) -> Model:
        """Return the arrays to store."""
        frame = self.frame
        return {
            "labels": self.labels,
            "keys": self.keys,
            "origin": frame.origin,
            "shape": frame.shape,
            "margin": np.array([frame.margin]),
            "spacing": np.array([frame.size, frame.scale]),
            "shift": np.array([frame.shift]),
        }


def stored_cells(model: Model, data: Dataset) -> LabelledCells:
    """Read and check the arrays of `LabelledCells.model`."""
    labels, dims = model_arrays.labels(model), data.space.features.shape[1]
    size, scale = model_arrays.floats(model, "spacing", (2,), math.ulp(0)).tolist()
    origin, shift = model_arrays.floats(model, "origin", (dims,)), model_arrays.floats(model, "shift", (1,))
    shape = model_arrays.integers(model, "shape", (dims,), 1, MAX_SIDE)
    margin = model_arrays.integers(model, "margin", (1,), 1, MAX_SIDE)
    frame = Frame(origin, size, float(shift[0]), scale, shape, int(margin[0]))
    model_arrays.require(math.prod(frame.radixes.tolist()) <= MAX_KEYS, "The grid has too many cells.")
    return LabelledCells(frame, ascending_keys(model, "keys", len(labels), MAX_KEYS), labels)


def ascending_keys(model: Model, name: str, count: int, limit: int) -> Ints:
    """Read an array of keys that must ascend and stay below `limit`."""
    keys = model_arrays.indexes(model, name, (count,), limit)
    model_arrays.require((keys[1:] > keys[:-1]).all(), f'Array "{name}" does not ascend.')
    return keys
