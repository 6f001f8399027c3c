"""From rows in id order to what an algorithm takes: partitioned, without gaps, and scaled."""

import math
from dataclasses import dataclass
from itertools import compress

import numpy as np

from pgclust_engine.common.contract import Dataset
from pgclust_engine.database.joins.self_join import SelfJoin
from pgclust_engine.database.reading.geometry import Shapes
from pgclust_engine.database.reading.groups import Group
from pgclust_engine.database.reading.reader import PARTITION, Reader
from pgclust_engine.kernels.arrays import Floats, Ints, Mask
from pgclust_engine.kernels.sorting import stable_sort
from pgclust_engine.neighbors.space import Metric, Space
from pgclust_engine.pipeline.missing import Gaps
from pgclust_engine.pipeline.reading import Identities, Rows, read_rows, reorder
from pgclust_engine.pipeline.scaling import (
    Scaling,
    apply_scaling,
    fill_with_means,
    measure,
)
from pgclust_engine.pipeline.uneven_scales import suggest_standardize
from pgclust_engine.runtime.job import Job


@dataclass(frozen=True)
class Input:
    reader: Reader
    data: Dataset
    # Of all rows, the skipped ones too.
    identities: Identities
    # Where each row of `data` stands in `identities`. None: at its own number.
    positions: Ints | None
    # Each partition's values. Without partition_by, one empty group.
    partitions: list[Group]
    # For the reader's further groupings, the code of each row of `data`.
    groups: dict[str, Ints]
    scaling: Scaling | None
    # For missing => 'mean', what filled each partition's gaps.
    means: dict[Group, Floats]
    # The one value of each partition that standardizing left with only zero vectors, and so without rows.
    constants: dict[Group, Floats]

    def position(self, rows: Ints) -> Ints:
        return rows if self.positions is None else self.positions[rows]

    def identify(self, rows: Ints) -> list[object]:
        """The id or the key of some rows of `data`. None for row -1, and for all if the source has no key."""
        if not self.reader.key.columns:
            self.reader.call.job.notice(
                "the source has no key, so the result names no rows",
                hint="Give id_column to have them named.",
            )
            return [None] * len(rows)
        found = iter(self.identities.at(self.position(rows[rows >= 0]), self.reader.call.job))
        return [next(found) if row >= 0 else None for row in rows.tolist()]


def load(reader: Reader, takes_shapes: bool = False, checks_rounding: bool = False) -> Input:
    """Read all rows, and prepare them. The flags are those of `Algorithm`."""
    job = reader.call.job
    rows = read_rows(reader, takes_shapes)
    rounding = reader.rounding.significant() if reader.rounding else None
    if rounding is not None and not checks_rounding:
        raise rounding.refusal
    job.phase("preparing")
    arranged = _Arranged(rows, reader, job)
    gaps = Gaps(reader)

    filled: dict[Group, Floats] = {}
    if reader.missing == "mean" and rows.features.size:
        means = measure(rows.features, rows.weights, arranged.starts(), job).mean
        filled = dict(zip(arranged.partitions(), means, strict=True))
        fill_with_means(rows.features, means, arranged.starts(), job)
    arranged.keep(gaps.usable(rows.features, rows.weights, rows.times, arranged.row_name))

    scaling = None
    constants: dict[Group, Floats] = {}
    if reader.standardize and rows.features.size:
        if rows.features.dtype != np.float64:
            job.reserve(8 * rows.features.size, "the standardized features")
            rows.features = rows.features.astype(np.float64)
        starts = arranged.starts()
        scaling = reader.usable_scaling(measure(rows.features, rows.weights, starts, job))
        apply_scaling(rows.features, scaling, starts, job)
        if reader.metric is Metric.cosine:
            usable = np.ones(len(rows.features), np.bool_)
            gaps.exclude_zero_vectors(usable, rows.features, 0, arranged.row_name)
            surviving = np.logical_or.reduceat(usable, starts[:-1])
            constants = dict(compress(zip(arranged.partitions(), scaling.mean, strict=True), ~surviving))
            scaling = Scaling(scaling.mean[surviving], scaling.deviation[surviving])
            arranged.keep(usable)
    elif "standardize" in reader.call.arguments.values:
        suggest_standardize(rows.features, arranged.starts(), reader)
    gaps.warn()

    space = Space(
        rows.features, reader.metric, rows.times if reader.time_eps < math.inf else None, reader.time_eps
    )
    starts = arranged.starts()
    data = Dataset(
        space,
        reader.features.names() if reader.features else (),
        rows.weights,
        starts if len(starts) > 2 else None,
        isinstance(reader.features, Shapes),
        SelfJoin(reader, rows, arranged.positions, space, starts),
        rows.times,
        rounding,
    )
    further = {name: codes for name, codes in rows.groups.items() if name != PARTITION}
    partitions = arranged.partitions()
    return Input(
        reader, data, rows.identities, arranged.positions, partitions, further, scaling, filled, constants
    )


class _Arranged:
    """Orders rows by partition and drops some, remembering where each came from."""

    def __init__(self, rows: Rows, reader: Reader, job: Job) -> None:
        self._rows = rows
        self._key = reader.key
        self._job = job
        self._groups: list[Group] = [()]
        self.positions: Ints | None = None
        if PARTITION in rows.groups:
            self._groups = reader.groupings[PARTITION].groups()
            with job.reserve(32 * len(rows.features), "sorting the rows"):
                order = stable_sort(rows.groups[PARTITION].copy(), job)[1]
            self._select(order)

    def _select(self, order: Ints) -> None:
        self._job.reserve(8 * len(order) * (self.positions is None), "the rows")
        with self._job.reserve(16 * len(order), "sorting the rows"):
            reorder(self._rows, order, self._job)
        self.positions = order if self.positions is None else self.positions[order]

    def keep(self, usable: Mask) -> None:
        if not usable.all():
            self._select(np.flatnonzero(usable))

    def row_name(self, row: int) -> str:
        position = row if self.positions is None else int(self.positions[row])
        return self._key.row(self._rows.identities.name(position))

    def starts(self) -> Ints:
        codes, count = self._rows.groups.get(PARTITION), len(self._rows.features)
        inner = np.empty(0) if codes is None else np.flatnonzero(codes[1:] != codes[:-1]) + 1
        return np.concatenate([[0], inner, [count]]).astype(np.int64)

    def partitions(self) -> list[Group]:
        codes = self._rows.groups.get(PARTITION)
        if codes is None:
            return self._groups
        return [self._groups[code] for code in codes[self.starts()[:-1]].tolist()] if len(codes) else []
