"""The condensed tree as users see it."""

import math

import numpy as np

from pgclust_engine.algorithms.hdbscan.condensed import CondensedTree
from pgclust_engine.common.contract import Labels, RowNumbers, Table
from pgclust_engine.common.hierarchy.radii import defined
from pgclust_engine.kernels.arrays import Floats, Ints
from pgclust_engine.kernels.sorting import stable_order, take
from pgclust_engine.runtime.job import Job


def tree_table(
    tree: CondensedTree, positions: Ints, owner: Ints, labels: Ints, weights: Floats, job: Job
) -> Table:
    """A record for each cluster, then one for each row, under the last cluster that holds it."""
    clusters, count, total = tree.clusters, len(positions), len(owner)
    job.reserve(200 * (count + total), "the cluster tree")
    home = take(tree.home, positions, job)
    # Number by falling birth and then by first row, since the order of tied edges is arbitrary.
    first_row = np.full(total, count)
    np.minimum.at(first_row, home, np.arange(count))
    for cluster in range(total - 1, 0, -1):
        parent = clusters.parent[cluster]
        first_row[parent] = min(first_row[parent], first_row[cluster])
        if cluster % 4096 == 0:
            job.check()
    order = stable_order(first_row, job)
    order = order[stable_order(-clusters.birth[order], job)]
    order = np.concatenate([[0], order[order != 0]])
    numbers = np.full(total + 1, None)
    numbers[order] = np.arange(total)
    absent = np.full(count, math.nan)
    return {
        "node": np.concatenate([numbers[order], np.full(count, None)]),
        "parent": numbers[np.concatenate([clusters.parent[order], home])],
        "row": RowNumbers(np.concatenate([np.full(total, -1), np.arange(count)])),
        "distance": defined(np.concatenate([clusters.birth[order], take(tree.exit, positions, job)])),
        "size": np.concatenate([clusters.weight[order], weights]),
        "stability": np.concatenate([clusters.stability[order], absent]),
        "selected": np.concatenate([owner[order] == order, np.zeros(count, np.bool_)]),
        "cluster": Labels(np.concatenate([owner[order], labels])),
    }
