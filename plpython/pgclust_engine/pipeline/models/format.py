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
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pgclust_engine.algorithms import find_algorithm
from pgclust_engine.common import model_arrays
from pgclust_engine.common.contract import Algorithm, Model
from pgclust_engine.common.model_arrays import DamagedModel, require
from pgclust_engine.database.catalog import quoted_names
from pgclust_engine.database.reading.features import MAX_DIMS
from pgclust_engine.database.reading.geometry import Spatial
from pgclust_engine.database.reading.groups import Group
from pgclust_engine.database.reading.reader import PARTITION, Fitted
from pgclust_engine.database.writing.model_table import Entry
from pgclust_engine.kernels.arrays import Matrix
from pgclust_engine.pipeline.fit import Fit
from pgclust_engine.pipeline.preparation import Input
from pgclust_engine.pipeline.scaling import Scaling
from pgclust_engine.runtime.errors import NotSupported
from pgclust_engine.runtime.job import Job

FORMAT = 1
HEADER = "header"

_OWN = "model."
_TYPES = {"float8": np.dtype("<f8"), "int8": np.dtype("<i8")}
# The source may be a query, and its values may be secret. A model needs neither.
_NOT_STORED = ("source", "params")
_MAX_AXES = 8
# What Python takes to hold an array, or its type and shape.
_ARRAY_BYTES = 256


@dataclass(frozen=True)
class StoredModel:
    name: str
    algorithm: Algorithm[Any]
    # As the algorithm's SQL function passes them, with the features and the metric resolved.
    arguments: dict[str, Any]
    # None where no row told.
    dims: int | None
    reading: Fitted
    latitude_first: bool
    # The first `fitted` have clusters. The rest have only their scaling.
    partitions: list[Group]
    fitted: int
    scaling: Scaling | None
    fill: Matrix | None
    fits: list[Model]


def encode(fitted: Fit) -> dict[str, Entry]:
    given, reader = fitted.given, fitted.given.reader
    call, features = reader.call, reader.features
    assert features is not None
    call.job.phase("building the model")
    arguments = {name: value for name, value in call.arguments.values.items() if name not in _NOT_STORED}
    arguments["features"] = quoted_names(features.columns)
    arguments["metric"] = reader.metric.name
    if reader.key.columns and not reader.is_keyless:
        arguments["id_column"] = quoted_names(reader.key.columns)
    else:
        arguments["id_column"] = None
    grouping = reader.groupings.get(PARTITION)
    header = {
        "format": FORMAT,
        "algorithm": call.task,
        "arguments": arguments,
        "dimensions": features.dims,
        "srid": features.srid if isinstance(features, Spatial) else None,
        # Whether the caller listed the features the other way round than `arguments` does.
        "latitude_first": reader.listed_features != features.columns,
        "time_type": reader.time.type if reader.time else None,
        "partition_types": [column.type for column in grouping.columns] if grouping else [],
        # The column that `cluster_table` wrote with the same numbers: its name, and the identity of its mark.
        "labelled": None,
        "mark": None,
    }
    partitions = given.partitions if fitted.parts else []
    entries = {HEADER: Entry([header]), "partitions": Entry(partitions)}
    if given.constants:
        entries["unfitted"] = Entry(list(given.constants))
    if features.dims and (partitions or given.constants):
        arrays = _preparation(given, partitions, features.dims)
        entries |= {name: _pack([array], call.job) for name, array in arrays.items()}

    fits: list[Model] = []
    for part in fitted.parts:
        if part.clustering.model is None:
            raise NotSupported(f"{call.task} has no model with these arguments")
        model = part.clustering.model()
        call.job.reserve(model["labels"].nbytes + _ARRAY_BYTES * len(model), "the model")
        fits.append(
            {**model, "labels": fitted.numbers_of(part, model["labels"].astype(np.int64, copy=False))}
        )
        call.job.check()
    names = dict.fromkeys(name for model in fits for name in model)
    return entries | {_OWN + name: _pack([model.get(name) for model in fits], call.job) for name in names}


def _preparation(given: Input, partitions: list[Group], dims: int) -> dict[str, Matrix]:
    arrays: dict[str, Matrix] = {}
    constants = np.reshape(list(given.constants.values()), (-1, dims))
    if given.scaling is not None:
        arrays["mean"] = np.vstack([given.scaling.mean, constants])
        arrays["deviation"] = np.vstack([given.scaling.deviation, np.ones_like(constants)])
    if given.reader.missing == "mean":
        fill = np.vstack([*(given.means[group] for group in partitions), constants])
        # Infinity is as missing as NaN, and passes the checkers.
        arrays["fill"] = np.where(np.isnan(fill), math.inf, fill)
    return arrays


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
    header = read_header(entries)
    name, arguments, dims, srid = (
        header.get(key) for key in ("algorithm", "arguments", "dimensions", "srid")
    )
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
    reading = Fitted(srid, header.get("time_type"), types)
    return StoredModel(
        name,
        algorithm,
        arguments,
        dims,
        reading,
        latitude_first,
        partitions,
        fitted,
        scaling,
        fill,
        list(fits),
    )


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
