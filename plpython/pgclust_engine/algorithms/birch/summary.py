"""A tree's leaf entries and settings: all that is stored, merged or clustered."""

from dataclasses import dataclass

import numpy as np

from pgclust_engine.algorithms.birch.nodes import MAX_BRANCHING, MEAN, SQUARES, WEIGHT
from pgclust_engine.common.arguments import Arguments
from pgclust_engine.common.centres.units import from_units
from pgclust_engine.kernels.arrays import Floats, Matrix
from pgclust_engine.runtime.errors import LimitExceeded

MAX_DIMS = 4096
MAX_ENTRIES = 1_000_000
# With `units.LARGEST_EXPONENT`, this keeps squared deviations finite.
MAX_WEIGHT = 1e30
DEFAULT_BRANCHING, DEFAULT_ENTRIES = 16, 10_000
_MAX_VALUES = 2**23


def most_entries(dims: int) -> int:
    """Return the limit on a tree's entries in so many dimensions."""
    return min(MAX_ENTRIES, _MAX_VALUES // (MEAN + dims))


@dataclass(frozen=True)
class Settings:
    """How a tree grows."""

    # 0 absorbs only equal points, until the tree is full.
    threshold: float = 0.0
    branching: int = DEFAULT_BRANCHING
    # None: `wanted_entries`, or as many as the dimensions allow.
    max_entries: int | None = None
    wanted_entries: int = DEFAULT_ENTRIES

    def room(self, dims: int) -> int:
        """Return the number of entries that the tree may have, or refuse the settings."""
        if dims > MAX_DIMS:
            raise LimitExceeded(f"a point can have at most {MAX_DIMS} dimensions, not {dims}")
        most = most_entries(dims)
        if self.max_entries is not None and self.max_entries > most:
            raise LimitExceeded(
                f"max_entries must be at most {most} in {dims} dimensions, not {self.max_entries}"
            )
        return self.max_entries or min(self.wanted_entries, most)


def parse_settings(arguments: Arguments, sizes: Arguments) -> Settings:
    """Read the threshold from `arguments`, and branching and max_entries from `sizes`."""
    threshold = arguments.number("threshold", 0, default=0.0)
    branching = sizes.integer("branching", 2, MAX_BRANCHING, DEFAULT_BRANCHING)
    return Settings(threshold, branching, sizes.optional_integer("max_entries", 1, MAX_ENTRIES))


@dataclass(frozen=True)
class TreeSummary:
    """A tree without its inner nodes."""

    # As in `nodes`, in units of 2 ** exponent.
    entries: Matrix
    exponent: int
    threshold: float
    branching: int
    max_entries: int

    def __len__(self) -> int:
        return len(self.entries)

    @property
    def dims(self) -> int:
        """The number of features."""
        return int(self.entries.shape[1] - MEAN)

    @property
    def settings(self) -> Settings:
        """The settings under which the tree can grow on."""
        return Settings(self.threshold, self.branching, self.max_entries)

    @property
    def weights(self) -> Floats:
        """The weight of each entry."""
        return self.entries[:, WEIGHT].copy()

    @property
    def means(self) -> Matrix:
        """The centroids in the entries' units."""
        return self.entries[:, MEAN:].copy()

    @property
    def centroids(self) -> Matrix:
        """The centroids in the features' units."""
        return from_units(self.means, self.exponent)

    @property
    def radii(self) -> Floats:
        """Each entry's root-mean-square radius, in the features' units."""
        radii = from_units(np.sqrt(self.entries[:, SQUARES] / self.entries[:, WEIGHT]), self.exponent)
        # The root can round to just above the bound that its square has met.
        return np.minimum(radii, self.threshold)
