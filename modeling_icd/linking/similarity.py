"""Which words of the terminology a note's word may stand for, by spelling and by meaning."""

import math
import re
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from .settings import MatchingSettings

_CACHED_WORDS = 2**17
_EMPTY_SLOT = (0, 0.0, 0.0, 0.0)
_PREFIX_LENGTHS = (4, 5, 6, 7)
# Languages, and writers, spell medicine's Greek and Latin roots differently: haemorrhage, hemorragia.
_SOUNDS = {
    "ph": "f",
    "th": "t",
    "ch": "c",
    "rh": "r",
    "ae": "e",
    "oe": "e",
    "qu": "c",
    "tio": "cio",
    "k": "c",
    "y": "i",
}
_RESPELLED = re.compile("|".join(_SOUNDS))
_DOUBLED_LETTER = re.compile(r"([a-z])\1")


class Neighbours(NamedTuple):
    """For each word of a note, the vocabulary words most like it. Each array is (words, neighbours), best first."""

    ids: np.ndarray
    spelling: np.ndarray
    meaning: np.ndarray
    similarity: np.ndarray  # the two together: 1 for the word itself, and 0 for an empty slot


def _grams(word: str) -> list[str]:
    """Character trigrams, and the first letters, since inflection changes a word's end.

    >>> _grams("gout")
    ['<go', 'gou', 'out', 'ut>', '<gou', '<gout', '<gout>']
    """
    if len(word) < 3 or any(character.isdigit() for character in word):
        return [f"={word}"]  # these match only themselves: "2" is not nearly "3"
    respelled = _RESPELLED.sub(lambda match: _SOUNDS[match[0]], _DOUBLED_LETTER.sub(r"\1", word))
    padded = f"<{respelled}>"
    trigrams = [padded[first : first + 3] for first in range(len(padded) - 2)]
    prefixes = [padded[:length] for length in _PREFIX_LENGTHS]
    return list(dict.fromkeys(trigrams + prefixes))


class WordSimilarity:
    """`related` and `relatedness` hold each vocabulary word's nearest words by the encoder, and their cosines."""

    def __init__(
        self, vocabulary: Sequence[str], related: np.ndarray, relatedness: np.ndarray, settings: MatchingSettings
    ) -> None:
        self.ids = {word: number for number, word in enumerate(vocabulary)}
        self.related = related
        self.relatedness = relatedness
        self.settings = settings
        words_with: dict[str, list[int]] = {}
        for number, word in enumerate(vocabulary):
            for gram in _grams(word):
                words_with.setdefault(gram, []).append(number)
        self.words_with = {gram: np.array(words) for gram, words in words_with.items()}
        self.highest_idf = math.log(len(vocabulary) + 1)
        self.idf = {gram: self.highest_idf - math.log(len(words)) for gram, words in words_with.items()}
        self.norms = np.sqrt(self._shared_weight(list(words_with)))
        self._neighbours_of = lru_cache(maxsize=_CACHED_WORDS)(self._search)

    def __call__(self, words: Sequence[str]) -> Neighbours:
        rows = {word: row for row, word in enumerate(dict.fromkeys(words))}
        table = np.array([self._neighbours_of(word) for word in rows]).transpose(1, 0, 2)
        ids, spelling, meaning, similarity = table.take([rows[word] for word in words], axis=1)
        return Neighbours(ids.astype(np.int32), spelling, meaning, similarity)

    def _shared_weight(self, grams: list[str]) -> np.ndarray:
        """For each vocabulary word, the summed IDF of those of these grams that it has."""
        grams = [gram for gram in grams if gram in self.words_with]
        if not grams:
            return np.zeros(len(self.ids))
        words = [self.words_with[gram] for gram in grams]
        weights = np.repeat([self.idf[gram] for gram in grams], [len(part) for part in words])
        return np.bincount(np.concatenate(words), weights, len(self.ids))

    def _spelling_cosines(self, word: str) -> np.ndarray:
        grams = _grams(word)
        cosines = self._shared_weight(grams)
        cosines /= self.norms * math.sqrt(sum(self.idf.get(gram, self.highest_idf) for gram in grams))
        return cosines

    def _meaning_cosines(self, word: str, spelling: np.ndarray) -> dict[int, float]:
        """A word outside the vocabulary borrows the meaning of the one that it is spelled most like."""
        nearest = int(spelling.argmax())
        if spelling[nearest] <= self.settings.borrowing_spelling:
            return {}
        trust = 1.0 if word in self.ids else self.settings.borrowed_meaning
        cosines = dict(zip(self.related[nearest].tolist(), (trust * self.relatedness[nearest]).tolist(), strict=True))
        return cosines | {nearest: trust}

    def _search(self, word: str) -> np.ndarray:
        """One word's part of `Neighbours`, as one (4, neighbours) array."""
        settings, own_id = self.settings, self.ids.get(word)
        spellings = self._spelling_cosines(word)
        meanings = self._meaning_cosines(word, spellings)
        ids = {other for other, cosine in meanings.items() if cosine > settings.least_meaning}
        ids.update(np.flatnonzero(spellings > settings.least_spelling).tolist())
        rows = []
        for other in sorted(ids):
            spelling, meaning = spellings.item(other), meanings.get(other, 0.0)
            rows.append((other, spelling, meaning, 1.0 if other == own_id else self._similarity(spelling, meaning)))
        rows.sort(key=lambda row: -row[-1])
        rows += [_EMPTY_SLOT] * settings.neighbours
        return np.array(rows[: settings.neighbours], dtype=np.float32).T

    def _similarity(self, spelling: float, meaning: float) -> float:
        settings = self.settings
        by_spelling = _ramp(spelling, settings.spelling_for_none, settings.spelling_for_all)
        by_meaning = settings.meaning_weight * _ramp(meaning, settings.meaning_for_none, 1)
        return settings.best_inexact * (1 - (1 - by_spelling) * (1 - by_meaning))


def _ramp(value: float, low: float, high: float) -> float:
    """0 up to `low`, 1 from `high` on, and a straight line between."""
    return min(max((value - low) / (high - low), 0), 1)
