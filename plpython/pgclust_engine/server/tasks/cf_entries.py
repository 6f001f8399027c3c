"""Reading a stored CF-tree: cf_entries, cf_cluster and cf_describe."""

import base64
import binascii
from collections.abc import Iterable
from typing import Any

from pgclust_engine.algorithms.birch import parse_search
from pgclust_engine.algorithms.birch.storage import VERSION, DamagedTree, deserialize
from pgclust_engine.algorithms.kmeans.search import find_centres
from pgclust_engine.algorithms.numbering import cluster_numbers
from pgclust_engine.server.call import Call


def records(call: Call) -> Iterable[dict[str, Any]]:
    arguments, job = call.arguments, call.job
    wanted = arguments.choice("table", ("entries", "clusters", "description"))
    search = parse_search(arguments) if wanted == "clusters" else None
    arguments.options.reject_unknown()
    if not arguments.given("tree"):
        return []
    job.reserve(4 * len(arguments.text("tree")), "the CF-tree")
    try:
        stored = base64.b64decode(arguments.text("tree").encode())
    except binascii.Error:
        raise DamagedTree("It is not in base64.") from None
    tree = deserialize(stored)
    job.check()
    if wanted == "description":
        sizes = {"dimensions": tree.dims, "entries": len(tree), "n": tree.weights.sum()}
        settings = {"threshold": tree.threshold, "branching": tree.branching, "max_entries": tree.max_entries}
        return [{"version": VERSION, **sizes, **settings}]
    columns: dict[str, Any] = {
        "entry": range(len(tree)),
        "n": tree.weights,
        "centroid": tree.centroids,
        "radius": tree.radii,
    }
    if search:
        labels = find_centres(tree.means, tree.weights, search, job).labels
        columns["cluster"] = cluster_numbers(labels, tree.weights, job)[labels]
    return (dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True))
