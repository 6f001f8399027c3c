"""DBSCAN on shards that split a feature's range. Each shard clusters its own tiles, and they are joined here."""

import math
from collections.abc import Generator, Iterable
from functools import partial
from itertools import pairwise

import numpy as np

from pgclust_engine.common.contract import BORDER
from pgclust_engine.common.dbscan import Parameters
from pgclust_engine.database.reading.features import Scalars
from pgclust_engine.database.reading.reader import Reader
from pgclust_engine.database.shards.messages import Message, require
from pgclust_engine.database.shards.orders import RowFormat, tile_order
from pgclust_engine.database.shards.ranges import (
    ShardRange,
    Step,
    cut,
    feature_values,
    finite,
    measure_features,
    report_left_out,
)
from pgclust_engine.database.shards.remote import Shard
from pgclust_engine.kernels.arrays import Ints, Matrices
from pgclust_engine.neighbors.space import Metric
from pgclust_engine.pipeline import sizes
from pgclust_engine.pipeline.disk.dbscan import TileJoin, neighbourhood_of
from pgclust_engine.pipeline.disk.id_order import IdRanges, Streamed
from pgclust_engine.pipeline.disk.store import Block, Store
from pgclust_engine.pipeline.preparation import SkippedRows
from pgclust_engine.pipeline.rows import LABELLED, Rows, concatenate, labelled_rows, unpack
from pgclust_engine.pipeline.tiles.tile import MAX_TILED_DIMS, Clustered, ComponentTotals, boundary_layout
from pgclust_engine.pipeline.tiles.tiling import FeatureRanges
from pgclust_engine.runtime.job import Job

_SAMPLED_PER_RANGE = 256


def cluster_on_shards(
    reader: Reader, shards: list[Shard], store: Store, parameters: Parameters
) -> Streamed | str:
    """Fetch each tile's boundary rows, send them out as halos, and join the tiles. Or say why that cannot be done."""
    job, schema, step = reader.job, reader.schema, Step(reader, "tile_step")
    if type(reader.features) is not Scalars or len(schema.feature_columns) > MAX_TILED_DIMS:
        return f"The features are not up to {MAX_TILED_DIMS} numeric columns."
    needs_all_rows = schema.standardize or reader.plan.groupings or schema.missing == "mean"
    if needs_all_rows or schema.metric is Metric.cosine:
        return "standardize, partition_by, missing => 'mean' and cosine need all rows in one place."
    if obstacle := step.obstacle(shards):
        return obstacle
    job.phase("measuring the shards")
    form, (counts, extremes) = RowFormat.of(reader), measure_features(reader, shards)
    feature = _split_feature(extremes)
    if feature is None or not counts.any():
        return "The shards do not split the range of a feature."
    tiles, value = [], feature_values(reader)[feature]
    most_rows = sizes.shard_range_rows(job, form.layout, len(shards), form.layout.itemsize + 160)
    for shard, count, ends in zip(shards, counts, extremes[:, :, feature].tolist(), strict=True):
        whole = ShardRange(shard, "true", *ends)
        ranges = cut(reader, whole, value, math.ceil(count / most_rows), finite(value))
        if isinstance(ranges, str):
            return ranges
        tiles += ranges
    limits = [(tile.low, tile.high) for tile in tiles]
    tiling = FeatureRanges(neighbourhood_of(schema, parameters), feature, limits)
    capacity = max(sizes.tile_rows(job, form.layout), 2)
    sample_share = min(_SAMPLED_PER_RANGE / capacity, 1.0)

    answers = step.run("fetching halos", tiles, partial(tile_order, form, tiling, sample_share, None))
    halos, left_out, sampled_ids, travelled = _gather_halos(answers, form, tiling, job)
    traffic = f"{travelled} of {int(counts.sum())} rows left their shard"
    job.host.debug(f"{len(tiles)} tiles on {len(shards)} shards; {traffic}")
    report_left_out(left_out, reader, skipped := SkippedRows(job))
    skipped.warn()
    id_ranges = IdRanges(sampled_ids, int(capacity * sample_share), schema, job)
    join = TileJoin(tiling, id_ranges, form.layout, capacity // 2, job)

    def order(tile: int) -> bytes:
        return tile_order(form, tiling, sample_share, concatenate(halos[tile]), tile)

    def cluster() -> Generator[Block, None, None]:
        yield from id_ranges.blocks(labelled_rows(left_out.ids))
        for tile, message in step.run("clustering on the shards", tiles, order):
            yield from join.blocks(tile, _clustered(message, form, job))

    usable_rows = int(counts.sum()) - len(left_out)
    return join.finish(store, store.spill(cluster(), sort=True), usable_rows, False, None)


def _split_feature(extremes: Matrices) -> int | None:
    """The first feature in which no two shards overlap."""
    for feature in range(extremes.shape[2]):
        present = sorted((low, high) for low, high in extremes[:, :, feature].tolist() if low <= high)
        if all(first[1] <= second[0] for first, second in pairwise(present)):
            return feature
    return None


def _gather_halos(
    answers: Iterable[tuple[int, Message]], form: RowFormat, tiling: FeatureRanges, job: Job
) -> tuple[list[list[Rows]], Rows, Ints, int]:
    """Each tile's halo, the rows that the shards left out, a sample of the ids, and how many rows have travelled."""
    halos = [[unpack(b"", form.layout)] for _ in range(len(tiling))]
    left_out, samples, travelled = [], [], 0
    for tile, message in answers:
        boundary = message.rows("boundary", form.layout)
        left_out.append(message.rows("irregular", form.layout))
        samples.append(message.array("sample", "<i8"))
        travelled += len(boundary) + len(left_out[-1])
        require(form.regular(boundary, job).all())
        job.reserve(3 * left_out[-1].nbytes + 3 * samples[-1].nbytes, "the skipped rows")
        job.budget.require(16 * boundary.nbytes, "a tile's boundary rows")
        for other, near in tiling.reaching(tile, boundary):
            job.reserve(len(near) * form.layout.itemsize, "the halos")
            halos[other].append(boundary.select(near))
    return halos, concatenate(left_out), np.concatenate(samples), travelled


def _clustered(message: Message, form: RowFormat, job: Job) -> Clustered:
    types = (values.dtype.newbyteorder("<") for values in ComponentTotals.empty(0))
    totals = ComponentTotals(*map(message.array, ComponentTotals._fields, types))
    labels = message.rows("labels", LABELLED)
    boundary = message.rows("boundary", boundary_layout(form.layout))
    require(len(set(map(len, totals))) == 1 and not totals.partition.any() and (totals.weight >= 0).all())
    for rows in (labels, boundary):
        require(((rows["label"] >= -1) & (rows["label"] < len(totals.rows))).all())
    require((labels["kind"] <= BORDER).all() and (boundary["label"][boundary["core"]] >= 0).all())
    require(form.regular(boundary, job).all())
    return Clustered(labels, totals, boundary)
