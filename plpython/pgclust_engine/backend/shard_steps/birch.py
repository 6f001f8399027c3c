"""What a shard does for birch(): one pass over one portion of its rows, which PostgreSQL hands it packed."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from pgclust_engine.algorithms.birch.passes import Batches
from pgclust_engine.algorithms.birch.seeds import Refinement, Seeds
from pgclust_engine.algorithms.birch.storage import EXPONENTS, serialize
from pgclust_engine.algorithms.birch.summary import parse_settings
from pgclust_engine.algorithms.birch.tree import CFTree
from pgclust_engine.backend import codec as packed
from pgclust_engine.backend.shard_steps.serving import decoding, packed_ids, serve
from pgclust_engine.common.arguments import Arguments
from pgclust_engine.database.catalog import Column
from pgclust_engine.database.reading.features import MAX_DIMS, Arrays, Cubes, Embeddings, Features, Scalars
from pgclust_engine.database.shards.messages import Message, encode, require
from pgclust_engine.kernels.arrays import Mask
from pgclust_engine.pipeline.disk.birch import piece_of, with_labels
from pgclust_engine.pipeline.disk.buckets import skipped_labels
from pgclust_engine.pipeline.scaling import Scaling, apply_scaling, measure
from pgclust_engine.pipeline.tiles.records import (
    Records,
    record_type,
    records,
    select,
    sorted_by,
    weights_of,
)
from pgclust_engine.runtime.job import Job

VECTORS: dict[str, type[Arrays | Embeddings | Cubes]] = {
    "arrays": Arrays,
    "embeddings": Embeddings,
    "cubes": Cubes,
}
# PostgreSQL's arrays of the rows, their bytes, and the forms that they take here.
COPIES = 7


@dataclass(frozen=True)
class RowFormat:
    # "scalars", or a key of VECTORS.
    kind: str
    # The first feature column's.
    name: str
    type: str
    dims: int
    weighted: bool
    spherical: bool

    @property
    def dtype(self) -> np.dtype[np.void]:
        return record_type(self.dims, ["weight"] * self.weighted)

    def order(self, step: str, fields: dict[str, Any], **arrays: np.ndarray) -> bytes:
        return encode({**asdict(self), **fields, "step": step}, **arrays)

    @classmethod
    def parse(cls, given: Arguments) -> "RowFormat":
        return cls(
            given.choice("kind", ["scalars", *VECTORS]),
            given.text("name"),
            given.text("type"),
            given.integer("dims", 1, MAX_DIMS),
            given.boolean("weighted"),
            given.boolean("spherical"),
        )

    def rows(self, columns: list[Any], job: Job) -> Records:
        """In id order."""
        column = Column(self.name, self.type, None, "", False, False, "")
        features: Features = (
            VECTORS[self.kind](column) if self.kind in VECTORS else Scalars([column] * self.dims)
        )
        features.dims = self.dims
        names = ["id", *(field.name for field in features.fields()), *["weight"] * self.weighted]
        require(len(columns) == len(names))
        ids = packed_ids(columns[0])
        if not len(ids):
            return np.empty(0, self.dtype)
        job.reserve(COPIES * len(ids) * self.dtype.itemsize, "a piece of the shard")
        batch = dict(zip(names, columns, strict=True))
        with decoding():
            require(all(packed.split(raw)[0] == len(ids) for name, raw in batch.items() if name != "vector"))
            matrix = features.decode(batch | {"count": len(ids)}, lambda row: f"row with id {ids[row]}")
            weights = packed.unpack(batch["weight"], np.float64, np.nan) if self.weighted else None
            rows = records(self.dtype, len(ids), id=ids, features=matrix, weight=weights)
        return sorted_by(rows, "id", job)

    def regular(self, rows: Records, job: Job) -> Mask:
        """The rows that need neither a warning nor an error."""
        fine = np.ones(len(rows), np.bool_)
        for part in job.slices(len(rows), self.dims):
            features = rows["features"][part]
            fine[part] = np.isfinite(features).all(axis=1) & (
                features.any(axis=1) if self.spherical else True
            )
        if self.weighted:
            fine &= (rows["weight"] >= 0) & (rows["weight"] < np.inf)
        return fine


def birch_step(order: bytes | None, columns: list[Any] | None) -> bytes:
    with np.errstate(all="ignore"):
        return serve("birch", _answer, order, columns)


def _answer(message: Message, columns: list[Any], job: Job) -> bytes:
    given = Arguments(message.fields)
    step, form = (
        given.choice("step", ("measure", "grow", "refine", "survey", "label")),
        RowFormat.parse(given),
    )
    every = form.rows(columns, job)
    regular = form.regular(every, job)
    irregular, rows = select(every, ~regular), every if regular.all() else select(every, regular)
    if step == "measure":
        return _measured(rows, job)

    if given.boolean("standardize"):
        mean, deviation = (message.array(name, "<f8")[None] for name in Scaling._fields)
        require(mean.size == deviation.size == form.dims and not form.spherical)
        apply_scaling(rows["features"], Scaling(mean, deviation), np.array([0, len(rows)]), job)
        require(form.regular(rows, job).all())
    piece = piece_of(rows, form.spherical, job)
    passes = Batches(lambda: [piece] * bool(len(rows)), given.number("heaviest", 0), job)
    require(piece.weights is None or piece.weights.max(initial=0) <= passes.heaviest)
    if step == "grow":
        ids = every["id"]
        drawn = np.random.default_rng(0).random(len(ids)) < given.number("sample_share", 0, 1)
        # Only what is amiss with a skipped row travels.
        features = irregular["features"]
        features[:] = np.where(np.isfinite(features), features != 0, np.nan)
        tree = np.frombuffer(_tree(passes, form.dims, given, job), np.uint8)
        repeated = ids[1:][ids[1:] == ids[:-1]][:1]
        return encode({}, tree=tree, irregular=irregular, sample=ids[drawn], repeated=repeated)

    seeds = _seeds(message, form, job)
    if step == "refine":
        passes.refine(refinement := Refinement(seeds))
        return encode({}, weight=refinement.totals.weight, pull=refinement.totals.pull)
    if step == "survey":
        passes.survey(seeds)
        return encode({}, census=passes.census.sums)
    labelled = with_labels(piece, seeds, 0, job)
    return encode({}, labels=labelled, skipped=skipped_labels(irregular["id"], labelled.dtype))


def _measured(rows: Records, job: Job) -> bytes:
    weights = weights_of(rows)
    heaviest = 0.0 if weights is None else float(weights.max(initial=0))
    # In units of the heaviest, so that the sum stays in range.
    total = float((weights / heaviest).sum()) if weights is not None and heaviest else len(rows)
    scaling = measure(rows["features"], weights, np.array([0, len(rows)]), job)
    return encode({}, weights=np.array([heaviest, total]), **scaling._asdict())


def _tree(passes: Batches, dims: int, given: Arguments, job: Job) -> bytes:
    tree = CFTree(dims, parse_settings(given, given), job)
    passes.grow(tree)
    return serialize(tree.summary()) if len(tree) else b""


def _seeds(message: Message, form: RowFormat, job: Job) -> Seeds:
    centres, limits = message.array("centres", "<f8"), message.array("limits", "<f8")
    require(
        0 < len(centres) == len(limits) * form.dims and np.isfinite(centres).all() and (limits >= 0).all()
    )
    job.reserve(8 * centres.nbytes + 128 * len(limits), "the centres")
    exponent = Arguments(message.fields).integer("exponent", EXPONENTS[0], EXPONENTS[-1])
    return Seeds(centres.reshape(-1, form.dims), limits, form.spherical, exponent)
