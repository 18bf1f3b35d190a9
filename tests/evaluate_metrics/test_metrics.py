import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

from evaluate_metrics import evidence_scores, macro_scores, mean_average_precision, micro_scores, precision_at_k


def sample(seed):
    """Scores with ties, a note with no code, and a code with no note."""
    rng = np.random.default_rng(seed)
    truth = rng.random((9, 7)) < 0.3
    truth[0], truth[:, 0], truth[1, 1] = False, False, True
    return truth, (rng.random(truth.shape) * 0.8 + 0.2 * truth).round(1)


@given(st.integers(0, 999))
def test_against_scikit_learn(seed):
    truth, scores = sample(seed)
    chosen, present, coded = scores > 0.6, np.flatnonzero(truth.any(axis=0)), truth.any(axis=1)
    theirs = metrics.precision_recall_fscore_support
    assert micro_scores(truth, chosen) == pytest.approx(theirs(truth, chosen, average="micro", zero_division=0)[:3])
    assert macro_scores(truth, chosen) == pytest.approx(
        theirs(truth, chosen, labels=present, average="macro", zero_division=0)[:3]
    )
    assert mean_average_precision(truth, scores) == pytest.approx(
        metrics.label_ranking_average_precision_score(truth[coded], scores[coded])
    )


def test_ranks_by_hand():
    truth, scores = [[1, 0, 1, 1, 1]], [[0.9, 0.8, 0.7, 0.1, -np.inf]]
    assert mean_average_precision(truth, scores) == pytest.approx((1 + 2 / 3 + 3 / 4) / 4)
    assert mean_average_precision(truth, scores, depth=3) == pytest.approx((1 + 2 / 3) / 4)
    assert [precision_at_k(truth, scores, k) for k in (1, 2, 10)] == [1, 0.5, 0.3]


def test_a_tie_does_not_favour_the_first_column():
    assert precision_at_k([[1, 0, 0, 0]], [[0.5] * 4], 1) == precision_at_k([[0, 0, 0, 1]], [[0.5] * 4], 1) == 0.25


def test_evidence_by_hand():
    marked = {key: [(20, 30)] for key in "abcde"}
    shown = {"a": (10, 40), "b": (9, 30), "c": (21, 30), "z": (20, 30)}
    assert evidence_scores(marked, shown) == pytest.approx((1 / 4, 1 / 5, 2 / 9))


@pytest.mark.parametrize("other", [[[1, 0, 0]], [[np.nan, 0]], [[0.7, 0.1]]])
def test_wrong_input_is_refused(other):
    with pytest.raises(ValueError, match=r"must both|NaN|threshold"):
        micro_scores([[1, 0]], other)
