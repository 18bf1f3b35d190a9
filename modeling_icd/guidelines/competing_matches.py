"""Matches compete for a note's words. The best takes its words first, and one that is left with none names nothing."""

from collections import defaultdict

import numpy as np

from ..codes.catalog import Catalog
from ..codes.code import Code
from ..linking.candidates import Candidates
from ..text.flags import HISTORICAL
from .code_sets import EXTERNAL_CAUSES, CodeSet
from .numbers import is_measured

_LEAST_LOGIT = -3.0  # a match below this names nothing
_BONUS_FOR_WORD = 0.3  # of two likely matches, the one that accounts for more words goes first
_LEAST_FOR_BONUS = -1.0
_COST_OF_AND = 2.0  # a match that runs over "and" more often joins two findings than names one
_LEAST_FOR_PART = -0.5
# These say something of a condition, and do not report it: "triple-negative breast cancer", "drug-induced angioedema".
_ONLY_QUALIFIES = CodeSet("T36-T50 Z16 Z17 Z19")
# Within a longer name, these only repeat its noun: "diabetes with diabetic nephropathy".
_TOO_VAGUE_FOR_PART = CodeSet("C80.1 D64.9 L25.9 L30.9 N28.9 R52")


class Competition:
    """A match is named by its row.

    Args:
        fits_poorly: For each match, whether its words are unlike its code's names.
        is_doubtful: For each match, whether it needs all its words, and not just one.
    """

    def __init__(
        self, found: Candidates, catalog: Catalog, logits: np.ndarray, fits_poorly: np.ndarray, is_doubtful: np.ndarray
    ) -> None:
        self.matches = found.matches
        self.note = found.note
        self.catalog = catalog
        self.logits = logits
        self.fits_poorly = fits_poorly
        self.is_doubtful = is_doubtful
        self.begins = np.searchsorted(self.matches.place_rows, np.arange(len(logits) + 1))
        self.owner: dict[int, int] = {}  # for each content word, the match that took it
        self.quoting: dict[int, list[int]] = defaultdict(list)  # for each of all the words, the winners that quote it

    def winners(self) -> list[int]:
        """The matches that keep words, best first."""
        rows = []
        for row in self._best_first():
            if is_measured(self._code(row)):
                continue
            places = self.matches.places[self.begins[row] : self.begins[row + 1]].tolist()
            quoted = self.note.words.between(*self.matches.spans[row].tolist())
            taken = {place for place in places if place in self.owner and self._can_take(self.owner[place], row)}
            if self._stands(row, len(places), taken, quoted):
                rows.append(row)
                for word in quoted:
                    self.quoting[word].append(row)
                self.owner |= {place: row for place in places if place not in taken}
        return rows

    def _best_first(self) -> list[int]:
        matches, logits = self.matches, self.logits
        # "Diabetes, no complications" is no diabetes with complications, however little that word weighs.
        is_half_denied = matches.current & (matches.features["negated"] > 0)
        likely = np.flatnonzero((logits > _LEAST_LOGIT) & ~is_half_denied)
        is_one_phrase = (matches.features["crosses_clauses"] == 0) & (matches.features["skipped_words"] == 0)
        has_bonus = is_one_phrase & (logits > _LEAST_FOR_BONUS) & ~self.fits_poorly
        worth = logits + np.where(has_bonus, _BONUS_FOR_WORD * np.diff(self.begins), 0)
        for row in likely.tolist():
            if self._joins_two(row):
                worth[row] = logits[row] - _COST_OF_AND
        return likely[np.argsort(-worth[likely], kind="stable")].tolist()

    def _stands(self, row: int, size: int, taken: set[int], quoted: range) -> bool:
        """Whether a match of `size` words, of which some are `taken`, is a finding beside the winners so far."""
        around = self._winners_around(row, quoted)
        owners = {self.owner[place] for place in taken} | around
        has_own_word = not around and (not taken if self.is_doubtful[row] else len(taken) < size)
        if not has_own_word:
            if self.logits[row] < _LEAST_FOR_PART:
                return False
            if not all(self._is_part(row, other) for other in owners):
                return False
        beside = {other for word in quoted for other in self.quoting[word]}
        beside = {other for other in beside if self._can_take(other, row) or self._says_it_is_over(other, row)}
        return not any(self._is_rival(row, other) for other in owners | beside)

    def _winners_around(self, row: int, quoted: range) -> set[int]:
        """A weak match within the quote of a likely one is a piece of that, even with a word that its term lacks."""
        if not quoted or not (self.logits[row] < 0 or self.is_doubtful[row]):
            return set()
        around = set(self.quoting[quoted[0]]) & set(self.quoting[quoted[-1]])
        likely = (other for other in around if self.logits[other] > 0 and self._can_take(other, row))
        return {other for other in likely if not self._joins_two(other)}

    def _can_take(self, other: int, row: int) -> bool:
        """A denied match takes nothing from an asserted one: "non-small cell lung cancer" is still lung cancer."""
        return self.matches.current[other] >= self.matches.current[row]

    def _says_it_is_over(self, other: int, row: int) -> bool:
        return self.matches.codes[other] == self.matches.codes[row] and self.matches.flags[other] == HISTORICAL

    def _is_rival(self, row: int, other: int) -> bool:
        """Matches that share a word and a category are one finding, unless a word links them: "hepatitis B and C"."""
        if self._code(row).category != self._code(other).category:
            return False
        both = self.matches.spans[[row, other]]
        return self._code(row) == self._code(other) or not self._has_link(both[:, 0].min(), both[:, 1].max(), "and")

    def _is_part(self, row: int, whole: int) -> bool:
        """In "diabetes with kidney disease", what follows the link is a finding too."""
        code, whole_code = self._code(row), self._code(whole)
        if code.category == whole_code.category or code in _TOO_VAGUE_FOR_PART:
            return False
        if whole_code in _ONLY_QUALIFIES:
            return True
        if code in EXTERNAL_CAUSES:  # "dog bite of the hand" is a wound and its cause
            return whole_code.is_between("S00", "T14")
        (start, end), (whole_start, whole_end) = self.matches.spans[row], self.matches.spans[whole]
        text = self.note.words
        # "Iron deficiency" is no part of "iron deficiency anemia due to blood loss".
        for following in text.between(end, whole_end)[:1]:
            is_link = text.words[following] in self.note.language.words("composition.with")
            if text.content[following] and not text.breaks[following] and not is_link:
                return False
        # Nor is "pulmonary disease" one of "obstructive pulmonary disease with exacerbation".
        is_whole_head = start <= whole_start and self._has_link(end, whole_end, "with")
        is_beside_link = is_whole_head or self._has_link(whole_start, start, "with")
        return is_beside_link and not self._has_link(start, end, "with")

    def _joins_two(self, row: int) -> bool:
        start, end = self.matches.spans[row].tolist()
        return self._has_link(start, end, "and")

    def _has_link(self, start: int, end: int, kind: str) -> bool:
        text, links = self.note.words, self.note.language.words(f"composition.{kind}")
        return any(text.words[place] in links for place in text.between(start, end))

    def _code(self, row: int) -> Code:
        return self.catalog.codes[self.matches.codes[row]]
