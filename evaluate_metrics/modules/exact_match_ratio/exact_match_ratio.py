from typing import Any

import evaluate_metrics as metrics
from evaluate_metrics import array_metric


class ExactMatchRatio(array_metric.ArrayMetric):
    """EMR: the share of notes whose codes are all exactly right."""

    def _compute(self, predictions: Any, references: Any, protocol: str = "all") -> dict[str, float]:
        return {"exact_match_ratio": metrics.exact_match_ratio(*metrics.by_protocol(references, predictions, protocol))}
