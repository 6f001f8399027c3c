"""CLIQUE's clusters, described so that they select their own partition, and treat missing values as the call did."""

from collections.abc import Iterator

from pgclust_engine.algorithms import clique
from pgclust_engine.algorithms.clique.descriptions import Wording, float8
from pgclust_engine.common.contract import Clustering, Dataset
from pgclust_engine.database.call import Call
from pgclust_engine.database.catalog import Column
from pgclust_engine.database.names import literal, quote
from pgclust_engine.database.reading.keys import can_sort
from pgclust_engine.database.reading.plan import plan_reading
from pgclust_engine.database.source import Source, source_of
from pgclust_engine.pipeline.dataset import Prepared
from pgclust_engine.pipeline.fit import Record, number_clusters
from pgclust_engine.pipeline.partitions import Wanted, each_partition
from pgclust_engine.pipeline.rows import PARTITION
from pgclust_engine.tasks import cluster
from pgclust_engine.tasks.in_memory import prepare_in_memory, read
from pgclust_engine.tasks.task import Task


def clique_clusters(call: Call) -> Iterator[Record]:
    """Return the table of clusters. Their descriptions need the source's columns, which no algorithm sees."""
    algorithm, job = clique.ALGORITHM, call.job
    parameters = cluster.parse(algorithm, call.arguments)
    plan = plan_reading(call, source_of(call), algorithm.metrics, without_key="no ids")
    found = read(plan.for_algorithm(algorithm, parameters))
    assert found is not None
    prepared, grouping = prepare_in_memory(found, algorithm.checks_rounding), plan.groupings.get(PARTITION)
    compared = [_compared(column, plan.source) for column in grouping.columns] if grouping else []

    def solve(partition: int, data: Dataset) -> Clustering:
        return clique.cluster(data, parameters, job, _wording(prepared, partition, compared))

    job.phase("clustering")
    fit = number_clusters(prepared, each_partition(prepared.data, solve, Wanted("clusters"), job), job).fit
    assert fit is not None
    return fit.records(job)


def _wording(prepared: Prepared, partition: int, compared: list[str]) -> Wording:
    preparation, names = prepared.preparation, prepared.data.names
    always = [
        f"{column} IS NULL" if value is None else f"{column} = {literal(value)}"
        for column, value in zip(compared, preparation.groups[partition], strict=True)
    ]
    skipped = len(prepared.data) < len(prepared.all_ids)
    if skipped and preparation.schema.weight_column:
        always.append(_is_finite(quote(preparation.schema.weight_column)))
    if preparation.means is None:
        return Wording(names, [_is_finite(name) for name in names] if skipped else [], always)
    means = preparation.means[partition].astype(prepared.rows.features.dtype).tolist()
    filled = [
        f"CASE WHEN {_is_finite(name)} THEN {name}::float8 ELSE {float8(mean)} END"
        for name, mean in zip(names, means, strict=True)
    ]
    return Wording(filled, (), always)


def _compared(column: Column, source: Source) -> str:
    """Types without an equality are grouped by their text."""
    name = quote(column.name)
    return name if can_sort(source, column.sql()) else source.session.stable_text(name)


def _is_finite(value: str) -> str:
    """NaN is above infinity."""
    return f"abs({value}::float8) < 'Infinity'"


TASK = Task(clique.ALGORITHM.signatures, cluster.labels, clique_clusters)
