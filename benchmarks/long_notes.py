"""Real text, joined into notes as long as MIMIC's discharge summaries."""

import random
from collections.abc import Iterable
from itertools import cycle
from math import exp
from pathlib import Path
from statistics import NormalDist
from typing import Any

MEDIAN = 1650
# Fifteen quantiles of a log-normal distribution, and one note from its far tail.
LENGTHS = [*(round(MEDIAN * exp(NormalDist(0, 0.55).inv_cdf((step + 0.5) / 15))) for step in range(15)), 8500]
random.Random(0).shuffle(LENGTHS)


class LongNotes:
    """From CodiEsp's uncoded English cases, which no model here has seen. No text comes twice until all have come."""

    def __init__(self, source: Path, tokenizer: Any) -> None:
        self.files, self.tokenizer = cycle(sorted((source / "background" / "text_files_en").iterdir())), tokenizer

    def __call__(self, lengths: Iterable[int] = LENGTHS) -> list[str]:
        return [self._note(tokens) for tokens in lengths]

    def _note(self, tokens: int) -> str:
        cases = []
        while tokens > 0:
            text = next(self.files).read_text("utf-8")
            offsets = self.tokenizer(text, add_special_tokens=False, return_offsets_mapping=True, verbose=False)
            ends = [end for _, end in offsets["offset_mapping"]]
            cases.append(text[: ends[tokens - 1]] if len(ends) > tokens else text)
            tokens -= len(ends)
        return "\n".join(cases)
