"""Comparing two clusterings. In DBSCAN, a border row may go to any cluster that reaches it."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pgclust.bench.results import Row, Timing, agree


class ClusterLabels(NamedTuple):
    """Each row's cluster number (-1 for noise) and, unless a peer does not tell, whether it is core."""

    cluster: NDArray[Any]
    core: NDArray[np.bool_] | None = None


def rand_index(first: NDArray[Any], second: NDArray[Any]) -> float:
    """The adjusted Rand index of two labellings: 1 for the same grouping, near 0 for chance."""
    from sklearn.metrics import adjusted_rand_score

    return float(adjusted_rand_score(first, second))


def differences(ours: ClusterLabels, theirs: ClusterLabels) -> list[str]:
    """Describe how two DBSCAN results differ in their noise, core rows and grouping of core rows."""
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


def compare(ours: ClusterLabels, peer: str, theirs: ClusterLabels, *, oracle: bool = True) -> Row:
    """Check that a peer's DBSCAN result is ours. Without `oracle`, a difference is reported but fails nothing."""
    found = differences(ours, theirs)
    what = f"{peer}: {'; '.join(found) or 'same clusters and noise'}"
    return agree(what, not found) if oracle or not found else Row(f"{what} (not an exact peer)")


def compare_counts(ours: Timing, theirs: Timing) -> Row:
    """Check that two timed queries counted equally many rows, and equally many in clusters."""
    clustered = f"{ours.value[1]:,} and {theirs.value[1]:,} rows in clusters"
    return agree(f"{ours.label} and {theirs.label}: {clustered}", ours.value == theirs.value)
