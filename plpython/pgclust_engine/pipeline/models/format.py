"""What a model holds, as entries of its table.

header        one object: the format's version, the algorithm, its arguments, and the shape of the features
partitions    each partition's values, as text
unfitted      the same for further partitions, whose rows were all zero vectors once standardized; if there are any
mean, deviation, fill   arrays with a row for each of both, for `standardize` and for `missing => 'mean'`
model.NAME    the algorithm's array NAME, for each of its fits: one per partition, or one for all

An array entry lists the type and shape of each array, or null for none, and holds their bytes in little-endian order.
"""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pgclust_engine.algorithms import find_algorithm
from pgclust_engine.common import model_arrays
from pgclust_engine.common.contract import Algorithm, Model
from pgclust_engine.common.model_arrays import DamagedModel, require
from pgclust_engine.kernels.arrays import Bytes, Matrix
from pgclust_engine.pipeline.fit import Fit
from pgclust_engine.pipeline.scaling import Scaling
from pgclust_engine.pipeline.schema import MAX_DIMS, Group
from pgclust_engine.runtime.errors import NotSupported
from pgclust_engine.runtime.job import Job

FORMAT = 1
HEADER = "header"

_OWN = "model."
_TYPES = {"float8": np.dtype("<f8"), "int8": np.dtype("<i8")}
_MAX_AXES = 8
# What Python takes to hold an array, or its type and shape.
_ARRAY_BYTES = 256


@dataclass(frozen=True)
class Entry:
    """A named part of a model: a JSON list, and some bytes."""

    items: list[Any]
    data: Bytes = field(default_factory=lambda: np.empty(0, np.uint8))


@dataclass(frozen=True)
class FittedColumns:
    """How a model's rows were read, so that new rows are read alike."""

    srid: int | None
    # The type of the time column and of each partition column, where the model says.
    time_type: str | None
    partition_types: Sequence[str]
    # Whether the caller listed the features the other way round than the model's arguments do.
    latitude_first: bool


@dataclass(frozen=True)
class StoredModel:
    """A model as it was read, with its entries checked. Each algorithm checks its own arrays."""

    algorithm: Algorithm[Any]
    # As the algorithm's SQL function passes them, with the features and the metric resolved.
    arguments: dict[str, Any]
    # None where no row told.
    dims: int | None
    columns: FittedColumns
    # The first `fitted` have clusters. The rest have only their scaling.
    partitions: list[Group]
    fitted: int
    scaling: Scaling | None
    means: Matrix | None
    fits: list[Model]


def encode(
    fit: Fit, algorithm: str, arguments: dict[str, Any], columns: FittedColumns, job: Job
) -> dict[str, Entry]:
    """Turn a fit into the entries of a model."""
    job.phase("building the model")
    preparation = fit.preparation
    header = {
        "format": FORMAT,
        "algorithm": algorithm,
        "arguments": arguments,
        "dimensions": preparation.schema.dims,
        **asdict(columns),
        # The column that `cluster_table` wrote with the same numbers: its name, and the identity of its mark.
        "labelled": None,
        "mark": None,
    }
    # An algorithm that takes partitions has one part for all of them.
    fitted = len(fit.prepared.data.bounds) - 1 if fit.prepared and fit.parts else len(fit.parts)
    groups = list(map(list, preparation.groups))
    entries = {HEADER: Entry([header]), "partitions": Entry(groups[:fitted])}
    if unfitted := groups[fitted:]:
        entries["unfitted"] = Entry(unfitted)
    if preparation.groups and preparation.scaling is not None:
        entries |= {name: _pack([array], job) for name, array in preparation.scaling._asdict().items()}
    if preparation.groups and preparation.means is not None:
        # Infinity is as missing as NaN, and passes the checkers.
        entries["fill"] = _pack([np.where(np.isnan(preparation.means), math.inf, preparation.means)], job)

    fits: list[Model] = []
    for part in fit.parts:
        if (model := part.model) is None:
            raise NotSupported(f"{algorithm} has no model with these arguments")
        job.reserve(model["labels"].nbytes + _ARRAY_BYTES * len(model), "the model")
        fits.append({**model, "labels": fit.numbers_of(part, model["labels"].astype(np.int64, copy=False))})
        job.check()
    names = dict.fromkeys(name for model in fits for name in model)
    return entries | {_OWN + name: _pack([model.get(name) for model in fits], job) for name in names}


def _pack(arrays: Sequence[NDArray[Any] | None], job: Job) -> Entry:
    items: list[Any] = []
    flat = []
    for array in arrays:
        if array is None:
            items.append(None)
            continue
        kind = "float8" if array.dtype.kind == "f" else "int8"
        items.append([kind, *array.shape])
        flat.append(np.ascontiguousarray(array, _TYPES[kind]).reshape(-1).view(np.uint8))
    if len(flat) == 1:
        return Entry(items, flat[0])
    job.reserve(sum(map(len, flat)), "the model")
    return Entry(items, np.concatenate(flat))


