"""birch() on shards of any layout. Trees come here and are merged; then centres go out, and sums and labels return."""

import math
from collections.abc import Generator, Iterator
from typing import Any

import numpy as np

from pgclust_engine.algorithms.birch import Parameters, fit_seeds
from pgclust_engine.algorithms.birch.passes import CENSUS, Census
from pgclust_engine.algorithms.birch.seeds import Refinement, Seeds
from pgclust_engine.algorithms.birch.storage import deserialize
from pgclust_engine.algorithms.birch.tree import CFTree
from pgclust_engine.backend.shard_steps.birch import COPIES, VECTORS, RowFormat
from pgclust_engine.backend.spill import Block, Store
from pgclust_engine.common.contract import MEMBER, NOISE, SKIPPED
from pgclust_engine.database.reading.features import MAX_DIMS, Scalars, Vectors
from pgclust_engine.database.reading.geometry import Spatial
from pgclust_engine.database.reading.keys import repeated_id
from pgclust_engine.database.reading.reader import Reader
from pgclust_engine.database.shards.messages import Message, require
from pgclust_engine.database.shards.ranges import (
    Portion,
    Step,
    between,
    feature_ranges,
    quantiles,
    report_irregular,
)
from pgclust_engine.database.shards.remote import NotOnShards, Question, Shard, on_each
from pgclust_engine.kernels.arrays import Ints, Mask
from pgclust_engine.neighbors.space import Metric
from pgclust_engine.pipeline.disk.birch import LABELLED, SAMPLED_PER_BUCKET, Found, fit_of, piece_rows
from pgclust_engine.pipeline.disk.buckets import Buckets, as_results
from pgclust_engine.pipeline.missing import Gaps
from pgclust_engine.pipeline.rounding import WIDE_TYPES
from pgclust_engine.pipeline.scaling import Scaling, measure
from pgclust_engine.pipeline.tiles.records import joined
from pgclust_engine.tasks.cluster import Streamed

# Larger portions make NumPy's steps too long for a cancel.
_MAX_PORTION_ROWS, _MAX_PORTION_BYTES = 2**22, 2**27
# A row's label on its way here: as text, as bytes, and as an array.
_ANSWER_BYTES = 160


def sharded_birch(reader: Reader, shards: list[Shard], store: Store, parameters: Parameters) -> Streamed:
    job, rows = reader.call.job, _ShardRows(reader, shards)
    try:
        seeds = fit_seeds(rows, rows.form.dims, parameters, rows.form.spherical, job)
    except _NoRows:
        raise NotOnShards("The shards have no row to cluster.") from None
    rows.gaps.warn()
    fit = fit_of(reader, [Found((), seeds, rows.census)], rows.scaling, None, {})
    return Streamed(fit, lambda: as_results(rows.labels(seeds, store), fit.numbers, None))


class _NoRows(Exception):
    pass


