"""Tables 3 and 4 of Lenc et al. on CodiEsp's 50 commonest categories, in English: train on train, and score dev.

python -m benchmarks.lenc DIR [ROW ...] [--tune]

CodiEsp names no main diagnosis. The code whose evidence the coders marked most often stands in for it.
"""

import argparse
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch

import evaluate_metrics as metrics
from datasets_scripts.records import Record
from modeling_icd import Code
from modeling_icd.models.four_headed.modeling import FourHeadedForICD
from modeling_icd.models.four_headed.tasks import Task
from trainer_scripts import load_recipe
from trainer_scripts.evaluation.score_tables import marks

from . import paper_runs
from .paper_runs import Cases, Figures

SCHEDULE = paper_runs.SHORT_SCHEDULE | {"drop_letters": ""}
TASKS = ("main3", "main4", "all3", "all4")
_SINGLE_TASK = {"cls": "lenc-cls", "cls-sep": "lenc-cls-sep", "plm-icd": "lenc-mini-plm-icd"}
RECIPES: dict[str, tuple[str, Sequence[str]]] = {
    "four-headed": ("lenc-four-headed", TASKS),
    "four-headed-cornet": ("lenc-four-headed-cornet", TASKS),
    **{f"{name}:{task}": (recipe, [task]) for name, recipe in _SINGLE_TASK.items() for task in TASKS},
}
_NO_LEARNING = "commonest"  # the row that gives every case the commonest codes of training


def with_main(record: Record, spanish: Record) -> Record:
    """Only the Spanish text has evidence. Of codes that are marked equally often, the one marked first is taken."""
    spans = sorted(spanish.evidence, key=lambda span: span.extent)
    mentions = Counter(span.code for span in spans if span.code in record.codes and span.code.can_be_main)
    return replace(record, main_code=max(mentions, key=lambda code: mentions[code], default=None))


def read_cases(arguments: argparse.Namespace) -> Cases:
    cases = paper_runs.with_commonest(paper_runs.read_cases(arguments), level=3)
    spanish = {record.id: record for part in paper_runs.read_cases(arguments, "es") for record in part}
    return Cases(*([with_main(record, spanish[record.id]) for record in part] for part in cases))


def labels(records: Sequence[Record], task: Task) -> list[set[Code]]:
    if task.is_main:
        return [{record.main_code.cut(task.level)} if record.main_code else set() for record in records]
    return [{code.cut(task.level) for code in record.codes} for record in records]


@torch.no_grad()
def model_scores(model: FourHeadedForICD, records: Sequence[Record]) -> dict[str, tuple[list[Code], np.ndarray]]:
    """For each head, its codes and their (notes, codes) logits.

    A code with no fourth character, such as I10, is one of the 4-character task's. A model that has both heads for all
    diagnoses leaves it to the 3-character one.
    """
    notes = []
    for record in records:
        inputs = model.processor(text=record.text)
        notes.append(model.head_logits(model.encode(inputs["input_ids"], inputs["attention_mask"])[0]))
    logits = {name: torch.stack([note[name] for note in notes]).cpu().numpy() for name in model.config.heads}
    scores = {name: (model.codes_of(name), values) for name, values in logits.items()}
    if {"all3", "all4"} <= scores.keys():
        bare = [row for row, code in enumerate(model.codes_of("all3")) if model.counts.get(code)]
        codes = model.codes_of("all4") + [model.codes_of("all3")[row] for row in bare]
        scores["all4"] = codes, np.hstack([logits["all4"], logits["all3"][:, bare]])
    return scores


def frequency_scores(training: Sequence[Record], notes: int) -> dict[str, tuple[list[Code], np.ndarray]]:
    scores = {}
    for name in TASKS:
        counts = Counter(code for note in labels(training, Task.named(name)) for code in note)
        scores[name] = list(counts), np.tile(np.array(list(counts.values()), float), (notes, 1))
    return scores


def as_table(gold: list[set[Code]], codes: list[Code], scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The truth and the scores, with a column also for each true code that the model lacks."""
    lacking = sorted(set().union(*gold) - set(codes))
    return marks(gold, codes + lacking), np.pad(scores, ((0, 0), (0, len(lacking))), constant_values=-np.inf)


def measure(row: str, seed: int, arguments: argparse.Namespace) -> Figures:
    training, scored = read_cases(arguments)
    _, validation = paper_runs.held_out(training, seed)
    if row == _NO_LEARNING:
        on_validation, on_scored = (frequency_scores(training, len(part)) for part in (validation, scored))
    else:
        name, heads = RECIPES[row]
        recipe = load_recipe(name, SCHEDULE, {"model": {"heads": heads}}, *paper_runs.run_settings(arguments, seed))
        model = paper_runs.trained(training, recipe)
        assert isinstance(model, FourHeadedForICD)
        on_validation, on_scored = (model_scores(model, part) for part in (validation, scored))
    figures = {}
    for task in map(Task.named, on_scored):
        truth, scores = as_table(labels(scored, task), *on_scored[task.name])
        if task.is_main:
            has_main = truth.any(axis=1)
            figures[f"{task.name} accuracy"] = metrics.precision_at_k(truth[has_main], scores[has_main], 1)
        else:
            chosen = scores >= paper_runs.best_cut(*as_table(labels(validation, task), *on_validation[task.name]))
            figures[f"{task.name} micro-F1"] = metrics.micro_scores(truth, chosen).f1
            figures[f"{task.name} macro-F1"] = metrics.macro_scores(truth, chosen).f1
    return figures


def main() -> None:
    arguments = paper_runs.parse_arguments(__doc__, [*RECIPES, _NO_LEARNING])
    table: dict[str, list[Figures]] = {}  # as in the paper, four single-task models share a line
    for row, runs in paper_runs.measure_rows(measure, arguments).items():
        line = table.setdefault(row.partition(":")[0], [{} for _ in runs])
        for figures, run in zip(line, runs, strict=True):
            figures.update(run)
    paper_runs.print_table(table)


if __name__ == "__main__":
    main()
