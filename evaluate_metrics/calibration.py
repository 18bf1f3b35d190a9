"""Whether a probability of 0.9 comes true nine times in ten."""

from typing import NamedTuple

import numpy as np

from .arrays import paired, ratio


class Reliability(NamedTuple):
    """For each bin that holds a pair."""

    pairs: np.ndarray
    probability: np.ndarray
    true_share: np.ndarray


def _bins(probabilities: np.ndarray, bins: int) -> np.ndarray:
    if probabilities.size and not 0 <= probabilities.min() <= probabilities.max() <= 1:
        raise ValueError("calibration takes probabilities, from 0 to 1; apply the sigmoid to logits first")
    return np.minimum((probabilities * bins).astype(np.int64), bins - 1)


def calibration_errors(truth: np.ndarray, probabilities: np.ndarray, bins: int = 20) -> np.ndarray:
    """For each code, over equally wide bins: Σ_bins (share of the notes) × |true share - mean probability|."""
    truth, probabilities = paired(truth, probabilities)
    codes = truth.shape[1]
    gaps, first = np.zeros(codes * bins), np.arange(codes) * bins
    for start in range(0, len(truth), 256):
        part, true = probabilities[start : start + 256], truth[start : start + 256]
        gaps += np.bincount((_bins(part, bins) + first).ravel(), (part.astype(float) - true).ravel(), len(gaps))
    return ratio(np.abs(gaps).reshape(codes, bins).sum(axis=1), len(truth))


def mean_calibration_error(truth: np.ndarray, probabilities: np.ndarray, bins: int = 20) -> float:
    """MECE (thesis, equation 4.8): the mean of `calibration_errors` over all codes."""
    return float(calibration_errors(truth, probabilities, bins).mean())


def reliability(truth: np.ndarray, probabilities: np.ndarray, least: float = 0.1, bins: int = 10) -> Reliability:
    """Of the pairs from `least` up: those that a coder is shown."""
    truth, probabilities = paired(truth, probabilities)
    shown = probabilities >= least
    places = _bins(probabilities[shown], bins)
    pairs, sums, true = (np.bincount(places, weights, bins) for weights in (None, probabilities[shown], truth[shown]))
    return Reliability(pairs[pairs > 0], ratio(sums, pairs)[pairs > 0], ratio(true, pairs)[pairs > 0])


def shown_calibration_error(truth: np.ndarray, probabilities: np.ndarray, least: float = 0.1, bins: int = 10) -> float:
    """The expected calibration error of the pairs from `least` up, which MECE's many zeros cannot water down."""
    pairs, probability, true_share = reliability(truth, probabilities, least, bins)
    return float(ratio(pairs @ np.abs(probability - true_share), pairs.sum()))
