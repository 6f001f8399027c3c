"""Which of the grown regions are clusters, which are parts or borders of others, and which are noise."""

import numpy as np

from pgclust_engine.algorithms.dbclasd.growth import LEAST_ROWS, Neighbours, Regions
from pgclust_engine.kernels.arrays import Floats, Ints, Mask, Stop
from pgclust_engine.kernels.intrinsics import stopped
from pgclust_engine.kernels.jit import kernel
from pgclust_engine.kernels.sorting import take
from pgclust_engine.kernels.union_find import flatten, union_pairs
from pgclust_engine.runtime.job import Job

# Among uniform rows, the variance of `room` is an eighth of its squared mean, and a little more along edges.
_UNIFORM_VARIANCE = 0.25
_LIKE_DENSITY = 1.3
# A compact cluster of n rows in d dimensions has about 2 n^(1 - 1/d) of them along one side.
_LINING_CONTACTS = 4.0
_BORDER_ROOM = 2.5
_NOISE_ROOM = 1.1


def _contacts(near: Neighbours, of_row: Ints, job: Job) -> tuple[Ints, Ints]:
    """For each row that has a neighbour in an earlier region: its own region, and the nearest such one."""
    later, earlier = [], []
    for rows in job.slices(len(of_row), near.rows.shape[1]):
        own, others = of_row[rows], of_row[near.rows[rows]]
        touches = (others >= 0) & (others < own[:, None])
        touching = np.flatnonzero(touches.any(axis=1))
        later.append(own[touching])
        earlier.append(others[touching, touches[touching].argmax(axis=1)])
    return np.concatenate(later), np.concatenate(earlier)


def settle(near: Neighbours, regions: Regions, order: Ints, job: Job) -> tuple[Ints, Mask]:
    """Each row's label, which is the first region of its cluster or -1, and whether it is a border row."""
    of_row, sizes, mean_room = regions.of_row, regions.sizes, regions.mean_room
    count = len(sizes)
    later, earlier = _contacts(near, of_row, job)
    squares = np.zeros(count + 1)
    for rows in job.slices(len(of_row)):
        np.add.at(squares, of_row[rows], (near.room[rows] / np.append(mean_room, np.inf)[of_row[rows]]) ** 2)
    # A very small region is too small to tell.
    is_uniform = (squares[:-1] / sizes - 1 < _UNIFORM_VARIANCE) | (sizes < 1.5 * LEAST_ROWS)

    # A chance gap or clump can end the growth in the middle of a cluster.
    step = np.abs(np.log(mean_room[later] / mean_room[earlier]))
    chance = 4 / np.sqrt(np.minimum(sizes[later], sizes[earlier]))
    alike = is_uniform[later] & is_uniform[earlier] & (step < np.log(_LIKE_DENSITY) + chance)
    whole = np.arange(count)
    job.split(union_pairs, int(alike.sum()), 1 << 16, whole, later[alike], earlier[alike])
    flatten(whole)

    total = np.maximum(np.bincount(whole, sizes, count), 1)
    room = np.bincount(whole, sizes * mean_room, count) / total
    later, earlier = whole[later], whole[earlier]
    sparser = np.where(room[later] > room[earlier], later, earlier)[later != earlier]
    contacts = np.bincount(sparser, minlength=count)
    is_noise = (contacts > np.sqrt(total) / 2) & (room > _NOISE_ROOM * near.even_room)
    is_lining = contacts > np.minimum(_LINING_CONTACTS * total ** (1 - 1 / near.dims), total / 5)
    labels = take(np.append(np.where((is_noise | is_lining)[whole], -1, whole), -1), of_row, job)

    waits = (labels < 0) & ~take(np.append(is_noise[whole], False), of_row, job)
    most_room = np.maximum(_BORDER_ROOM * room, near.even_room)
    is_border = np.zeros(len(labels), np.bool_)
    job.run(_attach_borders, near, order[take(waits, order, job)], most_room, labels, is_border)
    return labels, is_border


@kernel
def _attach_borders(
    stop: Stop, near: Neighbours, waiting: Ints, most_room: Floats, labels: Ints, is_border: Mask
) -> None:
    """Each waiting row joins its nearest neighbour that has a cluster and is about as near to its own."""
    count, before, width = len(waiting), -1, near.rows.shape[1]
    while count != before:
        count, before = 0, count
        for position in range(before):
            if stopped(stop):
                return
            row = waiting[position]
            for rank in range(width):
                other = near.rows[row, rank]
                if (
                    labels[other] >= 0
                    and near.room[row] <= most_room[labels[other]]
                    and near.volumes[row, rank] <= 2 * near.volumes[other, width - 1]
                ):
                    labels[row], is_border[row] = labels[other], True
                    break
            if labels[row] < 0:
                waiting[count] = row
                count += 1