class _ShardRows:
    def __init__(self, reader: Reader, shards: list[Shard]) -> None:
        self._reader, self._job = reader, reader.call.job
        spherical = reader.metric is Metric.cosine
        if isinstance(reader.features, Spatial):
            raise NotOnShards("The features are a geometry.")
        if reader.groupings or reader.missing == "mean" or (spherical and reader.standardize):
            raise NotOnShards(
                "partition_by, missing => 'mean' and standardize with cosine need all rows in one place."
            )
        self._step = Step(reader, shards, "birch_step")
        self._job.phase("measuring the shards")
        self.form = _row_format(reader, shards)
        if any(column.type in WIDE_TYPES for column in reader.listed_features):
            reader.refuse_rounding(
                feature_ranges(reader, shards, self.form.dims)[1].reshape(-1, self.form.dims)
            )
        self._portions = _portions(reader, shards, self.form.dtype.itemsize)
        self._bucket_rows = piece_rows(LABELLED, self._job)
        self._samples: list[Ints] = []
        self.gaps = Gaps(reader)
        self.scaling: Scaling | None = None
        self._heaviest = 0.0
        if reader.weight or reader.standardize:
            self._measure()

    def _ask(self, phase: str, step: str, fields: dict[str, Any], **arrays: np.ndarray) -> Iterator[Message]:
        common = {"heaviest": self._heaviest, "standardize": self.scaling is not None}
        order = self.form.order(
            step, fields | common, **arrays, **(self.scaling._asdict() if self.scaling else {})
        )
        return (message for _, message in self._step.ask(phase, self._portions, lambda _: order))

    def _ask_about(self, seeds: Seeds, phase: str, step: str) -> Iterator[Message]:
        return self._ask(
            phase, step, {"exponent": seeds.exponent}, centres=seeds.centres, limits=seeds.limits
        )

    def _measure(self) -> None:
        self._job.reserve(64 * self.form.dims * len(self._portions), "the means")
        stand_ins, weights = [], []
        for message in self._ask("measuring the shards", "measure", {}):
            mean, deviation, weight = (message.array(name, "<f8") for name in (*Scaling._fields, "weights"))
            require(len(mean) == len(deviation) == self.form.dims and len(weight) == 2)
            require(((weight >= 0) & (weight < math.inf)).all())
            if weight[1]:
                # These two rows have the mean and the deviation of the portion.
                with np.errstate(all="ignore"):
                    stand_ins += [mean - deviation, mean + deviation]
                weights += [weight, weight]
        if not weights:
            raise NotOnShards("The shards have no row to cluster.")
        heaviest, totals = np.array(weights).T
        self._heaviest = float(heaviest.max())
        if self._reader.standardize:
            if not np.isfinite(stand_ins).all():
                raise NotOnShards("The features are too large to be standardized there.")
            shares = totals * (heaviest / self._heaviest if self._heaviest else 1)
            self.scaling = self._reader.usable_scaling(
                measure(np.array(stand_ins), shares, np.array([0, len(shares)]), self._job)
            )

    def grow(self, tree: CFTree) -> None:
        fields = {"threshold": tree.threshold, "branching": tree.branching, "max_entries": tree.max_entries}
        fields["sample_share"] = min(SAMPLED_PER_BUCKET / self._bucket_rows, 1.0)
        entries = 0
        for message in self._ask("building trees on the shards", "grow", fields):
            for row_id in message.array("repeated", "<i8"):
                raise repeated_id(self._reader.key, f"id {row_id}")
            report_irregular(self._reader, message.array("irregular", self.form.dtype), self.gaps)
            self._samples.append(message.array("sample", "<i8"))
            self._job.reserve(4 * self._samples[-1].nbytes, "a sample of the ids")
            if stored := message.array("tree", "u1").tobytes():
                summary = deserialize(stored)
                require(summary.max_entries == tree.max_entries and summary.threshold < math.inf)
                tree.merge(summary)
                entries += len(summary)
        if not len(tree):
            raise _NoRows
        self._job.host.debug(f"{len(self._portions)} trees with {entries} entries left the shards")

    def refine(self, refinement: Refinement) -> None:
        totals = refinement.totals
        with np.errstate(all="ignore"):
            for message in self._ask_about(refinement.start, "refining on the shards", "refine"):
                weight, pull = message.array("weight", "<f8"), message.array("pull", "<f8")
                require(
                    len(weight) == len(totals.weight) and len(pull) == totals.pull.size and weight.min() >= 0
                )
                totals.weight[:] += weight
                totals.pull[:] += pull.reshape(totals.pull.shape)
            require(np.isfinite(refinement.seeds().centres).all())

    def survey(self, seeds: Seeds) -> Mask:
        self.census = Census(len(seeds.centres))
        for message in self._ask_about(seeds, "counting on the shards", "survey"):
            sums = message.array("census", CENSUS)
            require(len(sums) == len(seeds.centres) and 0 <= sums["rows"].min() <= sums["rows"].max() < 2**32)
            require((sums["weight"] >= 0).all() and (np.abs(sums["exponent"].astype(np.int64)) < 2**11).all())
            self.census.merge(sums)
        return np.asarray(self.census.sums["rows"] > 0)

    def labels(self, seeds: Seeds, store: Store) -> Iterator[np.ndarray]:
        """In id order."""
        sampled = min(SAMPLED_PER_BUCKET, self._bucket_rows)
        buckets = Buckets(
            np.concatenate(self._samples), sampled, self._reader.key, lambda id: f"id {id}", self._job
        )

        def blocks() -> Generator[Block, None, None]:
            counts = np.zeros(len(seeds.centres), np.int64)
            for message in self._ask_about(seeds, "labelling on the shards", "label"):
                rows = joined((message.array(name, LABELLED) for name in ("labels", "skipped")), LABELLED)
                labels, kinds = rows["label"], rows["kind"]
                members = (labels >= 0) & (labels < len(counts)) & (kinds == MEMBER)
                require((members | (labels == -1) & ((kinds == NOISE) | (kinds == SKIPPED))).all())
                counts += np.bincount(labels[members], minlength=len(counts))
                yield from buckets.blocks(rows)
            require(np.array_equal(counts, self.census.sums["rows"]))

        return buckets.read([store.spill(blocks(), sort=True)], LABELLED)


def _row_format(reader: Reader, shards: list[Shard]) -> RowFormat:
    features = reader.features
    assert isinstance(features, Scalars | Vectors)
    if isinstance(features, Vectors):
        lengths = on_each(
            reader, [Question(shard, f"pg_catalog.max({features.length()})") for shard in shards]
        )
        longest = max(length or 0 for length in lengths)
        if not 0 < longest <= MAX_DIMS:
            raise NotOnShards(f"The longest row does not have 1 to {MAX_DIMS} features.")
        features.dims = longest
    kind = next((name for name, vectors in VECTORS.items() if isinstance(features, vectors)), "scalars")
    first, weighted = features.columns[0], reader.weight is not None
    return RowFormat(
        kind, first.name, first.type, features.dims or 0, weighted, reader.metric is Metric.cosine
    )


def _portions(reader: Reader, shards: list[Shard], row_bytes: int) -> list[Portion]:
    """Ranges of ids. Shards are taken to have the memory that this server has."""
    needed = max(COPIES * row_bytes + 128, _ANSWER_BYTES * len(shards))
    fitting = reader.call.job.budget.free // 2 // needed
    most_rows = max(min(fitting, _MAX_PORTION_ROWS, _MAX_PORTION_BYTES // row_bytes), 1)
    counts = on_each(reader, [Question(shard, "pg_catalog.count(*)") for shard in shards])
    require(all(isinstance(count, int) for count in counts))
    value, portions = reader.key.columns[0].sql(), []
    for shard, count in zip(shards, counts, strict=True):
        cuts = quantiles(reader, shard, value, math.ceil(count / most_rows))
        conditions = between(value, [f"'{cut}'::pg_catalog.int8" for cut in cuts])
        portions += [Portion(shard, condition) for condition in conditions]
    return portions
