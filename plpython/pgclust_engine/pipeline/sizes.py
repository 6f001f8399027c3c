"""How many rows each step takes at a time.

A size is a share of the memory, up to a cap. Past the cap a step is no faster, and NumPy takes too long for a cancel.
"""

from pgclust_engine.common.arguments import MAX_INTEGER
from pgclust_engine.pipeline.rows import Layout
from pgclust_engine.runtime.job import Job

# These batches are small enough for any limit on memory.
PAIR_ROWS = RESULT_ROWS = 2**16
COPIED_ROWS = 2**14
# The most text in one batch of a result, and the most bytes in one block. A sort holds a block of each run.
RESULT_TEXT = BLOCK_BYTES = 2**20
# PostgreSQL's arrays of a shard range, their bytes, and the forms that they take in the engine.
SHARD_COPIES = 7
# A row's label on its way from a shard: as text, as bytes, and as an array.
_ANSWER_BYTES = 160


def _rows(memory: int, row_bytes: int, most: int) -> int:
    return max(1, min(memory // row_bytes, most))


def reading_rows(job: Job, dims: int, text_bytes: int, is_vector: bool) -> int:
    """Return the rows of a batch from the source. It is copied several times on its way."""
    most = min(2**21 // (8 * dims), 4096 if is_vector else 2**16)
    return _rows(job.budget.limit // 32, 8 * dims + text_bytes, most)


def prediction_row_bytes(dims: int) -> int:
    """Return the memory of a row that is being predicted: four copies of its features, its id and its result."""
    return 32 * dims + 96


def prediction_rows(job: Job, dims: int, text_bytes: int = 0) -> int:
    """Return the rows to predict together, which are enough to pay for an index that is built for each batch."""
    return _rows(min(job.budget.free // 8, 2**26), prediction_row_bytes(dims) + text_bytes, MAX_INTEGER)


def remembered_ids(job: Job) -> int:
    """Return how many ids a prediction keeps in order to sort them and find a repeated one."""
    return job.budget.free // 4 // 40


def tile_rows(job: Job, layout: Layout) -> int:
    """Return the most rows of a tile, if all are boundary rows and a batch of its halo is as large as itself."""
    row_bytes = 12 * layout.itemsize + 48 * int(layout["features"].shape[0]) + 300
    # The rest is for the components of all tiles.
    return _rows(job.budget.free * 3 // 4, row_bytes, 2**20)


def reserve_birch_batch(job: Job, layout: Layout) -> int:
    """Reserve a batch of BIRCH's passes, and return its rows. Most memory is left for the tree."""
    row_bytes = 6 * layout.itemsize
    rows = _rows(job.budget.free // 4, row_bytes + 96, min(2**20, 2**25 // layout.itemsize))
    job.reserve(rows * row_bytes, "a batch of the rows")
    return rows


def shard_range_rows(job: Job, layout: Layout, shards: int, working_bytes: int) -> int:
    """Return the rows that a shard works on at a time. Shards are taken to have the memory that this server has."""
    row_bytes = max(SHARD_COPIES * layout.itemsize + working_bytes, _ANSWER_BYTES * shards)
    return _rows(job.budget.free // 2, row_bytes, min(2**22, 2**27 // layout.itemsize))


def sample_bytes(job: Job) -> int:
    """Return the size of the sample from which tiles are laid out."""
    return min(job.budget.free // 8, 2**23)


def remembered_copies(job: Job, layout: Layout) -> int:
    """Return how many rows with many copies the tiles remember."""
    return job.budget.limit // 256 // layout.itemsize


def reserve_for_sorting(job: Job) -> int:
    """Reserve the buffers of the four spills that can be open at once, and return the bytes of each."""
    size = min(max(job.budget.free // 32, 2**16), 2**30)
    job.reserve(4 * size, "sorting on disk")
    return size


def reserve_for_result(job: Job) -> int:
    """Reserve the part of a spooled result that stays in memory, and return its bytes."""
    size = max(1, min(job.budget.free // 16, 2**25))
    job.reserve(size, "the result")
    return size
