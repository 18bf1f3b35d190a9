"""Our metrics against scikit-learn's equivalents, on random scores of MIMIC-III-clean's size: 8,734 notes, 3,681 codes.

python -m benchmarks.metrics_speed
"""

import time
from collections.abc import Callable
from typing import Any

import evaluate
import numpy as np
from sklearn import metrics as theirs

import evaluate_metrics as ours


def seconds(run: Callable[[], Any]) -> float:
    start = time.perf_counter()
    run()
    return time.perf_counter() - start


def main() -> None:
    rng = np.random.default_rng(0)
    truth = rng.random((8734, 3681), dtype=np.float32) < 0.0005 + 0.5 / np.arange(1, 3682) ** 0.7
    scores = 1 / (1 + np.exp(6 - 5 * truth - rng.standard_normal(truth.shape, dtype=np.float32), dtype=np.float32))
    chosen, main_codes, columns = scores > 0.2, truth.argmax(axis=1), np.arange(truth.shape[1])
    averages = "micro", "macro"
    rows: dict[str, tuple[Any, Any, Callable[[], Any], Callable[[], Any]]] = {
        "f1": (
            truth,
            chosen,
            lambda: (ours.micro_scores(truth, chosen), ours.macro_scores(truth, chosen)),
            lambda: [
                theirs.precision_recall_fscore_support(truth, chosen, average=each, zero_division=0)
                for each in averages
            ],
        ),
        "auc": (
            truth,
            scores,
            lambda: (ours.micro_auc(truth, scores), ours.macro_auc(truth, scores)),
            lambda: [theirs.roc_auc_score(truth, scores, average=each) for each in averages],
        ),
        "mean_average_precision": (
            truth,
            scores,
            lambda: ours.mean_average_precision(truth, scores),
            lambda: theirs.label_ranking_average_precision_score(truth, scores),
        ),
        "exact_match_ratio": (
            truth,
            chosen,
            lambda: ours.exact_match_ratio(truth, chosen),
            lambda: theirs.accuracy_score(truth, chosen),
        ),
        "main_diagnosis": (
            main_codes,
            scores,
            lambda: [ours.hit_at_k(main_codes, scores, k) for k in (1, 3)],
            lambda: [theirs.top_k_accuracy_score(main_codes, scores, k=k, labels=columns) for k in (1, 3)],
        ),
    }
    print("| Module | scikit-learn, s | NumPy functions, s | Through evaluate, s |")
    totals = np.zeros(3)
    for name in (*rows, "precision_at_k", "recall_at_k", "r_precision", "mece"):  # scikit-learn lacks the last four
        references, predictions, direct, peer = rows.get(name, (truth, scores, None, None))
        module = evaluate.load(ours.module_path(name))
        loaded = seconds(lambda m=module, p=predictions, r=references: m.compute(predictions=p, references=r))
        times = [seconds(peer) if peer else 0, seconds(direct) if direct else loaded, loaded]
        totals += times
        print(f"| {name} | {' | '.join(f'{each:.2f}' for each in times)} |", flush=True)
    print(f"| All | {' | '.join(f'{each:.1f} ({totals[0] / each:.0f}x)' for each in totals)} |")


if __name__ == "__main__":
    main()
