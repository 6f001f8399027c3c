"""All rows of a source in memory, in id order."""

import math
import sys
from contextlib import closing
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pgclust_engine.database.reading.geometry import NotOnlyPoints
from pgclust_engine.database.reading.keys import KeyTexts, repeated_id
from pgclust_engine.database.reading.reader import Chunk, Reader
from pgclust_engine.kernels.arrays import Floats, Ints
from pgclust_engine.kernels.sorting import stable_sort, take, take_in_place
from pgclust_engine.runtime.errors import LimitExceeded, NotSupported
from pgclust_engine.runtime.job import Job

# Each row may be a cluster of its own, and a cluster's number is an SQL integer.
MAX_ROWS = 2**31 - 1


@dataclass(frozen=True)
class Identities:
    """Ascending ids; for other keys, their ranks and texts."""

    ids: Ints
    keys: KeyTexts | None

    def __len__(self) -> int:
        return len(self.ids)

    def at(self, positions: Ints, job: Job) -> list[int] | list[str]:
        if self.keys is None:
            return self.ids[positions].tolist()  # type: ignore[no-any-return]
        texts = self.keys.parsed(job)
        return [texts[position] for position in positions.tolist()]

    def name(self, position: int) -> str:
        return f"id {self.ids[position]}" if self.keys is None else f'key "{self.keys.at(position)}"'


@dataclass
class Rows:
    identities: Identities
    features: NDArray[Any]
    weights: Floats | None
    times: Floats | None
    groups: dict[str, Ints]
    # The ids and well-known binary of each chunk, for a source that might differ at a second reading.
    shapes: list[tuple[Ints, list[bytes | None]]] = field(default_factory=list)


class _Growing:
    """An array that grows where it is, so that the rows are never held twice."""

    def __init__(self, like: NDArray[Any], expected_rows: int) -> None:
        # Memory that is taken at once comes in huge pages, and costs nothing until it is touched.
        self._array = np.empty((expected_rows, *like.shape[1:]), like.dtype)
        self._count = 0

    def append(self, values: NDArray[Any]) -> None:
        end = self._count + len(values)
        if self._array.shape[1:] != values.shape[1:]:
            # The rows so far were all NULL, and gave no length.
            self._array = np.full((self._count, *values.shape[1:]), math.nan, values.dtype)
        if end > len(self._array):
            self._array.resize((end, *values.shape[1:]), refcheck=False)
        self._array[self._count : end] = values
        self._count = end

    def finish(self) -> NDArray[Any]:
        self._array.resize((self._count, *self._array.shape[1:]), refcheck=False)
        return self._array


def read_rows(reader: Reader, takes_shapes: bool = False) -> Rows:
    job = reader.call.job
    job.phase("reading")
    held = job.budget.held
    try:
        rows = _collect(reader, job)
    except NotOnlyPoints:
        if not takes_shapes:
            raise NotSupported(
                f"{reader.call.task} cannot cluster lines or polygons",
                hint="Use dbscan, or take ST_Centroid or ST_PointOnSurface in the source query.",
            ) from None
        job.budget.held = held
        reader.read_as_shapes(keep=not (reader.source.relation and reader.source.relation.is_table))
        rows = _collect(reader, job)
    return _in_id_order(rows, reader, job)


def _arrays(chunk: Chunk) -> dict[str, NDArray[Any]]:
    named = {"ids": chunk.ids, "features": chunk.features, "weights": chunk.weights, "times": chunk.times}
    grouped = {f"group {name}": codes for name, codes in chunk.groups.items()}
    return {name: array for name, array in (named | grouped).items() if array is not None}


def _collect(reader: Reader, job: Job) -> Rows:
    growing: dict[str, _Growing] = {}
    keys = None if reader.key.is_number else KeyTexts()
    shapes = []
    count, array_bytes = 0, 0
    with closing(reader.chunks()) as chunks:
        for chunk in chunks:
            arrays = _arrays(chunk)
            count += len(chunk.ids)
            if count > MAX_ROWS:
                raise LimitExceeded(
                    f"the source has more than the limit of {MAX_ROWS} rows in memory",
                    hint="Fit a model on a sample, and label all rows with cluster_predict.",
                )
            need = count * sum(array[:1].nbytes for array in arrays.values()) - array_bytes
            if need > job.budget.free and chunk.done:
                job.budget.require((array_bytes + need) / chunk.done - array_bytes, "the rows")
            array_bytes += need
            job.reserve(
                need
                + sys.getsizeof(chunk.keys)
                + sum(len(shape or b"") + 41 for shape in chunk.shapes or ()),
                "the rows",
            )
            for name, array in arrays.items():
                if name not in growing:
                    expected = int(1.01 * count / chunk.done) if chunk.done else 0
                    growing[name] = _Growing(array, min(expected, job.budget.free * count // array_bytes))
                growing[name].append(array)
            if keys is not None and chunk.keys is not None:
                keys.append(chunk.keys, len(chunk.ids))
            if chunk.shapes is not None:
                shapes.append((chunk.ids, chunk.shapes))

    def whole(name: str, empty: NDArray[Any]) -> NDArray[Any]:
        return growing[name].finish() if name in growing else empty

    return Rows(
        Identities(whole("ids", np.empty(0, np.int64)), keys),
        whole("features", np.empty((0, 0))),
        whole("weights", np.empty(0)) if reader.weight else None,
        whole("times", np.empty(0)) if reader.time else None,
        {name: whole(f"group {name}", np.empty(0, np.int64)) for name in reader.groupings},
        shapes,
    )


def reorder(rows: Rows, order: Ints, job: Job) -> None:
    """Keep the given rows of everything but the identities."""
    rows.features = take_in_place(rows.features, order, job)
    rows.weights = None if rows.weights is None else take(rows.weights, order, job)
    rows.times = None if rows.times is None else take(rows.times, order, job)
    rows.groups = {name: take(codes, order, job) for name, codes in rows.groups.items()}


def _in_id_order(rows: Rows, reader: Reader, job: Job) -> Rows:
    ids = rows.identities.ids
    if not (ids[1:] >= ids[:-1]).all():
        job.phase("sorting")
        with job.reserve(24 * len(ids), "sorting the rows"):
            ids, order = stable_sort(ids, job)
            rows.identities = Identities(ids, rows.identities.keys)
            reorder(rows, order, job)
    if (repeated := ids[1:] == ids[:-1]).any():
        raise repeated_id(reader.key, rows.identities.name(int(repeated.argmax())))
    return rows
