from fractions import Fraction

import numpy as np

from grids import dataset, groups, lumpy
from pgclust_engine.algorithms.grid_cluster import Parameters, cluster


def plain_blocks(points, rows, low, high, capacity):
    """(rows, low, high) of each block, with exact corners."""
    if len(rows) <= capacity:
        return [(rows, low, high)] if rows else []
    axis = max(range(len(low)), key=lambda axis: high[axis] - low[axis])
    middle = [(low[axis] + high[axis]) / 2]
    left = [row for row in rows if Fraction(points[row, axis]) < middle[0]]
    right = [row for row in rows if row not in left]
    return [
        *plain_blocks(points, left, low, high[:axis] + middle + high[axis + 1 :], capacity),
        *plain_blocks(points, right, low[:axis] + middle + low[axis + 1 :], high, capacity),
    ]


def share_a_face(a, b):
    overlaps = sorted(min(h1, h2) - max(l1, l2) for l1, h1, l2, h2 in zip(*a[1:], *b[1:], strict=True))
    return overlaps[0] == 0 and all(overlap > 0 for overlap in overlaps[1:])


def plain_gridclus(points, capacity):
    """Blocks by falling density, their densities, the merges, and each block's cluster after every step."""
    low, high = ([Fraction(x) for x in corner] for corner in (points.min(axis=0), points.max(axis=0)))

    def density(block):
        share = np.prod(
            [(h - b) / (top - bottom) for b, h, bottom, top in zip(*block[1:], low, high, strict=True)]
        )
        return len(block[0]) / share / len(points)

    blocks = sorted(
        plain_blocks(points, list(range(len(points))), low, high, capacity), key=density, reverse=True
    )
    peaks, merges, history = [], [], []
    for step, block in enumerate(blocks):
        peaks.append(step)
        for other in range(step):
            if peaks[other] != peaks[step] and share_a_face(block, blocks[other]):
                into, absorbed = sorted((peaks[other], peaks[step]))
                peaks = [into if peak == absorbed else peak for peak in peaks]
                merges.append(
                    (
                        step,
                        absorbed,
                        into,
                        sum(len(b[0]) for b, p in zip(blocks, peaks, strict=False) if p == into),
                    )
                )
        history.append(list(peaks))
    return blocks, [float(density(block)) for block in blocks], merges, history


def test_blocks_merges_and_labels_are_those_of_a_plain_reference(job):
    rng = np.random.default_rng(3)
    for dims in [1, 2, 3, 8, 2, 4, 2, 3, 5, 2]:
        points, capacity = lumpy(rng, dims, 150) * rng.uniform(0.3, 3, dims), int(rng.integers(2, 12))
        blocks, densities, merges, history = plain_gridclus(points, capacity)
        cut = densities[rng.integers(len(blocks))]

        result = cluster(dataset(points), Parameters(capacity, cut), job)

        table = result.tables["blocks"]()
        assert table["n"].tolist() == [len(block[0]) for block in blocks]
        np.testing.assert_allclose(table["density"], densities)
        for side, name in enumerate(("lower", "upper"), 1):
            np.testing.assert_allclose(
                table[name].values, np.array([b[side] for b in blocks], float), atol=1e-12
            )
        table = result.tables["merges"]()
        assert (
            list(zip(*(table[name] for name in ("block", "absorbed", "absorbed_by", "n")), strict=True))
            == merges
        )
        expected = np.full(len(points), -1)
        for block, peak in zip(
            blocks, history[sum(density >= cut for density in densities) - 1], strict=False
        ):
            expected[block[0]] = peak
        assert groups(result.labels) == groups(expected)


def test_copies_do_not_shatter_a_lattice(job):
    lattice = np.tile(np.indices((20, 20)).reshape(2, -1).T, (30, 1))
    assert len(groups(cluster(dataset(lattice), Parameters(8, 0), job).labels)) == 1
