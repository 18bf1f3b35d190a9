"""The command and the service beside the pipeline, and what int8 costs in accuracy: parts of `benchmarks.speed`."""

import argparse
import json
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np

from modeling_icd import load_coder
from modeling_icd.building import default_encoder
from modeling_icd.int8 import quantized
from modeling_icd.processing import MAX_NOTE_CHARACTERS

from .long_notes import LongNotes
from .measuring import icd, median_seconds, run, seconds_of
from .padded_models import default_model
from .service import advise, serving

_BARE = """import sys, torch, transformers
transformers.AutoModel.from_pretrained(sys.argv[1], local_files_only=True)"""
_CLIENTS, _DRAWS, _TURN = 16, 40, 80


def interfaces(arguments: argparse.Namespace, draw: LongNotes) -> Iterator[str]:
    """In int8, if the model runs its encoder, since an interface's own cost shows most there. The command's time
    includes its start."""
    notes = [note for _ in range(_DRAWS) for note in draw()]
    with tempfile.TemporaryDirectory() as name:
        trained, model = default_model(arguments.model, 3681), Path(name, "model")
        (quantized(trained, draw()) if trained.needs_states else trained).save_pretrained(model)
        runs = []
        for count in (len(notes) // 10, len(notes)):
            file = Path(name, "notes.jsonl")
            file.write_text("".join(json.dumps({"text": note}) + "\n" for note in notes[:count]))
            runs.append(icd("code", file, "--model", model, "--output", Path(name, "coded.jsonl")))
        coder, seconds = load_coder(model), np.zeros(2)
        with serving(model) as (address, _), ThreadPoolExecutor(_CLIENTS) as clients:

            def serve(part: list[str]) -> None:
                assert all(clients.map(partial(advise, address), part))

            for first in range(0, len(notes), _TURN):
                seconds += [seconds_of(partial(code, notes[first : first + _TURN])) for code in (coder, serve)]
    pipeline, service = len(notes) / seconds
    (few, many), command = runs, len(notes) / runs[1].seconds
    yield (
        f"A file of {len(notes)} notes against one of a tenth | {many.seconds / few.seconds:.1f}x the time, "
        f"{many.megabytes:.0f} MB against {few.megabytes:.0f} ({many.megabytes / few.megabytes:.2f}x)"
    )
    yield (
        f"{len(notes)} notes | pipeline {pipeline:.2f} | icd code {command:.2f} ({command / pipeline:.2f}x) | "
        f"service with {_CLIENTS} clients {service:.2f} ({service / pipeline:.2f}x)"
    )


def start(arguments: argparse.Namespace, draw: LongNotes) -> Iterator[str]:
    note = Path(__file__).parents[1] / "examples" / "discharge-summary.txt"
    runs = {"ours": lambda: icd("code", note), "bare": lambda: run(sys.executable, "-c", _BARE, default_encoder("en"))}
    ours, bare = median_seconds(runs).values()
    yield f"One note, starter model | the bare encoder {bare:.2f} s | icd code {ours:.2f} s ({ours / bare:.2f}x)"
    with tempfile.TemporaryDirectory() as folder:
        note = Path(folder, "longest.txt")
        note.write_text(draw([MAX_NOTE_CHARACTERS // 3])[0][:MAX_NOTE_CHARACTERS], "utf-8")  # a token has over three
        longest = icd("code", note)
    yield f"A note of {MAX_NOTE_CHARACTERS:,} characters | {longest.seconds:.0f} s | {longest.megabytes:.0f} MB"


def accuracy(arguments: argparse.Namespace, draw: LongNotes) -> Iterator[str]:
    if not load_coder(arguments.model).model.needs_states:
        return
    with tempfile.TemporaryDirectory() as name:
        folder, models = Path(name), (arguments.model, Path(name, "int8"))
        icd("prepare", "codiesp", "--source", arguments.source, "--output", folder)
        icd("optimize", folder / "train.jsonl", "--model", models[0], "--output", models[1], "--least-speedup", 0)
        options = "--data", folder / "validation.jsonl", "--format", "jsonl"
        exact, fast = (json.loads(icd("evaluate", "--model", model, *options).output)["micro_f1"] for model in models)
    yield f"Micro-F1 on dev | float32 {exact:.4f} | int8 {fast:.4f}"
