"""The thesis's tables 4.4, 4.6 and 4.12 on CodiEsp's 50 commonest codes, in English: train on train, and score dev.

python -m benchmarks.thesis DIR [ROW ...] [--tune]
"""

import argparse
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.multiclass import OneVsRestClassifier

import evaluate_metrics as metrics
from datasets_scripts.records import Record
from modeling_icd import Code
from modeling_icd.models.base import ICDModel
from trainer_scripts import load_recipe
from trainer_scripts.evaluation.score_tables import marks
from trainer_scripts.fitting.quantifier import random_groups

from . import paper_runs
from .paper_runs import Figures

Scorer = Callable[[Sequence[Record]], np.ndarray]  # gives (notes, codes)

SCHEDULE = paper_runs.SHORT_SCHEDULE | {"stages": [1.0]}
# Huang et al.'s PLM-ICD: one label attention over chunks of 128 tokens. It gets the same text as the thesis's models.
_AS_PLM_ICD = {
    "model": {"heads": ["all"], "chunk_size": 128},
    "drop_letters": "",
    "cleaning": dict.fromkeys(("lower", "numbers", "dates", "punctuation", "icd_codes", "doctors"), False),
}
RECIPES: dict[str, tuple[str, dict[str, Any]]] = {
    "plm-icd": ("lenc-mini-plm-icd", _AS_PLM_ICD),
    "bm": ("thesis-bm-50", {}),
    "msam-1": ("thesis-msam-50", {"model": {"mean_synonyms": True, "num_synonyms": 1}}),
    "msam": ("thesis-msam-50", {"model": {"mean_synonyms": True}}),
    "clq": ("thesis-clq-50", {"model": {"mean_synonyms": True}}),
    "msam-cls": ("thesis-msam-50", {}),  # synonyms by [CLS], as in the thesis
}
# Where a baseline has several settings, the held-out cases choose one.
BASELINES: dict[str, list[Any]] = {
    "tfidf-ridge": [Ridge(alpha) for alpha in (0.01, 0.1, 0.3, 1, 3)],
    "tfidf-lasso": [OneVsRestClassifier(LogisticRegression(alpha=0.03, l1_ratio=1, solver="newton-cd"))],
}
_GROUPS = 1000


def truth_of(records: Sequence[Record], codes: Sequence[Code]) -> np.ndarray:
    return marks([record.codes for record in records], codes)


def tfidf_scorer(row: str, fitting: Sequence[Record], validation: Sequence[Record], codes: Sequence[Code]) -> Scorer:
    words = TfidfVectorizer(sublinear_tf=True)
    features = words.fit_transform([record.text for record in fitting])

    def scorer_of(estimator: Any) -> Scorer:
        estimator.fit(features, truth_of(fitting, codes).astype(int))
        predict = getattr(estimator, "predict_proba", estimator.predict)
        return lambda records: predict(words.transform([record.text for record in records])).clip(0, 1)

    truth = truth_of(validation, codes)
    scorers = map(scorer_of, BASELINES[row])
    return max(scorers, key=lambda scorer: metrics.mean_average_precision(truth, scorer(validation)))


def model_scorer(model: ICDModel, codes: Sequence[Code]) -> Scorer:
    columns = [model.catalog.index[code] for code in codes]

    @torch.no_grad()
    def scorer(records: Sequence[Record]) -> np.ndarray:
        logits = torch.cat([model(**model.processor(text=record.text)).logits for record in records])
        return logits[:, columns].sigmoid().cpu().numpy()

    return scorer


def coding_figures(truth: np.ndarray, scores: np.ndarray, threshold: float) -> Figures:
    return {
        "MAP": metrics.mean_average_precision(truth, scores),
        "macro-AUC": metrics.macro_auc(truth, scores),
        "micro-AUC": metrics.micro_auc(truth, scores),
        "P@5": metrics.precision_at_k(truth, scores, 5),
        "macro-F1": metrics.harmonic_macro_f1(truth, scores >= threshold),
        "micro-F1": metrics.micro_scores(truth, scores >= threshold).f1,
        "micro-F1 at 0.5": metrics.micro_scores(truth, scores >= 0.5).f1,
    }


@torch.no_grad()
def prevalence_figures(model: ICDModel, truth: np.ndarray, scores: np.ndarray, prior: np.ndarray) -> Figures:
    """MAE × 100 on the thesis's groups. The `prior` answers with each code's share of the training cases."""
    assert model.quantifier is not None
    members = random_groups(len(truth), _GROUPS, np.random.default_rng(0))
    weights = members / members.sum(axis=1, keepdims=True)
    means = weights @ scores
    estimates = {
        "prior": np.broadcast_to(prior, means.shape),
        "PCC": means,
        "MLP": model.quantifier(torch.from_numpy(means).float().to(model.head_device)).cpu().numpy(),
    }
    return {name: 100 * metrics.mean_absolute_error(weights @ truth, shares) for name, shares in estimates.items()}


def measure(row: str, seed: int, arguments: argparse.Namespace) -> Figures:
    training, scored = paper_runs.with_commonest(paper_runs.read_cases(arguments), level=None)
    codes = sorted({code for record in training for code in record.codes})
    fitting, validation = paper_runs.held_out(training, seed)
    model = None
    if row in BASELINES:
        scorer = tfidf_scorer(row, fitting, validation, codes)
    else:
        name, changes = RECIPES[row]
        recipe = load_recipe(name, SCHEDULE, changes, *paper_runs.run_settings(arguments, seed))
        model = paper_runs.trained(training, recipe)
        scorer = model_scorer(model, codes)
    truth, scores = truth_of(scored, codes), scorer(scored)
    figures = coding_figures(truth, scores, paper_runs.best_cut(truth_of(validation, codes), scorer(validation)))
    if model is None:
        return figures
    return figures | prevalence_figures(model, truth, scores, prior=truth_of(training, codes).mean(axis=0))


def main() -> None:
    arguments = paper_runs.parse_arguments(__doc__, [*BASELINES, *RECIPES])
    paper_runs.print_table(paper_runs.measure_rows(measure, arguments))


if __name__ == "__main__":
    main()
