"""A column that says which cluster each row is in, whoever computed it."""

from dataclasses import dataclass

import numpy as np

from pgclust_engine.kernels.arrays import Ints
from pgclust_engine.kernels.sorting import take
from pgclust_engine.pipeline.fit import group_text
from pgclust_engine.pipeline.preparation import Input


@dataclass(frozen=True)
class GivenLabels:
    # For each row, its label's place in `texts`, or -1 for noise.
    codes: Ints
    texts: list[str | None]


def read_labels(given: Input, grouping: str) -> GivenLabels:
    """NULL is noise, and so is the label that the argument noise_label names."""
    call = given.reader.call
    groups = given.reader.groupings[grouping].groups()
    texts = [group_text(group) if any(part is not None for part in group) else None for group in groups]
    noise = call.arguments.optional_text("noise_label")
    kept = [-1 if text is None or text == noise else code for code, text in enumerate(texts)]
    call.job.reserve(8 * len(given.data), "the labels")
    return GivenLabels(take(np.array(kept, np.int64), given.groups[grouping], call.job), texts)
