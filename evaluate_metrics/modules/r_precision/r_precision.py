from typing import Any

import evaluate_metrics as metrics
from evaluate_metrics import array_metric


class RPrecision(array_metric.ArrayMetric):
    """Precision at R, where R is the note's number of true codes."""

    def _compute(self, predictions: Any, references: Any, protocol: str = "all") -> dict[str, float]:
        return {"r_precision": metrics.r_precision(*metrics.by_protocol(references, predictions, protocol))}
