"""Brute-force references for core distances, OPTICS and HDBSCAN*, straight from their definitions."""

from fractions import Fraction

import numpy as np
from scipy.sparse.csgraph import connected_components

import oracles
from pgclust_engine.common.contract import Dataset
from pgclust_engine.neighbors.space import Metric, Space

DAY = 86400e6


def hard_dataset(seed, metric, max_rows=120):
    """A dataset, an eps and the distances. By the seed it has weights, and times that put rows out of reach."""
    rng = np.random.default_rng(seed)
    points, eps, matrix = oracles.hard_input(rng, metric, max_rows)
    weights = rng.choice([0, 0.1, 0.3, 0.7, 1, 2.5, 7], len(points)) if seed % 3 == 1 else None
    times = rng.integers(0, 8, len(points)) * DAY if seed % 4 == 2 else None
    if times is not None:
        matrix = np.where(abs(times[:, None] - times) <= 2 * DAY, matrix, np.inf)
    return Dataset(Space(points, Metric[metric], times, 2 * DAY), weights=weights), eps, matrix


def exact_weights(weights, count):
    return [Fraction(1)] * count if weights is None else [Fraction(str(weight)) for weight in weights]


def core_distances(matrix, min_points, weights=None, radius=np.inf):
    exact, cores = exact_weights(weights, len(matrix)), np.full(len(matrix), np.inf)
    for row, gaps in enumerate(matrix):
        total = 0
        for other in np.argsort(gaps):
            total += exact[other]
            if total >= min_points:
                cores[row] = gaps[other] if gaps[other] <= radius else np.inf
                break
    return cores


def engine_distances(data, eps, job):
    """The engine's own matrix, for metrics where another formula would break ties in another way."""
    a, b = np.indices((len(data), len(data))).reshape(2, -1)
    return data.space.distances(data.space.distance_spec(eps), a, b, job).reshape(len(data), -1)


def stations(metric, job):
    """Readings at five places, and their distances."""
    rng = np.random.default_rng(0)
    points = rng.uniform(0, 0.2, (5, 2))[rng.choice(5, 400, p=[0.4, 0.3, 0.2, 0.08, 0.02])]
    data = Dataset(Space(points, Metric[metric], rng.permutation(400) * DAY, 60 * DAY))
    return data, engine_distances(data, 1.0, job)


def canonical(labels):
    """Labels renamed by first appearance."""
    names = {-1: -1}
    return [names.setdefault(label, len(names) - 1) for label in np.asarray(labels).tolist()]


def optics(matrix, cores, max_eps=np.inf):
    """The rows in visit order, and by row their reachability and predecessor."""
    reach, predecessor = np.full(len(matrix), np.inf), np.full(len(matrix), -1)
    waiting, order = np.ones(len(matrix), bool), []
    while waiting.any():
        row = np.flatnonzero(waiting)[reach[waiting].argmin()]
        order.append(row)
        waiting[row] = False
        offered = np.maximum(matrix[row], cores[row])
        better = waiting & (matrix[row] <= max_eps) & (offered < reach)
        reach[better], predecessor[better] = offered[better], row
    return np.array(order), reach, predecessor


def mutual_reachability(matrix, cores, max_eps=np.inf):
    return np.maximum(np.where(matrix <= max_eps, matrix, np.inf), np.maximum.outer(cores, cores))


def components(linked, rows):
    """The connected sets among `rows`. A row that is not linked to itself is in none."""
    rows = rows[linked[rows, rows]]
    count, labels = connected_components(linked[np.ix_(rows, rows)]) if len(rows) else (0, None)
    return [rows[labels == label] for label in range(count)]


class Cluster:
    """A cluster of the condensed tree, found by removing all edges of each level in turn."""

    def __init__(self, mutual, rows, birth, min_size, weights, exits, max_eps):
        self.rows, self.birth, self.children, self.stability, self.death = rows, birth, [], 0.0, birth
        born, left = min(birth, max_eps), rows
        bottlenecks = single_link_levels(mutual[np.ix_(rows, rows)])
        for level in [np.inf] * int(birth == np.inf) + [level for level in bottlenecks if level < birth]:
            parts = [
                part for part in components(mutual < level, left) if sum(weights[r] for r in part) >= min_size
            ]
            staying = parts[0] if len(parts) == 1 else left[:0]
            for row in np.setdiff1d(left, staying):
                exits[row] = level
                if weights[row]:
                    with np.errstate(divide="ignore"):
                        self.stability += float(weights[row]) * (
                            1 / np.float64(min(level, max_eps)) - 1 / born
                        )
            left, self.death = staying, level
            if len(parts) != 1:
                self.children = [
                    Cluster(mutual, part, level, min_size, weights, exits, max_eps) for part in parts
                ]
                break

    def best(self, leaves, eligible=True):
        """The selected clusters at or below this one."""
        below = [cluster for child in self.children for cluster in child.best(leaves)]
        stable = not leaves and self.stability >= sum(cluster.stability for cluster in below) * (1 - 1e-12)
        return [self] if eligible and (stable or not below) else below

    def walk(self):
        yield self
        for child in self.children:
            yield from child.walk()


def single_link_levels(mutual):
    """Every finite level at which a row appears or two components meet, falling."""
    _, reach, _ = optics(mutual, np.zeros(len(mutual)))
    levels = np.unique(np.append(reach, mutual.diagonal()))
    return levels[np.isfinite(levels)][::-1]


def single_cluster_reach(exits, weights):
    """From the level that holds half of the weight, outwards, as long as no step is more than tenfold."""
    weights, finite = np.ones(len(exits)) if weights is None else weights, exits < np.inf
    levels = np.unique(exits[finite])
    reach = next((level for level in levels if weights[exits <= level].sum() >= weights[finite].sum() / 2), 0)
    for level in levels:
        if reach < level <= 10 * reach:
            reach = level
    return reach


def hdbscan(matrix, min_size, min_points, *, weights=None, leaves=False, single=False, max_eps=np.inf):
    """Labels, the distance at which each row leaves the tree, and the tree's root."""
    mutual = mutual_reachability(matrix, core_distances(matrix, min_points, weights, max_eps), max_eps)
    exits, labels = np.full(len(matrix), np.inf), np.full(len(matrix), -1)
    exact = exact_weights(weights, len(matrix))
    root = Cluster(mutual, np.arange(len(matrix)), np.inf, min_size, exact, exits, max_eps)
    for number, cluster in enumerate(root.best(leaves, single)):
        labels[cluster.rows] = number
        if cluster is root:
            labels[exits > single_cluster_reach(exits, weights)] = -1
    return np.where(exits < np.inf, labels, -1), exits, root


class MatrixJoin:
    """The self-join's interface over a distance matrix, in small batches."""

    def __init__(self, matrix):
        self.matrix = matrix

    def pairs(self, eps, rows=None):
        wanted = np.ones(len(self.matrix), bool) if rows is None else np.isin(range(len(self.matrix)), rows)
        a, b = np.nonzero(np.triu(self.matrix <= eps, 1) & wanted & wanted[:, None])
        for batch in np.array_split(np.random.default_rng(0).permutation(len(a)), 9):
            yield a[batch], b[batch]

    def shape_distances(self, a, b):
        return self.matrix[a, b]

    def close(self):
        pass


def as_shapes(data, matrix):
    return Dataset(
        Space(np.empty((len(data), 0))), weights=data.weights, shapes=True, join=MatrixJoin(matrix)
    )
