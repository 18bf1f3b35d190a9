from typing import Any

import evaluate_metrics as metrics
from evaluate_metrics import array_metric


class F1(array_metric.ArrayMetric):
    """Micro and macro precision, recall and F1, with both forms of macro-F1."""

    def _compute(self, predictions: Any, references: Any, protocol: str = "all") -> dict[str, float]:
        pair = metrics.by_protocol(references, predictions, protocol)
        scores = {"micro": metrics.micro_scores(*pair), "macro": metrics.macro_scores(*pair)}
        named = {f"{name}_{part}": value for name in scores for part, value in scores[name]._asdict().items()}
        return named | {"harmonic_macro_f1": scores["macro"].harmonic}
