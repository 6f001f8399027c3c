"""The path that every algorithm shares: check, read, cluster, number."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pgclust_engine.algorithms import find_algorithm
from pgclust_engine.backend.host import Call
from pgclust_engine.backend.output import Result
from pgclust_engine.common.contract import (
    SKIPPED,
    Algorithm,
    Covariances,
    Labels,
    Lengths,
    Positions,
    RowNumbers,
    Table,
)
from pgclust_engine.common.numbering import cluster_numbers
from pgclust_engine.database.reading.groups import Group
from pgclust_engine.database.reading.reader import Reader
from pgclust_engine.kernels.arrays import Ints
from pgclust_engine.kernels.sorting import put, stable_order, take
from pgclust_engine.pipeline.partitions import Part, Wanted, combine, run_algorithm
from pgclust_engine.pipeline.preparation import Input, load
from pgclust_engine.runtime.errors import InvalidParameter, NotSupported

# What a table takes as users see it: for each column, and for the numbers and ids of each row.
_COLUMN_BYTES, _RECORD_BYTES = 128, 96


def parse(algorithm: Algorithm[Any], call: Call) -> Any:
    parameters = algorithm.parse(call.arguments)
    call.arguments.options.reject_unknown()
    return parameters


def fit(call: Call, wanted: Wanted) -> "Fit":
    algorithm = find_algorithm(call.task)
    parameters = parse(algorithm, call)
    return fit_in_memory(algorithm, parameters, Reader(call, algorithm.metrics), wanted)


def fit_in_memory(algorithm: Algorithm[Any], parameters: Any, reader: Reader, wanted: Wanted) -> "Fit":
    given, job = load(reader, algorithm.takes_shapes, algorithm.checks_rounding), reader.call.job
    if wanted.model and given.data.shapes:
        raise no_shapes()
    job.phase("clustering")
    return Fit(given, run_algorithm(algorithm, given.data, parameters, job, wanted))


def fit_with_labels(call: Call) -> tuple["Fit", Result]:
    fitted = fit(call, Wanted(model=True))
    return fitted, fitted.result()


def no_shapes() -> NotSupported:
    return NotSupported(
        "a model cannot hold or label lines or polygons",
        hint="Take ST_Centroid or ST_PointOnSurface in the source query, or use cluster_table without a model.",
    )


def labels(call: Call) -> Result:
    return fit(call, Wanted()).result()


def records(call: Call) -> Iterator[dict[str, Any]]:
    """The algorithm's further table that the argument "table" names."""
    name = call.arguments.text("table")
    return table_rows(fit(call, Wanted(table=name)), name)


def table_rows(fitted: "Fit", name: str) -> Iterator[dict[str, Any]]:
    """The rows of each part's table of that name. The iterator runs no SQL."""
    job, tables = fitted.given.reader.call.job, []
    for part in fitted.parts:
        if name not in part.clustering.tables:
            raise InvalidParameter(f'{fitted.given.reader.call.task} has no table "{name}"')
        columns = fitted.columns(part, part.clustering.tables[name]())
        job.reserve(len(columns) * _COLUMN_BYTES + len(columns["partition"]) * _RECORD_BYTES, "the result")
        tables.append(columns)
        job.check()
    return (
        dict(zip(table, row, strict=True)) for table in tables for row in zip(*table.values(), strict=True)
    )


def group_text(group: Group) -> str | None:
    """A partition as users see it: its value as text, or a JSON array for several columns."""
    return json.dumps(group, ensure_ascii=False) if len(group) > 1 else next(iter(group), None)


@dataclass
class Fit:
    given: Input
    parts: list[Part]

    @cached_property
    def _in_id_order(self) -> Result:
        """The result with the algorithm's labels still in place of cluster numbers."""
        job, total = self.given.reader.call.job, len(self.given.identities)
        whole = combine(self.parts)
        assert whole.kinds is not None
        job.phase("numbering")
        job.reserve(max(total, len(whole.labels)) * (41 + 8 * len(whole.measures)), "the result")
        positions = self.given.positions if whole.rows is None else self.given.position(whole.rows)
        entries = None
        if whole.rows is not None and positions is not None:
            skipped = np.ones(total, np.bool_)
            skipped[positions] = False
            listed = np.concatenate([positions, np.flatnonzero(skipped)])
            order = stable_order(listed, job)
            entries, total = listed[order], len(listed)
            positions = np.empty(total, np.int64)
            put(positions, order, np.arange(total), job)
            positions = positions[: len(whole.labels)]

        def spread(values: NDArray[Any], skipped: float) -> NDArray[Any]:
            if positions is None:
                return values
            spread = np.full(total, skipped, values.dtype)
            put(spread, positions, values, job)
            return spread

        weights = self.given.data.weights
        self._weights = (
            None if weights is None else spread(weights if whole.rows is None else weights[whole.rows], 0)
        )
        measures = {name: spread(values, np.nan) for name, values in whole.measures.items()}
        clusters, kinds = spread(whole.labels, -1), spread(whole.kinds, SKIPPED)
        return Result(self.given.identities, clusters, kinds, measures, whole.notes, entries)

    @cached_property
    def numbers(self) -> Ints:
        """The cluster number of each combined label; -1 for a label without rows, and at index -1."""
        label_count = self.parts[-1].first_label + self.parts[-1].label_count if self.parts else 0
        labelled = self._in_id_order
        return cluster_numbers(labelled.clusters, self._weights, self.given.reader.call.job, label_count)

    def renumber(self, numbers: Ints) -> None:
        """Cluster n is called numbers[n] from now on."""
        self.numbers = np.append(numbers, -1)[self.numbers]

    def numbers_of(self, part: Part, labels: Ints) -> Ints:
        """The cluster numbers of one part's own labels."""
        known = (labels >= 0) & (labels < part.label_count)
        return self.numbers[np.where(known, labels + part.first_label, -1)]

    def result(self) -> Result:
        labelled, notes = self._in_id_order, None
        if labelled.notes is not None:
            used = np.flatnonzero(self.numbers >= 0)
            notes = [labelled.notes[label] for label in used[np.argsort(self.numbers[used])].tolist()]
        clusters = take(self.numbers, labelled.clusters, self.given.reader.call.job)
        return Result(
            labelled.identities, clusters, labelled.kinds, labelled.measures, notes, labelled.positions
        )

    def columns(self, part: Part, table: Table) -> dict[str, Any]:
        """One part's table as users see it, with its partition."""
        columns: dict[str, Any] = {}
        for name, column in table.items():
            if isinstance(column, Labels):
                columns[name] = [None if n < 0 else n for n in self.numbers_of(part, column.values).tolist()]
            elif isinstance(column, RowNumbers):
                suffix = "id" if self.given.identities.keys is None else "key"
                columns[f"{name}_{suffix}".removeprefix("row_")] = self.given.identify(
                    np.where(column.values >= 0, column.values + part.first_row, -1)
                )
            elif isinstance(column, Positions | Lengths | Covariances):
                columns[name] = self._unscaled(column, part.partition)
            else:
                columns[name] = column
        length = len(next(iter(columns.values())))
        return {**columns, "partition": [group_text(self.given.partitions[part.partition])] * length}

    def _unscaled(self, column: Positions | Lengths | Covariances, partition: int) -> NDArray[Any]:
        if self.given.scaling is None:
            return column.values
        mean, deviation = (values[partition] for values in self.given.scaling)
        if isinstance(column, Covariances):
            return np.asarray(column.values * np.outer(deviation, deviation))
        return np.asarray(column.values * deviation + (mean if isinstance(column, Positions) else 0))
