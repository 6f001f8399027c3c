"""A call of a clustering algorithm, from its arguments to its result."""

from collections.abc import Iterable, Iterator
from typing import Any

from pgclust_engine.algorithms import find_algorithm
from pgclust_engine.common.arguments import Arguments
from pgclust_engine.common.contract import Algorithm
from pgclust_engine.database.call import Call
from pgclust_engine.database.reading.keys import WithoutKey
from pgclust_engine.database.reading.plan import ReadPlan, plan_reading
from pgclust_engine.database.source import source_of
from pgclust_engine.pipeline.fit import Clusters, Record, number_clusters
from pgclust_engine.pipeline.partitions import Wanted, run_algorithm
from pgclust_engine.pipeline.results import Result
from pgclust_engine.runtime.errors import NotSupported
from pgclust_engine.tasks.in_memory import prepare_in_memory, read
from pgclust_engine.tasks.large.table import LargeTable

_BRIEFLY_NUMBERED = 2**16


def cluster(call: Call, wanted: Wanted, plan: ReadPlan | None = None) -> Clusters:
    """Cluster a source with the algorithm that the call names. A task that has planned the reading passes its plan."""
    algorithm = find_algorithm(call.name)
    parameters = parse(algorithm, call.arguments)
    plan = plan or plan_reading(call, source_of(call), algorithm.metrics)

    large = LargeTable(plan, parameters, wanted)
    if clusters := large.on_shards():
        return clusters
    with large.explaining_the_limit():
        found = read(plan.for_algorithm(algorithm, parameters), algorithm.takes_shapes, large.working_memory)
        if found is None:
            return large.on_disk(algorithm.takes_shapes)
        if wanted.model and found.reader.schema.shapes:
            raise no_model_of_shapes()
        prepared = prepare_in_memory(found, algorithm.checks_rounding)
        parts = run_algorithm(algorithm, prepared.data, parameters, wanted, call.job)
        with call.job.brief(len(prepared.all_ids) <= _BRIEFLY_NUMBERED):
            return number_clusters(prepared, parts, call.job)


def labels(call: Call) -> Iterable[Result]:
    """Return the result of an algorithm's own function."""
    return cluster(call, Wanted()).results


def records(call: Call) -> Iterator[Record]:
    """Return the algorithm's further table that the argument "table" names."""
    algorithm = find_algorithm(call.name)
    tables = {function.table: function for function in algorithm.signatures if function.table}
    function = tables[call.arguments.choice("table", list(tables))]
    # A mistake in the arguments is reported before one in the source.
    parse(algorithm, call.arguments)
    without_key: WithoutKey = "refuse" if function.returns_ids else "no ids"
    plan = plan_reading(call, source_of(call), algorithm.metrics, without_key=without_key)
    fit = cluster(call, Wanted(function.table), plan).fit
    assert fit is not None
    return fit.records(call.job)


def parse(algorithm: Algorithm[Any], arguments: Arguments) -> Any:
    """Check an algorithm's own arguments and options, and return its parameters."""
    # First, so that another library's name for an argument is reported, and not that the argument is missing.
    options = arguments.options
    parameters = algorithm.parse(arguments)
    options.reject_unknown()
    return parameters


def no_model_of_shapes() -> NotSupported:
    """Make the error for lines or polygons where a model is fitted or used."""
    return NotSupported(
        "a model cannot hold or label lines or polygons",
        hint="Take ST_Centroid or ST_PointOnSurface in the source query, or use cluster_table without a model.",
    )
