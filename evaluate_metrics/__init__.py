"""Metrics of ICD coding, as pure NumPy functions."""

from .classification import PrecisionRecall, macro_scores, micro_scores
from .evidence import evidence_scores
from .ranking import Ranking, mean_average_precision, precision_at_k

__all__ = [
    "PrecisionRecall",
    "Ranking",
    "evidence_scores",
    "macro_scores",
    "mean_average_precision",
    "micro_scores",
    "precision_at_k",
]
