"""dbscan() on shards that split a feature's range. Each shard clusters its own tiles; their rims are joined here."""

import itertools
import math
from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass

import numpy as np

from pgclust_engine.backend.output import Result
from pgclust_engine.backend.shard_steps.dbscan import TileOrder
from pgclust_engine.backend.spill import Block, Store
from pgclust_engine.common.contract import BORDER
from pgclust_engine.common.dbscan import Parameters
from pgclust_engine.database.reading.features import Scalars
from pgclust_engine.database.reading.reader import Reader
from pgclust_engine.database.shards.messages import Message, require
from pgclust_engine.database.shards.ranges import (
    Portion,
    Step,
    between,
    feature_ranges,
    feature_values,
    finite,
    float8,
    quantiles,
    report_irregular,
)
from pgclust_engine.database.shards.remote import NotOnShards, Shard
from pgclust_engine.neighbors.space import Metric
from pgclust_engine.pipeline.disk.buckets import Buckets, as_results, skipped_labels
from pgclust_engine.pipeline.disk.dbscan import Rounds, neighbourhood_of, notice_extremes, tile_capacity
from pgclust_engine.pipeline.missing import Gaps
from pgclust_engine.pipeline.tiles.layout import Slabs
from pgclust_engine.pipeline.tiles.merge import Merge
from pgclust_engine.pipeline.tiles.records import LABEL, Records, joined, select
from pgclust_engine.pipeline.tiles.tile import MAX_TILED_DIMS, Clustered, Tally, rim_type

_MAX_TILE_ROWS = 2**22
# A row's label on its way here: as text, as bytes, and as an array.
_ANSWER_BYTES = 128
_SAMPLED_PER_BUCKET = 256


@dataclass(frozen=True)
class _Tile(Portion):
    low: float
    high: float


