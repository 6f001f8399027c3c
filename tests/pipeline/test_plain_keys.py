"""Ranking keys by their bytes."""

import json
import uuid

import numpy as np
import pytest

from pgclust_engine.pipeline.plain_keys import MAX_KEY_BYTES, NotPlainError, PlainKeys, uuid_lines


def ranked(texts, job):
    keys = PlainKeys(job)
    for start in range(0, len(texts), 700):
        some = texts[start : start + 700]
        keys.append(np.frombuffer("".join(f"{text}\n" for text in some).encode(), np.uint8), len(some))
    order, listed = keys.ranked()
    return order.tolist(), [text for each in listed.lists for text in json.loads(each)]


@pytest.mark.parametrize("letters", [" ~", "0123456789abcdef-,[]"])
def test_keys_of_any_length_sort_as_python_sorts_them_and_none_may_repeat(job, letters):
    random = np.random.default_rng(0)
    drawn = (
        "".join(random.choice(list(letters), size)) for size in random.integers(0, MAX_KEY_BYTES + 1, 3000)
    )
    texts = list(dict.fromkeys(drawn))
    assert ranked(texts, job) == (sorted(range(len(texts)), key=texts.__getitem__), sorted(texts))
    for repeated in ([texts[5]], ["x" * MAX_KEY_BYTES] * 40):
        with pytest.raises(NotPlainError):
            ranked(texts + repeated, job)


def test_uuids_are_written_as_usual():
    raw = np.random.default_rng(0).bytes(160)
    expected = [str(uuid.UUID(bytes=raw[at : at + 16])) for at in range(0, 160, 16)]
    assert uuid_lines(raw).tobytes().decode().splitlines() == expected
