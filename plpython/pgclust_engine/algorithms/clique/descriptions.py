"""A cluster as few boxes, and these as an SQL condition in disjunctive normal form."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product

from pgclust_engine.kernels.arrays import IntMatrix, Matrix
from pgclust_engine.runtime.job import Job

# A range of intervals for each dimension.
Region = list[range]


@dataclass(frozen=True)
class Wording:
    """What a description says beyond its intervals, to select only the rows that were clustered."""

    # Each dimension as it was clustered.
    values: Sequence[str]
    # That a dimension is not missing, for those outside the subspace. Empty if no row was skipped.
    present: Sequence[str] = ()
    always: Sequence[str] = ()

    def conditions(self, axes: Sequence[int]) -> list[str]:
        """List the further conditions for a cluster in these axes."""
        return [*(test for axis, test in enumerate(self.present) if axis not in axes), *self.always]


def cover(intervals: IntMatrix, job: Job) -> list[Region]:
    """The paper's greedy growth of maximal regions, less those that the others cover, the smallest first."""
    units = [tuple(unit) for unit in intervals.tolist()]
    members = set(units)
    regions: list[Region] = []
    covered: Counter[tuple[int, ...]] = Counter()
    for unit in units:
        if unit not in covered:
            regions.append(_grow(unit, members, job))
            covered.update(_units(regions[-1], job))
    needed = []
    for region in sorted(regions, key=lambda region: math.prod(map(len, region))):
        if all(covered[unit] > 1 for unit in _units(region, job)):
            covered.subtract(_units(region, job))
        else:
            needed.append(region)
    return needed[::-1]


def _grow(unit: tuple[int, ...], members: set[tuple[int, ...]], job: Job) -> Region:
    region = [range(interval, interval + 1) for interval in unit]
    for axis, start in enumerate(unit):
        ends = []
        for step in (-1, 1):
            end = start
            while members.issuperset(
                _units([*region[:axis], range(end + step, end + step + 1), *region[axis + 1 :]], job)
            ):
                end += step
            ends.append(end)
        region[axis] = range(ends[0], ends[1] + 1)
    return region


def _units(region: Region, job: Job) -> Iterator[tuple[int, ...]]:
    for count, unit in enumerate(product(*region)):
        if count % 4096 == 0:
            job.check()
        yield unit


def condition(regions: list[Region], names: Sequence[str], edges: Matrix, also: Sequence[str]) -> str:
    """Write the regions as SQL, each with the conditions in `also`. The whole is safe beside any other operator."""
    conjunctions = []
    for region in regions:
        terms = [
            f"{name} >= {float8(bounds[span.start])} AND {name} < {float8(bounds[span.stop])}"
            for name, bounds, span in zip(names, edges, region, strict=True)
        ]
        conjunctions.append(f"({' AND '.join([*terms, *also])})")
    return conjunctions[0] if len(conjunctions) == 1 else f"({' OR '.join(conjunctions)})"


def float8(value: float) -> str:
    """Write a float8 literal, beside which a column of any type is compared as the float8 that was clustered."""
    return f"{float(value)!r}::float8" if math.isfinite(value) else f"'{value}'::float8"
