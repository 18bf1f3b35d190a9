"""The terms that the lexical branch looks for: every title, synonym and learned phrase, as words of one vocabulary."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property

import numpy as np

from ..text.analysis import AnalysedNote, analyse_note
from ..text.flags import HISTORICAL, HYPOTHETICAL, PAST, PREFIXED
from ..text.language import Language
from .settings import MatchingSettings
from .similarity import WordSimilarity

# What a word is to its term. The three lowest bits are its assertion there, as in "migraine without aura".
OPTIONAL = 8  # a note need not say it
BRACKETED = 16
VAGUE = 32  # such as "disorder"
# What a term says beside its words.
UNSPECIFIED = 1
OTHER = 2
SHORTENED = 4  # it is one side of a name's "or"

_ROWS_AT_ONCE = 2**13


class Source(IntEnum):
    TITLE = 0
    SYNONYM = 1
    INHERITED = 2  # from a parent, by the child that adds nothing to it
    COMMON = 3  # an everyday wording of a common code
    # These come from notes.
    EVIDENCE = 4  # a span that a coder marked
    ALIGNED = 5  # the words of a note that are closest in meaning to one of its codes
    ASSOCIATED = 6  # words that come with a code in several notes, and seldom without it


def ranges(starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """All of start..end for each pair, end to end.

    >>> ranges(np.array([2, 7]), np.array([4, 10])).tolist()
    [2, 3, 7, 8, 9]
    """
    sizes = ends - starts
    return np.repeat(starts - (sizes.cumsum() - sizes), sizes) + np.arange(sizes.sum())


def parts(size: int) -> list[slice]:
    """For going through a table a part at a time, so that a very long note needs little memory. There is always one."""
    return [slice(start, start + _ROWS_AT_ONCE) for start in range(0, max(size, 1), _ROWS_AT_ONCE)]


@dataclass
class Lexicon:
    language: Language
    settings: MatchingSettings
    vocabulary: list[str]
    # For each word
    idf: np.ndarray  # over the families of codes, so that seventh characters do not skew it
    vectors: np.ndarray  # from the encoder, which read the word alone; in float16 once they have been stored
    related: np.ndarray  # the words whose vectors are nearest
    relatedness: np.ndarray  # and their cosines
    # For each term
    starts: np.ndarray  # where its words begin in the three arrays below, and one entry more
    code: np.ndarray
    source: np.ndarray
    traits: np.ndarray
    # For each word of each term
    words: np.ndarray
    roles: np.ndarray
    family_share: np.ndarray  # the share of the family's codes whose names have this word
    # For each code
    family: np.ndarray  # codes of one category, or of one body part and operation
    chapter: np.ndarray
    parent: np.ndarray  # the nearest ancestor in the catalog, or -1
    complete: np.ndarray
    depth: np.ndarray  # characters past the category
    title_lines: Sequence[str] = ()  # see `Composer`, which gives the same without them

    @cached_property
    def similarity(self) -> WordSimilarity:
        return WordSimilarity(self.vocabulary, self.related, self.relatedness, self.settings)

    def analyse(self, text: str) -> AnalysedNote:
        return analyse_note(text, self.language, known=self.similarity.ids)

    @cached_property
    def excused_flags(self) -> np.ndarray:
        """For each word, the contexts that do not count against a term that has it; see `context`."""
        prefixes = tuple(self.language.words("grammar.prefixes"))
        excused = np.array([PREFIXED if word.startswith(prefixes) else 0 for word in self.vocabulary], dtype=np.int64)
        excused[self.has_word(self.language.words("terms.hypothetical"))] |= HYPOTHETICAL
        excused[self.has_word(self.language.words("terms.historical"))] |= HISTORICAL | PAST
        return excused

    @cached_property
    def is_history_word(self) -> np.ndarray:
        return self.has_word(frozenset(self.language.history_words))

    def has_word(self, words: frozenset[str]) -> np.ndarray:
        return np.array([word in words for word in self.vocabulary], dtype=bool)

    @cached_property
    def _required_idf(self) -> np.ndarray:
        weight = np.where(self.roles & VAGUE, self.settings.vague_word_weight, 1).astype(np.float32)
        weight[self.roles & OPTIONAL > 0] = 0
        return weight * self.idf[self.words]

    @cached_property
    def total_idf(self) -> np.ndarray:
        """How much each term says: the IDF of the words that it requires."""
        return np.add.reduceat(self._required_idf, self.starts[:-1])

    @cached_property
    def weights(self) -> np.ndarray:
        """Each word's share of its term's `total_idf`."""
        return self._required_idf / np.repeat(self.total_idf, np.diff(self.starts))

    @cached_property
    def prior(self) -> np.ndarray:
        """Terms that say much, of common and complete codes, are shortlisted first."""
        prior = (
            self.settings.prior_for_length * np.log1p(self.total_idf)
            + self.settings.prior_for_everyday_wording * (self.source == Source.COMMON)
            + self.settings.prior_for_complete_code * self.complete[self.code]
        )
        return prior.astype(np.float32)

    @cached_property
    def learned(self) -> np.ndarray:
        """The terms that were taken from notes."""
        return np.flatnonzero(self.source >= Source.EVIDENCE)

    @cached_property
    def first_term(self) -> np.ndarray:
        """For each code, its title or the everyday wording that stands for that, or -1 if it has no term."""
        first = np.full(len(self.family), -1)
        codes, terms = np.unique(self.code[self.source < Source.EVIDENCE], return_index=True)
        first[codes] = terms
        return first

    @cached_property
    def family_size(self) -> np.ndarray:
        return np.bincount(self.family)[self.family]

    def entries(self, terms: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Where the words of these terms lie in `words`, and where each term begins among those."""
        sizes = self.starts[terms + 1] - self.starts[terms]
        return ranges(self.starts[terms], self.starts[terms + 1]), sizes.cumsum() - sizes

    def term_words(self, term: int | np.integer) -> tuple[str, ...]:
        return tuple(self.vocabulary[word] for word in self.words[self.starts[term] : self.starts[term + 1]])
