"""The former home of names that are now in `kernels.metrics.distance`."""

from pgclust_engine.kernels.metrics.distance import axis_gap, radius_of

__all__ = ["axis_gap", "radius_of"]
