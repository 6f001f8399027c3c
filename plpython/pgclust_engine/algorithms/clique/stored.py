"""Intervals and labelled units as a model."""

import numpy as np

from pgclust_engine.algorithms.clique.search import MAX_SUBSPACES
from pgclust_engine.algorithms.clique.units import MAX_CANDIDATES, Subspace, candidate_count
from pgclust_engine.common import model_arrays
from pgclust_engine.common.contract import Model
from pgclust_engine.kernels.arrays import Matrix


def build_model(subspaces: list[Subspace], edges: Matrix) -> Model:
    """Return the arrays to store."""
    numbers = {subspace: number for number, subspace in enumerate(subspaces)}
    nothing = np.empty(0, np.int64)
    return {
        "edges": edges,
        "axes": np.array([subspace.axis for subspace in subspaces], np.int64),
        "parents": np.array([numbers[s.parent] if s.parent else -1 for s in subspaces], np.int64),
        "offsets": np.cumsum([0, *(len(subspace.keys) for subspace in subspaces)]),
        "keys": np.concatenate([nothing, *(subspace.keys for subspace in subspaces)]),
        "labels": np.concatenate([nothing, *(subspace.labels for subspace in subspaces)]),
    }


def stored_units(model: Model, dims: int) -> tuple[list[Subspace], Matrix]:
    """Read and check the subspaces and the intervals' edges."""
    labels = model_arrays.labels(model)
    edges = model_arrays.floats(model, "edges", (dims, None), finite=False)
    radix, axes = edges.shape[1], model_arrays.indexes(model, "axes", (None,), dims)
    ascends = radix > 1 and (edges[:, 1:] >= edges[:, :-1]).all()
    model_arrays.require(ascends, 'Array "edges" does not ascend.')
    model_arrays.require(len(axes) <= MAX_SUBSPACES, "There are too many subspaces.")
    parents = model_arrays.indexes(model, "parents", axes.shape, len(axes), optional=True)
    offsets = model_arrays.offsets(model, "offsets", len(labels), len(axes))
    keys = model_arrays.indexes(model, "keys", labels.shape, MAX_CANDIDATES)
    subspaces: list[Subspace] = []
    for number, (axis, above) in enumerate(zip(axes.tolist(), parents.tolist(), strict=True)):
        follows_parent = above < number and (above < 0 or axes[above] < axis)
        model_arrays.require(follows_parent, "A subspace precedes its parent.")
        parent, units = subspaces[above] if above >= 0 else None, slice(offsets[number], offsets[number + 1])
        fitting = len(keys[units]) and keys[units].max() < candidate_count(parent, radix) <= MAX_CANDIDATES
        model_arrays.require(fitting, "A subspace's units do not fit its parent's.")
        subspaces.append(Subspace(parent, axis, keys[units], radix, labels[units]))
    return subspaces, edges
