"""What each cluster of a labelled data set looks like."""

from dataclasses import dataclass, replace

import numpy as np

from pgclust_engine.common.contract import Dataset
from pgclust_engine.common.diagnostics.flags import summable
from pgclust_engine.common.diagnostics.groups import Groups, Moments, group_by, moments
from pgclust_engine.common.diagnostics.medoids import Medoids, find_medoids
from pgclust_engine.kernels.arrays import Floats, Ints, Matrix
from pgclust_engine.kernels.sorting import put, take
from pgclust_engine.neighbors.space import Metric, Space
from pgclust_engine.runtime.job import Job


@dataclass(frozen=True)
class Summary:
    """One entry for each label in each partition. Noise has the label -1, and neither centroid nor medoid."""

    # By partition, heaviest first, ties to the smallest id, and the noise last.
    order: Ints
    partition: Ints
    label: Ints
    size: Ints
    # Their mean is the centroid.
    features: Moments
    medoids: Medoids
    times: Moments | None


def summarize(data: Dataset, labels: Ints, job: Job, quick: bool = False) -> Summary:
    """Describe each cluster. With `quick`, the row nearest to the mean stands in for the medoid."""
    job.phase("summarizing")
    job.reserve(32 * len(data), "the clusters")
    partition = np.repeat(np.arange(len(data.bounds) - 1), np.diff(data.bounds))
    groups = group_by(partition * (int(labels.max()) + 2) + labels + 1, job)
    first_rows, weights = groups.rows[groups.starts[:-1]], data.row_weights()
    label, space = labels[first_rows], replace(data.space, times=None)

    features = moments(data.matrix(job), weights, groups, job)
    coords = space.coords(job)
    centres = features.mean if space.metric.is_flat else moments(coords, weights, groups, job).mean
    job.phase("finding medoids")
    shares = summable(weights)
    assert shares is not None
    clusters = np.flatnonzero(label >= 0)
    medoids = find_medoids(space.distance_spec(), coords, shares, groups, centres, clusters, quick, job)
    if space.metric.in_metres:
        features = _on_the_sphere(space, weights, groups, features, job)
    features.mean[label < 0] = np.nan

    times = None if data.times is None else moments(data.times[:, None].copy(), weights, groups, job)
    order = np.lexsort((first_rows, -features.weight, label < 0, partition[first_rows]))
    return Summary(order, partition[first_rows], label, np.diff(groups.starts), features, medoids, times)


def _on_the_sphere(space: Space, weights: Floats, groups: Groups, plain: Moments, job: Job) -> Moments:
    """The mean direction, and extents that run from west to east, across the antimeridian if that is shorter."""
    x, y, z = moments(Space(space.features, Metric.haversine).coords(job), weights, groups, job).mean.T
    centroid = np.degrees(np.column_stack([np.arctan2(y, x), np.arctan2(z, np.hypot(x, y))]))
    # Rows that balance around the earth's centre have no mean direction.
    centroid[np.hypot(np.hypot(x, y), z) < 1e-3] = np.nan
    one_point = (plain.low == plain.high).all(axis=1)
    centroid[one_point] = plain.low[one_point]

    job.reserve(48 * len(space), "the extents")
    longitudes = take(space.features[:, 0], groups.rows, job).astype(np.float64)
    middle = np.repeat(np.nan_to_num(centroid[:, 0]), np.diff(groups.starts))
    offsets: Matrix = np.empty((len(space), 1))
    put(offsets[:, 0], groups.rows, (longitudes - middle + 180) % 360, job)
    turned = moments(offsets, weights, groups, job)
    width = (turned.high - turned.low)[:, 0]
    for group in np.flatnonzero(width < plain.high[:, 0] - plain.low[:, 0] - 1e-6).tolist():
        rows = groups.rows[groups.starts[group] : groups.starts[group + 1]]
        west, east = rows[offsets[rows].argmin()], rows[offsets[rows].argmax()]
        plain.low[group, 0], plain.high[group, 0] = space.features[west, 0], space.features[east, 0]
        job.check()
    return plain._replace(mean=centroid)
