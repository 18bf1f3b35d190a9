"""Choosing the probability from which a code is suggested."""

import numpy as np

_CANDIDATES = np.linspace(-3, 2, 101)  # logits
_BLUR = 0.4


def best_threshold(truth: np.ndarray, probabilities: np.ndarray) -> float:
    """The threshold with the best micro-F1. Each decision is blurred, or a few dozen notes would give a lucky peak."""
    near = probabilities > 1e-3
    if not truth[near].any():
        return 0.5
    odds = probabilities[near].astype(np.float64).clip(max=1 - 1e-7)
    logits, true = np.log(odds / (1 - odds)), truth[near]

    def f1(threshold: float) -> float:
        chosen = 1 / (1 + np.exp((threshold - logits) / _BLUR))
        return 2 * chosen[true].sum() / (chosen.sum() + truth.sum())

    return round(float(1 / (1 + np.exp(-max(_CANDIDATES, key=f1)))), 3)
