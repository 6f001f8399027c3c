"""The two rounds of one tile: cluster it with its halo, then join its boundary to the other tiles' core rows."""

import math
from collections.abc import Iterable
from dataclasses import replace
from itertools import chain
from typing import NamedTuple

import numpy as np

from pgclust_engine.common.dbscan import BRIEF_ROWS, core_or_border
from pgclust_engine.kernels.arrays import Floats, Ints, Mask, Stop
from pgclust_engine.kernels.jit import kernel
from pgclust_engine.kernels.union_find import find, union_pairs
from pgclust_engine.neighbors.density import Density, DensityRules, weight_units
from pgclust_engine.neighbors.index import Index, Purpose, Queries, Request
from pgclust_engine.neighbors.indexes import build_index
from pgclust_engine.pipeline.rows import PARTITION, Layout, Rows, concatenate, labelled_rows
from pgclust_engine.pipeline.tiles.tiling import Neighbourhood, Tiling
from pgclust_engine.runtime.job import Job

# With more, nearly every row is near another tile.
MAX_TILED_DIMS = 8


def boundary_layout(layout: Layout) -> Layout:
    """Return the layout of boundary rows, which also have the label and the id of the nearest core row so far."""
    return np.dtype([*layout.descr, ("core", "?"), ("label", "<i8"), ("nearest", "<i8"), ("distance", "<f8")])


class ComponentTotals(NamedTuple):
    """The weight, the rows and the smallest id of each component."""

    weight: Floats
    rows: Ints
    first_id: Ints
    partition: Ints

    @classmethod
    def empty(cls, count: int) -> "ComponentTotals":
        """Make the totals of `count` components without rows."""
        first_ids = np.full(count, 2**63 - 1)
        return cls(np.zeros(count), np.zeros(count, np.int64), first_ids, np.zeros(count, np.int64))

    def add(self, rows: Rows, labels: Ints) -> None:
        """Count rows towards their components."""
        clustered, weights = labels >= 0, rows.weights
        labels = labels[clustered]
        np.add.at(self.weight, labels, 1.0 if weights is None else weights[clustered])
        np.add.at(self.rows, labels, 1)
        np.minimum.at(self.first_id, labels, rows.ids[clustered])
        self.partition[labels] = rows.partitions[clustered]


class Clustered(NamedTuple):
    """A tile after the first round."""

    # The rows whose component no other tile can change. Components are numbered from zero.
    labels: Rows
    totals: ComponentTotals
    boundary: Rows


def cluster_tile(own: Rows, halo: Iterable[Rows], tiling: Tiling, tile: int, job: Job) -> Clustered:
    """Cluster a tile's own rows. The `halo` tells which boundary rows are core, and is left unread once all are."""
    own, neighbourhood = _in_order(own, job), tiling.neighbourhood
    # A boundary row's neighbours in its own tile lie in this band.
    band = np.flatnonzero(tiling.near_others(tile, own, 2))
    boundary = band[tiling.near_others(tile, own.select(band), 1)]
    known_core = np.zeros(len(own), np.bool_)
    known_core[boundary] = _are_core(own.select(boundary), own.select(band), halo, neighbourhood, job)

    density = _density(own, neighbourhood, known_core, job)
    used = np.zeros(len(own) + 1, np.bool_)
    used[density.component] = True
    labels = np.where(density.component >= 0, (np.cumsum(used) - 1)[density.component], -1)

    state, is_core = own.select(boundary), density.core[boundary]
    state["core"], state["label"] = is_core, np.where(is_core, labels[boundary], -1)
    state["nearest"], state["distance"] = np.zeros(len(state), np.int64), np.full(len(state), math.inf)
    cores = band[density.core[band]]
    _approach(state, own.select(cores), labels[cores], neighbourhood, job)

    settled = np.ones(len(own), np.bool_)
    settled[boundary] = density.core[boundary]
    totals = ComponentTotals.empty(int(np.count_nonzero(used[:-1])))
    totals.add(own, np.where(settled, labels, -1))
    kinds = core_or_border(labels, density.core)
    return Clustered(labelled_rows(own.ids, labels, kinds).select(settled), totals, state)


