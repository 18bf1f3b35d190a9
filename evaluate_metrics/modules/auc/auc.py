from typing import Any

import evaluate_metrics as metrics
from evaluate_metrics import array_metric


class AUC(array_metric.ArrayMetric):
    """Micro and macro area under the ROC curve."""

    def _compute(self, predictions: Any, references: Any) -> dict[str, float]:
        return {
            "micro_auc": metrics.micro_auc(references, predictions),
            "macro_auc": metrics.macro_auc(references, predictions),
        }
