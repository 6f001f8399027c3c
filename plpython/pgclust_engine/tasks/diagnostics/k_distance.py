"""The sorted k-distance curve."""

import math

import numpy as np

from pgclust_engine.common.arguments import MAX_INTEGER
from pgclust_engine.common.contract import MEMBER
from pgclust_engine.common.dbscan import default_min_points
from pgclust_engine.common.diagnostics.k_distances import k_distances
from pgclust_engine.common.signature import TIME, Signature, common_arguments
from pgclust_engine.database.call import Call
from pgclust_engine.database.reading.plan import plan_reading
from pgclust_engine.database.source import source_of
from pgclust_engine.kernels.sampling import sample_rows
from pgclust_engine.kernels.sorting import stable_order, take
from pgclust_engine.pipeline.results import Result
from pgclust_engine.pipeline.rows import PARTITION
from pgclust_engine.pipeline.schema import group_text
from pgclust_engine.runtime.errors import InvalidParameter
from pgclust_engine.tasks.in_memory import load
from pgclust_engine.tasks.task import Task


def k_distance(call: Call) -> list[Result]:
    """Return the rows in the curve's order. In place of a cluster each has its partition, whose name is the note."""
    arguments, job = call.arguments, call.job
    k = arguments.optional_integer("k", 0, MAX_INTEGER - 1)
    if k is None and arguments.given("weight_column"):
        raise InvalidParameter("k must be given with weight_column", hint="Set k to min_points - 1.")
    max_eps = arguments.positive("max_eps") if arguments.given("max_eps") else math.inf
    size = arguments.integer("sample_size", 1, default=MAX_INTEGER)
    seed = arguments.seed()
    arguments.options.reject_unknown()
    reader, prepared = load(plan_reading(call, source_of(call)), takes_shapes=True)
    data = prepared.data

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
    names = list(map(group_text, prepared.preparation.groups)) if PARTITION in reader.plan.groupings else None
    ids, keys = take(prepared.rows.ids, take(rows, order, job), job), prepared.rows.keys
    if keys is not None:
        ids, keys = np.arange(1, len(ids) + 1), keys.select(ids, job)
    measures = {"rank": rank, "distance": take(distances, order, job)}
    return [Result(ids, partition, np.full(len(rows), MEMBER, np.uint8), measures, keys, names)]


_FUNCTION = Signature(
    "k_distance",
    "each row's distance to its k-th nearest other row, largest first; k is min_points - 1",
    f"source text, features text, k integer = NULL, sample_size integer = NULL, max_eps float8 = NULL, {TIME}, "
    f"{common_arguments(seed=True)}",
    "rank bigint, distance float8, id bigint, key text, partition text",
)
TASK = Task([_FUNCTION], labels=k_distance)
