"""Features of type bigint or numeric, which can hold more digits than the float8 that they are measured in."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pgclust_engine.common.arguments import Arguments, as_number, show
from pgclust_engine.common.contract import Rounding
from pgclust_engine.pipeline.schema import Schema
from pgclust_engine.runtime.errors import OutOfRange

_LONG_TYPES = ("int8", "numeric")

# Up to here a float8 holds every whole number.
_WHOLE = 2.0**53
# The arguments that say how small a distance matters to a call.
_RADII = ("eps", "distance", "sigma", "cell_size", "max_eps")
# Rounding is harmless below this share of such a radius.
_HARMLESS = 1e-6
# The share for all else: for how far the rows spread, and for decimal fractions, which are always rounded a little.
_ROUGHLY_HARMLESS = 1e-3


class RoundingWatch:
    """Follows the range of the features, to tell whether their rounding is large enough to change a result."""

    def __init__(self, schema: Schema, arguments: Arguments, is_fit: bool = True) -> None:
        self._schema, self._standardize = schema, schema.standardize
        self.is_needed = any(column.type in _LONG_TYPES for column in schema.feature_columns)
        self._radius = _smallest_radius(arguments)
        # How far new rows spread says nothing about a model.
        self.is_needed &= is_fit or (self._radius is not None and not schema.standardize)
        # Without a radius, a function of neighbourhoods goes down to the spacing of the rows.
        self._needs_spacing = self._radius is None and "time_eps" in arguments.values
        self._spacing = math.inf
        self._low: NDArray[Any] | None = None
        self._high: NDArray[Any] | None = None

    @property
    def harmless_size(self) -> float:
        """Features up to this size are surely rounded harmlessly. It is 0 where that depends on their spread."""
        if not self.is_needed:
            return math.inf
        if self._radius is None or self._standardize:
            return 0.0
        # A float8's step is at most 2**-52 of it. At a radius of 0, only whole numbers past their range count.
        return min(self._radius * _HARMLESS * 2**52 or math.inf, _WHOLE - 1)

    def see(self, values: NDArray[Any]) -> None:
        """Take in the features of some rows."""
        if not (self.is_needed and values.size):
            return
        # Along the rows of the transpose, which is several times faster for few features.
        axes = values.T.copy()
        np.copyto(axes, math.nan, where=np.isinf(axes))
        low, high = np.fmin.reduce(axes, axis=1), np.fmax.reduce(axes, axis=1)
        self._low = low if self._low is None else np.fmin(self._low, low)
        self._high = high if self._high is None else np.fmax(self._high, high)
        if self._needs_spacing and (np.fmax(-low, high) >= _WHOLE).any():
            steps = np.diff(np.sort(axes / 2))
            typical = [np.quantile(row[row > 0], 0.5, method="lower") for row in steps if (row > 0).any()]
            self._spacing = min(self._spacing, float(max(typical, default=math.inf)))

    def significant(self) -> Rounding | None:
        """Return the rounding of the features seen so far, unless it is harmless.

        It is set against the call's radius, and without one against how far the rows spread.
        """
        if self._low is None or self._high is None:
            return None
        sizes, spreads = np.fmax(-self._low, self._high), np.nan_to_num(self._high / 2 - self._low / 2)
        coarse = {}
        for axis in np.flatnonzero(sizes > 0).tolist():
            kind, size = self._schema.column_of(axis).type, float(sizes[axis])
            if self._standardize:
                scale = float(spreads[axis]) * min(self._radius or 1.0, 1.0)
            else:
                scale = min(float(spreads.max()), self._spacing) if self._radius is None else self._radius
            if size >= _WHOLE and kind in _LONG_TYPES:
                harmless = _ROUGHLY_HARMLESS if self._radius is None else _HARMLESS
                is_coarse = math.ulp(size) > scale * harmless
            else:
                is_coarse = kind == "numeric" and math.ulp(size) > scale * _ROUGHLY_HARMLESS > 0
            if is_coarse:
                coarse[axis] = math.ulp(size)
        return self._describe(coarse, sizes.tolist()) if coarse else None

    def refuse(self) -> None:
        """Raise unless the rounding of the features seen so far is harmless."""
        if rounding := self.significant():
            raise rounding.refusal

    def _describe(self, steps: dict[int, float], sizes: Sequence[float]) -> Rounding:
        axis = max(steps, key=steps.__getitem__)
        name = self._schema.column_of(axis).name
        refusal = OutOfRange(
            f'column "{name}" has more digits than a float8 holds, and rounding could decide the result',
            detail=f"Values near {show(sizes[axis])} are rounded to multiples of {show(steps[axis])}.",
            hint="Subtract a fixed number near its values in the source query, and the same one from rows to predict. "
            "To accept the rounding, cast the column to float8 there.",
        )
        return Rounding(math.inf if self._standardize else sum(steps.values()), refusal)


def _smallest_radius(arguments: Arguments) -> float | None:
    listed = arguments.values.get("eps_values")
    # WaveCluster's threshold is a density.
    names = _RADII if "wavelet" in arguments.values else (*_RADII, "threshold")
    given = [*(arguments.values.get(name) for name in names), *(listed if isinstance(listed, list) else ())]
    radii = [as_number("a radius", value) for value in given if value is not None]
    return min((radius for radius in radii if radius < math.inf), default=None)
