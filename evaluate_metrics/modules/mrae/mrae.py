from typing import Any

import evaluate_metrics as metrics
from evaluate_metrics import array_metric


class MRAE(array_metric.ArrayMetric):
    """The mean relative absolute error of estimated prevalence."""

    def _compute(self, predictions: Any, references: Any, sizes: Any) -> dict[str, float]:
        return {"mrae": metrics.mean_relative_absolute_error(references, predictions, sizes)}
