"""Clustering one group of points, as a table function would cluster them with ids in the order of their values."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from pgclust_engine.algorithms import find_algorithm
from pgclust_engine.backend.points.plain import PlainPoints
from pgclust_engine.backend.points.stored import (
    COLUMN,
    PointReader,
    PointsByLength,
    is_null,
    source_of_points,
)
from pgclust_engine.backend.statement import Statement
from pgclust_engine.common.arguments import Arguments
from pgclust_engine.common.contract import Dataset
from pgclust_engine.common.fit_aggregates import FIT_ARGUMENTS
from pgclust_engine.common.numbering import FEW_ROWS, number_few
from pgclust_engine.database.call import Call
from pgclust_engine.database.reading.plan import plan_reading
from pgclust_engine.kernels.arrays import Ints, Matrix
from pgclust_engine.kernels.sorting import put
from pgclust_engine.kernels.value_order import value_order
from pgclust_engine.neighbors.space import Metric, Space
from pgclust_engine.pipeline.fit import Clusters, number_clusters
from pgclust_engine.pipeline.models.opened import OpenModel
from pgclust_engine.pipeline.partitions import Wanted, run_algorithm
from pgclust_engine.pipeline.reading import read_rows
from pgclust_engine.runtime.errors import InvalidParameter, NotSupported, unrecognized
from pgclust_engine.tasks.cluster import parse
from pgclust_engine.tasks.in_memory import ReadRows, prepare_in_memory
from pgclust_engine.tasks.models import model_entries, open_entries
from pgclust_engine.tasks.named_algorithm import declared_values

# Arguments that name columns or fill in a source.
_NEED_A_SOURCE = ("params", "id_column", "partition_by", "weight_column", "time_column", "time_eps")
# Pairs of rows times dimensions that any kernel gets through within a tenth of a second.
_BRIEF_WORK = 2**24
_FEW_BYTES = 2**17


class Settings(NamedTuple):
    """All arguments of one group, and the algorithm's parameters."""

    arguments: Arguments
    parameters: Any


