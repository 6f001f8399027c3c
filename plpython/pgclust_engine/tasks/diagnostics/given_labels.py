"""A column that says which cluster each row is in, whoever computed it."""

from typing import NamedTuple

import numpy as np

from pgclust_engine.database.reading.reader import Reader
from pgclust_engine.kernels.arrays import Ints
from pgclust_engine.kernels.sorting import take
from pgclust_engine.pipeline.dataset import Prepared
from pgclust_engine.pipeline.schema import group_text


class GivenLabels(NamedTuple):
    """For each row, its label's position in `texts`, or -1 for noise."""

    codes: Ints
    texts: list[str | None]


def read_labels(reader: Reader, prepared: Prepared, grouping: str) -> GivenLabels:
    """Number the labels of a grouping. NULL is noise, and so is the label that the argument noise_label names."""
    texts = [group_text(group) if set(group) != {None} else None for group in reader.groups(grouping)]
    noise = reader.plan.call.arguments.optional_text("noise_label")
    kept = [-1 if text is None or text == noise else code for code, text in enumerate(texts)]
    reader.job.reserve(8 * len(prepared.data), "the labels")
    return GivenLabels(take(np.array(kept, np.int64), prepared.rows[grouping], reader.job), texts)
