"""How good the clusters of a labelled source are: by their distances, and against known labels."""

import math
from typing import Any

import numpy as np

from pgclust_engine.backend.host import Call
from pgclust_engine.common.diagnostics.flags import label_sizes, summable
from pgclust_engine.common.diagnostics.rand_index import adjusted_rand_index
from pgclust_engine.common.diagnostics.silhouette import silhouette
from pgclust_engine.database.reading.reader import Reader
from pgclust_engine.pipeline.fit import group_text
from pgclust_engine.pipeline.preparation import load
from pgclust_engine.runtime.errors import InvalidParameter
from pgclust_engine.tasks.diagnostics.given_labels import read_labels


def records(call: Call) -> list[dict[str, Any]]:
    arguments, job = call.arguments, call.job
    arguments.text("label_column")
    has_features, has_truth = arguments.given("features"), arguments.given("truth_column")
    if not has_features and not has_truth:
        raise InvalidParameter(
            "features or truth_column must be given",
            hint="The silhouette needs features, and the adjusted Rand index needs truth_column.",
        )
    sample_size = arguments.integer("sample_size", 2) if arguments.given("sample_size") else None
    seed = arguments.seed()
    arguments.options.reject_unknown()
    groupings = {"label": "label_column", "truth": "truth_column"}
    given = load(Reader(call, groupings=groupings, with_features=has_features))
    if len(given.data) == 0:
        return []
    labels = read_labels(given, "label").codes
    truth = read_labels(given, "truth").codes if has_truth else None

    job.reserve(24 * len(labels) + 1024 * len(given.partitions), "the scores")
    scores = []
    for partition, group in enumerate(given.partitions):
        data, rows = given.data.partition(partition), slice(*given.data.bounds[partition : partition + 2])
        own = labels[rows]
        if given.data.starts is not None:
            # Small numbers, so that a partition's work does not grow with the others' labels.
            own = np.unique(np.append(own, -1), return_inverse=True)[1][:-1] - 1
        with job.scope():
            score, scored = silhouette(data, own, sample_size, seed, job) if has_features else (math.nan, 0)
        sizes = label_sizes(own, summable(data.weights), job)
        index = None if truth is None else adjusted_rand_index(own + 1, truth[rows] + 1, data.weights, job)
        scores.append(
            {
                "rows": len(data),
                "clusters": np.count_nonzero(label_sizes(own, None, job)[:-1]),
                "noise_share": sizes[-1] / sizes.sum() if sizes.any() else None,
                "silhouette": score,
                "silhouette_rows": scored,
                "adjusted_rand_index": index,
                "partition": group_text(group),
            }
        )
    return scores
