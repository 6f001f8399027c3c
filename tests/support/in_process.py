"""The pipeline without a database: rows from arrays, and a store and a file in memory."""

import io
import json
from dataclasses import replace

import numpy as np

from pgclust_engine.algorithms import find_algorithm
from pgclust_engine.common.arguments import Arguments
from pgclust_engine.pipeline.dataset import prepare
from pgclust_engine.pipeline.disk.store import Spill
from pgclust_engine.pipeline.fit import number_clusters
from pgclust_engine.pipeline.keys import Keys
from pgclust_engine.pipeline.partitions import Wanted, run_algorithm
from pgclust_engine.pipeline.reading import read_rows
from pgclust_engine.pipeline.rounding import RoundingWatch
from pgclust_engine.pipeline.rows import Rows
from pgclust_engine.pipeline.schema import FeatureColumn, Schema
from pgclust_engine.runtime.job import Host

KINDS = ("noise", "core", "border", "member", "skipped")


class ArraySource:
    """A `RowSource`. `keys` are in the rows' order; other keywords are columns of `Rows` or fields of `Schema`."""

    done, met_shapes = None, False

    def __init__(self, features, ids=None, keys=None, batch_rows=97, **given):
        features = np.asarray(features)
        self._keys, self._batch_rows = keys, batch_rows
        self._columns = {"id": np.arange(1, len(features) + 1) if ids is None else ids, "features": features}
        for name in ("weight", "time", "partition"):
            if (values := given.pop(name, None)) is not None:
                self._columns[name] = np.asarray(values, np.int64 if name == "partition" else float)
        kind = "float4" if features.dtype == np.float32 else "float8"
        columns = [FeatureColumn(f"x{axis}", kind) for axis in range(features.shape[1])]
        roles = {f"{name}_column": name for name in ("weight", "time") if name in self._columns}
        self.schema = Schema(["id"], columns, features.shape[1], **roles, **given)
        self.rounding = RoundingWatch(self.schema, Arguments({}))

    def batches(self):
        for start in range(0, max(len(self._columns["id"]), 1), self._batch_rows):
            part = slice(start, start + self._batch_rows)
            rows = Rows({name: values[part].copy() for name, values in self._columns.items()})
            if self._keys:
                rows.keys = Keys(start + 1).append(json.dumps(self._keys[part]), len(rows))
            yield rows

    def groups(self, column):
        return (
            [(str(n),) for n in range(self._columns[column].max() + 1)] if column in self._columns else [()]
        )

    def expressions(self):
        return tuple(column.name for column in self.schema.feature_columns)


class ListSpill(Spill):
    def __init__(self, blocks):
        self._blocks, self._rest = blocks, iter(blocks)
        self.advance()

    def fetch(self, first):
        self._rest = iter(self._blocks) if first else self._rest
        return next(self._rest, None)

    def close(self):
        self._blocks = self._rest = None


class ListStore:
    def spill(self, blocks, *, sort):
        copied = [(group, number, bytes(data)) for group, number, data in blocks]
        return ListSpill(sorted(copied, key=lambda block: block[:2]) if sort else copied)


class MemoryFile(io.BytesIO):
    def append(self, data):
        self.seek(0, io.SEEK_END)
        self.write(data)

    def read(self, start, size):
        return self.getvalue()[start : start + size]


class Listener(Host):
    """Keeps the messages of a job."""

    def __init__(self):
        self.lines, self.warnings = [], []

    def debug(self, message):
        self.lines.append(message)

    def warn(self, message, detail, hint):
        self.warnings.append((message, detail))


def arguments_of(algorithm, **given):
    """The arguments that the algorithm's SQL function would pass."""
    declared = find_algorithm(algorithm).signatures[0].arguments
    return {argument.name: argument.default for argument in declared} | {"options": {}} | given


def parameters_of(algorithm, **given):
    return find_algorithm(algorithm).parse(Arguments(arguments_of(algorithm, **given)))


def in_memory(algorithm, source, job, wanted=None, **given):
    """The `Clusters` of a whole call."""
    prepared = prepare(read_rows(source, job), source, job)
    parts = run_algorithm(
        find_algorithm(algorithm), prepared.data, parameters_of(algorithm, **given), wanted or Wanted(), job
    )
    return number_clusters(prepared, parts, job)


def table(results, measures=False):
    """(id or key, cluster or None, kind) for each entry, as a function returns them."""
    found = []
    for batch in (batch for result in results for batch in replace(result, notes=None).batches()):
        names = batch.ids.tolist() if batch.keys is None else json.loads(batch.keys.lists[0])
        columns = [
            names,
            [None if n < 0 else n for n in batch.clusters.tolist()],
            [KINDS[k] for k in batch.kinds],
        ]
        columns += [np.nan_to_num(values, nan=-1).tolist() for values in batch.measures.values() if measures]
        found += zip(*columns, strict=True)
    return found
