"""What a corpus's reader gives."""

from collections.abc import Iterable
from typing import Any, NamedTuple

# Our name for each split, and the one that publishers use.
SPLITS = {"train": "train", "validation": "dev", "test": "test"}


class Corpus(NamedTuple):
    records: Iterable[tuple[str, dict[str, Any]]]  # each with its split
    catalog: Iterable[tuple[str, str, str]] | None = None  # code, title, system
