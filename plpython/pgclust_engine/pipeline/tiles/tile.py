"""The two rounds of one tile: cluster it with its halo, then join its rim to the other tiles' core rows."""

import math
from collections.abc import Iterable
from itertools import chain
from typing import NamedTuple

import numpy as np

from pgclust_engine.common.contract import BORDER, CORE, NOISE
from pgclust_engine.kernels.arrays import Floats, Ints, Mask, Stop
from pgclust_engine.kernels.jit import kernel
from pgclust_engine.kernels.union_find import find, union_pairs
from pgclust_engine.neighbors.density import Density, DensityQuery, weight_units
from pgclust_engine.neighbors.grid import grid_density, suits_grid
from pgclust_engine.neighbors.kdtree import build_tree, nearest
from pgclust_engine.neighbors.tree_density import add_weight_within, tree_density
from pgclust_engine.pipeline.tiles.layout import Layout, Neighbourhood
from pgclust_engine.pipeline.tiles.records import (
    LABEL,
    Records,
    joined,
    partition_starts,
    partitions_of,
    records,
    select,
    sorted_by,
    weights_of,
)
from pgclust_engine.runtime.job import Job

# With more, nearly every row is near another tile.
MAX_TILED_DIMS = 8
BRIEF_ROWS = 2048


def rim_type(row_type: np.dtype[np.void]) -> np.dtype[np.void]:
    """A row near another tile, with the id and the component of the nearest core row found so far."""
    return np.dtype([*row_type.descr, ("core", "?"), ("label", "<i8"), ("nearest", "<i8"), ("gap", "<f8")])


class Tally(NamedTuple):
    """The weight, the rows and the smallest id of each component."""

    weight: Floats
    rows: Ints
    first_id: Ints
    partition: Ints

    @classmethod
    def empty(cls, count: int) -> "Tally":
        return cls(
            np.zeros(count), np.zeros(count, np.int64), np.full(count, 2**63 - 1), np.zeros(count, np.int64)
        )

    def add(self, rows: Records, labels: Ints) -> None:
        clustered, weights = labels >= 0, weights_of(rows)
        labels = labels[clustered]
        np.add.at(self.weight, labels, 1.0 if weights is None else weights[clustered])
        np.add.at(self.rows, labels, 1)
        np.minimum.at(self.first_id, labels, rows["id"][clustered])
        self.partition[labels] = partitions_of(rows)[clustered]


class Clustered(NamedTuple):
    # The rows whose component no other tile can change. Components are numbered from zero.
    labels: Records
    tally: Tally
    rim: Records


def cluster_tile(
    own: Records, halo: Iterable[Records], layout: Layout, tile: int, neighbourhood: Neighbourhood, job: Job
) -> Clustered:
    """`halo` comes in pieces, and is left unread once every row of the rim is core."""
    own = _in_order(own, job)
    # A row of the rim has its own tile's neighbours in the band.
    band = np.flatnonzero(layout.near_others(tile, own, 2))
    rim = band[layout.near_others(tile, select(own, band), 1)]
    known_core = np.zeros(len(own), np.bool_)
    known_core[rim] = _are_core(select(own, rim), select(own, band), halo, neighbourhood, job)

    density = _density(own, neighbourhood, known_core, job)
    used = np.zeros(len(own) + 1, np.bool_)
    used[density.component] = True
    labels = np.where(density.component >= 0, (np.cumsum(used) - 1)[density.component], -1)

    rim_rows = select(own, rim)
    columns = {name: rim_rows[name] for name in own.dtype.names or ()}
    state = records(rim_type(own.dtype), len(rim), **columns, core=density.core[rim], gap=math.inf)
    state["label"] = np.where(density.core[rim], labels[rim], -1)
    cores = band[density.core[band]]
    _approach(state, select(own, cores), labels[cores], neighbourhood, job)

    settled = np.ones(len(own), np.bool_)
    settled[rim] = density.core[rim]
    tally = Tally.empty(int(np.count_nonzero(used[:-1])))
    tally.add(own, np.where(settled, labels, -1))
    kinds = np.where(density.core, np.uint8(CORE), _kinds(labels))
    return Clustered(
        select(records(LABEL, len(own), id=own["id"], label=labels, kind=kinds), settled), tally, state
    )


