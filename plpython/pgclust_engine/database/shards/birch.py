"""BIRCH on shards of any layout. Trees come here and are merged; then centres go out, and sums and labels return."""

import math
from collections.abc import Generator, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pgclust_engine.algorithms.birch import Parameters, fit_seeds
from pgclust_engine.algorithms.birch.passes import SEED_TOTALS, SeedTotals
from pgclust_engine.algorithms.birch.seeds import Refinement, Seeds
from pgclust_engine.algorithms.birch.storage import deserialize
from pgclust_engine.algorithms.birch.tree import CFTree
from pgclust_engine.common.contract import MEMBER, NOISE, SKIPPED
from pgclust_engine.database.reading.features import Vectors
from pgclust_engine.database.reading.geometry import Spatial
from pgclust_engine.database.reading.reader import Reader
from pgclust_engine.database.shards.messages import Message, encode, require
from pgclust_engine.database.shards.orders import RowFormat, birch_fields
from pgclust_engine.database.shards.ranges import ShardRange, Step, cut, measure_features, report_left_out
from pgclust_engine.database.shards.remote import Question, Shard, ask
from pgclust_engine.kernels.arrays import Ints, Mask
from pgclust_engine.neighbors.space import Metric
from pgclust_engine.pipeline import sizes
from pgclust_engine.pipeline.disk.birch import SAMPLED_PER_RANGE, WITH_DISTANCE, fit_of
from pgclust_engine.pipeline.disk.id_order import IdRanges, Streamed, as_results
from pgclust_engine.pipeline.disk.store import Block, Store
from pgclust_engine.pipeline.preparation import Preparation, SkippedRows
from pgclust_engine.pipeline.rows import WEIGHT, Rows, concatenate
from pgclust_engine.pipeline.scaling import Scaling, measure
from pgclust_engine.pipeline.schema import MAX_DIMS, require_distinct

_NO_ROWS = "The shards have no row to cluster."


def cluster_on_shards(
    reader: Reader, shards: list[Shard], store: Store, parameters: Parameters
) -> Streamed | str:
    """Run each of BIRCH's passes on the shards, or say why that cannot be done."""
    job, schema, step = reader.job, reader.schema, Step(reader, "birch_step")
    spherical = schema.metric is Metric.cosine
    if isinstance(reader.features, Spatial):
        return "The features are a geometry."
    if reader.plan.groupings or schema.missing == "mean" or (spherical and schema.standardize):
        return "partition_by, missing => 'mean' and standardize with cosine need all rows in one place."
    ranges = step.obstacle(shards) or _id_ranges(reader, shards)
    if isinstance(ranges, str):
        return ranges
    passes = _ShardPasses(reader, step, ranges)
    if (schema.weight_column or schema.standardize) and (obstacle := passes.measure()):
        return obstacle
    seeds = fit_seeds(passes, passes.form.dims, parameters, spherical, job)
    if not len(seeds.centres):
        return _NO_ROWS
    passes.skipped.warn()
    fit = fit_of(Preparation(reader.schema, [()], None, passes.scaling), [(seeds, passes.seed_totals)], job)
    return Streamed(as_results(passes.label(seeds, store), fit.numbers), fit)


def _id_ranges(reader: Reader, shards: list[Shard]) -> list[ShardRange] | str:
    """Measure the shards, which tells the reader its dimensions, and cut them by id. Or say why they cannot be."""
    source, features = reader.plan.source, reader.features
    reader.job.phase("measuring the shards")
    if isinstance(features, Vectors):
        lengths = ask(source, [Question(shard, f"pg_catalog.max({features.length()})") for shard in shards])
        features.dims = max(length or 0 for length in lengths)
        if not 0 < features.dims <= MAX_DIMS:
            return f"The longest row does not have 1 to {MAX_DIMS} features."
    if reader.rounding.is_needed:
        counts = measure_features(reader, shards)[0].astype(int).tolist()
    else:
        counts = ask(source, [Question(shard, "pg_catalog.count(*)") for shard in shards])
    require(all(isinstance(count, int) for count in counts))
    most_rows = sizes.shard_range_rows(reader.job, RowFormat.of(reader).layout, len(shards), 128)
    ranges: list[ShardRange] = []
    for shard, count in zip(shards, counts, strict=True):
        whole = ShardRange(shard, "true", -math.inf, math.inf)
        own = cut(reader, whole, reader.plan.key.columns[0].sql(), max(math.ceil(count / most_rows), 1))
        if isinstance(own, str):
            return own
        ranges += own
    return ranges


