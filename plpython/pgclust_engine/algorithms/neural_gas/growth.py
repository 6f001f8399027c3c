"""Fritzke's growth: each signal pulls its nearest unit and renews an edge, and units are added where error gathers."""

import math
from typing import NamedTuple

import numpy as np

from pgclust_engine.common.centres.network import Training
from pgclust_engine.kernels.arrays import Floats, IntMatrix, Ints, Matrix, Stop
from pgclust_engine.kernels.intrinsics import stopped, unsigned
from pgclust_engine.kernels.jit import helper, kernel
from pgclust_engine.runtime.job import Job

_EDGES_PER_UNIT = 16
_SIGNALS_AT_ONCE = 1 << 16
# Errors fade within this many signals for each unit.
_MEMORY = 10


class Rules(NamedTuple):
    """How the network learns."""

    signals_per_unit: int
    max_age: int
    winner_rate: float
    neighbor_rate: float


class _Gas(NamedTuple):
    # One column for each unit, so that the search runs over them side by side.
    centres: Matrix
    errors: Floats
    # A unit without edges is free. It stands at infinity.
    degrees: Ints
    # The lines hold each edge's two units and its age.
    edges: IntMatrix
    squares: Floats


def grow(training: Training, max_units: int, rules: Rules, job: Job) -> Matrix:
    """Grow a network of at most `max_units` units, which is at least 2, and return their centres."""
    points = training.rows.points
    job.reserve(8 * max_units * (2 * points.shape[1] + 3 * _EDGES_PER_UNIT + 3), "the network")
    units = np.full((points.shape[1], max_units), math.inf)
    edges = np.zeros((3, _EDGES_PER_UNIT * max_units), np.int64)
    gas = _Gas(units, np.zeros(max_units), np.zeros(max_units, np.int64), edges, np.empty(max_units))
    gas.centres[:, :2], gas.degrees[:2], gas.edges[1, 0], edge_count = points[training.draw(2)].T, 1, 1, 1
    # Half as many again, to replace the units that are removed and to let the last ones settle.
    total = rules.signals_per_unit * max_units * 3 // 2
    for done in range(0, total, _SIGNALS_AT_ONCE):
        signals = training.draw(min(_SIGNALS_AT_ONCE, total - done))
        edge_count = job.run(_learn, points, signals, done, rules, gas, edge_count)
    return np.ascontiguousarray(gas.centres[:, gas.degrees > 0].T)


@helper
def two_nearest(centres: Matrix, points: Matrix, row: int, squares: Floats) -> tuple[int, int]:
    """Of at least two units, in columns. `squares` is left holding the squared distance to each."""
    for unit in range(len(squares)):
        squares[unit] = 0.0
    for axis in range(len(centres)):
        value = points[row, axis]
        for unit in range(len(squares)):
            squares[unit] += (centres[axis, unit] - value) * (centres[axis, unit] - value)
    first, second, least, next_least = 0, 1, math.inf, math.inf
    for unit in range(len(squares)):
        square = squares[unit]
        if square < next_least:
            if square < least:
                first, second, least, next_least = unit, first, square, least
            else:
                second, next_least = unit, square
    return first, second


@helper
def _pull(centres: Matrix, unit: int, points: Matrix, row: int, rate: float) -> None:
    for axis in range(len(centres)):
        centres[axis, unit] += rate * (points[row, axis] - centres[axis, unit])


@helper
def _connect(gas: _Gas, count: int, a: int, b: int) -> int:
    gas.edges[0, count], gas.edges[1, count], gas.edges[2, count] = a, b, 0
    gas.degrees[a] += 1
    gas.degrees[b] += 1
    return count + 1


@helper
def _disconnect(gas: _Gas, count: int, edge: int) -> int:
    for end in range(2):
        unit = gas.edges[end, edge]
        gas.degrees[unit] -= 1
        if gas.degrees[unit] == 0:
            gas.centres[0, unit], gas.errors[unit] = math.inf, 0.0
    for line in range(3):
        gas.edges[line, edge] = gas.edges[line, count - 1]
    return count - 1


@helper
def _adapt(gas: _Gas, count: int, points: Matrix, row: int, rules: Rules) -> int:
    winner, runner_up = two_nearest(gas.centres, points, row, gas.squares)
    gas.errors[winner] += gas.squares[winner]
    _pull(gas.centres, winner, points, row, rules.winner_rate)
    # The new edge comes first and replaces any old one, so that neither of its units is ever without an edge.
    edge, left, full = count, gas.degrees[winner], count >= gas.edges.shape[1] - 2
    if not full:
        count = _connect(gas, count, winner, runner_up)
    while left:
        edge = unsigned(edge - 1)
        a, b = gas.edges[0, edge], gas.edges[1, edge]
        if a == winner or b == winner:
            left -= 1
            _pull(gas.centres, a + b - winner, points, row, rules.neighbor_rate)
            renewed = a + b - winner == runner_up
            gas.edges[2, edge] = 0 if renewed else gas.edges[2, edge] + 1
            if gas.edges[2, edge] > rules.max_age or (renewed and not full):
                count = _disconnect(gas, count, edge)
    return count


@helper
def _insert(gas: _Gas, count: int) -> int:
    """Put a unit halfway between the one with the largest error and its neighbour with the largest."""
    worst, free = gas.edges[0, 0], -1
    for unit in range(len(gas.errors)):
        if gas.degrees[unit] == 0:
            free = unit if free < 0 else free
        elif gas.errors[unit] > gas.errors[worst]:
            worst = unit
    if free < 0 or count >= gas.edges.shape[1] - 2:
        return count
    split, partner = -1, -1
    for edge in range(count):
        a, b = gas.edges[0, edge], gas.edges[1, edge]
        if (a == worst or b == worst) and (split < 0 or gas.errors[a + b - worst] > gas.errors[partner]):
            split, partner = edge, a + b - worst
    for axis in range(len(gas.centres)):
        gas.centres[axis, free] = (gas.centres[axis, worst] + gas.centres[axis, partner]) / 2
    gas.errors[worst] /= 2
    gas.errors[partner] /= 2
    gas.errors[free] = gas.errors[worst]
    return _disconnect(gas, _connect(gas, _connect(gas, count, worst, free), partner, free), split)


@kernel
def _learn(stop: Stop, points: Matrix, signals: Ints, done: int, rules: Rules, gas: _Gas, count: int) -> int:
    """Returns the new number of edges."""
    fading = math.exp(-rules.signals_per_unit / (_MEMORY * len(gas.errors) + rules.signals_per_unit))
    for step in range(len(signals)):
        if stopped(stop):
            break
        count = _adapt(gas, count, points, signals[step], rules)
        if (done + step + 1) % rules.signals_per_unit == 0:
            count = _insert(gas, count)
            for unit in range(len(gas.errors)):
                gas.errors[unit] *= fading
    return count
