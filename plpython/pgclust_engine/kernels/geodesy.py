"""The former home of names that are now in `kernels.metrics.geodesy`."""

from pgclust_engine.kernels.metrics.geodesy import EQUATORIAL_RADIUS, TIGHTEST_RADIUS

__all__ = ["EQUATORIAL_RADIUS", "TIGHTEST_RADIUS"]
