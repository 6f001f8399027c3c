"""Reading a stored CF-tree: cf_entries, cf_cluster and cf_describe."""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

from pgclust_engine.algorithms.birch import parse_search
from pgclust_engine.algorithms.birch.storage import COPIES, VERSION, deserialize
from pgclust_engine.backend.entry import RecordRow, serve_records
from pgclust_engine.common.centres.search import find_centres
from pgclust_engine.common.numbering import cluster_numbers
from pgclust_engine.database.call import Call
from pgclust_engine.pipeline.fit import Record, table_records


def tree_rows(stored: bytes | None, arguments: str) -> Iterator[RecordRow]:
    """Return the table of a tree that the argument "table" names. With "bytes", only check that so many would fit."""
    return serve_records("cf_entries", arguments, "", partial(_records, stored))


def _records(stored: bytes | None, call: Call) -> Iterable[Record]:
    if call.arguments.given("bytes"):
        call.job.budget.require(COPIES * call.arguments.integer("bytes", 0), "the CF-tree")
        return []
    arguments, job = call.arguments, call.job
    wanted = arguments.choice("table", ("entries", "clusters", "description"))
    search = parse_search(arguments) if wanted == "clusters" else None
    arguments.options.reject_unknown()
    if stored is None:
        return []
    job.reserve(COPIES * len(stored), "the CF-tree")
    tree = deserialize(stored)
    job.check()
    if wanted == "description":
        sizes = {"dimensions": tree.dims, "entries": len(tree), "n": tree.weights.sum()}
        settings = {"threshold": tree.threshold, "branching": tree.branching, "max_entries": tree.max_entries}
        return [{"version": VERSION, **sizes, **settings}]
    columns: dict[str, Any] = {"entry": range(len(tree)), "n": tree.weights}
    columns |= {"centroid": tree.centroids, "radius": tree.radii}
    if search:
        labels = find_centres(tree.means, tree.weights, search, job).labels
        columns["cluster"] = cluster_numbers(labels, tree.weights, job)[labels]
    return table_records(columns)
