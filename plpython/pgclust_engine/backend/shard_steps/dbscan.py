"""What a shard does for dbscan(). PostgreSQL hands it one tile's columns, as packed arrays."""

import math
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from pgclust_engine.backend import codec as packed
from pgclust_engine.backend.shard_steps.serving import decoding, packed_ids, serve
from pgclust_engine.common.arguments import Arguments
from pgclust_engine.database.reading.reader import DEGREE_LIMITS, decode_times
from pgclust_engine.database.shards.messages import Message, encode, require
from pgclust_engine.kernels.arrays import Mask
from pgclust_engine.neighbors.space import Metric
from pgclust_engine.pipeline.tiles.layout import Neighbourhood, Slabs
from pgclust_engine.pipeline.tiles.records import Records, column, record_type, records, select
from pgclust_engine.pipeline.tiles.tile import MAX_TILED_DIMS, cluster_tile
from pgclust_engine.runtime.job import Job

# The rows and the result of a tile, several times over, and PostgreSQL's arrays of them.
_COPIES = 6


@dataclass(frozen=True)
class TileOrder:
    layout: Slabs
    dims: int
    # Which of weight and time follow the id and the features.
    optional: list[str]

    @property
    def dtype(self) -> np.dtype[np.void]:
        return record_type(self.dims, self.optional)

    def message(self, tile: int, sample_share: float, halo: Records | None) -> bytes:
        """Without a halo it asks for the tile's rim, and with one for its clusters."""
        near = self.layout.neighbourhood
        fields = asdict(near) | {
            "metric": near.metric.name,
            "feature": self.layout.feature,
            "dims": self.dims,
        }
        fields |= {name: name in self.optional for name in ("weight", "time")}
        fields |= {"tile": tile, "sample_share": sample_share, "cluster": halo is not None}
        ranges = np.array(self.layout.ranges, "<f8")
        return encode(fields, ranges=ranges, halo=np.empty(0) if halo is None else halo)

    @classmethod
    def parse(cls, message: Message) -> "TileOrder":
        given = Arguments(message.fields)
        metric = Metric[given.choice("metric", [name for name in Metric.__members__ if name != "cosine"])]
        dims = given.integer("dims", *((2, 2) if metric.in_metres else (1, MAX_TILED_DIMS)))
        time_eps = given.number("time_eps", 0) if given.boolean("time") else math.inf
        near = Neighbourhood(
            metric,
            given.number("eps", 0),
            time_eps,
            given.integer("min_points", 1),
            given.boolean("borders"),
            given.number("rho", 0),
        )
        ranges = [(low, high) for low, high in message.array("ranges", "(2,)<f8").tolist()]
        optional = [name for name in ("weight", "time") if given.boolean(name)]
        return cls(Slabs(near, given.integer("feature", 0, dims - 1), ranges), dims, optional)

    def regular(self, rows: Records) -> Mask:
        """The rows that need neither a warning nor an error."""
        fine: Mask = np.logical_and.reduce(np.isfinite(rows["features"]), axis=1)
        if self.layout.neighbourhood.metric.in_metres:
            fine &= (np.abs(rows["features"]) <= DEGREE_LIMITS).all(axis=1)
        if (weights := column(rows, "weight")) is not None:
            fine &= (weights >= 0) & (weights < math.inf)
        if (times := column(rows, "time")) is not None:
            fine &= np.abs(times) <= 2.0**63
        return fine


def tile_step(order: bytes | None, columns: list[Any] | None) -> bytes:
    return serve("dbscan", _answer, order, columns)


def _answer(message: Message, columns: list[Any], job: Job) -> bytes:
    order, given = TileOrder.parse(message), Arguments(message.fields)
    tile = given.integer("tile", 0, len(order.layout.ranges) - 1)
    rows = _rows(order, columns, job)
    regular = order.regular(rows)
    irregular, rows = select(rows, ~regular), rows if regular.all() else select(rows, regular)
    if not given.boolean("cluster"):
        drawn = np.random.default_rng(0).random(len(rows)) < given.number("sample_share", 0, 1)
        rim = select(rows, order.layout.near_others(tile, rows, 1))
        return encode({}, rim=rim, irregular=irregular, sample=rows["id"][drawn])
    halo = message.array("halo", order.dtype)
    require(order.regular(halo).all())
    clustered = cluster_tile(
        rows, [halo] if len(halo) else [], order.layout, tile, order.layout.neighbourhood, job
    )
    tally = {
        name: values.astype(values.dtype.newbyteorder("<"))
        for name, values in clustered.tally._asdict().items()
    }
    return encode({}, labels=clustered.labels, rim=clustered.rim, **tally)


def _rows(order: TileOrder, columns: list[Any], job: Job) -> Records:
    require(len(columns) == 1 + order.dims + len(order.optional))
    ids = packed_ids(columns[0])
    if not len(ids):
        return np.empty(0, order.dtype)
    job.reserve(_COPIES * len(ids) * order.dtype.itemsize, "a tile")
    rows = records(order.dtype, len(ids), id=ids)
    with decoding():
        require(all(packed.split(raw)[0] == len(ids) for raw in columns))
        for axis in range(order.dims):
            rows["features"][:, axis] = packed.unpack(columns[1 + axis], np.float64, math.nan)
        for name, raw in zip(order.optional, columns[1 + order.dims :], strict=True):
            rows[name] = decode_times(raw) if name == "time" else packed.unpack(raw, np.float64, math.nan)
    return rows
