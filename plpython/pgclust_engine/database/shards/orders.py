"""What a server tells a shard about its rows. Both sides use this module, and the shard checks all that it is told."""

import math
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from pgclust_engine.common.arguments import Arguments
from pgclust_engine.database.catalog import Column
from pgclust_engine.database.reading.features import Arrays, Cubes, Embeddings, Features, Scalars
from pgclust_engine.database.reading.reader import Reader
from pgclust_engine.database.shards.messages import Message, encode
from pgclust_engine.kernels.arrays import Mask
from pgclust_engine.neighbors.space import Metric
from pgclust_engine.pipeline.preparation import usable_rows
from pgclust_engine.pipeline.rows import TIME, WEIGHT, Layout, Rows
from pgclust_engine.pipeline.schema import MAX_DIMS, out_of_range
from pgclust_engine.pipeline.tiles.tile import MAX_TILED_DIMS
from pgclust_engine.pipeline.tiles.tiling import FeatureRanges, Neighbourhood
from pgclust_engine.runtime.job import Job

_Kind = type[Arrays | Embeddings | Cubes]
_VECTORS: dict[str, _Kind] = {"arrays": Arrays, "embeddings": Embeddings, "cubes": Cubes}


@dataclass(frozen=True)
class RowFormat:
    """The columns that a step is handed."""

    dims: int
    metric: Metric
    weighted: bool
    timed: bool = False
    # "scalars", or the kind of the one column of vectors, with its name and its type.
    kind: str = "scalars"
    name: str = ""
    type: str = ""

    @classmethod
    def of(cls, reader: Reader) -> "RowFormat":
        """Describe the rows of a reader that knows its dimensions."""
        schema, features = reader.schema, reader.features
        kind = next((name for name, vectors in _VECTORS.items() if isinstance(features, vectors)), "scalars")
        roles = bool(schema.weight_column), bool(schema.time_column)
        return cls(schema.dims or 0, schema.metric, *roles, kind, *schema.column_of(0))

    @property
    def roles(self) -> list[str]:
        """The columns that follow the id and the features."""
        return [WEIGHT] * self.weighted + [TIME] * self.timed

    @property
    def layout(self) -> Layout:
        roles = [(name, "<f8") for name in self.roles]
        return np.dtype([("id", "<i8"), ("features", "<f8", (self.dims,)), *roles])

    def features(self) -> Features:
        """Return what decodes the features."""
        column = Column(self.name, self.type, None, "", False, False, "")
        features = _VECTORS[self.kind](column) if self.kind in _VECTORS else Scalars([column] * self.dims)
        features.dims = self.dims
        return features

    def regular(self, rows: Rows, job: Job) -> Mask:
        """Return which rows need neither a warning nor an error."""
        fine = usable_rows(rows, self.metric is Metric.cosine, job)
        for _, _, outside in out_of_range(rows, self.metric):
            fine &= ~outside
        return fine if rows.times is None else fine & (np.abs(rows.times) <= 2.0**63)


def birch_fields(form: RowFormat) -> dict[str, Any]:
    """Return the fields with which each order for `birch_step` describes the rows."""
    described = {"kind": form.kind, "name": form.name, "type": form.type, "dims": form.dims}
    return described | {"weighted": form.weighted, "spherical": form.metric is Metric.cosine}


def read_birch_fields(given: Arguments) -> RowFormat:
    """Read what `birch_fields` wrote."""
    dims, weighted = given.integer("dims", 1, MAX_DIMS), given.boolean("weighted")
    metric = Metric.cosine if given.boolean("spherical") else Metric.euclidean
    kind = given.choice("kind", ["scalars", *_VECTORS])
    return RowFormat(dims, metric, weighted, False, kind, given.text("name"), given.text("type"))


def tile_order(
    form: RowFormat, tiling: FeatureRanges, sample_share: float, halo: Rows | None, tile: int
) -> bytes:
    """Make an order for `tile_step`. Without a halo it asks for the tile's boundary rows, and with one for clusters."""
    fields = asdict(tiling.neighbourhood) | {"metric": form.metric.name, "feature": tiling.feature}
    fields |= {"dims": form.dims, "weight": form.weighted, "time": form.timed}
    fields |= {"tile": tile, "sample_share": sample_share, "cluster": halo is not None}
    packed = np.empty(0) if halo is None else halo.pack()
    return encode(fields, ranges=np.array(tiling.ranges, "<f8"), halo=packed)


def read_tile_order(message: Message) -> tuple[RowFormat, FeatureRanges]:
    """Read the rows' format and the tiling from a `tile_order`."""
    given = Arguments(message.fields)
    metric = Metric[given.choice("metric", [name for name in Metric.__members__ if name != "cosine"])]
    dims = given.integer("dims", *((2, 2) if metric.in_metres else (1, MAX_TILED_DIMS)))
    form = RowFormat(dims, metric, given.boolean("weight"), given.boolean("time"))
    eps, time_eps = given.number("eps", 0), given.number("time_eps", 0) if form.timed else math.inf
    min_points, borders = given.integer("min_points", 1), given.boolean("borders")
    neighbourhood = Neighbourhood(metric, eps, time_eps, min_points, borders, given.number("rho", 0))
    ranges = [(low, high) for low, high in message.array("ranges", "(2,)<f8").tolist()]
    return form, FeatureRanges(neighbourhood, given.integer("feature", 0, dims - 1), ranges)
