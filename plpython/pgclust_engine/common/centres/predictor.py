"""Labelling new rows by a model's nearest centre, in batches or one at a time."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from pgclust_engine.common import model_arrays
from pgclust_engine.common.centres import units
from pgclust_engine.common.centres.assignment import SMALL_WORK, assigner_of_one
from pgclust_engine.common.centres.nearest import stored_centres
from pgclust_engine.common.contract import Clustering, Dataset, Model
from pgclust_engine.neighbors.space import Metric
from pgclust_engine.runtime.job import Job


class CentrePredictor:
    """Adds the quick way for one row to an algorithm's `predict`, which is its first argument.

    With `has_limits`, a row is noise if it is farther from its centre than the model's "limits" allow.
    """

    def __init__(
        self,
        predict: Callable[[Model, Dataset, Any, Job], Clustering],
        model: Model,
        first_rows: Dataset,
        parameters: Any,
        job: Job,
        has_limits: bool = False,
    ) -> None:
        self._predict, self._model, self._parameters, self._job = predict, model, parameters, job
        self._labels, self._centres = stored_centres(model, first_rows)
        self._spherical, self._limits = first_rows.metric is Metric.cosine, None
        if has_limits:
            self._limits = model_arrays.floats(model, "limits", self._labels.shape, 0, finite=False)

    def __call__(self, data: Dataset) -> Clustering:
        return self._predict(self._model, data, self._parameters, self._job)

    def one_row(self) -> Callable[[Sequence[float]], int] | None:
        """It serves centres that need neither other units nor threads."""
        centres, labels, limits, spherical = self._centres, self._labels.data, self._limits, self._spherical
        largest = units.magnitude(centres, self._job)
        if largest == 0 or units.unit_exponent(largest) or centres.size > SMALL_WORK:
            return None
        point, room = np.empty((1, centres.shape[1])), np.empty(centres.shape[1])
        nearest = assigner_of_one(point, centres)

        def label(features: Sequence[float]) -> int:
            point[0] = features
            if spherical:
                units.normalize_rows(point, room)
            centre, square = nearest()
            distance = min(square / 2, 2.0) if spherical else math.sqrt(square)
            return -1 if limits is not None and distance > limits[centre] else labels[centre]

        return label
