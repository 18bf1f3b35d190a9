"""What the two papers' benchmarks share: CodiEsp's commonest codes, training a recipe on them, and the table."""

import argparse
import json
import multiprocessing
import tempfile
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch

from datasets_scripts.corpora import codiesp
from datasets_scripts.in_memory import as_records
from datasets_scripts.records import Record
from datasets_scripts.splits import hold_out
from modeling_icd import Code
from modeling_icd.models.base import ICDModel
from modeling_icd.terminology.builtin import builtin_catalog
from trainer_scripts import Recipe, train
from trainer_scripts.recipe import read_settings

COMMONEST = 50
ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
_SCORED_SHARE = 0.2  # of train, with --inside-train
# The papers' schedules are for thousands of notes. This one is for a few hundred.
SHORT_SCHEDULE: dict[str, Any] = {
    "epochs": 10,
    "batch_size": 8,
    "accumulation": 1,
    "warmup_steps": 20,
    "encoder_rate": 1e-4,
    "head_rate": 3e-3,
    "metric": "micro_f1",
    "threshold": None,  # at 0.5, F1 can stay at zero for longer than the patience
}

Figures = dict[str, float]
Measure = Callable[[str, int, argparse.Namespace], Figures]  # from a row's name and a seed


class Cases(NamedTuple):
    training: list[Record]
    scored: list[Record]


def parse_arguments(description: str | None, rows: Iterable[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("source", type=Path, help="CodiEsp, unpacked")
    parser.add_argument("rows", nargs="*", choices=list(rows), help="all of them, if none is named")
    parser.add_argument("--tune", action="store_true", help="train the encoder too")
    parser.add_argument("--encoder", default=ENCODER)
    parser.add_argument("--seeds", type=int, default=1, help="runs of each row")
    parser.add_argument("--jobs", type=int, default=1, help="runs side by side")
    parser.add_argument("--inside-train", action="store_true", help="score a fifth of train, and leave dev unread")
    parser.add_argument("--set", action="append", default=[], metavar="NAME=VALUE", help="change every row's recipe")
    arguments = parser.parse_intermixed_args()
    arguments.rows = arguments.rows or list(rows)
    return arguments


def read_split(source: Path, split: str, language: str = "en") -> list[Record]:
    rows = [row for name, row in codiesp.read(source, language).records if name == split]
    return as_records(rows, builtin_catalog("icd10cm"))


def read_cases(arguments: argparse.Namespace, language: str = "en") -> Cases:
    training = read_split(arguments.source, "train", language)
    if not arguments.inside_train:
        return Cases(training, read_split(arguments.source, "validation", language))
    kept, scored = hold_out(training, _SCORED_SHARE, seed=0)
    return Cases([training[row] for row in kept], [training[row] for row in scored])


def with_commonest(cases: Cases, level: int | None) -> Cases:
    """Only the codes that, cut to `level` characters, are among the commonest in training. As in MIMIC-III-50, a case
    that has none of them is left out."""
    counts = Counter(code for record in cases.training for code in {code.cut(level) for code in record.codes})
    commonest = set(sorted(counts, key=lambda code: (-counts[code], code))[:COMMONEST])

    def if_common(code: Code) -> Code | None:
        return code if code.cut(level) in commonest else None

    recoded = ([record.recoded(if_common) for record in part] for part in cases)
    return Cases(*([record for record in part if record.codes] for part in recoded))


def run_settings(arguments: argparse.Namespace, seed: int) -> list[dict[str, Any]]:
    """The changes to a recipe that the command line asks for."""
    chosen = {"encoder": arguments.encoder, "freeze_encoder": not arguments.tune, "seed": seed}
    return [chosen, *(read_settings("--set", text) for text in arguments.set)]


def trained(records: Sequence[Record], recipe: Recipe) -> ICDModel:
    with tempfile.TemporaryDirectory() as folder:
        model, _ = train(records, builtin_catalog("icd10cm"), folder, recipe=recipe)
    return model


def best_cut(truth: np.ndarray, scores: np.ndarray) -> float:
    """The one threshold for all codes with the best micro-F1. The scores need not be probabilities."""
    order = np.argsort(-scores, axis=None)
    right = truth.ravel()[order].cumsum()
    f1 = 2 * right / (np.arange(1, len(order) + 1) + truth.sum())
    return float(scores.ravel()[order[f1.argmax()]])


def held_out(records: Sequence[Record], seed: int) -> Cases:
    """The training cases as `train` divides them: those that give gradients, and those that stop a run."""
    parts = hold_out(records, Recipe.validation_share, seed)
    return Cases(*([records[row] for row in rows] for rows in parts))


def measure_rows(measure: Measure, arguments: argparse.Namespace) -> dict[str, list[Figures]]:
    """Each row's figures for each seed. They are also printed as they come, since a run is long."""
    runs = [(row, seed) for seed in range(arguments.seeds) for row in arguments.rows]
    threads = max(1, torch.get_num_threads() // arguments.jobs)
    measured: dict[str, list[Figures]] = {row: [] for row in arguments.rows}
    spawn = multiprocessing.get_context("spawn")  # CUDA does not survive a fork
    with ProcessPoolExecutor(arguments.jobs, spawn, torch.set_num_threads, (threads,)) as pool:
        futures = [pool.submit(_measure_and_print, measure, row, seed, arguments) for row, seed in runs]
        for (row, _), future in zip(runs, futures, strict=True):
            measured[row].append(future.result())
    return measured


def _measure_and_print(measure: Measure, row: str, seed: int, arguments: argparse.Namespace) -> Figures:
    figures = measure(row, seed, arguments)
    print(json.dumps({"row": row, "seed": seed} | figures), flush=True)
    return figures


def print_table(measured: Mapping[str, Sequence[Figures]]) -> None:
    """Means over the seeds, with their standard deviation if there are several."""
    columns = list(dict.fromkeys(name for runs in measured.values() for name in runs[0]))
    print(f"| Model | {' | '.join(columns)} |\n|{'---|' * (len(columns) + 1)}")
    for row, runs in measured.items():
        cells = [_cell([run[name] for run in runs]) if name in runs[0] else "" for name in columns]
        print(f"| {row} | {' | '.join(cells)} |")


def _cell(values: Sequence[float]) -> str:
    spread = f" ± {np.std(values, ddof=1):.3f}" if len(values) > 1 else ""
    return f"{np.mean(values):.3f}{spread}"
