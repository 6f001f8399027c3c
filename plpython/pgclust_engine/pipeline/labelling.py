"""A result as the labels to write to a table: one for each row, under the numbers that last from run to run."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from pgclust_engine.common.contract import NOISE, SKIPPED
from pgclust_engine.kernels.arrays import Ints
from pgclust_engine.pipeline.fit import Record
from pgclust_engine.pipeline.results import Result
from pgclust_engine.runtime.errors import WrongState
from pgclust_engine.runtime.job import Job


class Labelling:
    """Counts a result's rows and clusters. Iterating gives the labels, as often as needed."""

    def __init__(self, results: Iterable[Result], job: Job) -> None:
        self._results = results
        self._numbers: Ints | None = None
        self.rows = self.clusters = self.noise = self.skipped = 0
        # Whether some row is in several clusters.
        self.overlapping = False
        for result in results:
            best = _best_entries(result)
            self.rows += len(best.ids)
            self.clusters = max(self.clusters, int(result.clusters.max(initial=-1)) + 1)
            self.noise += int(np.count_nonzero(best.kinds == NOISE))
            self.skipped += int(np.count_nonzero(best.kinds == SKIPPED))
            self.overlapping |= len(best.ids) < len(result.ids)
            job.check()

    def __iter__(self) -> Iterator[Result]:
        for batch in (batch for result in self._results for batch in _best_entries(result).batches()):
            yield batch if self._numbers is None else replace(batch, clusters=self._numbers[batch.clusters])

    def renumber(self, numbers: Ints) -> None:
        """Call cluster n numbers[n] from now on."""
        self._numbers = np.append(numbers, -1)

    def require_rows(self, loss: str, hint: str) -> None:
        """Refuse a run in which no row could be clustered. `loss` says what it would do."""
        if self.rows == self.skipped:
            skipped = f"All {self.rows} rows have a missing value."
            detail = skipped if self.rows else "The source gave no rows."
            raise WrongState(f"no row can be clustered, so {loss}", detail=detail, hint=hint)

    def summary(self) -> Record:
        """Return the counts that `cluster_table` and `cluster_fit` report."""
        return {"rows": self.rows, "clusters": self.clusters, "noise": self.noise, "skipped": self.skipped}


def _best_entries(result: Result) -> Result:
    """Each row's first entry, without measures and notes."""
    is_repeat = result.ids[1:] == result.ids[:-1]
    firsts = np.flatnonzero(np.append(True, ~is_repeat)) if is_repeat.any() else slice(None)
    return Result(result.ids[firsts], result.clusters[firsts], result.kinds[firsts], keys=result.keys)
