"""From a proxy back to a distance, for searches whose radius is not known in advance."""

import math

from pgclust_engine.kernels.distance import COSINE, EUCLIDEAN, DistanceSpec
from pgclust_engine.kernels.jit import inline

# The earth is nowhere flatter than a sphere of this radius.
_FLATTEST_RADIUS = 6.41e6


@inline
def least_distance(spec: DistanceSpec, known: float) -> float:
    """No pair with at least this proxy is closer. For the flat metrics it is the distance itself."""
    if spec.metric == EUCLIDEAN:
        return math.sqrt(known) / spec.scale
    if spec.metric > EUCLIDEAN:
        return known / spec.scale
    if spec.metric == COSINE:
        return max(known / 2 - (spec.dims + 4) * 2e-15, 0.0)
    return max(math.sqrt(known) * (1 - 1e-13 + known * (1 / (24 * _FLATTEST_RADIUS**2))) - 1e-6, 0.0)