def sharded_results(
    reader: Reader, shards: list[Shard], store: Store, parameters: Parameters
) -> Iterator[Result]:
    job = reader.call.job
    dims = _supported_dims(reader)
    step = Step(reader, shards, "tile_step")
    optional = [name for name, role in (("weight", reader.weight), ("time", reader.time)) if role]
    # Shards are taken to have the memory that this server has.
    row_bytes = max(64 * (1 + dims + len(optional)) + 160, _ANSWER_BYTES * len(shards))
    job.phase("measuring the shards")
    feature, tiles, count = _plan_tiles(
        reader, shards, min(job.budget.free // 2 // row_bytes, _MAX_TILE_ROWS)
    )
    neighbourhood = neighbourhood_of(reader, parameters, dims)
    layout = Slabs(neighbourhood, feature, [(tile.low, tile.high) for tile in tiles])
    order = TileOrder(layout, dims, optional)
    capacity = max(tile_capacity(order.dtype, job), 2)
    sample_share = min(_SAMPLED_PER_BUCKET / capacity, 1.0)

    def ask(phase: str, halo: Callable[[int], Records | None]) -> Iterator[tuple[int, Message]]:
        return step.ask(phase, tiles, lambda number: order.message(number, sample_share, halo(number)))

    halos: list[list[Records]] = [[] for _ in tiles]
    irregular, samples, travelled = [], [], 0
    for number, message in ask("fetching halos", lambda _: None):
        rim = message.array("rim", order.dtype)
        irregular.append(message.array("irregular", order.dtype))
        samples.append(message.array("sample", "<i8"))
        travelled += len(rim) + len(irregular[-1])
        require(order.regular(rim).all())
        job.reserve(3 * irregular[-1].nbytes + 3 * samples[-1].nbytes, "the skipped rows")
        job.budget.require(len(rim) * 16 * order.dtype.itemsize, "a tile's rim")
        for other, near in layout.reaching(number, rim):
            job.reserve(len(near) * order.dtype.itemsize, "the halos")
            halos[other].append(select(rim, near))
    job.host.debug(
        f"{len(tiles)} tiles on {len(shards)} shards; {travelled} of {count} rows left their shard"
    )
    gaps, left_out = Gaps(reader), joined(irregular, order.dtype)
    report_irregular(reader, left_out, gaps)
    gaps.warn()
    skipped = skipped_labels(left_out["id"])

    buckets = Buckets(
        np.concatenate(samples), int(capacity * sample_share), reader.key, lambda id: f"id {id}", job
    )
    merge = Merge(layout, neighbourhood, job)
    rounds = Rounds(merge, buckets, order.dtype, capacity // 2, job)

    def cluster() -> Generator[Block, None, None]:
        yield from buckets.blocks(skipped)
        for number, message in ask("clustering on the shards", lambda n: joined(halos[n], order.dtype)):
            yield from rounds.blocks(number, _clustered(message, order))

    labels = rounds.labels(store, store.spill(cluster(), sort=True), len(tiles))
    numbers = merge.numbers()
    notice_extremes(merge, count - len(skipped), False, neighbourhood, job)
    return as_results(labels, numbers, None)


def _supported_dims(reader: Reader) -> int:
    features = reader.features
    if type(features) is not Scalars or len(features.columns) > MAX_TILED_DIMS:
        raise NotOnShards(f"The features are not up to {MAX_TILED_DIMS} numeric columns.")
    if reader.standardize or reader.groupings or reader.missing == "mean" or reader.metric is Metric.cosine:
        raise NotOnShards(
            "standardize, partition_by, missing => 'mean' and cosine need all rows in one place."
        )
    return len(features.columns)


def _plan_tiles(reader: Reader, shards: list[Shard], most_rows: int) -> tuple[int, list[_Tile], int]:
    """The feature whose range the shards split, the tiles, and the number of rows."""
    assert reader.features is not None
    values = feature_values(reader, len(reader.features.columns))
    counts, extremes = feature_ranges(reader, shards, len(values))
    reader.refuse_rounding(extremes.reshape(-1, len(values)))
    ranges = extremes.transpose(0, 2, 1)
    for feature, value in enumerate(values):
        present = sorted((low, high) for low, high in ranges[:, feature].tolist() if low <= high)
        if all(first[1] <= second[0] for first, second in itertools.pairwise(present)):
            tiles = [
                tile
                for shard, count, (low, high) in zip(shards, counts, ranges[:, feature].tolist(), strict=True)
                for tile in _split(reader, shard, value, low, high, math.ceil(count / max(most_rows, 1)))
            ]
            if tiles:
                return feature, tiles, int(counts.sum())
    raise NotOnShards("The shards do not split the range of a feature.")


def _split(reader: Reader, shard: Shard, value: str, low: float, high: float, pieces: int) -> list[_Tile]:
    """A shard that is too large for one tile is cut at quantiles."""
    if pieces < 1:
        return []
    cuts = quantiles(reader, shard, value, pieces, finite(value))
    ranges = itertools.pairwise([low, *cuts, high])
    conditions = between(value, [float8(cut) for cut in cuts])
    return [_Tile(shard, condition, *ends) for condition, ends in zip(conditions, ranges, strict=True)]


def _clustered(message: Message, order: TileOrder) -> Clustered:
    types = (values.dtype.newbyteorder("<") for values in Tally.empty(0))
    tally = Tally(*(message.array(name, dtype) for name, dtype in zip(Tally._fields, types, strict=True)))
    labels, rim = message.array("labels", LABEL), message.array("rim", rim_type(order.dtype))
    require(len(set(map(len, tally))) == 1 and not tally.partition.any() and (tally.weight >= 0).all())
    require(all(((rows["label"] >= -1) & (rows["label"] < len(tally.rows))).all() for rows in (labels, rim)))
    require(
        (labels["kind"] <= BORDER).all()
        and order.regular(rim).all()
        and (rim["label"][rim["core"]] >= 0).all()
    )
    return Clustered(labels, tally, rim)
