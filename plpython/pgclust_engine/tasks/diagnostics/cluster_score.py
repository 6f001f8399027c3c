"""How good the clusters of a labelled source are: by their distances, and against known labels."""

import math

import numpy as np

from pgclust_engine.common.diagnostics.flags import label_sizes, summable
from pgclust_engine.common.diagnostics.rand_index import adjusted_rand_index
from pgclust_engine.common.diagnostics.silhouette import silhouette
from pgclust_engine.common.signature import Signature, common_arguments
from pgclust_engine.database.call import Call
from pgclust_engine.database.reading.plan import plan_reading
from pgclust_engine.database.source import source_of
from pgclust_engine.pipeline.fit import Record
from pgclust_engine.pipeline.schema import group_text
from pgclust_engine.runtime.errors import InvalidParameter
from pgclust_engine.tasks.diagnostics.given_labels import read_labels
from pgclust_engine.tasks.in_memory import load
from pgclust_engine.tasks.task import Task


def cluster_score(call: Call) -> list[Record]:
    """Return a row of scores for each partition."""
    arguments, job = call.arguments, call.job
    arguments.text("label_column")
    has_features, has_truth = arguments.given("features"), arguments.given("truth_column")
    if not has_features and not has_truth:
        raise InvalidParameter(
            "features or truth_column must be given",
            hint="The silhouette needs features, and the adjusted Rand index needs truth_column.",
        )
    sample_size = arguments.optional_integer("sample_size", 2)
    seed = arguments.seed()
    arguments.options.reject_unknown()
    groupings = {"label": "label_column", "truth": "truth_column"}
    source = source_of(call)
    plan = plan_reading(call, source, without_key="no ids", group_by=groupings, with_features=has_features)
    reader, prepared = load(plan)
    if len(prepared.data) == 0:
        return []
    labels = read_labels(reader, prepared, "label").codes
    truth = read_labels(reader, prepared, "truth").codes if has_truth else None

    groups = prepared.preparation.groups[: len(prepared.data.bounds) - 1]
    job.reserve(24 * len(labels) + 1024 * len(groups), "the scores")
    scores = []
    for partition, group in enumerate(groups):
        data = prepared.data.partition(partition)
        rows = slice(*prepared.data.bounds[partition : partition + 2])
        own = labels[rows]
        if prepared.data.starts is not None:
            # Small numbers, so that a partition's work does not grow with the others' labels.
            own = np.unique(np.append(own, -1), return_inverse=True)[1][:-1] - 1
        with job.scope():
            score, scored = silhouette(data, own, sample_size, seed, job) if has_features else (math.nan, 0)
        sizes = label_sizes(own, summable(data.weights), job)
        index = None if truth is None else adjusted_rand_index(own + 1, truth[rows] + 1, data.weights, job)
        record = {
            "rows": len(data),
            "clusters": np.count_nonzero(label_sizes(own, None, job)[:-1]),
            "noise_share": sizes[-1] / sizes.sum() if sizes.any() else None,
            "silhouette": score,
            "silhouette_rows": scored,
            "adjusted_rand_index": index,
            "partition": group_text(group),
        }
        scores.append(record)
    return scores


_FUNCTION = Signature(
    "cluster_score",
    "the silhouette of a labelled source and, against known labels, its adjusted Rand index",
    "source text, features text = NULL, label_column text = 'cluster', truth_column text = NULL, "
    f"noise_label text = NULL, sample_size integer = NULL, {common_arguments(seed=True)}",
    "rows bigint, clusters bigint, noise_share float8, silhouette float8, silhouette_rows bigint, "
    "adjusted_rand_index float8, partition text",
)
TASK = Task([_FUNCTION], records=cluster_score)
