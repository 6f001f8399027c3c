"""Rows, their keys, their bytes, and reading them into memory."""

import json

import numpy as np
import pytest

from in_process import ArraySource
from pgclust_engine.neighbors.space import Metric
from pgclust_engine.pipeline.disk.store import as_blocks, as_rows, in_batches
from pgclust_engine.pipeline.keys import Keys
from pgclust_engine.pipeline.reading import read_rows
from pgclust_engine.pipeline.rows import Rows, concatenate
from pgclust_engine.pipeline.schema import require_in_range
from pgclust_engine.runtime.errors import InvalidParameter, MemoryLimit, OutOfRange, RepeatedId
from pgclust_engine.runtime.job import Job


def lists(rows):
    return {name: values.tolist() for name, values in rows.columns.items()}


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_rows_come_back_from_their_blocks_in_batches_of_any_size(dtype):
    random = np.random.default_rng(0)
    rows = Rows(
        {"id": np.arange(9000), "features": random.random((9000, 40), dtype), "weight": random.random(9000)}
    )
    blocks = [data for _, _, data in as_blocks(3, 4, rows)]
    assert len(blocks) > 1
    assert lists(as_rows(blocks, rows.layout)) == lists(rows)
    for size in (700, 4500, 10_000):
        batches = list(in_batches(blocks, rows.layout, size))
        assert {len(batch) for batch in batches[:-1]} <= {size}
        assert lists(concatenate(batches)) == lists(rows)
        assert batches[0].features.dtype == dtype


def test_a_key_is_found_by_its_id_in_any_list_and_after_any_selection(job):
    keys = Keys(5).append('["a", "b"]', 2).append('["c"]', 1)
    rows = Rows({"id": np.array([5, 6, 7])}, keys).select(np.array([2, 0]))
    assert [rows.name(row_id) for row_id in rows.ids] == ['key "c"', 'key "a"']
    assert json.loads(keys.select(np.array([7, 5, 7]), job).lists[0]) == ["c", "a", "c"]


def test_rows_are_read_into_id_order_with_all_their_columns(job):
    ids = np.random.default_rng(0).permutation(1000) - 500
    rows = read_rows(
        ArraySource(np.column_stack([ids, -ids]) / 1, ids, weight=ids**2, partition=ids % 3), job
    )
    ordered = list(range(-500, 500))
    assert lists(rows) == {
        "id": ordered,
        "features": [[n, -n] for n in ordered],
        "weight": [n * n for n in ordered],
        "partition": [n % 3 for n in ordered],
    }


def test_a_repeated_id_is_named(job):
    with pytest.raises(RepeatedId) as caught:
        read_rows(ArraySource(np.zeros((300, 1)), np.append(np.arange(299), 17)), job)
    assert caught.value.detail == "Several rows have id 17."


def test_too_many_rows_are_an_answer_where_there_is_another_way_and_else_an_error():
    source = ArraySource(np.zeros((10_000, 2)))
    with Job(max_memory=500_000) as job:
        assert read_rows(source, job, lambda count: 30 * count) is None
        assert job.budget.held == 0
        assert len(read_rows(source, job, lambda count: 20 * count)) == 10_000
    with Job(max_memory=200_000) as job, pytest.raises(MemoryLimit):
        read_rows(source, job)


def test_a_source_that_tells_its_size_is_not_read_until_the_memory_is_full():
    source, counts = ArraySource(np.zeros((10_000, 2))), []
    source.done = 97 / 10_000
    with Job(max_memory=400_000) as job:
        assert read_rows(source, job, lambda count: counts.append(count) or 30 * count) is None
    assert len(counts) == 1


@pytest.mark.parametrize(
    ("point", "weight", "error", "message"),
    [
        ((0, 90.5), 1, OutOfRange, "latitude 90.5 is out of range in the row with id 2"),
        ((-999, 0), 1, OutOfRange, "longitude -999 is out of range in the row with id 2"),
        ((0, 0), -1, InvalidParameter, "weight -1 is negative in the row with id 2"),
    ],
)
def test_a_value_out_of_range_is_named_and_a_missing_one_passes(point, weight, error, message):
    source = ArraySource([(np.inf, np.nan), point], weight=[np.nan, weight], metric=Metric.geodesic)
    with pytest.raises(error, match=message):
        require_in_range(next(source.batches()), source.schema)
