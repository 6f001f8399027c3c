"""Passes over spilled rows give what memory gives, and rows stay in memory only where they surely fit."""

import math
import re

import numpy as np
import pytest

import oracles
from in_process import ArraySource, Listener, ListStore, in_memory, parameters_of, table
from pgclust_engine.neighbors.space import Metric
from pgclust_engine.pipeline.disk import birch, dbscan
from pgclust_engine.pipeline.disk.rows import SpilledRows
from pgclust_engine.pipeline.reading import read_rows
from pgclust_engine.runtime.errors import NullValue, RepeatedId
from pgclust_engine.runtime.job import Job

METHODS = {"dbscan": dbscan, "birch": birch}
COUNT = 3000


def on_disk(algorithm, source, memory=400_000, **given):
    """The rows of the result, and the job's debug lines."""
    with Job(2, memory, Listener()) as job:
        store = ListStore()
        rows = SpilledRows(source, store, job)
        found = METHODS[algorithm].cluster_on_disk(rows, store, parameters_of(algorithm, **given), job)
        return table(found.results, measures=True), "\n".join(job.host.lines)


def blobs(random, count=COUNT, dims=2):
    return (random.integers(0, 4, (count, dims)) * 10 + random.normal(size=(count, dims))).round(1)


def test_tiles_equal_the_oracle():
    points = blobs(np.random.default_rng(0), 1500)
    expected = oracles.dbscan(oracles.distances(points), 0.4, 4)
    found, lines = on_disk("dbscan", ArraySource(points), 200_000, eps=0.4, min_points=4)
    assert [row[1:] for row in found] == expected
    assert int(re.search(r"(\d+) tiles", lines)[1]) > 4


@pytest.mark.parametrize(
    ("algorithm", "arguments", "evidence"),
    [
        ("dbscan", {"eps": 0.1, "min_points": 4}, r"\d\d+ tiles"),
        ("birch", {"k": 5, "max_entries": 60}, r"batches of \d{3}\b"),
    ],
)
@pytest.mark.parametrize("seed", range(6))
def test_the_disk_equals_memory_under_every_preparation(job, algorithm, arguments, evidence, seed):
    random = np.random.default_rng(seed)
    points = blobs(random).astype(np.float32 if seed == 1 else np.float64)
    points[random.random(points.shape) < 0.02] = np.nan
    source = ArraySource(
        points,
        **({"keys": [f"key {n}" for n in range(COUNT)]} if seed % 2 else {"ids": random.permutation(COUNT)}),
        weight=random.choice([0.5, 1, 2], COUNT) if seed % 3 else None,
        partition=random.choice(5, COUNT, p=[0.7, 0.2, 0.05, 0.03, 0.02]) if seed > 2 else None,
        missing="mean" if seed < 4 else "skip",
        standardize=seed != 0,
        metric=Metric.cosine if seed == 5 and algorithm == "birch" else Metric.euclidean,
    )
    found, lines = on_disk(algorithm, source, **arguments)
    assert found == table(in_memory(algorithm, source, job, **arguments).results, measures=True)
    assert re.search(evidence, lines)


@pytest.mark.parametrize(
    ("algorithm", "arguments"), [("dbscan", {"eps": 0.1}), ("birch", {"max_entries": 60})]
)
def test_a_bad_row_is_named_on_disk_too(algorithm, arguments):
    points = blobs(np.random.default_rng(0))
    with pytest.raises(RepeatedId) as caught:
        on_disk(algorithm, ArraySource(points, np.append(np.arange(COUNT - 1), 5)), **arguments)
    assert caught.value.detail == "Several rows have id 5."
    points[2345] = np.nan
    with pytest.raises(NullValue, match='row with key "2345"'):
        on_disk(
            algorithm, ArraySource(points, keys=list(map(str, range(COUNT))), missing="error"), **arguments
        )


@pytest.mark.parametrize("algorithm", METHODS)
def test_the_estimate_that_keeps_rows_in_memory_is_enough_to_cluster_them(algorithm):
    """Under the smallest limit at which the rows would stay, clustering them must not run out of memory."""
    for seed in range(40):
        random = np.random.default_rng(seed)
        dims, count = int(random.choice([1, 2, 3, 8])), 6000
        points = [
            blobs(random, count, dims),
            random.random((count, dims)) * 1e6,
            1.01 ** random.random((count, dims)) * 3000,
        ][seed % 3]
        metrics = [
            Metric.euclidean,
            Metric.cosine,
            *[Metric.geodesic] * (dims == 2 and algorithm == "dbscan"),
        ]
        metric, timed = (
            metrics[random.integers(len(metrics))],
            algorithm == "dbscan" and random.random() < 0.3,
        )
        partitions = int(random.choice([1, 1, 40, 3000 if algorithm == "dbscan" else 100]))
        points[::50] = np.nan
        source = ArraySource(
            (points % 90 if metric.in_metres else points + 1).astype(random.choice([np.float32, np.float64])),
            random.permutation(count),
            weight=random.random(count) if random.random() < 0.5 else None,
            partition=np.arange(count) % partitions if partitions > 1 else None,
            metric=metric,
            standardize=not metric.in_metres and random.random() < 0.5,
            **({"time": random.integers(0, 9, count), "time_eps": 2.0} if timed else {}),
        )
        arguments = {
            "eps": float(random.choice([0, 0.01, 0.5, 30])),
            "min_points": int(random.choice([1, 5])),
        }
        if algorithm == "birch":
            arguments = {
                "k": [None, 5][seed % 2],
                "max_entries": [None, 200][seed // 2 % 2],
                "outliers": seed % 5 == 0,
            }
        with Job() as job:
            read_rows(source, job)
            need = METHODS[algorithm].working_memory(
                count, partitions, source.schema, parameters_of(algorithm, **arguments), math.inf
            )
            limit = int(job.budget.held + need)
        with Job(2, limit) as job:
            assert len(table(in_memory(algorithm, source, job, **arguments).results)) == count, seed
