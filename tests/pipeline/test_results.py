"""From an algorithm's labels to a result, a spool, and the labels of a table."""

import json

import numpy as np
import pytest

import oracles
from in_process import ArraySource, MemoryFile, in_memory, table
from pgclust_engine.pipeline import sizes
from pgclust_engine.pipeline.keys import Keys
from pgclust_engine.pipeline.labelling import Labelling
from pgclust_engine.pipeline.partitions import Wanted
from pgclust_engine.pipeline.renumbering import Overlaps, lasting_numbers
from pgclust_engine.pipeline.results import Result, Spool
from pgclust_engine.runtime.errors import WrongState


def test_a_whole_call_equals_the_oracle_in_any_row_order_with_partitions_and_skipped_rows(job):
    for seed in range(20):
        random = np.random.default_rng(seed)
        points, eps, matrix = oracles.hard_input(random, "euclidean", 150)
        partition, usable = random.integers(0, 3, len(points)), random.random(len(points)) < 0.9
        allowed = (partition[:, None] == partition)[usable][:, usable]
        labels = iter(oracles.dbscan(matrix[usable][:, usable], eps, 3, allowed=allowed))
        expected = [(row, *(next(labels) if kept else (None, "skipped"))) for row, kept in enumerate(usable)]
        order = random.permutation(len(points))
        source = ArraySource(
            np.where(usable[:, None], points, np.nan)[order], order, partition=partition[order]
        )
        assert table(in_memory("dbscan", source, job, eps=eps, min_points=3).results) == expected, seed


def test_a_table_is_in_the_units_of_the_source_under_the_numbers_of_the_result(job):
    points = np.array([[0.0, 100], [2, 300], [50, 9000], [52, 9000], [54, 9000]])
    clusters = in_memory("kmeans", ArraySource(points, standardize=True), job, Wanted("centres"), k=2)
    assert [cluster for _, cluster, _ in table(clusters.results)] == [1, 1, 0, 0, 0]
    centres = {record["cluster"]: record["centre"].tolist() for record in clusters.fit.records(job)}
    assert centres == {0: pytest.approx([52, 9000]), 1: pytest.approx([1, 200])}


def several_memberships():
    keys = Keys().append(json.dumps(["a", "b"]), 2).append(json.dumps(["c" * 600_000]), 1)
    ids, clusters, kinds = np.array([1, 1, 2, 3, 3]), np.array([1, 0, -1, 0, 2]), np.uint8([3, 3, 0, 3, 3])
    return Result(ids, clusters, kinds, {"size": np.arange(5.0)}, keys)


def test_batches_repeat_a_key_for_each_membership_and_stay_small():
    result = several_memberships()
    assert [(key[0], cluster) for key, cluster, _ in table([result])] == list(
        zip("aabcc", [1, 0, None, 0, 2], strict=True)
    )
    assert max(len(batch.keys.lists[0]) for batch in result.batches()) < sizes.RESULT_TEXT


def test_a_spool_gives_its_results_back_as_often_as_asked():
    count = 2 * sizes.RESULT_ROWS + 5
    numbered = Result(
        np.arange(count), np.arange(count) % 7 - 1, np.ones(count, np.uint8), {"d": np.arange(count) / 3}
    )
    results = [numbered, several_memberships()]
    spool = Spool(results, MemoryFile())
    assert table(spool, measures=True) == table(spool, measures=True) == table(results, measures=True)


def test_a_table_gets_each_rows_best_cluster_under_its_lasting_number(job):
    labelling = Labelling([several_memberships()], job)
    assert labelling.summary() == {"rows": 3, "clusters": 3, "noise": 1, "skipped": 0}
    assert labelling.overlapping
    # New cluster 0 shares most with old 7, and so does 1, which must take its second choice. 2 is new.
    numbers, unused = lasting_numbers(3, Overlaps(*np.array([[0, 1, 1], [7, 7, 4], [9, 8, 2]])), 10, job)
    assert (numbers.tolist(), unused) == ([7, 4, 10], 11)
    labelling.renumber(numbers)
    assert [(key[0], cluster) for key, cluster, _ in table(labelling)] == [("a", 4), ("b", None), ("c", 7)]


def test_a_run_with_only_skipped_rows_can_be_refused(job):
    labelling = Labelling(in_memory("dbscan", ArraySource([[np.nan], [np.nan]]), job, eps=1).results, job)
    with pytest.raises(WrongState, match="no row can be clustered, so all is lost"):
        labelling.require_rows("all is lost", "Wait.")
