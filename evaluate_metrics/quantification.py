"""Errors of estimated prevalence. `true` and `estimated` are (groups, codes) shares, from 0 to 1."""

import numpy as np


def _shares(true: np.ndarray, estimated: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    true, estimated = np.atleast_2d(true).astype(float), np.atleast_2d(estimated).astype(float)
    if true.shape != estimated.shape:
        raise ValueError(
            f"references and predictions must both be (groups, codes), not {true.shape} and {estimated.shape}"
        )
    return true, estimated


def mean_absolute_error(true: np.ndarray, estimated: np.ndarray) -> float:
    """MAE (thesis, equation 4.9): the mean over groups and codes of |p - p̂|."""
    true, estimated = _shares(true, estimated)
    return float(np.abs(true - estimated).mean())


def mean_relative_absolute_error(true: np.ndarray, estimated: np.ndarray, sizes: np.ndarray | int) -> float:
    """MRAE (equations 4.10 and 4.11): the mean of (|p - p̂| / p + |p - p̂| / (1 - p)) / 2, after each share is smoothed
    to (γ + p) / (2γ + 1), with γ = 1 / (2 × the notes in its group)."""
    smoothing = 1 / (2 * np.reshape(sizes, (-1, 1)))
    true, estimated = ((smoothing + shares) / (2 * smoothing + 1) for shares in _shares(true, estimated))
    return float((np.abs(true - estimated) * (1 / true + 1 / (1 - true)) / 2).mean())
