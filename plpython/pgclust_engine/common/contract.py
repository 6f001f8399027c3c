"""What every algorithm receives and returns.

Each module of `algorithms/` defines an `ALGORITHM`, and is callable from SQL under the module's name.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Generic, Protocol, TypeVar, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from pgclust_engine.common.arguments import Arguments
from pgclust_engine.common.signature import Signature
from pgclust_engine.kernels.arrays import Bytes, Floats, Ints, Matrices, Matrix
from pgclust_engine.neighbors.density import IndexJoin
from pgclust_engine.neighbors.space import Metric, Space
from pgclust_engine.runtime.errors import UserError
from pgclust_engine.runtime.job import Job

Values = TypeVar("Values")
Parameters = TypeVar("Parameters")

# The order of the names in sql/wrapper.sql.j2.
KINDS = ("noise", "core", "border", "member", "skipped")
NOISE, CORE, BORDER, MEMBER, SKIPPED = range(len(KINDS))

_TINY_ROWS, _TINY_FEATURES = 128, 3


@dataclass(frozen=True)
class Rounding:
    """Features that lost digits on their way to float8, where that may matter."""

    # The most by which a distance can be off.
    error: float
    # To raise if that could change the result.
    refusal: UserError


@dataclass(frozen=True)
class Dataset:
    """The rows to cluster, ordered by partition and then by id, so the smallest id is the first row."""

    space: Space
    # Each dimension as an SQL expression over the source's columns.
    names: tuple[str, ...] = ()
    weights: Floats | None = None
    # Partition p is rows starts[p] to starts[p + 1], and is never empty. None: there is one.
    starts: Ints | None = None
    # Lines and polygons have no features: only `join` knows their distances.
    shapes: bool = False
    # PostgreSQL's self-join over these rows. Absent without a database.
    join: IndexJoin | None = None
    # Microseconds since 2000, with a time_column. The space has them only if there is a time_eps too.
    times: Floats | None = None
    # Only for an algorithm that `checks_rounding`. Any other call has been refused.
    rounding: Rounding | None = None
    # Only where these are some of the rows, whose positions do not tell which has the smallest id.
    ids: Ints | None = None

    def __len__(self) -> int:
        return len(self.space)

    @property
    def metric(self) -> Metric:
        """The metric of the space."""
        return self.space.metric

    @property
    def bounds(self) -> Ints:
        """`starts`, also where there is only one partition."""
        return np.array([0, len(self)]) if self.starts is None else self.starts

    @property
    def is_tiny(self) -> bool:
        """Whether there are so few rows and features that a trip to a worker takes longer than most kernels do."""
        return len(self) <= _TINY_ROWS and self.space.features.shape[1] <= _TINY_FEATURES

    def matrix(self, job: Job) -> Matrix:
        """The features in float64. It may be the features themselves, so do not write to it."""
        features = self.space.features
        if features.dtype != np.float64:
            job.reserve(8 * features.size, "the features in float8")
        return np.ascontiguousarray(features, np.float64)

    def row_weights(self) -> Floats:
        """Return the weights, which are 1 where none were given."""
        return np.ones(len(self)) if self.weights is None else self.weights

    def partition(self, number: int, count: int = 1) -> "Dataset":
        """Return the rows of one partition, or of `count` partitions from that one on."""
        if self.starts is None:
            return self
        rows = slice(int(self.starts[number]), int(self.starts[number + count]))
        starts = None if count == 1 else self.starts[number : number + count + 1] - rows.start
        weights, times = (None if values is None else values[rows] for values in (self.weights, self.times))
        space, join = self.space.select(rows), None if self.join is None else self.join.select(rows)
        return replace(self, space=space, weights=weights, times=times, starts=starts, join=join)


@dataclass(frozen=True)
class _Column(Generic[Values]):
    values: Values


class Labels(_Column[Ints]):
    """A table column of the algorithm's labels. Users see the final cluster numbers, or NULL."""


class RowNumbers(_Column[Ints]):
    """A table column `x` of rows of the dataset. Users see `x_id` and `x_key`, or for "row" `id` and `key`."""


class Positions(_Column[Matrix]):
    """A table column of points in feature space. Users see them in the units before `standardize`."""


class Lengths(_Column[Matrix]):
    """A table column of extents along each feature. Users see them in the units before `standardize`."""


class Covariances(_Column[Matrices]):
    """A table column of covariance matrices. Users see them in the units before `standardize`."""


