"""DBSCAN a tile at a time. Blocks travel from step to step through the store's sort."""

import math
from collections.abc import Generator, Iterator

import numpy as np

from pgclust_engine.common.dbscan import Parameters, min_points_for
from pgclust_engine.common.diagnostics.flags import dbscan_advice, notice_of_extremes
from pgclust_engine.kernels.sampling import sample_rows
from pgclust_engine.neighbors.space import Space
from pgclust_engine.pipeline import sizes
from pgclust_engine.pipeline.disk.id_order import BY_ID, IdRanges, Streamed, as_results
from pgclust_engine.pipeline.disk.rows import SpilledRows
from pgclust_engine.pipeline.disk.store import Block, Spill, Store, as_blocks, as_rows, in_batches
from pgclust_engine.pipeline.keys import Keys
from pgclust_engine.pipeline.rows import LABELLED, Layout, labelled_rows
from pgclust_engine.pipeline.schema import Schema
from pgclust_engine.pipeline.tiles.copies import CopyFilter
from pgclust_engine.pipeline.tiles.merge import Merge
from pgclust_engine.pipeline.tiles.tile import MAX_TILED_DIMS, Clustered, boundary_layout, cluster_tile
from pgclust_engine.pipeline.tiles.tiling import CutTree, Neighbourhood, Tiling
from pgclust_engine.runtime.job import Job

# The numbers of a tile's blocks: its own rows, and those of other tiles.
_OWN, _FOREIGN = 0, 1
# A tile's size is only estimated from the sample.
_FILL = 0.7
_MIN_SAMPLED_PER_TILE = 32
_MANY_COPIES = 8


def working_memory(count: int, partitions: int, schema: Schema, parameters: Parameters, limit: int) -> float:
    """Return the most that DBSCAN in memory takes beside so many rows; nothing if tiles cannot help with them."""
    if (schema.dims or 0) > MAX_TILED_DIMS:
        return -math.inf
    space = Space(np.empty((0, schema.dims or 0)), schema.metric, np.empty(0) if schema.time_column else None)
    is_float8 = all(column.type not in ("float4", "vector", "halfvec") for column in schema.feature_columns)
    # The features in another form, or standardized from float4.
    is_laid_out = schema.metric.is_flat and is_float8 and space.times is None
    copies = (not is_laid_out) + (schema.standardize and not is_float8)
    # A tree has at most a node for every four rows, and one for each partition.
    node = 32 * (space.dims + bool(schema.time_column)) + 64
    grid, tree, result = 16 * space.width + 68, 8 * space.width + 58 + node / 4, 123
    return count * (16 + 8 * space.width * copies + max(grid, tree, result)) + partitions * node


def neighbourhood_of(schema: Schema, parameters: Parameters) -> Neighbourhood:
    """Gather what makes two rows neighbours, and a row core."""
    assert parameters.eps is not None
    min_points = parameters.min_points or min_points_for(schema.dims or 0)
    return Neighbourhood(
        schema.metric, parameters.eps, schema.time_eps, min_points, parameters.borders, parameters.rho
    )


class TileJoin:
    """All that follows the clustering of the tiles, on disk or on shards: joining them, and numbering the clusters."""

    def __init__(self, tiling: Tiling, ranges: IdRanges, layout: Layout, batch_rows: int, job: Job) -> None:
        self._merge, self._tiling, self._ranges, self._job = Merge(tiling, job), tiling, ranges, job
        self._layout, self._batch_rows = boundary_layout(layout), batch_rows

    def blocks(self, tile: int, clustered: Clustered) -> Iterator[Block]:
        """Take in a clustered tile, and yield what must wait on disk until all tiles are."""
        self._merge.admit(clustered)
        yield from self._ranges.blocks(clustered.labels)
        yield from as_blocks(tile, _OWN, clustered.boundary)
        for other, cores in self._merge.cores_for_others(tile, clustered.boundary):
            yield from as_blocks(other, _FOREIGN, cores)

    def finish(
        self, store: Store, clustered: Spill, rows: int, partitioned: bool, keys: Iterator[Keys] | None
    ) -> Streamed:
        """Join the tiles, given the sorted spill of all their `blocks`, and the number of usable `rows`."""
        job, near, tiles = self._job, self._tiling.neighbourhood, len(self._tiling)

        def join() -> Generator[Block, None, None]:
            for tile in range(tiles):
                with job.steps("joining tiles", tile, tiles):
                    boundary = as_rows(clustered.read(tile, _OWN), self._layout)
                    foreign = in_batches(clustered.read(tile, _FOREIGN), self._layout, self._batch_rows)
                    labels = self._merge.join(boundary, foreign)
                yield from self._ranges.blocks(labels)

        boundaries = store.spill(join(), sort=True)
        job.phase("numbering")
        numbers = self._merge.numbers()
        held, advice = self._merge.rows_in_largest_clusters(), dbscan_advice(near.eps, near.min_points)
        notice_of_extremes(rows, held > 0, lambda: held, partitioned, advice, job)
        return Streamed(as_results(self._ranges.read([clustered, boundaries], LABELLED), numbers, keys))


