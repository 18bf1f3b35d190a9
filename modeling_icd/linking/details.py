"""What the words around a match add to its condition: a side, a site, a type, a stage, an episode of care."""

from typing import NamedTuple

import numpy as np

from ..codes.code import Code
from ..text.flags import NEGATED, PREFIXED
from .composition import INITIAL, OPEN, SEQUELA, SUBSEQUENT, Composer, Details
from .mentions import Mentions
from .titles import SIDES, stem

_SIDE_BEFORE = 4  # words before a match within which a side is taken to be its own
_OPEN_BEFORE = 2
_MOST_AROUND = 12  # mentions on either side
_REMEMBERED_DETAILS = 2**12  # more than all but a very long note has


class Composed(NamedTuple):
    column: int
    twin: int  # where "bilateral" takes two codes, the left one; else -1
    start: int  # the match's span, with the details that its code rests on
    end: int


class DetailReader:
    """Going out from a match, words count for as long as the titles of its category have them. So "severe" counts in
    "asthma, severe", but not in "asthma, severe headache"."""

    def __init__(self, mentions: Mentions, composer: Composer) -> None:
        self.composer = composer
        self.stems = [stem(word) for word in mentions.words]
        # A memoryview gives plain numbers as fast as a list does, and takes no memory for them.
        self.places = memoryview(mentions.first)
        self.last_places = memoryview(mentions.last)
        self.starts = memoryview(mentions.start)
        self.ends = memoryview(mentions.end)
        self.clauses = memoryview(mentions.clause)
        # A word that has its prefix in it, such as "nondisplaced", is a detail as it stands.
        prefixes = tuple(composer.language.words("grammar.prefixes"))
        has_prefix = np.array([word.startswith(prefixes) for word in mentions.words], dtype=bool)
        self.flags = np.where(has_prefix, mentions.flags & ~PREFIXED, mentions.flags).tolist()
        self.sides = mentions.side.tolist()
        self.rewritten = mentions.rewritten.tolist()
        self.sentence_first = memoryview(np.searchsorted(mentions.sentence, mentions.sentence))
        self.sentence_end = memoryview(np.searchsorted(mentions.sentence, mentions.sentence, "right"))
        self._details: dict[tuple[int, int, Code], tuple[Details, list[int], list[int]]] = {}

    def composed(self, column: int, first: int, last: int, start: int, end: int) -> Composed:
        """For a match of this code, from its first mention to its last, with these character offsets."""
        composer, catalog = self.composer, self.composer.catalog
        code = catalog.codes[column]
        place = first, last, code.category
        if place not in self._details:
            if len(self._details) == _REMEMBERED_DETAILS:
                self._details.clear()
            self._details[place] = self._read_details(*place)
        details, beside, side_mentions = self._details[place]
        codes = composer.compose(code, details)
        needed = composer.needs(codes[0])
        denied = composer.title(codes[0]).denied & details.denied
        used = [mention for mention in beside if self.stems[mention] in needed or self.stems[mention] in denied]
        if composer.title(codes[0]).side:
            used += side_mentions
        for mention in used:
            start, end = min(start, self.starts[mention]), max(end, self.ends[mention])
        return Composed(catalog.index[codes[0]], catalog.index[codes[1]] if len(codes) > 1 else -1, start, end)

    def column(self, column: int, first: int, last: int) -> int:
        return self.composed(column, first, last, self.starts[first], self.ends[last]).column

    def _read_details(self, first: int, last: int, category: Code) -> tuple[Details, list[int], list[int]]:
        """The details, the mentions beside the match that could be among them, and those of its side."""
        vocabulary = self.composer.vocabulary(category)
        before = self._beside(first, self._before(first), vocabulary)
        before = [mention for mention in before if self.clauses[mention] == self.clauses[first]]
        after = self._beside(last, self._after(last), vocabulary)
        near = (*before, *range(first, last + 1), *after)
        is_denied = {mention: self.flags[mention] & ~self.flags[first] & NEGATED for mention in near}
        # Where the titles say "leg" too, its rewrite "lower limb" must not make it a lower leg.
        as_written = {self.places[each] for each in near if not self.rewritten[each] and self.stems[each] in vocabulary}
        said = [each for each in near if not (self.rewritten[each] and self._is_one_of(each, as_written))]
        words = frozenset(self.stems[mention] for mention in said if not is_denied[mention]) & vocabulary
        denied = frozenset(self.stems[mention] for mention in near if is_denied[mention])
        side_mentions = self._side_mentions(first, last, after)
        sides = {SIDES[self.sides[mention] - 1] for mention in side_mentions}
        side = "bilateral" if len(sides) > 1 else next(iter(sides), None)
        episode = self._episode(first, last) if self.composer.has_episodes(category) else INITIAL
        return Details(words, side, episode, denied), before + after, side_mentions

    def _is_one_of(self, mention: int, places: set[int]) -> bool:
        """Whether it stands for a single word, at one of these places."""
        return self.places[mention] == self.last_places[mention] and self.places[mention] in places

    def _before(self, mention: int) -> range:
        """The mentions before it in its sentence, nearest first."""
        return range(mention - 1, max(self.sentence_first[mention], mention - _MOST_AROUND) - 1, -1)

    def _after(self, mention: int) -> range:
        return range(mention + 1, min(self.sentence_end[mention], mention + _MOST_AROUND + 1))

    def _beside(self, mention: int, around: range, vocabulary: frozenset[str]) -> list[int]:
        """Those of its own clause up to the first word that does not fit, and any whole clause with no such word."""
        idle = self.composer.idle_words
        fitting = {
            self.places[other]
            for other in around
            if self.sides[other] or self.stems[other] in vocabulary or self.stems[other] in idle
        }
        fitting.add(self.places[mention])
        taken: list[int] = []
        for other in around:
            # What a note denies right after a condition is a detail of it: "migraine without aura".
            allowed = self.flags[mention] | (NEGATED if other > mention else 0)
            if self.places[other] not in fitting or self.flags[other] & ~allowed:
                unfinished = self.clauses[other] if self.clauses[other] != self.clauses[mention] else None
                return [each for each in taken if self.clauses[each] != unfinished]
            taken.append(other)
        return taken

    def _side_mentions(self, first: int, last: int, after: list[int]) -> list[int]:
        """Those within the match, or else the nearest before it, or else those that follow it."""
        before = [
            other
            for other in self._before(first)
            if self.sides[other]
            and self.clauses[other] == self.clauses[first]
            and self.places[first] - self.places[other] <= _SIDE_BEFORE
        ]
        before = [other for other in before if self.places[before[0]] - self.places[other] <= 1]  # "left and right"
        within = [other for other in range(first, last + 1) if self.sides[other]]
        if within and before and self.places[within[0]] - self.places[before[0]] == 1:
            return before + within
        following = [other for other in after if self.sides[other] and not self.flags[other] & ~self.flags[last]]
        return within or before or following or self._side_of_next_clause(last)

    def _side_of_next_clause(self, last: int) -> list[int]:
        """A sentence that ends in a side and one word says where the condition is: "neuroma, right foot"."""
        rest = self._after(last)
        if not rest or self.clauses[rest[0]] == self.clauses[last] or not self.sides[rest[0]]:
            return []
        return [rest[0]] if self.places[rest[-1]] - self.places[rest[0]] <= 1 else []

    def _episode(self, first: int, last: int) -> str:
        words_of = self.composer.language.words
        near = [*self._before(first), *range(first, last + 1), *self._after(last)]
        said = {self.stems[mention] for mention in near if not self.flags[mention] & ~self.flags[last]}
        for episode, name in ((SEQUELA, "sequela"), (SUBSEQUENT, "subsequent")):
            if not said.isdisjoint(words_of(f"composition.{name}")):
                return episode
        places = range(self.places[first] - _OPEN_BEFORE, self.places[last] + _OPEN_BEFORE)
        beside = {self.stems[mention] for mention in near if self.places[mention] in places}
        return INITIAL if beside.isdisjoint(words_of("composition.open")) else OPEN