def join_tile(
    boundary: Rows, foreign_cores: Iterable[Rows], parent: Ints, neighbourhood: Neighbourhood, job: Job
) -> Rows:
    """Unite the components that touch. Returns the boundary rows that are not core, with their final label."""
    own_cores, others = boundary.select(boundary["core"]), boundary.select(~boundary["core"])
    everything_is_core = replace(neighbourhood, min_points=0, borders=False, rho=0.0)
    for batch in foreign_cores:
        _approach(others, batch := _in_order(batch, job), batch["label"], neighbourhood, job)
        if len(own_cores) and not job.run(_all_united, parent, np.append(own_cores["label"], batch["label"])):
            both = concatenate([own_cores, batch]).sorted_by(PARTITION, job)
            component = _density(both, everything_is_core, None, job).component
            representative = np.empty(len(both), np.int64)
            representative[component] = both["label"]
            job.split(union_pairs, len(both), 2**18, parent, both["label"], representative[component])
    return others


@kernel
def _all_united(stop: Stop, parent: Ints, labels: Ints) -> bool:
    root, united = find(parent, labels[0]), True
    for label in labels:
        united &= find(parent, label) == root
    return united


def _in_order(rows: Rows, job: Job) -> Rows:
    return rows.sorted_by("id", job).sorted_by(PARTITION, job)


def _density(rows: Rows, neighbourhood: Neighbourhood, known_core: Mask | None, job: Job) -> Density:
    if len(rows) == 0:
        return Density(np.empty(0, np.bool_), np.empty(0, np.int64))
    weights = weight_units(rows.weights if neighbourhood.min_points else None, neighbourhood.min_points)
    rules = DensityRules(weights, neighbourhood.borders, neighbourhood.rho, known_core)
    with job.scope(), job.brief(len(rows) <= BRIEF_ROWS):
        return _index(rows, Purpose.density, neighbourhood, job).density(rules)


def _index(rows: Rows, purpose: Purpose, neighbourhood: Neighbourhood, job: Job) -> Index:
    """An index of rows that are in partition order."""
    request = Request(neighbourhood.space(rows), purpose, neighbourhood.eps, rows.partition_starts())
    return build_index(request, job)


def _queries(asking: Rows, indexed: Rows, neighbourhood: Neighbourhood) -> Queries:
    """Those of the asking rows whose partition the index has."""
    present, wanted = indexed.partitions[indexed.partition_starts()[:-1]], asking.partitions
    numbers = np.searchsorted(present, wanted).clip(max=len(present) - 1)
    rows = np.flatnonzero(present[numbers] == wanted)
    return Queries(neighbourhood.space(asking), rows, numbers[rows])


def _are_core(
    boundary: Rows, band: Rows, halo: Iterable[Rows], neighbourhood: Neighbourhood, job: Job
) -> Mask:
    totals = np.zeros(len(boundary), np.int64)
    need = weight_units(band.weights, neighbourhood.min_points).need
    waiting = np.arange(len(boundary))
    for batch in chain([band], halo) if len(boundary) else ():
        with job.scope():
            batch = batch.sorted_by(PARTITION, job)
            queries, found = _queries(boundary.select(waiting), batch, neighbourhood), totals[waiting]
            weights = weight_units(batch.weights, neighbourhood.min_points)
            _index(batch, Purpose.range, neighbourhood, job).add_weight_within(weights, queries, found)
            totals[waiting] = found
        waiting = waiting[found < need]
        if len(waiting) == 0:
            break
    return totals >= need


def _approach(boundary: Rows, cores: Rows, labels: Ints, neighbourhood: Neighbourhood, job: Job) -> None:
    """Let the boundary rows that are not core take a nearer one of `cores`, or an equally near one of smaller id."""
    waiting = np.flatnonzero(~boundary["core"])
    if not (neighbourhood.borders and len(waiting) and len(cores)):
        return
    queries = _queries(boundary.select(waiting), cores, neighbourhood)
    with job.scope():
        found, distances = _index(cores, Purpose.range, neighbourhood, job).nearest(queries)
    rows, ids = waiting[queries.rows], cores.ids[found]
    wins_tie = (distances == boundary["distance"][rows]) & (ids < boundary["nearest"][rows])
    better = (found >= 0) & ((distances < boundary["distance"][rows]) | wins_tie)
    for name, values in (("distance", distances), ("nearest", ids), ("label", labels[found])):
        boundary[name][rows[better]] = values[better]
