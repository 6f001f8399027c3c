"""Checked access to a stored model's arrays. Users can edit a model, and kernels check no bounds."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pgclust_engine.common.arguments import show
from pgclust_engine.common.contract import Model
from pgclust_engine.runtime.errors import UserError

# The length along each axis. None allows any.
Shape = tuple[int | None, ...]


class DamagedModel(UserError):
    """A stored model breaks a rule that its algorithm relies on."""

    sqlstate = "22000"

    def __init__(self, detail: str) -> None:
        super().__init__("model is damaged", detail=detail, hint="Restore it, or fit it again.")


def floats(
    model: Model, name: str, shape: Shape, low: float = -math.inf, high: float = math.inf, finite: bool = True
) -> NDArray[np.float64]:
    """Values from `low` to `high`, never NaN, and infinite only without `finite`."""
    array = _array(model, name, np.float64, shape)
    if array.size:
        for extreme in (float(array.min()), float(array.max())):
            if not low <= extreme <= high or (finite and math.isinf(extreme)):
                raise DamagedModel(f'Array "{name}" holds {show(extreme)}.')
    return array


def integers(model: Model, name: str, shape: Shape, low: int, high: int) -> NDArray[np.int64]:
    """Values from `low` to `high`, both included."""
    array = _array(model, name, np.int64, shape)
    if array.size:
        for extreme in (int(array.min()), int(array.max())):
            if not low <= extreme <= high:
                raise DamagedModel(f'Array "{name}" holds {extreme}, which is not from {low} to {high}.')
    return array


def indexes(model: Model, name: str, shape: Shape, count: int, optional: bool = False) -> NDArray[np.int64]:
    """Read positions in another array of `count` entries. With `optional`, -1 is allowed too."""
    return integers(model, name, shape, -1 if optional else 0, count - 1)


def labels(model: Model, at_least: int = 0) -> NDArray[np.int64]:
    """The array "labels", whose length is the number of centres, components or stored rows."""
    array = integers(model, "labels", (None,), -1, 2**31 - 1)
    require(len(array) >= at_least, f'Array "labels" has {len(array)} entries, fewer than {at_least}.')
    return array


def offsets(model: Model, name: str, total: int, ranges: int | None = None) -> NDArray[np.int64]:
    """The bounds of `ranges` consecutive ranges, possibly empty, that cover 0 to `total`."""
    array = integers(model, name, (None if ranges is None else ranges + 1,), 0, total)
    covers = len(array) > 0 and array[0] == 0 and array[-1] == total and (array[1:] >= array[:-1]).all()
    require(covers, f'Array "{name}" does not ascend from 0 to {total}.')
    return array


def require(condition: object, detail: str) -> None:
    """Refuse the model unless the condition holds. `detail` is a sentence."""
    if not condition:
        raise DamagedModel(detail)


def _array(model: Model, name: str, dtype: type[np.generic], shape: Shape) -> NDArray[Any]:
    require(name in model, f'Array "{name}" is missing.')
    array = model[name]
    require(array.dtype == dtype, f'Array "{name}" holds {array.dtype}, not {np.dtype(dtype)}.')
    if array.ndim != len(shape) or any(n not in (None, m) for n, m in zip(shape, array.shape, strict=True)):
        wanted = ", ".join("any" if length is None else str(length) for length in shape)
        raise DamagedModel(f'Array "{name}" has shape ({", ".join(map(str, array.shape))}), not ({wanted}).')
    # What a kernel's signature asks for.
    return np.require(array, requirements=["C", "A", "W"])
