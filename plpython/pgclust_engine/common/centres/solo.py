"""What stands in for the `Job` where a whole search for centres runs inside one kernel, on one thread."""

from typing import NamedTuple

import numpy as np

from pgclust_engine.kernels.arrays import Floats, Ints, Matrix, Stop
from pgclust_engine.kernels.intrinsics import stopped
from pgclust_engine.kernels.routines import compiled_as
from pgclust_engine.runtime.job import Job


class Solo(NamedTuple):
    """A kernel's stop flag, and its room for a block of rows."""

    stop: Stop
    block: Matrix


class Draws(NamedTuple):
    """The first numbers of a random generator, and in `used` how many of them are taken."""

    values: Floats
    used: Ints


@compiled_as(lambda job: stopped(job.stop))
def is_cancelled(job: Job) -> bool:
    """Whether a routine must return at once, as its arrays may be half written. In Python, a cancel is raised."""
    job.check()
    return False


def _next_draw(random: Draws) -> float:
    random.used[0] += 1
    return float(random.values[random.used[0] - 1])


@compiled_as(_next_draw)
def draw(random: np.random.Generator) -> float:
    """A random number from 0 to below 1. Compiled routines have `Draws` in place of the generator."""
    return random.random()
