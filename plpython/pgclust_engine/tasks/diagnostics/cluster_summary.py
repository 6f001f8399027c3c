"""One row for each cluster of a labelled source, and one for its noise."""

import re
from collections.abc import Iterator
from datetime import timedelta

import numpy as np

from pgclust_engine.common.diagnostics.summary import Summary, summarize
from pgclust_engine.common.signature import Signature, common_arguments
from pgclust_engine.database.call import Call
from pgclust_engine.database.reading.plan import plan_reading
from pgclust_engine.database.reading.reader import Reader
from pgclust_engine.database.source import source_of
from pgclust_engine.kernels.arrays import Ints
from pgclust_engine.pipeline.dataset import Prepared
from pgclust_engine.pipeline.fit import Record
from pgclust_engine.pipeline.records import Moment
from pgclust_engine.pipeline.schema import group_text
from pgclust_engine.tasks.diagnostics.given_labels import read_labels
from pgclust_engine.tasks.in_memory import load
from pgclust_engine.tasks.task import Task

_BIGINT = re.compile(r"0|-?[1-9][0-9]{0,18}")


def cluster_summary(call: Call) -> Iterator[Record]:
    """Summarize the clusters that a label column gives."""
    call.arguments.text("label_column")
    call.arguments.options.reject_unknown()
    plan = plan_reading(call, source_of(call), without_key="no ids", group_by={"label": "label_column"})
    reader, prepared = load(plan)
    if len(prepared.data) == 0:
        return iter(())
    labels = read_labels(reader, prepared, "label")
    summary = summarize(prepared.data, labels.codes, call.job)
    if unproven := int(np.count_nonzero(~summary.medoids.proven)):
        call.job.notice(
            f"the medoid of {unproven} large cluster{'s' * (unproven > 1)} is approximate",
            detail="It is the best of the rows that were tried, beginning with those nearest to the centroid.",
        )
    return summary_records(reader, prepared, summary, summary.order, labels.texts)


def summary_records(
    reader: Reader, prepared: Prepared, summary: Summary, entries: Ints, texts: list[str | None]
) -> Iterator[Record]:
    """Return some entries of a summary as records. `texts` names the labels. The iterator runs no SQL."""
    reader.job.reserve(200 * len(entries), "the medoids' ids")
    medoids, features = summary.medoids, summary.features
    found = iter(prepared.identify(medoids.rows[entries], reader.job))
    identity = "medoid_id" if prepared.rows.keys is None else "medoid_key"
    zoned = reader.plan.time is not None and reader.plan.time.type == "timestamptz"
    scaling, groups = prepared.preparation.scaling, prepared.preparation.groups

    def record(entry: int) -> Record:
        label, partition = summary.label[entry], summary.partition[entry]
        text = None if label < 0 else texts[label]
        positions = np.array([features.mean[entry], features.low[entry], features.high[entry]])
        if scaling:
            positions = positions * scaling.deviation[partition] + scaling.mean[partition]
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
            **(
                _times(summary.times.low[entry, 0], summary.times.high[entry, 0], zoned)
                if summary.times
                else {}
            ),
            "partition": group_text(groups[partition]),
        }

    return map(record, entries.tolist())


def _times(first: float, last: float, zoned: bool) -> Record:
    """Two times in microseconds, and their span. A date or a plain timestamp gets no zone, so a cast gives it back."""
    start, end = timedelta(microseconds=int(first)), timedelta(microseconds=int(last))
    return {
        "first_time": Moment(start, zoned),
        "last_time": Moment(end, zoned),
        "time_span": end - start,
        # For the report.
        "microseconds": last - first,
    }


def _as_bigint(text: str | None) -> int | None:
    return int(text) if text and _BIGINT.fullmatch(text) and -(2**63) <= int(text) < 2**63 else None


_FUNCTION = Signature(
    "cluster_summary",
    "size, weight, centroid, medoid, extent and time span of each cluster of a labelled source, and of its noise",
    "source text, features text, label_column text = 'cluster', noise_label text = NULL, "
    f"time_column text = NULL, {common_arguments()}",
    "cluster bigint, label text, kind text, size bigint, weight float8, centroid float8[], medoid_id bigint, "
    "medoid_key text, mean_distance float8, radius float8, extent_low float8[], extent_high float8[], "
    "first_time timestamptz, last_time timestamptz, time_span interval, partition text",
)
TASK = Task([_FUNCTION], records=cluster_summary)
