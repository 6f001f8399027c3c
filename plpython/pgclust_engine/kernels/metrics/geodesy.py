"""Distances on the globe, between points given as earth-centred x, y, z in metres.

The general geodesic follows Karney, "Algorithms for geodesics" (2013): on the auxiliary sphere, solve for the
azimuth that reaches the other point's longitude. Departures: Gauss-Legendre quadrature replaces the series, and a
bracketed secant method replaces Newton's.
"""

import math

import numpy as np

from pgclust_engine.kernels.jit import helper

EQUATORIAL_RADIUS = 6378137.0
FLATTENING = 1 / 298.257223563
POLAR_RADIUS = EQUATORIAL_RADIUS * (1 - FLATTENING)
MEAN_RADIUS = (2 * EQUATORIAL_RADIUS + POLAR_RADIUS) / 3
ECCENTRICITY_SQUARED = FLATTENING * (2 - FLATTENING)
# No geodesic bends more tightly than the meridian does at the equator.
TIGHTEST_RADIUS = POLAR_RADIUS**2 / EQUATORIAL_RADIUS

_SECOND_ECCENTRICITY_SQUARED = ECCENTRICITY_SQUARED / (1 - ECCENTRICITY_SQUARED)
# Up to this chord, a circular arc is as accurate as the coordinates are.
_SHORT_CHORD = 50_000.0


def _gauss_legendre(count: int) -> tuple[tuple[float, ...], tuple[float, ...]]:
    """Nodes and weights on [-1, 1], by Newton's method on the Legendre polynomial."""
    nodes = np.cos(np.pi * (np.arange(count) + 0.75) / (count + 0.5))
    for _ in range(6):
        value, previous = nodes, np.ones(count)
        for degree in range(2, count + 1):
            value, previous = ((2 * degree - 1) * nodes * value - (degree - 1) * previous) / degree, value
        slope = count * (nodes * value - previous) / (nodes**2 - 1)
        nodes = nodes - value / slope
    return tuple(nodes.tolist()), tuple((2 / ((1 - nodes**2) * slope**2)).tolist())


_NODES, _WEIGHTS = _gauss_legendre(16)

Position = tuple[float, float, float]


@helper
def great_circle(p: Position, q: Position) -> float:
    """The shortest path on a sphere of the earth's mean radius."""
    chord = math.sqrt((p[0] - q[0]) ** 2 + (p[1] - q[1]) ** 2 + (p[2] - q[2]) ** 2)
    opposite = math.sqrt((p[0] + q[0]) ** 2 + (p[1] + q[1]) ** 2 + (p[2] + q[2]) ** 2)
    return 2 * MEAN_RADIUS * math.atan2(chord, opposite)


@helper
def geodesic(p: Position, q: Position) -> float:
    """The shortest path on WGS84. Swapping the points gives the same bits."""
    flat = (p[0] - q[0]) ** 2 + (p[1] - q[1]) ** 2
    rise = (p[2] - q[2]) ** 2
    chord = math.sqrt(flat + rise)
    if chord == 0:
        return 0.0
    if chord > _SHORT_CHORD:
        return _long_geodesic(p, q)
    # The ellipsoid's normal curvature along the chord, at its middle.
    stretch = 1 + _SECOND_ECCENTRICITY_SQUARED
    across = ((p[0] + q[0]) ** 2 + (p[1] + q[1]) ** 2) / 4
    up = (p[2] + q[2]) ** 2 / 4
    normal_squared = (across + up * stretch**2) / (across + up * stretch) * EQUATORIAL_RADIUS**2
    half_angle_squared = ((flat + rise * stretch) / chord) ** 2 / normal_squared / 4
    return chord * (1 + half_angle_squared / 6 + 3 * half_angle_squared**2 / 40)


@helper
def _long_geodesic(p: Position, q: Position) -> float:
    longitude = math.atan2(abs(p[0] * q[1] - p[1] * q[0]), p[0] * q[0] + p[1] * q[1])
    sin1, cos1 = p[2] / POLAR_RADIUS, math.hypot(p[0], p[1]) / EQUATORIAL_RADIUS
    sin2, cos2 = q[2] / POLAR_RADIUS, math.hypot(q[0], q[1]) / EQUATORIAL_RADIUS
    # Start from the point farther from the equator, mirrored into the south.
    if abs(sin1) * cos2 < abs(sin2) * cos1 or (abs(sin1) * cos2 == abs(sin2) * cos1 and sin1 > sin2):
        sin1, cos1, sin2, cos2 = sin2, cos2, sin1, cos1
    if sin1 > 0:
        sin1, sin2 = -sin1, -sin2
    if sin1 > -1e-15:
        if longitude <= (1 - FLATTENING) * math.pi:
            return EQUATORIAL_RADIUS * longitude
        sin1 = -1e-15

    # The heading is the angle south of east, where floats resolve paths that hug the equator.
    low, high = -math.pi / 2, math.pi / 2
    spherical = math.atan2(sin1 * cos2 * math.cos(longitude) - cos1 * sin2, cos2 * math.sin(longitude))
    heading, last_heading, last_miss, length = min(max(spherical, low), high), 0.0, 0.0, 0.0
    for step in range(200):
        reached, length = _follow(heading, sin1, cos1, sin2, cos2)
        miss = reached - longitude
        if abs(miss) * cos2 < 1e-15:
            break
        if miss < 0:
            low = heading
        else:
            high = heading
        turn = miss * (heading - last_heading) / (miss - last_miss) if step else miss * 1e-3
        guess = heading - turn
        if not low < guess < high or (step > 8 and step % 2 == 0):
            guess = (low + high) / 2
            if not low < guess < high:
                break
        last_heading, last_miss, heading = heading, miss, guess
    return length


@helper
def _follow(heading: float, sin1: float, cos1: float, sin2: float, cos2: float) -> tuple[float, float]:
    """The longitude and length at which the path first crosses the second latitude northwards."""
    north1 = -math.sin(heading) * cos1
    sin_node = math.cos(heading) * cos1
    widening = (cos2 - cos1) * (cos2 + cos1) if cos1 < -sin1 else (sin1 - sin2) * (sin1 + sin2)
    north2 = math.sqrt(max(north1**2 + widening, 0.0))
    arc1, arc2 = math.atan2(sin1, north1), math.atan2(sin2, north2)
    k_squared = _SECOND_ECCENTRICITY_SQUARED * (north1**2 + sin1**2)
    middle, half = (arc1 + arc2) / 2, (arc2 - arc1) / 2
    length, lag = 0.0, 0.0
    for node in range(len(_NODES)):
        speed = math.sqrt(1 + k_squared * math.sin(middle + half * _NODES[node]) ** 2)
        length += _WEIGHTS[node] * speed
        lag += _WEIGHTS[node] * (2 - FLATTENING) / (1 + (1 - FLATTENING) * speed)
    on_sphere = math.atan2(sin_node * sin2, north2) - math.atan2(sin_node * sin1, north1)
    return on_sphere - FLATTENING * sin_node * lag * half, POLAR_RADIUS * length * half
