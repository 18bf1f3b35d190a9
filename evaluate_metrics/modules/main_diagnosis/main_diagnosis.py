from typing import Any

import datasets

import evaluate_metrics as metrics
from evaluate_metrics import array_metric


class MainDiagnosis(array_metric.ArrayMetric):
    """Accuracy and hit@k of the main diagnosis."""

    references = datasets.Value("int64")

    def _compute(self, predictions: Any, references: Any, k: int = 3) -> dict[str, float]:
        return {
            "accuracy": metrics.hit_at_k(references, predictions),
            "hit_at_k": metrics.hit_at_k(references, predictions, k),
        }
