"""What algorithms with centres share: labelling rows by them, listing them, and reading them from a model."""

import math

import numpy as np

from pgclust_engine.common import model_arrays
from pgclust_engine.common.centres import units
from pgclust_engine.common.centres.assignment import Assignment
from pgclust_engine.common.contract import Dataset, Labels, Model, Positions, Table
from pgclust_engine.kernels.arrays import Floats, Ints, Matrix
from pgclust_engine.kernels.metrics.distance import EUCLIDEAN, DistanceSpec
from pgclust_engine.neighbors.kdtree import build_tree, nearest
from pgclust_engine.runtime.job import Job

_INDEXED_CENTRES, _INDEXED_DIMS = 1024, 8


def nearest_centres(
    points: Matrix, centres: Matrix, job: Job, *, spherical: bool = False, may_index: bool = False
) -> tuple[Ints, Floats]:
    """Each row's nearest centre and its distance. An index can settle a tie in the last digit differently."""
    with job.scope():
        exponent = units.unit_exponent(max(units.magnitude(points, job), units.magnitude(centres, job)))
        points, centres = units.in_units(points, exponent, job), units.in_units(centres, exponent, job)
        k, dims = centres.shape
        job.reserve(Assignment.size(len(points), k, dims, job) + 16 * len(points), "the nearest centres")
        if may_index and k > _INDEXED_CENTRES and dims <= _INDEXED_DIMS:
            spec = DistanceSpec(EUCLIDEAN, dims, 1.0, math.inf)
            labels, distances = nearest(build_tree(centres, spec, job, leaf_rows=8), spec, points, job)
            return labels, units.distances_from(np.square(distances, out=distances), exponent, spherical)
        found = Assignment(points, centres, job)
        return found.labels, units.distances_from(found.squares, exponent, spherical)


def stored_centres(model: Model, data: Dataset) -> tuple[Ints, Matrix]:
    """Read and check a model's labels and centres."""
    labels = model_arrays.labels(model, at_least=1)
    return labels, model_arrays.floats(model, "centres", (len(labels), data.space.features.shape[1]))


def centre_table(data: Dataset, centres: Matrix, labels: Ints, distances: Floats, job: Job) -> Table:
    """One row for each centre that has rows. The radius is the root of their mean squared distance."""
    members = labels >= 0
    labels, distances, weights = labels[members], distances[members], data.row_weights()[members]
    job.check()
    counts = np.bincount(labels, minlength=len(centres))
    # Squares in units of each cluster's largest distance stay in range.
    unit = np.full(len(centres), math.ulp(0))
    np.maximum.at(unit, labels, distances)
    job.check()
    shares = units.relative_weights(weights, len(weights), job)
    with np.errstate(all="ignore"):
        spread = np.bincount(labels, shares * np.square(distances / unit[labels]), len(centres))
        radius = unit * np.sqrt(spread / np.bincount(labels, shares, len(centres)))
    used = np.flatnonzero(counts)
    return {
        "cluster": Labels(used),
        "centre": Positions(centres[used]),
        "n": counts[used],
        "weight": np.bincount(labels, weights, len(centres))[used],
        "radius": radius[used],
    }
