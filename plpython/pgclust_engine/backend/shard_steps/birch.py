"""What a shard does for birch(), on one range of its rows."""

import math
from functools import partial
from typing import Any

import numpy as np

from pgclust_engine.algorithms.birch.passes import Batches
from pgclust_engine.algorithms.birch.seeds import Refinement, Seeds
from pgclust_engine.algorithms.birch.storage import EXPONENTS, serialize
from pgclust_engine.algorithms.birch.summary import parse_settings
from pgclust_engine.algorithms.birch.tree import CFTree
from pgclust_engine.backend.shard_steps.serving import decode_columns, sample_of, serve, split_regular
from pgclust_engine.common.arguments import Arguments
from pgclust_engine.database.shards.messages import Message, encode, require
from pgclust_engine.database.shards.orders import RowFormat, read_birch_fields
from pgclust_engine.neighbors.space import Metric
from pgclust_engine.pipeline.disk.birch import as_batch, label_batch
from pgclust_engine.pipeline.rows import Rows, in_slices, labelled_rows
from pgclust_engine.pipeline.scaling import Scaling, measure, standardize
from pgclust_engine.pipeline.schema import first_repeat
from pgclust_engine.runtime.job import Job


def birch_step(order: bytes | None, columns: list[Any] | None) -> bytes:
    """Make the pass over the rows that the order names."""
    return serve("birch", _answer, order, columns)


def _answer(message: Message, columns: list[Any], job: Job) -> bytes:
    given = Arguments(message.fields)
    step = given.choice("step", ("measure", "grow", "refine", "count", "label"))
    form = read_birch_fields(given)
    every = decode_columns(form, columns, job).sorted_by("id", job)
    rows, irregular = split_regular(every, form, job)
    if step == "measure":
        return _measured(rows, job)

    if given.boolean("standardize"):
        mean, deviation = (message.array(name, "<f8")[None] for name in Scaling._fields)
        require(mean.size == deviation.size == form.dims and form.metric is not Metric.cosine)
        standardize(rows, Scaling(mean, deviation), job)
        require(form.regular(rows, job).all())
    heaviest = given.number("heaviest", 0)
    passes = Batches(lambda: [as_batch(rows, form.metric, job)] * bool(len(rows)), heaviest, job)
    require(rows.weights is None or rows.weights.max(initial=0) <= passes.heaviest)
    if step == "grow":
        passes.grow(tree := CFTree(form.dims, parse_settings(given, given), job))
        stored = np.frombuffer(serialize(tree.summary()) if len(tree) else b"", np.uint8)
        # Only what is amiss with a skipped row travels.
        irregular["features"] = np.where(np.isfinite(irregular.features), irregular.features != 0, np.nan)
        ids = {"sample": sample_of(every.ids, given), "repeated": first_repeat(every.ids)}
        return encode({}, tree=stored, irregular=irregular.pack(), **ids)

    seeds = _seeds(message, form, job)
    if step == "refine":
        passes.refine(refinement := Refinement(seeds))
        return encode({}, weight=refinement.totals.weight, pull=refinement.totals.pull)
    if step == "count":
        passes.count_rows(seeds)
        return encode({}, totals=passes.seed_totals.sums)
    labelled = label_batch(rows, form.metric, seeds, 0, job)
    skipped = labelled_rows(irregular.ids, distance=math.nan)
    return encode({}, labels=labelled.pack(), skipped=skipped.pack())


def _measured(rows: Rows, job: Job) -> bytes:
    heaviest = 0.0 if rows.weights is None else float(rows.weights.max(initial=0))
    # In units of the heaviest, so that the sum stays in range.
    total = float((rows.weights / heaviest).sum()) if rows.weights is not None and heaviest else len(rows)
    scaling = measure(partial(in_slices, rows, job), 1, rows.dims, job)
    return encode({}, weights=np.array([heaviest, total]), **scaling._asdict())


def _seeds(message: Message, form: RowFormat, job: Job) -> Seeds:
    centres, limits = message.array("centres", "<f8"), message.array("limits", "<f8")
    require(0 < len(centres) == len(limits) * form.dims)
    require(np.isfinite(centres).all() and (limits >= 0).all())
    job.reserve(8 * centres.nbytes + 128 * len(limits), "the centres")
    exponent = Arguments(message.fields).integer("exponent", EXPONENTS[0], EXPONENTS[-1])
    return Seeds(centres.reshape(-1, form.dims), limits, form.metric is Metric.cosine, exponent)
