"""Notes in, tensors out: every token of every note, in chunks."""

import re
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import asdict
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from transformers import BatchFeature, ProcessorMixin

from .checkpoint.hub import check_public, push_folder
from .checkpoint.private_data import held_by_processor
from .errors import InputError
from .text.cleaning import Cleaning

MAX_NOTE_CHARACTERS = 1_000_000
_SURROGATES = re.compile("[\ud800-\udfff]")  # halves of emoji, which JSON allows and tokenizers refuse
_PIECE_CHARACTERS = 100_000
_OPENING_CHARACTERS = 40
_NO_CHARACTER = -1  # pads the shorter notes in `characters`


class _Tokens(NamedTuple):
    """A whole note's tokens, without special ones."""

    ids: list[int]
    offsets: np.ndarray  # (tokens, 2): where each starts and ends in the note as it was given


def chunk_bounds(tokens: int, size: int, overlap: int) -> list[tuple[int, int]]:
    """Windows of `size` that cover every token. Only the last may be shorter.

    >>> chunk_bounds(10, size=4, overlap=1)
    [(0, 4), (3, 7), (6, 10)]
    """
    if tokens == 0:
        return []
    # A window that began in the last `overlap` tokens would hold nothing new, unless it is the first.
    starts = range(0, max(tokens - overlap, 1), size - overlap)
    return [(start, min(start + size, tokens)) for start in starts]


def check_note(note: object) -> None:
    if not isinstance(note, str):
        raise InputError(f"a note must be a string, not {type(note).__name__}")
    if len(note) > MAX_NOTE_CHARACTERS:
        raise InputError(f"the note is too long: the limit is {MAX_NOTE_CHARACTERS:,} characters; split it")


def _code_points(notes: list[str]) -> np.ndarray:
    """(notes, characters). As numbers, the text travels with the other tensors through any collator or trainer."""
    characters = np.full((len(notes), max(1, *map(len, notes))), _NO_CHARACTER, dtype=np.int32)
    for row, note in enumerate(notes):
        characters[row, : len(note)] = np.frombuffer(note.encode("utf-32-le"), dtype="<i4")
    return characters


def texts_of(characters: torch.Tensor) -> list[str]:
    """The notes back from the processor's `characters`."""
    rows = characters.cpu().numpy().astype("<i4")
    return [row[row > _NO_CHARACTER].tobytes().decode("utf-32-le") for row in rows]


def _pieces(text: str) -> list[tuple[int, int]]:
    """A tokenizer needs 150 bytes for each character, so a very long text is cut, before spaces."""
    cuts = [0]
    while (space := text.find(" ", cuts[-1] + _PIECE_CHARACTERS)) > 0:
        cuts.append(space)
    return list(pairwise([*cuts, len(text)]))


def _offsets_in_note(offsets: np.ndarray, origins: np.ndarray) -> np.ndarray:
    """Move offsets from the cleaned text to the note. `origins` has each cleaned character's place in the note."""
    starts, ends = offsets.T
    last_characters = np.maximum(ends - 1, starts)
    return np.stack([origins[starts], origins[last_characters] + 1], axis=1)