# Columns of equal length. In plain arrays NaN is NULL, and a row of a matrix is an array.
Table = Mapping[str, Labels | RowNumbers | Positions | Lengths | Covariances | NDArray[Any] | list[Any]]
Model = Mapping[str, NDArray[np.float64] | NDArray[np.int64]]


@dataclass(frozen=True)
class Clustering:
    """What an algorithm returns: a label for each row, and whatever else it found."""

    # -1 for noise, else any number that is not much larger than the number of rows or of model entries.
    # `numbering` turns them into cluster numbers.
    labels: Ints
    # None: MEMBER or NOISE, by the label.
    kinds: Bytes | None = None
    # The further result columns that the signature declares. NaN is NULL.
    measures: Mapping[str, Floats] = field(default_factory=dict)
    # A text column: the note of each label.
    notes: list[str] | None = None
    # Where a row can be in several clusters: the row that each label is about. Every row appears.
    rows: Ints | None = None
    # Further results, such as centres. They are built only on request.
    tables: Mapping[str, Callable[[], Table]] = field(default_factory=dict)
    # What `predict` needs. Its array "labels" holds labels as above, and is stored as cluster numbers.
    model: Callable[[], Model] | None = None


@runtime_checkable
class OneRowPredictor(Protocol):
    """What an algorithm's `prepare` may return: a predictor that also has a quicker way for a single row."""

    def one_row(self) -> Callable[[Sequence[float]], int] | None:
        """Return the function that gives a row of the first partition its label, if this model allows one."""


@dataclass(frozen=True)
class Advice:
    """What to change when all rows are noise, and when nearly all are in one cluster."""

    all_noise: str
    one_cluster: str
    detail: str | None = None


@dataclass(frozen=True)
class Algorithm(Generic[Parameters]):
    """All that the engine needs to know of an algorithm."""

    # Its SQL functions: first the one that labels rows, then one for each further table.
    signatures: Sequence[Signature]
    # Checks the algorithm's own arguments and options, before any row is read.
    parse: Callable[[Arguments], Parameters]
    # Gets one partition of at least one row, unless `takes_partitions` or `small_rows` says otherwise.
    cluster: Callable[[Dataset, Parameters, Job], Clustering]
    # Labels one partition's new rows with values of the model's "labels", or -1. Users can edit a stored
    # model, so it checks every shape and index before a kernel sees it.
    predict: Callable[[Model, Dataset, Parameters, Job], Clustering] | None = None
    metrics: tuple[Metric, ...] = tuple(Metric)
    # For an algorithm that finds the number of clusters itself: the hints of the NOTICE about a degenerate result.
    advice: Advice | None = None
    # For one with a limit on the number of dimensions: raises past it. It is called as soon as that number is known.
    check_dimensions: Callable[[int, Parameters], None] = lambda dims, parameters: None
    takes_shapes: bool = False
    # Its model is then one for all partitions, and new rows come with a range, maybe empty, for each of them.
    takes_partitions: bool = False
    # In place of `predict`, which is called for each batch of new rows: builds an index once, given the first batch.
    prepare: Callable[[Model, Dataset, Parameters, Job], Callable[[Dataset], Clustering]] | None = None
    # Whether it finds out for itself if a dataset's `rounding` could change its result.
    checks_rounding: bool = False
    # For very many calls on few rows like these, without weights or times: a cheaper way from features to labels.
    labeller_of_few: Callable[[Space, Parameters], Callable[[Matrix], Ints] | None] = (
        lambda like, parameters: None
    )
    # Where only labels and measures are wanted, `cluster` may get several partitions of at most so many rows each. It
    # gives each the result that it has alone, with labels that differ across them.
    small_rows: Callable[[Dataset, Parameters, Job], int] = lambda data, parameters, job: 0
    # Whether, for any arguments, each of its kernels is `Job.brief` on a partition that `is_tiny`.
    brief_when_tiny: bool = False

    @property
    def name(self) -> str:
        """The name of its main SQL function."""
        return self.signatures[0].name

    @property
    def has_model(self) -> bool:
        """Whether it can label new rows."""
        return self.predict is not None or self.prepare is not None

    def predictor(
        self, model: Model, first_rows: Dataset, parameters: Parameters, job: Job
    ) -> Callable[[Dataset], Clustering]:
        """Return the function that labels batches of new rows by a model."""
        if self.prepare is not None:
            return self.prepare(model, first_rows, parameters, job)
        predict = self.predict
        assert predict is not None
        return lambda rows: predict(model, rows, parameters, job)
