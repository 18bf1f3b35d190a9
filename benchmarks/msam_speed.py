"""The thesis's model against its literal equations: the same weights and chunks, 3,681 codes, notes of 1,650 tokens.

python -m benchmarks.msam_speed
"""

import multiprocessing
import tempfile
from collections.abc import Callable
from pathlib import Path

import torch
from transformers import AutoModel, AutoProcessor

from modeling_icd.building import Backbone, default_encoder, new_model
from modeling_icd.terminology.builtin import builtin_catalog
from modeling_icd.terminology.language_files import load_language

from .literal import msam_logits, padded_chunks
from .measuring import median_seconds, peak_megabytes

CODES, TOKENS, CHUNK, OVERLAP = 3681, (1500, 1650, 1800), 512, 255


def build(folder: str) -> None:
    catalog, settings = builtin_catalog("icd9dx"), {"chunk_size": CHUNK, "chunk_overlap": OVERLAP}
    counts, backbone = dict.fromkeys(catalog.codes[::3][:CODES], 1), Backbone.load(default_encoder("en"))
    model, _ = new_model(backbone, catalog, load_language("en"), counts, head="msam", lexical=False, **settings)
    model.save_pretrained(folder)


def contenders(folder: str) -> dict[str, Callable[[], torch.Tensor]]:
    """Each goes from text to logits, a note at a time."""
    model, processor = AutoModel.from_pretrained(folder).requires_grad_(False), AutoProcessor.from_pretrained(folder)
    text = "\n".join(path.read_text() for path in sorted(Path(__file__).parents[1].glob("examples/*.txt"))) * 12
    offsets = processor.tokenizer(text, return_offsets_mapping=True, verbose=False)["offset_mapping"]
    notes = [text[: offsets[length][1]] for length in TOKENS]

    def literal() -> torch.Tensor:
        return torch.stack(
            [msam_logits(model, *padded_chunks(processor.tokenizer, note, CHUNK, OVERLAP)) for note in notes]
        )

    def ours() -> torch.Tensor:
        return torch.cat([model(**processor(text=note)).logits for note in notes])

    return {"literal": torch.no_grad()(literal), "ours": torch.no_grad()(ours)}


def peak(folder: str, name: str) -> float:
    contenders(folder)[name]()
    return peak_megabytes()


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:  # a fresh process for each
            pool.apply(build, [folder])
            peaks = {name: pool.apply(peak, [folder, name]) for name in ("literal", "ours")}
        runs = contenders(folder)
        seconds, difference = median_seconds(runs), (runs["ours"]() - runs["literal"]()).abs().max()
    for name in runs:
        print(f"{name:8} {seconds[name] / len(TOKENS):.2f} s a note, peak {peaks[name]:.0f} MB")
    speed, memory = seconds["literal"] / seconds["ours"], peaks["ours"] / peaks["literal"]
    print(f"{speed:.1f}x the speed in {memory:.2f} of the memory; the logits differ by at most {difference:.0e}")


if __name__ == "__main__":
    main()