def read_header(entries: dict[str, Entry]) -> dict[str, Any]:
    """Return a model's header, unless it is of a later format."""
    items = entries[HEADER].items if HEADER in entries else []
    require(len(items) == 1 and isinstance(items[0], dict), "The header is missing.")
    header: dict[str, Any] = items[0]
    require(_is_count(header.get("format")) and header["format"] > 0, "The header has no format version.")
    if header["format"] > FORMAT:
        raise NotSupported(
            f"model has format {header['format']}, but this pgclust reads formats up to {FORMAT}",
            hint="Upgrade pgclust, or fit the model again.",
        )
    return header


def decode(entries: dict[str, Entry], job: Job) -> StoredModel:
    """Read a model from its entries. Users can edit those, so each is checked."""
    header = read_header(entries)
    name, arguments, dims, srid = map(header.get, ("algorithm", "arguments", "dimensions", "srid"))
    if not isinstance(name, str) or not isinstance(arguments, dict):
        raise DamagedModel("The header lacks the algorithm or its arguments.")
    algorithm = find_algorithm(name)
    require(algorithm.has_model, f"The header names {name}, which has no model.")
    require(srid is None or _is_count(srid), "The header's SRID is not a number.")

    require("partitions" in entries, "The list of partitions is missing.")
    fitted = len(entries["partitions"].items)
    listed = entries["partitions"].items + (entries["unfitted"].items if "unfitted" in entries else [])
    require(all(map(_is_group, listed)), "A partition is not a list of texts.")
    partitions = [tuple(group) for group in listed]
    require(len(set(partitions)) == len(partitions), "A partition is listed twice.")
    has_dims = dims is not None and _is_count(dims) and 0 < dims <= MAX_DIMS
    require(has_dims or (dims is None and not partitions), "The header lacks the number of dimensions.")

    def per_partition(entry: str, low: float = -math.inf, finite: bool = True) -> Matrix:
        array = _unpack(entries, entry, 1, job)[0]
        found = {} if array is None else {entry: array}
        return model_arrays.floats(found, entry, (len(partitions), dims), low, finite=finite)

    scaling = fill = None
    if partitions and (arguments.get("standardize") or "mean" in entries):
        scaling = Scaling(per_partition("mean"), per_partition("deviation", math.ulp(0)))
    if "fill" in entries:
        fill = per_partition("fill", finite=False)

    fit_count = min(fitted, 1) if algorithm.takes_partitions else fitted
    job.reserve(_ARRAY_BYTES * fit_count * len(entries), "the model")
    fits: list[dict[str, NDArray[Any]]] = [{} for _ in range(fit_count)]
    for entry in (entry for entry in entries if entry.startswith(_OWN)):
        for model, array in zip(fits, _unpack(entries, entry, fit_count, job), strict=True):
            if array is not None:
                model[entry.removeprefix(_OWN)] = array
    # Entries that a model may lack.
    types, latitude_first = header.get("partition_types", []), header.get("latitude_first") is True
    require(isinstance(types, list), "The header's partition types are not a list.")
    columns = FittedColumns(srid, header.get("time_type"), types, latitude_first)
    return StoredModel(algorithm, arguments, dims, columns, partitions, fitted, scaling, fill, list(fits))


def _unpack(entries: dict[str, Entry], name: str, count: int, job: Job) -> list[NDArray[Any] | None]:
    require(name in entries, f'Entry "{name}" is missing.')
    items, data = entries[name].items, entries[name].data
    require(len(items) == count, f'Entry "{name}" lists {len(items)} arrays, not {count}.')
    arrays: list[NDArray[Any] | None] = []
    start = 0
    for item in items:
        if item is None:
            arrays.append(None)
            continue
        require(_is_layout(item), f'Entry "{name}" has an invalid type or shape.')
        end = start + 8 * math.prod(item[1:])
        require(end <= len(data), f'Entry "{name}" has too few bytes.')
        kind = _TYPES[item[0]]
        arrays.append(data[start:end].view(kind).astype(kind.newbyteorder("="), copy=False).reshape(item[1:]))
        start = end
        job.check()
    require(start == len(data), f'Entry "{name}" has too many bytes.')
    return arrays


def _is_count(value: object) -> bool:
    return type(value) is int and 0 <= value < 2**40


def _is_group(value: object) -> bool:
    return isinstance(value, list) and all(isinstance(text, str | None) for text in value)


def _is_layout(item: object) -> bool:
    if not (isinstance(item, list) and 0 < len(item) <= _MAX_AXES and item[0] in list(_TYPES)):
        return False
    # NumPy refuses an empty array too, if its other axes are huge.
    return all(map(_is_count, item[1:])) and _is_count(math.prod(max(length, 1) for length in item[1:]))
