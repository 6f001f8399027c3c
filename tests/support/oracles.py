"""Brute-force references that share no code with the engine, and seeded inputs that try to break it."""

from fractions import Fraction

import numpy as np
from geographiclib.geodesic import Geodesic

FLAT_METRICS = ("euclidean", "manhattan", "chebyshev")
METRICS = (*FLAT_METRICS, "cosine", "geodesic", "haversine")
SPHERE_RADIUS = 6371008.771415059


def distances(points, metric="euclidean", unit=1.0):
    """The full matrix. `unit`, a power of two near the distances of interest, keeps their squares in range."""
    points = np.asarray(points, np.float64)
    if metric == "geodesic":
        matrix = np.zeros((len(points), len(points)))
        for i, (lon, lat) in enumerate(points):
            for j in range(i):
                line = Geodesic.WGS84.Inverse(lat, lon, points[j, 1], points[j, 0], Geodesic.DISTANCE)
                matrix[i, j] = matrix[j, i] = line["s12"]
        return matrix
    if metric == "haversine":
        lon, lat = np.radians(points).T
        cosines = np.outer(np.cos(lat), np.cos(lat))
        half = np.sin((lat[:, None] - lat) / 2) ** 2 + cosines * np.sin((lon[:, None] - lon) / 2) ** 2
        return 2 * SPHERE_RADIUS * np.arcsin(np.sqrt(half.clip(0, 1)))
    total = np.zeros((len(points), len(points)))
    if metric == "cosine":
        for column in points.T:
            total += np.outer(column, column)
        return (1 - total / np.sqrt(np.outer(total.diagonal(), total.diagonal()))).clip(0, 2)
    with np.errstate(over="ignore"):
        for column in points.T:
            gap = np.abs(column[:, None] - column) / unit
            total = (
                np.maximum(total, gap)
                if metric == "chebyshev"
                else total + gap ** (1 + (metric == "euclidean"))
            )
        return (np.sqrt(total) if metric == "euclidean" else total) * unit


def dbscan(matrix, eps, min_points, *, borders=True, weights=None, allowed=None):
    """(cluster or None, kind) for each row, from a distance matrix of rows in id order."""
    count = len(matrix)
    near = matrix <= eps if allowed is None else (matrix <= eps) & allowed
    exact = [Fraction(1)] * count if weights is None else [Fraction(str(weight)) for weight in weights]
    if weights is None:
        core = near.sum(axis=1) >= min_points
    else:
        core = np.array([sum(exact[j] for j in np.flatnonzero(row)) >= min_points for row in near], bool)
    label = np.full(count, -1)
    for seed in np.flatnonzero(core):
        frontier = [seed] if label[seed] < 0 else []
        while frontier:
            row = frontier.pop()
            label[row] = seed
            reached = np.flatnonzero(near[row] & core & (label < 0))
            label[reached] = seed
            frontier.extend(reached)
    for row in np.flatnonzero(~core):
        cores = np.flatnonzero(near[row] & core)
        if borders and len(cores):
            label[row] = label[cores[matrix[row, cores].argmin()]]
    members = [np.flatnonzero(label == seed) for seed in set(label) - {-1}]
    members.sort(key=lambda rows: (-sum(exact[row] for row in rows), rows[0]))
    result = [(None, "noise")] * count
    for number, rows in enumerate(members):
        for row in rows:
            result[row] = (number, "core" if core[row] else "border")
    return result


def hard_input(rng, metric, max_rows=250):
    """Points, an eps that often equals a distance, and their distance matrix."""
    count = int(rng.integers(1, min(max_rows, 70 if metric == "geodesic" else max_rows)))
    if metric in ("geodesic", "haversine"):
        centre = [(180, 0), (0, 90), (-180, -89.9), (12, 47)][rng.integers(4)]
        points = centre + rng.normal(size=(count, 2)) * 10.0 ** rng.integers(-4, 3)
        points = np.column_stack(
            [(points[:, 0] + 180) % 360 - 180, 90 - abs(abs(points[:, 1] + 90) % 360 - 180)]
        )
        matrix = distances(points, metric)
        # The oracle's formulas round differently, so eps stays clear of every distance.
        return points, _near_distance(rng, matrix, 1.0) * 1.001, matrix
    dims = int(rng.choice([1, 2, 2, 2, 3, 3, 4, 7, 20, 30]))
    shape = (count, dims)
    points = [
        lambda: rng.normal(size=shape),
        lambda: rng.integers(-3, 4 + 40 // dims**2, shape).astype(float),
        lambda: rng.integers(0, 3 + 60 // dims**2, shape) / 10,
        lambda: rng.normal(size=(1 + count // 8, dims))[rng.integers(0, 1 + count // 8, count)],
        lambda: rng.normal(size=shape) + rng.integers(0, 3, (count, 1)) * 10.0 ** rng.integers(1, 14),
    ][rng.integers(5)]()
    if metric == "cosine":
        points[~points.any(axis=1)] = 1
        matrix = distances(points, metric)
        return points, max(_near_distance(rng, matrix, 0.1), 1e-9), matrix
    unit = 2.0 ** rng.choice([0, 0, 0, 900, -900])
    matrix = distances(points * unit, metric, unit)
    return points * unit, _near_distance(rng, matrix, unit), matrix


def _near_distance(rng, matrix, default):
    gaps = np.sort(matrix[matrix > 0])
    return float(gaps[int(len(gaps) * rng.choice([0.005, 0.02, 0.05, 0.3]))]) if len(gaps) else default
