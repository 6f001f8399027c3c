"""dbscan() a tile at a time. Blocks travel from step to step through PostgreSQL's sort."""

from collections.abc import Generator, Iterator

import numpy as np

from pgclust_engine.backend.output import Result
from pgclust_engine.backend.spill import Block, Spill, Store, addressed, received
from pgclust_engine.common.dbscan import Parameters, min_points_for
from pgclust_engine.common.diagnostics.flags import dbscan_advice, notice_of_extremes
from pgclust_engine.database.reading.reader import Reader
from pgclust_engine.kernels.sampling import sample_rows
from pgclust_engine.pipeline.disk.buckets import BY_ID, Buckets, as_results, skipped_labels
from pgclust_engine.pipeline.disk.rows import SpilledRows
from pgclust_engine.pipeline.tiles.copies import CopyFilter
from pgclust_engine.pipeline.tiles.layout import CutTree, Neighbourhood
from pgclust_engine.pipeline.tiles.merge import Merge
from pgclust_engine.pipeline.tiles.records import LABEL, Records, in_pieces, joined, select
from pgclust_engine.pipeline.tiles.tile import Clustered, cluster_tile, rim_type
from pgclust_engine.runtime.job import Job

_OWN, _FOREIGN = 0, 1
# Larger tiles are no faster, and make NumPy's steps too long for a cancel.
_MAX_TILE_ROWS = 2**20
# A tile's size is only estimated from the sample.
_FILL = 0.7
_MIN_SAMPLED_PER_TILE = 32
_MANY_COPIES = 8


def neighbourhood_of(reader: Reader, parameters: Parameters, dims: int) -> Neighbourhood:
    assert parameters.eps is not None
    min_points = parameters.min_points or min_points_for(dims)
    return Neighbourhood(
        reader.metric, parameters.eps, reader.time_eps, min_points, parameters.borders, parameters.rho
    )


def tile_row_bytes(dtype: np.dtype[np.void]) -> int:
    """The memory per row of a tile whose rows are all on its rim, with a piece of halo as large as itself."""
    return 12 * dtype.itemsize + 48 * int(dtype["features"].shape[0]) + 300


