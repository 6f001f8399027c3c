"""Keys that are not numbers. Such a row's id is its key's rank, from 1, and the key's text travels beside it."""

import json
import sys
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from itertools import pairwise

from pgclust_engine.kernels.arrays import Ints
from pgclust_engine.runtime.job import Job

_LIST_BYTES = 2**20


def in_bounded_lists(texts: Iterable[str]) -> Iterator[list[str]]:
    """Cut texts into lists of about a megabyte."""
    listed: list[str] = []
    size = 0
    for text in texts:
        listed.append(text)
        size += len(text) + 16
        if size >= _LIST_BYTES:
            yield listed
            listed, size = [], 0
    if listed:
        yield listed


class Keys:
    """The keys of consecutive ids. They stay in the JSON lists in which they arrived, and return in them."""

    def __init__(self, first_id: int = 1) -> None:
        self.lists: list[str] = []
        # The id of each list's first key, and last the id after all.
        self.starts = [first_id]
        self._parsed: list[str] = []

    def __len__(self) -> int:
        return self.starts[-1] - self.starts[0]

    def append(self, listed: str, count: int) -> "Keys":
        """Add a JSON list of `count` keys, and return self."""
        self.lists.append(listed)
        self.starts.append(self.starts[-1] + count)
        return self

    def extend(self, other: "Keys") -> None:
        """Add the keys that follow these."""
        for listed, (start, end) in zip(other.lists, pairwise(other.starts), strict=True):
            self.append(listed, end - start)

    def text(self, row_id: int) -> str:
        """Return one key."""
        number = bisect_right(self.starts, row_id) - 1
        return str(json.loads(self.lists[number])[row_id - self.starts[number]])

    def texts(self, ids: Ints, job: Job) -> list[str]:
        """Return many keys. The first time, this parses all of them and keeps them."""
        if not self._parsed:
            for listed in self.lists:
                texts = json.loads(listed)
                job.reserve(sum(map(sys.getsizeof, texts)) + 16 * len(texts), "the keys")
                self._parsed += texts
                job.check()
        return [self._parsed[at] for at in (ids - self.starts[0]).tolist()]

    def select(self, ids: Ints, job: Job) -> "Keys":
        """Return the keys of `ids` in that order, under new ids from 1."""
        job.reserve(sum(map(sys.getsizeof, self.lists)), "the keys")
        selected = Keys()
        for rows in job.slices(len(ids), 64):
            for listed in in_bounded_lists(self.texts(ids[rows], job)):
                selected.append(json.dumps(listed, ensure_ascii=False), len(listed))
        return selected
