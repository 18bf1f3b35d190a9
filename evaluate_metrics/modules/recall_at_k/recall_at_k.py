from typing import Any

import evaluate_metrics as metrics
from evaluate_metrics import array_metric


class RecallAtK(array_metric.ArrayMetric):
    """The share of each note's true codes that are among its k best."""

    def _compute(self, predictions: Any, references: Any, k: int = 8, protocol: str = "all") -> dict[str, float]:
        return {"recall_at_k": metrics.recall_at_k(*metrics.by_protocol(references, predictions, protocol), k)}