def cluster_on_disk(rows: SpilledRows, store: Store, parameters: Parameters, job: Job) -> Streamed:
    """Cut the rows into tiles, cluster each with its halo, and join them."""
    if rows.dims > MAX_TILED_DIMS:
        # The first rows did not tell, and alone were too many.
        raise rows.too_many()
    partitioned, layout = len(rows.learn().groups) > 1, rows.layout
    neighbourhood = neighbourhood_of(rows.schema, parameters)
    tiling, ranges, capacity = _lay_out_tiles(rows, neighbourhood, job)
    join = TileJoin(tiling, ranges, layout, capacity // 2, job)
    usable_rows, halo_rows, copies = 0, 0, CopyFilter(neighbourhood, job, counted=True)

    def distribute() -> Generator[Block, None, None]:
        nonlocal usable_rows, halo_rows
        for batch, usable in rows.batches(capacity // 2):
            yield from ranges.blocks(labelled_rows(batch.ids[~usable]))
            batch = batch if usable.all() else batch.select(usable)
            usable_rows += len(batch)
            owner, on_boundary = np.empty(len(batch), np.int64), np.empty(len(batch), np.bool_)
            for tile, members in tiling.split(batch):
                own = batch.select(members)
                yield from as_blocks(tile, _OWN, own)
                owner[members], on_boundary[members] = tile, tiling.near_others(tile, own, 1)
            sent = np.flatnonzero(on_boundary)
            sent = sent[copies.needed(batch.select(sent))]
            halo_rows += len(sent)
            for other, near in tiling.reaching(-1, batch.select(sent)):
                yield from as_blocks(other, _FOREIGN, batch.select(sent[near][owner[sent[near]] != other]))

    def cluster(tiles: Spill) -> Generator[Block, None, None]:
        for tile in range(len(tiling)):
            with job.steps("clustering tiles", tile, len(tiling)):
                halo = in_batches(tiles.read(tile, _FOREIGN), layout, capacity // 2)
                clustered = cluster_tile(as_rows(tiles.read(tile, _OWN), layout), halo, tiling, tile, job)
            yield from join.blocks(tile, clustered)
        # The labels of skipped rows come last, after any halo that the last tile did not need.
        yield from (block for block in tiles.rest() if block[0] == BY_ID)

    job.phase("tiling")
    tiles = store.spill(distribute(), sort=True)
    job.host.debug(f"{halo_rows} rows lie in halos")
    rows.release()
    clustered = store.spill(cluster(tiles), sort=True)
    tiles.close()
    return join.finish(store, clustered, usable_rows, partitioned, rows.keys())


def _lay_out_tiles(
    rows: SpilledRows, neighbourhood: Neighbourhood, job: Job
) -> tuple[CutTree, IdRanges, int]:
    """The tiles and the ranges of ids, both chosen from the sample, and the most rows that a tile may have."""
    sample, sampled_ids, share = rows.take_sample()
    capacity = sizes.tile_rows(job, rows.layout)
    sampled_per_tile = capacity * _FILL * share
    if sampled_per_tile < _MIN_SAMPLED_PER_TILE:
        # Both the sample and the tiles grow with the memory.
        shortfall = (_MIN_SAMPLED_PER_TILE / max(sampled_per_tile, 1e-3)) ** 0.5
        job.budget.require(job.budget.limit * shortfall * 1.5, f"tiles for {rows.count} rows")
    ranges = IdRanges(sampled_ids, int(sampled_per_tile), rows.schema, job)
    tiling = CutTree(sample, int(sampled_per_tile), neighbourhood, job)
    few = sample.select(sample_rows(len(sample), 4096))
    distinct = few.select(CopyFilter(neighbourhood, job, counted=False).needed(few))
    if sum(len(near) for _, near in tiling.reaching(-1, distinct)) > _MANY_COPIES * len(few):
        job.notice(
            "eps is large against the tiles, so each row goes to disk many times",
            hint="Raise pgclust.max_memory or lower eps. temp_file_limit bounds the disk space.",
        )
    job.host.debug(f"{len(tiling)} tiles of at most {capacity} rows")
    return tiling, ranges, capacity
