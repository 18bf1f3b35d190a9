"""Metrics of ICD coding, as pure NumPy functions. `evaluate.load(module_path("f1"))` gives one as a module."""

from pathlib import Path

from .auc import macro_auc, micro_auc
from .calibration import calibration_errors, mean_calibration_error, reliability, shown_calibration_error
from .classification import (
    PrecisionRecall,
    by_protocol,
    code_counts,
    exact_match_ratio,
    harmonic_macro_f1,
    macro_scores,
    micro_scores,
)
from .evidence import evidence_scores
from .quantification import mean_absolute_error, mean_relative_absolute_error
from .ranking import Ranking, hit_at_k, mean_average_precision, precision_at_k, r_precision, recall_at_k

__all__ = [
    "MODULES",
    "PrecisionRecall",
    "Ranking",
    "by_protocol",
    "calibration_errors",
    "code_counts",
    "evidence_scores",
    "exact_match_ratio",
    "harmonic_macro_f1",
    "hit_at_k",
    "macro_auc",
    "macro_scores",
    "mean_absolute_error",
    "mean_average_precision",
    "mean_calibration_error",
    "mean_relative_absolute_error",
    "micro_auc",
    "micro_scores",
    "module_path",
    "precision_at_k",
    "r_precision",
    "recall_at_k",
    "reliability",
    "shown_calibration_error",
]

_FOLDER = Path(__file__).with_name("modules")
MODULES = sorted(card.parent.name for card in _FOLDER.glob("*/README.md"))


def module_path(name: str) -> str:
    """The folder of a metric's `evaluate` module and card. Loading it needs no network."""
    if name not in MODULES:
        raise ValueError(f"{name!r} is no metric; those are {', '.join(MODULES)}")
    return str(_FOLDER / name)