class ICDProcessor(ProcessorMixin):
    """Gives `input_ids`, `attention_mask` (notes, chunks, tokens), each token's character `offsets`, and the notes'
    `characters` for the lexical branch. Padding only fills these tensors: the model never computes on it."""

    def __init__(
        self, tokenizer: Any, chunk_size: int, chunk_overlap: int, cleaning: dict[str, Any] | None = None
    ) -> None:
        room = chunk_size - tokenizer.num_special_tokens_to_add()
        if not 0 <= chunk_overlap < room:
            raise InputError(
                f"chunk_overlap is {chunk_overlap}, but a chunk of {chunk_size} has room for {room} tokens"
            )
        self.chunk_size = chunk_size
        self.chunk_overlap = chunk_overlap
        self.cleaning = asdict(Cleaning.of(cleaning or {}))
        super().__init__(tokenizer)

    def save_pretrained(self, save_directory: Any, push_to_hub: bool = False, **kwargs: Any) -> Any:
        self.auto_map = {"AutoProcessor": "processing.ICDProcessor"}
        if push_to_hub:
            self.push_to_hub(kwargs.pop("repo_id", Path(save_directory).name), **kwargs)
        return super().save_pretrained(save_directory)

    def push_to_hub(
        self, repo_id: str, private: bool | None = True, private_data: str | None = None, **options: Any
    ) -> str:
        """Through the same gate as a model, whose push takes the processor along."""
        check_public(held_by_processor(self), private, private_data)
        with tempfile.TemporaryDirectory() as folder:
            self.save_pretrained(folder)
            return push_folder(Path(folder), repo_id, private, **options)

    def redact(self, note: str) -> str:
        """The note as the lexical branch reads it: as long as before, with spaces for what the cleaning removes."""
        check_note(note)
        return Cleaning(**self.cleaning).redact(_SURROGATES.sub("\ufffd", note))

    def clean(self, note: str) -> str:
        """The note as the tokenizer reads it."""
        return Cleaning(**self.cleaning).for_encoder(self.redact(note))[0]

    def end_of(self, note: str, tokens: int) -> int:
        """The character at which the note has had this many tokens."""
        ends = np.unique(self(text=note)["offsets"][..., 1].numpy())  # the first is the 0 of the special tokens
        return int(ends[tokens]) if tokens + 1 < len(ends) else len(note)

    @cached_property
    def special_tokens(self) -> tuple[list[int], list[int]]:
        """What the tokenizer puts before and after a text."""
        sample = self.tokenizer("a")
        inner = [place for place, sequence in enumerate(sample.sequence_ids()) if sequence is not None]
        return sample["input_ids"][: inner[0]], sample["input_ids"][inner[-1] + 1 :]

    def __call__(self, text: str | Sequence[str], return_tensors: str = "pt") -> BatchFeature:
        return self._inputs(text, self._tokenize, return_tensors)

    def without_tokens(self, text: str | Sequence[str]) -> BatchFeature:
        """For a model that does not run its encoder. Only a note's opening is tokenized, to show that it has words."""
        return self._inputs(text, self._tokenize_opening, "pt")

    def _inputs(self, text: str | Sequence[str], tokenize: Callable[[str], _Tokens], kind: str) -> BatchFeature:
        notes = [self.redact(note) for note in ([text] if isinstance(text, str) else text)]
        if not notes:
            raise InputError("there are no notes to process")
        data = self._in_chunks(list(map(tokenize, notes))) | {"characters": _code_points(notes)}
        return BatchFeature(data, tensor_type=kind)

    def _tokenize_opening(self, note: str) -> _Tokens:
        opening = self._tokenize(note[:_OPENING_CHARACTERS])
        return opening if opening.ids else self._tokenize(note)

    def _tokenize(self, note: str) -> _Tokens:
        text, origins = Cleaning(**self.cleaning).for_encoder(note)
        ids, offsets = [], []
        for start, end in _pieces(text):
            encoded = self.tokenizer(
                text[start:end],
                add_special_tokens=False,
                split_special_tokens=True,  # "[SEP]" in a note is text
                return_offsets_mapping=True,
                verbose=False,
            )
            ids += encoded["input_ids"]
            offsets.append(start + np.array(encoded["offset_mapping"], dtype=np.int64).reshape(-1, 2))
        return _Tokens(ids, _offsets_in_note(np.concatenate(offsets), origins))

    def _in_chunks(self, notes: list[_Tokens]) -> dict[str, np.ndarray]:
        before, after = self.special_tokens
        special = len(before) + len(after)
        room = self.chunk_size - special
        bounds = [chunk_bounds(len(note.ids), room, self.chunk_overlap) for note in notes]
        most_chunks = max(1, *map(len, bounds))
        longest_chunk = min(room, max(len(note.ids) for note in notes)) + special
        shape = (len(notes), most_chunks, longest_chunk)

        input_ids = np.full(shape, self.tokenizer.pad_token_id or 0, dtype=np.int64)
        attention_mask = np.zeros(shape, dtype=np.int64)
        offsets = np.zeros((*shape, 2), dtype=np.int64)
        for row, note in enumerate(notes):
            for chunk, (start, end) in enumerate(bounds[row]):
                ids = before + note.ids[start:end] + after
                input_ids[row, chunk, : len(ids)] = ids
                attention_mask[row, chunk, : len(ids)] = 1
                offsets[row, chunk, len(before) : len(ids) - len(after)] = note.offsets[start:end]
        return {"input_ids": input_ids, "attention_mask": attention_mask, "offsets": offsets}