def join_tile(
    rim: Records,
    foreign_cores: Iterable[Records],
    parent: Ints,
    neighbourhood: Neighbourhood,
    job: Job,
) -> Records:
    """Unite the components that touch. Returns the rim's rows that are not core, with their final label."""
    own_cores, others = select(rim, rim["core"]), select(rim, ~rim["core"])
    everything_is_core = Neighbourhood(
        neighbourhood.metric, neighbourhood.eps, neighbourhood.time_eps, 0, False
    )
    for piece in foreign_cores:
        _approach(others, piece := _in_order(piece, job), piece["label"], neighbourhood, job)
        if len(own_cores) and not job.run(_all_united, parent, np.append(own_cores["label"], piece["label"])):
            both = sorted_by(joined([own_cores, piece], rim.dtype), "partition", job)
            component = _density(both, everything_is_core, None, job).component
            representative = np.empty(len(both), np.int64)
            representative[component] = both["label"]
            job.split(
                union_pairs, len(both), 2**18, parent, np.array(both["label"]), representative[component]
            )
    return others


@kernel
def _all_united(stop: Stop, parent: Ints, labels: Ints) -> bool:
    root, united = find(parent, labels[0]), True
    for label in labels:
        united &= find(parent, label) == root
    return united


def rim_labels(rows: Records) -> Records:
    return records(LABEL, len(rows), id=rows["id"], label=rows["label"], kind=_kinds(rows["label"]))


def _kinds(labels: Ints) -> np.ndarray:
    return np.where(labels >= 0, np.uint8(BORDER), np.uint8(NOISE))


def _in_order(rows: Records, job: Job) -> Records:
    return sorted_by(sorted_by(rows, "id", job), "partition", job)


def _density(rows: Records, neighbourhood: Neighbourhood, known_core: Mask | None, job: Job) -> Density:
    if len(rows) == 0:
        return Density(np.empty(0, np.bool_), np.empty(0, np.int64))
    query = DensityQuery(
        neighbourhood.space(rows),
        partition_starts(partitions_of(rows)),
        neighbourhood.eps,
        weight_units(weights_of(rows) if neighbourhood.min_points else None, neighbourhood.min_points),
        neighbourhood.borders,
        neighbourhood.rho,
        known_core,
    )
    with job.scope(), job.brief(len(rows) <= BRIEF_ROWS):
        return (grid_density if suits_grid(query.space) else tree_density)(query, job)


class _Search:
    """A tree of some rows, in partition order, and those of the queries whose partition it has."""

    def __init__(self, rows: Records, queries: Records, neighbourhood: Neighbourhood, job: Job) -> None:
        space, partition = neighbourhood.space(rows), partitions_of(rows)
        starts = partition_starts(partition)
        self.spec = space.distance_spec(neighbourhood.eps)
        self.tree = build_tree(space.coords(job), self.spec, job, starts=starts, eps=neighbourhood.eps)
        self.coords = neighbourhood.space(queries).coords(job)
        present, wanted = partition[starts[:-1]], partitions_of(queries)
        roots = np.searchsorted(present, wanted).clip(max=len(present) - 1)
        self.queries = np.flatnonzero(present[roots] == wanted)
        self.roots = roots[self.queries]


def _are_core(
    rim: Records, band: Records, halo: Iterable[Records], neighbourhood: Neighbourhood, job: Job
) -> Mask:
    totals = np.zeros(len(rim), np.int64)
    need = weight_units(weights_of(band), neighbourhood.min_points).need
    waiting = np.arange(len(rim))
    for piece in chain([band], halo) if len(rim) else ():
        with job.scope():
            piece = sorted_by(piece, "partition", job)
            search = _Search(piece, select(rim, waiting), neighbourhood, job)
            found = totals[waiting]
            mass = weight_units(weights_of(piece), neighbourhood.min_points)
            add_weight_within(
                search.tree,
                search.spec,
                mass,
                neighbourhood.eps,
                search.coords,
                search.queries,
                search.roots,
                found,
                job,
            )
            totals[waiting] = found
        waiting = waiting[found < need]
        if len(waiting) == 0:
            break
    return totals >= need


def _approach(rim: Records, cores: Records, labels: Ints, neighbourhood: Neighbourhood, job: Job) -> None:
    """Let the rim's rows that are not core take a nearer one of `cores`, or an equally near one of smaller id."""
    waiting = np.flatnonzero(~rim["core"])
    if not (neighbourhood.borders and len(waiting) and len(cores)):
        return
    with job.scope():
        search = _Search(cores, select(rim, waiting), neighbourhood, job)
        found, gaps = nearest(
            search.tree,
            search.spec,
            search.coords,
            job,
            radius=neighbourhood.eps,
            rows=search.queries,
            roots=search.roots,
        )
    rows, ids = waiting[search.queries], cores["id"][found]
    better = (found >= 0) & (
        (gaps < rim["gap"][rows]) | ((gaps == rim["gap"][rows]) & (ids < rim["nearest"][rows]))
    )
    for name, values in (("gap", gaps), ("nearest", ids), ("label", labels[found])):
        rim[name][rows[better]] = values[better]
