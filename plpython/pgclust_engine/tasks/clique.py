"""CLIQUE's clusters, described so that they select their own partition, and treat gaps as the reader did."""

from collections.abc import Iterator
from typing import Any

from pgclust_engine.algorithms import clique
from pgclust_engine.algorithms.clique.descriptions import Wording, float8
from pgclust_engine.backend import spi
from pgclust_engine.backend.host import Call
from pgclust_engine.database.catalog import Column
from pgclust_engine.database.reading.keys import can_sort
from pgclust_engine.database.reading.reader import PARTITION, Reader
from pgclust_engine.pipeline import fit as clustering
from pgclust_engine.pipeline.partitions import Wanted, each_partition
from pgclust_engine.pipeline.preparation import Input, load


def records(call: Call) -> Iterator[dict[str, Any]]:
    parameters, job = clustering.parse(clique.ALGORITHM, call), call.job
    given = load(Reader(call, clique.ALGORITHM.metrics), checks_rounding=clique.ALGORITHM.checks_rounding)
    grouping = given.reader.groupings.get(PARTITION)
    compared = [_compared(column, given) for column in grouping.columns] if grouping else []
    job.phase("clustering")
    parts = each_partition(
        given.data,
        job,
        lambda number, rows: clique.cluster(rows, parameters, job, _wording(given, number, compared)),
        Wanted(table="clusters"),
    )
    return clustering.table_rows(clustering.Fit(given, parts), "clusters")


def _wording(given: Input, partition: int, compared: list[str]) -> Wording:
    group, names = given.partitions[partition], given.data.names
    always = [
        f"{value} IS NULL"
        if text is None
        else f"{value} = {spi.scalar('SELECT quote_literal($1)', spi.text(text))}"
        for value, text in zip(compared, group, strict=True)
    ]
    skipped = len(given.data) < len(given.identities)
    if skipped and given.reader.weight:
        always.append(_is_finite(spi.quote(given.reader.weight.name)))
    present = [_is_finite(name) for name in names] if skipped else []
    if group not in given.means:
        return Wording(names, present, always)
    means = given.means[group].astype(given.data.space.features.dtype).tolist()
    filled = [
        f"CASE WHEN {_is_finite(name)} THEN {name}::float8 ELSE {float8(mean)} END"
        for name, mean in zip(names, means, strict=True)
    ]
    return Wording(filled, (), always)


def _compared(column: Column, given: Input) -> str:
    """Types without an equality are grouped by their text."""
    name = spi.quote(column.name)
    return name if can_sort(given.reader.source, column.sql()) else f"pgclust.key_text({name})"


def _is_finite(value: str) -> str:
    """NaN is above infinity."""
    return f"abs({value}::float8) < 'Infinity'"
