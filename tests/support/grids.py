"""Inputs and comparisons for the tests of the grid methods."""

import numpy as np

from pgclust_engine.common.contract import Dataset
from pgclust_engine.neighbors.space import Space


def dataset(points, weights=None):
    points = np.ascontiguousarray(points, np.float64).reshape(len(points), -1)
    return Dataset(Space(points), tuple(f"x{axis}" for axis in range(points.shape[1])), weights)


def blobs(rows, dims, count, noise=0.0, seed=0):
    """Unit Gaussians at least 12 apart, and their labels; -1 for uniform noise."""
    rng = np.random.default_rng(seed)
    centres = []
    while len(centres) < count:
        centre = rng.uniform(0, 20 * count ** (1 / dims), dims)
        if all(np.linalg.norm(centre - other) > 12 for other in centres):
            centres.append(centre)
    labels = np.arange(rows) % count
    points = np.array(centres)[labels] + rng.normal(size=(rows, dims))
    stray = int(rows * noise)
    points[:stray] = rng.uniform(points.min(axis=0) - 5, points.max(axis=0) + 5, (stray, dims))
    labels[:stray] = -1
    return points, labels


def lumpy(rng, dims, rows):
    """A few lumps of differing spread, about 10 wide in all."""
    lump = rng.integers(0, 4, rows)
    return rng.uniform(0, 8, (4, dims))[lump] + rng.normal(size=(rows, dims)) * (0.2 + 0.3 * lump[:, None])


def groups(labels):
    """The clusters as sets of places, whatever their numbers."""
    labels = np.asarray(labels)
    return {
        frozenset(np.flatnonzero(labels == label).tolist()) for label in set(labels[labels >= 0].tolist())
    }


def labelled(folder, name):
    """The features and labels of a public set. A label may hold commas."""
    header, *lines = (folder / "labelled" / f"{name}.csv").read_text().splitlines()
    rows = [line.split(",", header.count(",")) for line in lines]
    return np.array([row[:-1] for row in rows], float), [row[-1] for row in rows]