class Method:
    """An algorithm with its options, for points of one type. It serves all such groups of a statement."""

    def __init__(self, statement: Statement, algorithm: str, options: str | None, point_type: int) -> None:
        if algorithm not in FIT_ARGUMENTS:
            raise unrecognized("algorithm", algorithm, FIT_ARGUMENTS)
        self.statement, self.algorithm, self.point_type = statement, find_algorithm(algorithm), point_type
        self.name = f"{algorithm}_fit"
        statement.run(self.name, Arguments({"features": COLUMN, "options": options}), self._prepare)
        self._latest: tuple[list[float | None], Settings] | None = None
        # What the next small group can reuse, if it is like those before it.
        self._plain: PlainPoints | None = None
        self._labeller: tuple[Settings, PlainPoints, Callable[[Matrix], Ints]] | None = None

    def _prepare(self, call: Call) -> None:
        self._source = source_of_points(call, self.point_type)
        self.column = self._source.columns[0]
        self._values = declared_values(self.algorithm, call)
        for name in FIT_ARGUMENTS[self.algorithm.name]:
            if self._values[name] is not None:
                raise InvalidParameter(f"{name} is an argument of {self.name}, and not one of its options")
        for name in _NEED_A_SOURCE:
            if self._values.get(name) is not None:
                other = f"Use the table function {self.algorithm.name}()."
                hint = "Write OVER (PARTITION BY ...)." if name == "partition_by" else other
                raise NotSupported(f'{self.name} does not take option "{name}"', hint=hint)
        if str(self._values.get("method")).strip().lower() == "gist":
            raise NotSupported(f'{self.name} does not take method "gist"', hint="Leave the method out.")

    def settings(self, numbers: list[float | None]) -> Settings:
        """Check the arguments that follow the point."""
        if self._latest is None or self._latest[0] != numbers:
            own = dict(zip(FIT_ARGUMENTS[self.algorithm.name], numbers, strict=False))
            arguments = Arguments(self._values | own)
            self._latest = numbers, Settings(arguments, parse(self.algorithm, arguments))
        return self._latest[1]

    def cluster(self, points: PointsByLength, settings: Settings) -> dict[int, Ints]:
        """Return the cluster numbers, or -1, of the points of each length. Those of NULLs may be left out."""
        plain = self._plain
        if plain is None or (few := self._few_features(plain, points, settings)) is None:
            return self.statement.run(self.name, settings.arguments, partial(self._numbers, points, settings))
        features, order = few
        if self._labeller is None or self._labeller[0] is not settings or self._labeller[1] is not plain:
            labeller = self.algorithm.labeller_of_few(Space(features, plain.metric), settings.parameters)
            self._labeller = settings, plain, labeller or partial(self._labels, plain.metric, settings)
        numbers = np.empty(len(order), np.int64)
        number_few(self._labeller[2](features), order, numbers)
        return {plain.length: numbers}

    def model(self, points: PointsByLength, settings: Settings) -> OpenModel:
        """Cluster the points again, for a model that labels others."""

        def build(call: Call) -> OpenModel:
            reader, clusters, _ = self._fit(call, points, settings, Wanted(model=True))
            plan = replace(reader.plan, call=replace(call, name=self.algorithm.name))
            return open_entries(lambda: model_entries(clusters.fit, plan), call.job)

        return self.statement.run(self.name, settings.arguments, build)

    def _few_features(
        self, plain: PlainPoints, points: PointsByLength, settings: Settings
    ) -> tuple[Matrix, Ints] | None:
        """The sorted features of a small group and their order, if they need no preparing."""
        data = points.get(plain.length)
        if data is None or len(data) > min(FEW_ROWS * plain.length, _FEW_BYTES):
            return None
        if len(points) > 1 and not all(length == plain.length or self._skips(length) for length in points):
            return None
        return plain.few(data, settings.arguments)

    def _skips(self, length: int) -> bool:
        return is_null(length, self.column) and self._values["missing"] == "skip"

    def _labels(self, metric: Metric, settings: Settings, features: Matrix) -> Ints:
        with self.statement.new_job() as job, job.scope(), job.brief(True):
            return self.algorithm.cluster(Dataset(Space(features, metric)), settings.parameters, job).labels

    def _numbers(self, points: PointsByLength, settings: Settings, call: Call) -> dict[int, Ints]:
        reader, clusters, order = self._fit(call, points, settings, Wanted())
        ((result,), numbers) = clusters.results, np.empty(len(order), np.int64)
        put(numbers, order, result.clusters, call.job)
        if not reader.schema.standardize:
            length = max(points, key=lambda length: len(points[length]))
            self._plain = PlainPoints.like(bytes(points[length][:length]), reader) or self._plain
        ends = np.cumsum([len(data) // length for length, data in points.items()])
        return dict(zip(points, np.split(numbers, ends[:-1]), strict=True))

    def _fit(
        self, call: Call, points: PointsByLength, settings: Settings, wanted: Wanted
    ) -> tuple[PointReader, Clusters, Ints]:
        """Read and cluster the points. The last result tells which point each entry of the clusters is about."""
        algorithm, job = self.algorithm, call.job
        source = replace(self._source, session=call.session)
        plan = plan_reading(call, source, algorithm.metrics, without_key="no ids")
        reader = PointReader(plan.for_algorithm(algorithm, settings.parameters), points)
        rows = read_rows(reader, job)
        if rows is None:
            raise NotSupported(
                f"{self.name} cannot cluster lines or polygons",
                hint="Use the table function dbscan(), or take ST_Centroid or ST_PointOnSurface.",
            )
        with job.brief(len(rows) * rows.features.size <= _BRIEF_WORK):
            job.reserve(16 * len(rows), "sorting the rows")
            order, ids = value_order(rows.features, job), rows.columns.pop("id")
            rows.reorder(order, job)
            rows["id"] = ids
            prepared = prepare_in_memory(ReadRows(reader, rows), algorithm.checks_rounding)
            parts = run_algorithm(algorithm, prepared.data, settings.parameters, wanted, job)
            return reader, number_clusters(prepared, parts, job), order