class _ShardPasses:
    """BIRCH's `Passes`, each of which asks every range of every shard."""

    def __init__(self, reader: Reader, step: Step, ranges: list[ShardRange]) -> None:
        self._reader, self._job, self._step, self._ranges = reader, reader.job, step, ranges
        self.form, self.skipped = RowFormat.of(reader), SkippedRows(reader.job)
        self.scaling: Scaling | None = None
        self._batch_rows = sizes.reserve_birch_batch(self._job, WITH_DISTANCE)
        self._samples: list[Ints] = []
        self._heaviest = 0.0

    def _ask(
        self, phase: str, step: str, fields: dict[str, Any], **arrays: NDArray[Any]
    ) -> Iterator[Message]:
        common = {"step": step, "heaviest": self._heaviest, "standardize": self.scaling is not None}
        scaling = self.scaling._asdict() if self.scaling else {}
        order = encode(birch_fields(self.form) | fields | common, **arrays, **scaling)
        return (message for _, message in self._step.run(phase, self._ranges, lambda _: order))

    def _ask_about(self, seeds: Seeds, phase: str, step: str) -> Iterator[Message]:
        fields = {"exponent": seeds.exponent}
        return self._ask(phase, step, fields, centres=seeds.centres, limits=seeds.limits)

    def measure(self) -> str | None:
        """Find the largest weight and the scaling, or say why the rows must be fetched."""
        dims, schema = self.form.dims, self._reader.schema
        self._job.reserve(64 * dims * len(self._ranges), "the means")
        stand_ins, weights = [], []
        for message in self._ask("measuring the shards", "measure", {}):
            mean, deviation, weight = (message.array(name, "<f8") for name in (*Scaling._fields, "weights"))
            require(len(mean) == len(deviation) == dims and len(weight) == 2)
            require(((weight >= 0) & (weight < math.inf)).all())
            if weight[1]:
                # These two rows have the mean and the deviation of the range.
                with np.errstate(all="ignore"):
                    stand_ins += [mean - deviation, mean + deviation]
                weights += [weight, weight]
        if not weights:
            return _NO_ROWS
        heaviest, totals = np.array(weights).T
        self._heaviest = float(heaviest.max())
        if schema.standardize and not np.isfinite(stand_ins).all():
            return "The features are too large to be standardized there."
        if schema.standardize:
            shares = totals * (heaviest / self._heaviest if self._heaviest else 1)
            rows = Rows({"id": np.arange(len(shares)), "features": np.array(stand_ins), WEIGHT: shares})
            self.scaling = measure(lambda: [rows], 1, dims, self._job).without_zeros(schema.precision(dims))
        return None

    def grow(self, tree: CFTree) -> None:
        fields = {"threshold": tree.threshold, "branching": tree.branching, "max_entries": tree.max_entries}
        fields["sample_share"] = min(SAMPLED_PER_RANGE / self._batch_rows, 1.0)
        entries = 0
        for message in self._ask("building trees on the shards", "grow", fields):
            require_distinct(message.array("repeated", "<i8").repeat(2), self._reader.schema)
            report_left_out(message.rows("irregular", self.form.layout), self._reader, self.skipped)
            self._samples.append(message.array("sample", "<i8"))
            self._job.reserve(4 * self._samples[-1].nbytes, "a sample of the ids")
            if stored := message.array("tree", "u1").tobytes():
                summary = deserialize(stored)
                require(summary.max_entries == tree.max_entries and summary.threshold < math.inf)
                tree.merge(summary)
                entries += len(summary)
        self._job.host.debug(f"{len(self._ranges)} trees with {entries} entries left the shards")

    def refine(self, refinement: Refinement) -> None:
        totals = refinement.totals
        with np.errstate(all="ignore"):
            for message in self._ask_about(refinement.start, "refining on the shards", "refine"):
                weight, pull = message.array("weight", "<f8"), message.array("pull", "<f8")
                require(len(weight) == len(totals.weight) and len(pull) == totals.pull.size)
                require(weight.min() >= 0)
                totals.weight[:] += weight
                totals.pull[:] += pull.reshape(totals.pull.shape)
            require(np.isfinite(refinement.seeds().centres).all())

    def count_rows(self, seeds: Seeds) -> Mask:
        self.seed_totals = SeedTotals(len(seeds.centres))
        for message in self._ask_about(seeds, "counting on the shards", "count"):
            sums = message.array("totals", SEED_TOTALS)
            require(len(sums) == len(seeds.centres) and 0 <= sums["rows"].min() <= sums["rows"].max() < 2**32)
            require((sums["weight"] >= 0).all() and (np.abs(sums["exponent"].astype(np.int64)) < 2**11).all())
            self.seed_totals.merge(sums)
        return np.asarray(self.seed_totals.sums["rows"] > 0)

    def label(self, seeds: Seeds, store: Store) -> Iterator[Rows]:
        """Yield the labelled rows in id order."""
        sampled = min(SAMPLED_PER_RANGE, self._batch_rows)
        id_ranges = IdRanges(np.concatenate(self._samples), sampled, self._reader.schema, self._job)

        def blocks() -> Generator[Block, None, None]:
            counts = np.zeros(len(seeds.centres), np.int64)
            for message in self._ask_about(seeds, "labelling on the shards", "label"):
                rows = concatenate([message.rows(name, WITH_DISTANCE) for name in ("labels", "skipped")])
                labels, kinds = rows["label"], rows["kind"]
                members = (labels >= 0) & (labels < len(counts)) & (kinds == MEMBER)
                require((members | (labels == -1) & ((kinds == NOISE) | (kinds == SKIPPED))).all())
                counts += np.bincount(labels[members], minlength=len(counts))
                yield from id_ranges.blocks(rows)
            require(np.array_equal(counts, self.seed_totals.sums["rows"]))

        yield from id_ranges.read([store.spill(blocks(), sort=True)], WITH_DISTANCE)
