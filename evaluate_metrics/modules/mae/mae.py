from typing import Any

import evaluate_metrics as metrics
from evaluate_metrics import array_metric


class MAE(array_metric.ArrayMetric):
    """The mean absolute error of estimated prevalence."""

    def _compute(self, predictions: Any, references: Any) -> dict[str, float]:
        return {"mae": metrics.mean_absolute_error(references, predictions)}
