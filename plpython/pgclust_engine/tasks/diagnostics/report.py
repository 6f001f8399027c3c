"""All that `pgclust report` draws, from one reading of the source. Only samples and totals leave the server."""

import base64
import math
from dataclasses import replace

import numpy as np

from pgclust_engine.algorithms import optics
from pgclust_engine.common import dbscan
from pgclust_engine.common.contract import Dataset
from pgclust_engine.common.diagnostics.flags import outcome_of, summable
from pgclust_engine.common.diagnostics.k_distances import k_distances, ladder, quick_size, subset
from pgclust_engine.common.diagnostics.suggestion import Suggestion, suggest
from pgclust_engine.common.diagnostics.summary import summarize
from pgclust_engine.database.call import Call
from pgclust_engine.database.reading.coordinates import axes_by_name
from pgclust_engine.database.reading.geometry import Spatial
from pgclust_engine.database.reading.plan import plan_reading
from pgclust_engine.database.reading.reader import Reader
from pgclust_engine.database.source import source_of
from pgclust_engine.kernels.arrays import Ints
from pgclust_engine.kernels.sampling import sample_rows
from pgclust_engine.kernels.sorting import take
from pgclust_engine.neighbors.space import Metric
from pgclust_engine.pipeline.dataset import Prepared
from pgclust_engine.pipeline.fit import Record, number_clusters
from pgclust_engine.pipeline.partitions import Wanted, as_part
from pgclust_engine.runtime.errors import InvalidParameter
from pgclust_engine.runtime.job import Job
from pgclust_engine.tasks.diagnostics.cluster_summary import summary_records
from pgclust_engine.tasks.diagnostics.dbscan_sweep import sweep_record, sweep_records
from pgclust_engine.tasks.in_memory import load
from pgclust_engine.tasks.task import Task

_DRAWN_ROWS, _DRAWN_VALUES = 30_000, 1_500_000
_CURVE_ROWS = 4096
_ORDERED_ROWS, _FEWEST_ORDERED_POINTS = 20_000, 5
_LISTED_CLUSTERS = 10


def report(call: Call) -> list[Record]:
    """Return one record with all parts of the report."""
    arguments, job = call.arguments, call.job
    eps = arguments.number("eps", 0) if arguments.given("eps") else None
    min_points = dbscan.parse_min_points(arguments)
    arguments.options.reject_unknown()
    reader, prepared = load(plan_reading(call, source_of(call), without_key="no ids"))
    data = prepared.data
    if len(data) == 0:
        raise InvalidParameter("the source has no rows to cluster")
    # A given eps means what it means to dbscan().
    suggestion = suggest(data, min_points or (None if eps is None else dbscan.default_min_points(data)), job)
    eps, min_points = suggestion.eps if eps is None else eps, suggestion.min_points
    parameters = dbscan.Parameters(eps, min_points)

    candidates = _swept_values(data, suggestion)
    others = [value for value in candidates if not math.isclose(value, eps, rel_tol=0.02)]
    with job.scope():
        swept = sweep_records(data, others, parameters, job)
    density = dbscan.find_density(data, parameters, job)
    chosen = sweep_record(parameters, outcome_of(density, summable(data.weights), job))
    part = as_part(dbscan.as_clustering(density), Wanted(), job)
    (result,) = number_clusters(prepared, [part], job).results
    positions = prepared.positions
    clusters = result.clusters if positions is None else take(result.clusters, positions, job)
    record = {
        "rows": len(data),
        "metric": data.metric.name,
        "suggestion": suggestion._asdict(),
        "chosen": chosen,
        "sweep": sorted([*swept, chosen], key=lambda row: row["eps"]),
        "curve": {"distance": k_distances(data, min_points, sample_rows(len(data), _CURVE_ROWS), job)},
        "scatter": _scatter(reader, prepared, clusters),
        "ordering": _ordering(data, clusters, min_points, job),
        "largest": _largest(reader, prepared, clusters),
    }
    return [record]


def _swept_values(data: Dataset, suggestion: Suggestion) -> list[float]:
    """Past both ends of the suggested range, and fewer where each takes seconds."""
    wider = 6 ** (1 / max(data.space.features.shape[1], 3))
    steps = 9 if len(data) <= 20 * quick_size(data) else 4
    return ladder(suggestion.eps_low / wider, suggestion.eps_high * wider, steps)


def _scatter(reader: Reader, prepared: Prepared, clusters: Ints) -> Record:
    data, features, scaling = prepared.data, reader.features, prepared.preparation.scaling
    dims = data.space.features.shape[1]
    rows = sample_rows(len(data), min(_DRAWN_ROWS, _DRAWN_VALUES // dims))
    space = replace(data.space, times=None).select(rows)
    points = space.features.astype(np.float64)
    if dims > 2 and data.metric is Metric.cosine:
        points = space.lay_out()[:, :dims]
    elif dims <= 2 and scaling:
        partition = np.searchsorted(data.bounds, rows, "right") - 1
        points = points * scaling.deviation[partition] + scaling.mean[partition]

    names = [column.name for column in features.columns]
    axes = axes_by_name(names)
    if axes == ["latitude", "longitude"]:
        points, names, axes = points[:, ::-1], names[::-1], axes[::-1]
    in_degrees = features.in_degrees() if isinstance(features, Spatial) else axes == ["longitude", "latitude"]
    return {
        "points": base64.b64encode(points.astype("<f8").tobytes()).decode(),
        "clusters": clusters[rows],
        "names": names if len(names) == dims else None,
        "lonlat": in_degrees or data.metric.in_metres,
    }


def _ordering(data: Dataset, clusters: Ints, min_points: int, job: Job) -> Record:
    """OPTICS on the largest partition, or on a sample of it."""
    largest = int(np.diff(data.bounds).argmax())
    start, end = data.bounds[largest : largest + 2].tolist()
    rows = start + sample_rows(end - start, min(_ORDERED_ROWS, quick_size(data)))
    in_proportion = math.ceil(min_points * len(rows) / (end - start))
    points = max(in_proportion, min(min_points, _FEWEST_ORDERED_POINTS))
    with job.scope():
        sample = replace(subset(data, rows, job), starts=None)
        measures = optics.cluster(sample, optics.Parameters(points, math.inf), job).measures
    return {
        "visit_order": measures["visit_order"],
        "reachability": measures["reachability"],
        "cluster": clusters[rows],
        "min_points": points,
        # Otherwise the sample's distances are on another scale than eps.
        "comparable": points == in_proportion,
    }


def _largest(reader: Reader, prepared: Prepared, clusters: Ints) -> list[Record]:
    largest = np.where(clusters < _LISTED_CLUSTERS, clusters, -1)
    summary = summarize(prepared.data, largest, reader.job, quick=True)
    listed = np.flatnonzero(summary.label >= 0)
    names: list[str | None] = [str(number) for number in range(_LISTED_CLUSTERS)]
    return list(summary_records(reader, prepared, summary, listed[np.argsort(summary.label[listed])], names))


# The client calls it through pgclust.records(), so it has no function of its own.
TASK = Task([], records=report)
