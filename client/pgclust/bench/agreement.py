"""Whether two DBSCAN results are the same, given that a border row may go to any cluster that reaches it."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pgclust.bench.results import Row, Timing, agree


class Clustering(NamedTuple):
    cluster: NDArray[Any]
    """-1 for noise."""
    core: NDArray[np.bool_] | None = None
    """None where a peer does not tell."""


def differences(ours: Clustering, theirs: Clustering) -> list[str]:
    """In words, how the noise, the core rows and the grouping of core rows differ."""
    if len(ours.cluster) != len(theirs.cluster):
        return [f"{len(theirs.cluster):,} rows instead of {len(ours.cluster):,}"]
    counts: dict[str, int | np.intp] = {
        "rows differ on noise": np.count_nonzero((ours.cluster < 0) != (theirs.cluster < 0))
    }
    compared = (ours.cluster >= 0) & (theirs.cluster >= 0)
    if ours.core is not None:
        compared &= ours.core
        if theirs.core is not None:
            counts["rows differ on being core"] = np.count_nonzero(ours.core != theirs.core)
            compared &= theirs.core
    links = np.unique(ours.cluster[compared].astype(np.int64) << 32 | theirs.cluster[compared])
    splits = len(links) - len(np.unique(links >> 32))
    merges = len(links) - len(np.unique(links & 0xFFFFFFFF))
    counts["clusters are split or merged"] = splits + merges
    return [f"{count:,} {what}" for what, count in counts.items() if count]


def compare(ours: Clustering, peer: str, theirs: Clustering, *, oracle: bool = True) -> Row:
    """A peer that is known to be inexact is reported, but cannot fail the run."""
    found = differences(ours, theirs)
    what = f"{peer}: {'; '.join(found) or 'same clusters and noise'}"
    return agree(what, not found) if oracle or not found else Row(f"{what} (not an exact peer)")


def compare_counts(ours: Timing, theirs: Timing) -> Row:
    """For two whole queries, whose rows and clustered rows must be equally many."""
    clustered = f"{ours.value[1]:,} and {theirs.value[1]:,} rows in clusters"
    return agree(f"{ours.label} and {theirs.label}: {clustered}", ours.value == theirs.value)
