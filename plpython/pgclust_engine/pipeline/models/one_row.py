"""Labelling one usable row at a time, where the cost of each call counts."""

from collections.abc import Callable, Sequence

import numpy as np

from pgclust_engine.common.contract import Dataset, OneRowPredictor
from pgclust_engine.neighbors.space import Metric, Space
from pgclust_engine.pipeline.models.opened import OpenModel
from pgclust_engine.pipeline.scaling import standardized
from pgclust_engine.runtime.job import Job

# A kernel gets through a model of this size within a tenth of a second.
_BRIEF_BYTES = 2**26
# No algorithm needs other units for numbers up to this. Larger ones are left to its usual way.
ORDINARY_SIZE = 2.0**300


class RowPrediction:
    """For a model without partitions or times, which must be `used_by` a job while this is made."""

    def __init__(self, model: OpenModel, metric: Metric) -> None:
        stored, self._metric = model.stored, metric
        self._scaling = stored.scaling and [values[0].tolist() for values in stored.scaling]
        self._fit = model.fit(0, Dataset(Space(np.ones((1, stored.dims or 0)), metric)))
        self._numbers: Sequence[int] = self._fit.numbers.data
        predictor = self._fit.predict
        self._label = predictor.one_row() if isinstance(predictor, OneRowPredictor) else None

    def cluster(self, features: Sequence[float], model: OpenModel, new_job: Callable[[], Job]) -> int:
        """Return a row's cluster number, or -1. The model is passed each time, since it holds on to this."""
        label = self._label
        if self._scaling:
            features = list(map(standardized, features, *self._scaling))
            largest = max(map(abs, features))
            if largest == np.inf or (largest == 0 and self._metric is Metric.cosine):
                return -1
            label = label if largest <= ORDINARY_SIZE else None
        if label is not None:
            return self._numbers[label(features)]
        with new_job() as job, model.used_by(job), job.brief(model.size <= _BRIEF_BYTES):
            labels = self._fit.predict(Dataset(Space(np.array([features]), self._metric))).labels
        return self._numbers[int(labels[0])]
