"""One row for each cluster of a labelled source, and one for its noise."""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from pgclust_engine.backend.host import Call
from pgclust_engine.common.diagnostics.summary import Summary, summarize
from pgclust_engine.database.reading.reader import Reader
from pgclust_engine.kernels.arrays import Ints
from pgclust_engine.pipeline.fit import group_text
from pgclust_engine.pipeline.preparation import Input, load
from pgclust_engine.tasks.diagnostics.given_labels import read_labels

_BIGINT = re.compile(r"0|-?[1-9][0-9]{0,18}")


def records(call: Call) -> Iterator[dict[str, Any]]:
    call.arguments.text("label_column")
    call.arguments.options.reject_unknown()
    given = load(Reader(call, groupings={"label": "label_column"}))
    if len(given.data) == 0:
        return iter(())
    labels = read_labels(given, "label")
    summary = summarize(given.data, labels.codes, call.job)
    if unproven := int(np.count_nonzero(~summary.medoids.proven)):
        call.job.notice(
            f"the medoid of {unproven} large cluster{'s' * (unproven > 1)} is approximate",
            detail="It is the best of the rows that were tried, beginning with those nearest to the centroid.",
        )
    return summary_records(given, summary, summary.order, labels.texts)


def summary_records(
    given: Input, summary: Summary, entries: Ints, texts: list[str | None]
) -> Iterator[dict[str, Any]]:
    """`texts` names the labels. The iterator runs no SQL."""
    given.reader.call.job.reserve(200 * len(entries), "the medoids' ids")
    medoids, features = summary.medoids, summary.features
    found = iter(given.identify(medoids.rows[entries]))
    identity = "medoid_id" if given.identities.keys is None else "medoid_key"
    zoned = given.reader.time is not None and given.reader.time.type == "timestamptz"

    def record(entry: int) -> dict[str, Any]:
        label, partition = summary.label[entry], summary.partition[entry]
        text = None if label < 0 else texts[label]
        positions = np.array([features.mean[entry], features.low[entry], features.high[entry]])
        if given.scaling:
            positions = positions * given.scaling.deviation[partition] + given.scaling.mean[partition]
        return {
            "cluster": _as_bigint(text),
            "label": text,
            "kind": "noise" if label < 0 else "cluster",
            "size": summary.size[entry],
            "weight": features.weight[entry],
            "centroid": None if np.isnan(positions[0]).any() else positions[0],
            identity: next(found),
            "mean_distance": medoids.mean_distance[entry],
            "radius": medoids.radius[entry],
            "extent_low": positions[1],
            "extent_high": positions[2],
            "first_time": summary.times and summary.times.low[entry, 0],
            "last_time": summary.times and summary.times.high[entry, 0],
            "zoned": zoned,
            "partition": group_text(given.partitions[partition]),
        }

    return map(record, entries.tolist())


def _as_bigint(text: str | None) -> int | None:
    return int(text) if text and _BIGINT.fullmatch(text) and -(2**63) <= int(text) < 2**63 else None
