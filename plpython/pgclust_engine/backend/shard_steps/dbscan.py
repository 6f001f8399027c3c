"""What a shard does for dbscan(), on the rows of one tile."""

from typing import Any

from pgclust_engine.backend.shard_steps.serving import decode_columns, sample_of, serve, split_regular
from pgclust_engine.common.arguments import Arguments
from pgclust_engine.database.shards.messages import Message, encode, require
from pgclust_engine.database.shards.orders import read_tile_order
from pgclust_engine.pipeline.tiles.tile import cluster_tile
from pgclust_engine.runtime.job import Job


def tile_step(order: bytes | None, columns: list[Any] | None) -> bytes:
    """Return the tile's boundary rows or, once it has been given its halo, its clusters."""
    return serve("dbscan", _answer, order, columns)


def _answer(message: Message, columns: list[Any], job: Job) -> bytes:
    (form, tiling), given = read_tile_order(message), Arguments(message.fields)
    tile = given.integer("tile", 0, len(tiling) - 1)
    rows, irregular = split_regular(decode_columns(form, columns, job), form, job)
    if not given.boolean("cluster"):
        boundary, sample = rows.select(tiling.near_others(tile, rows, 1)), sample_of(rows.ids, given)
        return encode({}, boundary=boundary.pack(), irregular=irregular.pack(), sample=sample)
    halo = message.rows("halo", form.layout)
    require(form.regular(halo, job).all())
    labels, totals, boundary = cluster_tile(rows, [halo] if len(halo) else [], tiling, tile, job)
    arrays = {name: sums.astype(sums.dtype.newbyteorder("<")) for name, sums in totals._asdict().items()}
    return encode({}, labels=labels.pack(), boundary=boundary.pack(), **arrays)
