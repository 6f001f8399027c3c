"""Telling a real difference from the rounding of a floating-point type."""

from typing import Any

from pgclust_engine.kernels.arrays import Floats

# The relative step between neighbouring values of a type.
FLOAT8_PRECISION, FLOAT4_PRECISION = 2.0**-52, 2.0**-23


def is_rounding(deviation: Any, size: Any, precision: Floats | float = FLOAT8_PRECISION) -> Any:
    """Whether values of some size differ only in their last bits, as 0.3 and 0.1 + 0.2 do."""
    return deviation <= size * (2 * precision)
