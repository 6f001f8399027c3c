"""The sorted k-distance curve."""

import math
import sys
from typing import Any

import numpy as np

from pgclust_engine.backend.host import Call
from pgclust_engine.backend.output import Result
from pgclust_engine.common.arguments import MAX_INTEGER
from pgclust_engine.common.contract import MEMBER
from pgclust_engine.common.dbscan import default_min_points
from pgclust_engine.common.diagnostics.k_distances import k_distances
from pgclust_engine.database.reading.keys import KeyTexts
from pgclust_engine.database.reading.reader import PARTITION, Reader
from pgclust_engine.kernels.arrays import Ints
from pgclust_engine.kernels.sampling import sample_rows
from pgclust_engine.kernels.sorting import stable_order, take
from pgclust_engine.pipeline.fit import group_text
from pgclust_engine.pipeline.preparation import load
from pgclust_engine.pipeline.reading import Identities
from pgclust_engine.runtime.errors import InvalidParameter
from pgclust_engine.runtime.job import Job

_STEP = 2**12


def labels(call: Call) -> Result:
    """The rows in the curve's order. In place of a cluster each has its partition, whose name is the note."""
    arguments, job = call.arguments, call.job
    k = arguments.integer("k", 0, MAX_INTEGER - 1) if arguments.given("k") else None
    if k is None and arguments.given("weight_column"):
        raise InvalidParameter("k must be given with weight_column", hint="Set k to min_points - 1.")
    max_eps = arguments.positive("max_eps") if arguments.given("max_eps") else math.inf
    size = arguments.integer("sample_size", 1, default=MAX_INTEGER)
    seed = arguments.seed()
    arguments.options.reject_unknown()
    given = load(Reader(call), takes_shapes=True)
    data = given.data

    job.reserve(96 * min(len(data), size), "the k-distances")
    rows, distances = sample_rows(len(data), size, seed), np.empty(0)
    if len(data):
        distances = k_distances(data, default_min_points(data) if k is None else k + 1, rows, job, max_eps)
    job.phase("sorting")
    order = stable_order(-distances, job)
    partition = np.searchsorted(data.bounds, rows, "right") - 1
    if data.starts is not None:
        order = take(order, stable_order(take(partition, order, job), job), job)
    rank = np.arange(1.0, len(rows) + 1) - np.searchsorted(rows, data.bounds)[partition]
    names: list[Any] = [group_text(group) for group in given.partitions]
    return Result(
        _in_order(given.identities, given.position(take(rows, order, job)), job),
        partition,
        np.full(len(rows), MEMBER, np.uint8),
        {"rank": rank, "distance": take(distances, order, job)},
        names if PARTITION in given.reader.groupings else None,
    )


def _in_order(identities: Identities, positions: Ints, job: Job) -> Identities:
    if identities.keys is None:
        return Identities(take(identities.ids, positions, job), None)
    texts, keys = identities.keys.parsed(job), KeyTexts()
    job.reserve(sum(map(sys.getsizeof, identities.keys.lists)), "the keys")
    for start in range(0, len(positions), _STEP):
        keys.extend(texts[position] for position in positions[start : start + _STEP].tolist())
        job.check()
    return Identities(positions, keys)