def tile_capacity(dtype: np.dtype[np.void], job: Job) -> int:
    # The rest is for the components of all tiles.
    return min(job.budget.free * 3 // 4 // tile_row_bytes(dtype), _MAX_TILE_ROWS)


class Rounds:
    """What follows the clustering of the tiles, wherever that ran."""

    def __init__(
        self, merge: Merge, buckets: Buckets, dtype: np.dtype[np.void], piece_rows: int, job: Job
    ) -> None:
        self._merge = merge
        self._buckets = buckets
        self._rim_type = rim_type(dtype)
        self._piece_rows = piece_rows
        self._job = job

    def blocks(self, tile: int, clustered: Clustered) -> Iterator[Block]:
        self._merge.admit(clustered)
        yield from self._buckets.blocks(clustered.labels)
        yield from addressed(tile, _OWN, clustered.rim)
        for other, cores in self._merge.cores_for_others(tile, clustered.rim):
            yield from addressed(other, _FOREIGN, cores)

    def labels(self, store: Store, clustered: Spill, tiles: int) -> Iterator[Records]:
        """Joins the tiles, and returns the labels in id order."""

        def join() -> Generator[Block, None, None]:
            for tile in range(tiles):
                with self._job.steps("joining tiles", tile, tiles):
                    rim = joined(received(clustered, tile, _OWN, self._rim_type), self._rim_type)
                    foreign = in_pieces(received(clustered, tile, _FOREIGN, self._rim_type), self._piece_rows)
                    labels = self._merge.join(rim, foreign)
                yield from self._buckets.blocks(labels)

        rims = store.spill(join(), sort=True)
        self._job.phase("numbering")
        return self._buckets.read([clustered, rims], LABEL)


def tiled_results(rows: SpilledRows, store: Store, parameters: Parameters) -> Iterator[Result]:
    job, dtype = rows.reader.call.job, rows.dtype
    neighbourhood = neighbourhood_of(rows.reader, parameters, rows.dims)
    sample, sampled_ids, share = rows.take_sample()
    capacity = tile_capacity(dtype, job)
    sampled_per_tile = int(capacity * _FILL * share)
    if sampled_per_tile < _MIN_SAMPLED_PER_TILE:
        # Both the sample and the tiles grow with the memory.
        shortfall = (_MIN_SAMPLED_PER_TILE / max(capacity * _FILL * share, 1e-3)) ** 0.5
        job.budget.require(job.budget.limit * shortfall * 1.5, f"tiles for {rows.count} rows")
    buckets = Buckets(sampled_ids, sampled_per_tile, rows.reader.key, rows.name, job)
    layout = CutTree(sample, sampled_per_tile, neighbourhood, job)
    _notice_of_wide_halos(sample, layout, neighbourhood, job)
    del sample, sampled_ids
    job.host.debug(f"{len(layout)} tiles of at most {capacity} rows")
    merge = Merge(layout, neighbourhood, job)
    rounds = Rounds(merge, buckets, dtype, capacity // 2, job)
    usable_rows, halo_rows, copies = 0, 0, CopyFilter(neighbourhood, job, counted=True)

    def distribute() -> Generator[Block, None, None]:
        nonlocal usable_rows, halo_rows
        for block, skipped_ids in rows.batches(capacity // 2):
            yield from buckets.blocks(skipped_labels(skipped_ids))
            usable_rows += len(block)
            owner, on_rim = np.empty(len(block), np.int64), np.empty(len(block), np.bool_)
            for tile, places in layout.split(block):
                own = select(block, places)
                yield from addressed(tile, _OWN, own)
                owner[places], on_rim[places] = tile, layout.near_others(tile, own, 1)
            sent = np.flatnonzero(on_rim)
            sent = sent[copies.needed(select(block, sent))]
            halo_rows += len(sent)
            for other, near in layout.reaching(-1, select(block, sent)):
                yield from addressed(other, _FOREIGN, select(block, sent[near][owner[sent[near]] != other]))

    def cluster(tiles: Spill) -> Generator[Block, None, None]:
        for tile in range(len(layout)):
            with job.steps("clustering tiles", tile, len(layout)):
                own = joined(received(tiles, tile, _OWN, dtype), dtype)
                halo = in_pieces(received(tiles, tile, _FOREIGN, dtype), capacity // 2)
                clustered = cluster_tile(own, halo, layout, tile, neighbourhood, job)
            del own
            yield from rounds.blocks(tile, clustered)
        # The labels of skipped rows come last, after any halo that the last tile did not need.
        yield from (block for block in tiles.rest() if block[0] == BY_ID)

    job.phase("tiling")
    tiles = store.spill(distribute(), sort=True)
    job.host.debug(f"{halo_rows} rows lie in halos")
    rows.release()
    clustered = store.spill(cluster(tiles), sort=True)
    tiles.close()
    labels = rounds.labels(store, clustered, len(layout))
    numbers = merge.numbers()
    notice_extremes(merge, usable_rows, len(rows.partitions) > 1, neighbourhood, job)
    return as_results(labels, numbers, None if rows.reader.key.is_number else rows.key_lists())


def _notice_of_wide_halos(sample: Records, layout: CutTree, neighbourhood: Neighbourhood, job: Job) -> None:
    few = select(sample, sample_rows(len(sample), 4096))
    distinct = select(few, CopyFilter(neighbourhood, job, counted=False).needed(few))
    if sum(len(near) for _, near in layout.reaching(-1, distinct)) > _MANY_COPIES * len(few):
        job.notice(
            "eps is large against the tiles, so each row goes to disk many times",
            hint="Raise pgclust.max_memory or lower eps. temp_file_limit bounds the disk space.",
        )


def notice_extremes(
    merge: Merge, count: int, partitioned: bool, neighbourhood: Neighbourhood, job: Job
) -> None:
    held = merge.rows_in_largest_clusters()
    advice = dbscan_advice(neighbourhood.eps, neighbourhood.min_points)
    notice_of_extremes(count, held > 0, lambda: held, partitioned, advice, job)
