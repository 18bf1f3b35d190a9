"""A training step at the thesis's settings, with the encoder open and its dropout on: a part of `benchmarks.speed`."""

import argparse
import json
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import torch
from torch.nn.functional import binary_cross_entropy_with_logits

from modeling_icd import ChunkedMSAMForICD

from .literal import msam_logits, padded_chunks
from .long_notes import MEDIAN, LongNotes
from .measuring import median_seconds, run
from .padded_models import default_model, thesis_model


def _step(folder: str, name: str) -> Callable[[], None]:
    """The thesis's batches hold one note, and it adds up their gradients."""
    model = ChunkedMSAMForICD.from_pretrained(folder).train()
    optimizer, processor = torch.optim.AdamW(model.parameters(), 2e-5, fused=True), model.processor
    notes = json.loads(Path(folder, "notes.json").read_text())
    labels = (torch.arange(model.config.num_labels) % 230 == 0).float()

    def loss(note: str) -> torch.Tensor:
        if name == "ours":
            return model(**processor(text=note), labels=labels[None]).loss
        chunks = padded_chunks(processor.tokenizer, note, processor.chunk_size, processor.chunk_overlap)
        return binary_cross_entropy_with_logits(msam_logits(model, *chunks), labels, reduction="sum")

    def step() -> None:
        for note in notes:
            loss(note).backward()
        optimizer.step()
        optimizer.zero_grad()

    return step


def training(arguments: argparse.Namespace, draw: LongNotes) -> Iterator[str]:
    names, notes = ("literal", "ours"), draw([MEDIAN - 400, MEDIAN, MEDIAN + 400])
    with tempfile.TemporaryDirectory() as folder:
        thesis_model(default_model(arguments.model, 3681)).save_pretrained(folder)
        Path(folder, "notes.json").write_text(json.dumps(notes))
        large, small = (run(sys.executable, "-m", __name__, folder, name).megabytes for name in names)
        slow, fast = median_seconds({name: _step(folder, name) for name in names}, arguments.rounds).values()
    yield (
        f"A training step on {len(notes)} notes, 3,681 codes | literal {slow:.1f} s, {large:.0f} MB | "
        f"{fast:.1f} s ({slow / fast:.1f}x), {small:.0f} MB ({small / large:.2f})"
    )


if __name__ == "__main__":  # one step in a fresh process, for its peak memory
    _step(*sys.argv[1:])()
