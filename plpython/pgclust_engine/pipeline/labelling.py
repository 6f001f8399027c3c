"""An algorithm's result, in memory or spooled, as the labels to write: one per row, under their lasting numbers."""

from collections.abc import Iterator

import numpy as np

from pgclust_engine.backend import codec as packed
from pgclust_engine.backend.output import KIND_BITS, Chunk, Result
from pgclust_engine.backend.spool import Spool
from pgclust_engine.common.contract import NOISE, SKIPPED
from pgclust_engine.kernels.arrays import Ints
from pgclust_engine.kernels.sorting import take
from pgclust_engine.runtime.errors import WrongState
from pgclust_engine.runtime.job import Job

_KIND = (1 << KIND_BITS) - 1


class Outcome:
    def __init__(self, result: Result | Spool, job: Job) -> None:
        self.rows = self.clusters = self.noise = self.skipped = 0
        self.overlapping = False
        self._numbers: Ints | None = None
        if isinstance(result, Result):
            self.clusters = int(result.clusters.max(initial=-1)) + 1
            clusters, kinds = result.clusters, result.kinds
            if result.positions is not None:
                # A row's best cluster comes first.
                firsts = np.flatnonzero(np.diff(result.positions, prepend=-1))
                self.overlapping = len(firsts) < len(clusters)
                clusters, kinds = take(clusters, firsts, job), take(kinds, firsts, job)
            self._read = Result(result.identities, clusters, kinds, {}).chunks
        else:
            self._read = result.replay
        for chunk in self._read():
            codes = _codes(chunk)
            self.rows += len(codes)
            self.clusters = max(self.clusters, (int(codes.max()) >> KIND_BITS) + 1)
            self.noise += int(np.count_nonzero(codes & _KIND == NOISE))
            self.skipped += int(np.count_nonzero(codes & _KIND == SKIPPED))
            job.check()

    def require_rows(self, loss: str, hint: str) -> None:
        """Refuse a run in which no row could be clustered. `loss` says what it would do."""
        if self.rows == self.skipped:
            raise WrongState(
                f"no row can be clustered, so {loss}",
                detail=f"All {self.rows} rows have a missing value."
                if self.rows
                else "The source gave no rows.",
                hint=hint,
            )

    def summary(self) -> dict[str, float]:
        return {"rows": self.rows, "clusters": self.clusters, "noise": self.noise, "skipped": self.skipped}

    def renumber(self, numbers: Ints) -> None:
        self._numbers = np.append(numbers, -1)

    def chunks(self) -> Iterator[Chunk]:
        for chunk in self._read():
            codes = chunk.codes
            if self._numbers is not None:
                given = _codes(chunk)
                codes = packed.pack(self._numbers[given >> KIND_BITS] << KIND_BITS | given & _KIND)
            yield Chunk(chunk.ids, codes, chunk.keys)


def _codes(chunk: Chunk) -> Ints:
    assert chunk.codes is not None
    return packed.unpack(chunk.codes, np.int64, 0)
