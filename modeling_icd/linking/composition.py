"""From a condition to its billable code, as a coder goes down the tabular list.

Everything comes from the titles. A child is chosen if the note says what it adds to its parent. Where the note is
silent, the child that adds nothing is the default. The side and the seventh character come last.
"""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property, lru_cache
from itertools import pairwise
from typing import NamedTuple

from ..codes.catalog import Catalog
from ..codes.code import Code
from ..text.language import Language
from .titles import SIDES, Title, parse_title, stem

_CACHED = 2**16
_WITH_SEVENTH = len("S72.001A")
_MOST_SWAPPED = 2  # words
INITIAL, OPEN, SUBSEQUENT, SEQUELA = "A", "B", "D", "S"
# What it costs to take a child as the default, where each word that the note would have to say costs 1
_COST_OF_OTHER = 0.6
_COST_OF_DEFAULT_WORD = 0.1
_MOST_COST_OF_UNSPECIFIED = 0.3
_COST_OF_NO_UNSPECIFIED = 0.05
_COST_OF_ADDED_TO_DENIAL = 0.001  # "without complications in remission" comes after "without complications"


class Details(NamedTuple):
    """What a note says around a condition."""

    words: frozenset[str] = frozenset()  # as stems
    side: str | None = None
    episode: str = INITIAL
    denied: frozenset[str] = frozenset()  # as in "without aura"


def _opening(code: Code) -> str:
    """The same for all codes of a category, in any system, and quicker to tell than that."""
    return code.text[:3].removesuffix(".")


class Composer:
    """A *condition* is a code with no side and no seventh character of episode, and with no further choice beneath it.
    It stands for all the codes that differ from it in only those.

    `title_lines` are from the method of that name. A few notes need thousands of titles, which are slow to parse.
    """

    def __init__(self, catalog: Catalog, language: Language, title_lines: Sequence[str] = ()) -> None:
        self.catalog = catalog
        self.language = language
        self._title_lines = title_lines
        self.default_words = frozenset(map(stem, language.words("composition.defaults")))
        self.idle_words = frozenset(map(stem, language.words("composition.idle") | language.words("titles.vague")))
        self.side_words = frozenset().union(*(language.words(f"composition.{side}") for side in SIDES))
        self.title = lru_cache(_CACHED)(self._title)
        self.choices = lru_cache(_CACHED)(self._choices)
        self.needs = lru_cache(_CACHED)(self._needs)
        self.condition = lru_cache(_CACHED)(self._condition)
        self.conditions_in = lru_cache(_CACHED)(self._conditions_in)
        self.vocabulary = lru_cache(_CACHED)(self._vocabulary)
        self.has_episodes = lru_cache(_CACHED)(self._has_episodes)
        self.compose = lru_cache(_CACHED)(self._compose)
        self._tree = lru_cache(_CACHED)(self._find_tree)
        self._sides = lru_cache(_CACHED)(self._find_sides)
        self._sideless = lru_cache(_CACHED)(self._find_sideless)

    @cached_property
    def _by_opening(self) -> dict[str, list[Code]]:
        codes = defaultdict(list)
        for code in self.catalog:
            codes[_opening(code)].append(code)
        return codes

    def _children(self, code: Code) -> Sequence[Code]:
        return self._tree(_opening(code)).get(code, ())

    def _find_tree(self, opening: str) -> dict[Code | None, list[Code]]:
        """The children of the codes that open so. A note needs few of a catalog's."""
        children = defaultdict(list)
        for code in self._by_opening.get(opening, ()):
            parent = code.parent
            # A list of billable codes has no categories, but its diagnoses are still relatives within theirs.
            while parent and parent not in self.catalog and (code.system.is_procedure or parent != code.category):
                parent = parent.parent
            children[parent].append(code)
        return children

    def _parent(self, code: Code) -> Code | None:
        return next((ancestor for ancestor in code.ancestors if ancestor in self.catalog), None)

    def _title(self, code: Code) -> Title:
        if self._title_lines and (line := self._title_lines[self.catalog.index[code]]):
            return Title.of_line(line)
        return parse_title(self.catalog.title(code), self.language)

    def title_lines(self) -> list[str]:
        """One for each column. That of an episode of care is empty: they are half of the codes, and seldom read."""
        return ["" if self.is_episode(code) else self.title(code).as_line() for code in self.catalog]

    def _needs(self, code: Code) -> frozenset[str]:
        """The stems that a note must say for this code, its side aside."""
        return frozenset(map(stem, set(self.title(code).words) - self.side_words)) - self.idle_words

    def is_episode(self, code: Code) -> bool:
        """Whether its seventh character is an episode of care. Others, such as a stage, are ordinary details."""
        return len(code.text) == _WITH_SEVENTH and Code(code.system, code.text[:-1] + INITIAL) in self.catalog

    def _choices(self, code: Code) -> list[Code]:
        return [child for child in self._children(code) if not self.is_episode(child)]

    def _condition(self, code: Code) -> Code:
        """The condition that a code stands for when nothing more is said: S93.409 for S93.4, and for S93.401D."""
        if self.is_episode(code):
            code = self._parent(code) or code
        for start in (code, *(ancestor for ancestor in code.ancestors if ancestor in self.catalog)):
            if default := self._default_beneath(start, strict=True):
                return self._without_side(default)
        return self._without_side(self._default_beneath(code, strict=False) or code)

    def _default_beneath(self, code: Code, strict: bool) -> Code | None:
        """With `strict`, None where every way down needs a word more."""
        while choices := self.choices(code):
            costs = {child: self._cost_as_default(child, code) for child in choices}
            code = min(reversed(choices), key=costs.__getitem__)  # of equals, the last: 9 is "unspecified"
            if strict and costs[code] >= 1:
                return None
        return code

    def _cost_as_default(self, child: Code, parent: Code) -> float:
        title = self.title(child)
        added = self.needs(child) - self.needs(parent)
        cost = len(added - self.default_words) + _COST_OF_DEFAULT_WORD * len(added & self.default_words)
        if title.is_unspecified:  # it may word its parent anew: "Diabetes insipidus NOS", "Hemorrhage, unspecified"
            cost = min(cost, _MOST_COST_OF_UNSPECIFIED + cost / 100)
        if cost < 1 and not added.isdisjoint(self.language.words("composition.preferred")):
            return 0
        cost += title.side is not None and self.title(parent).side is None
        cost += _COST_OF_OTHER * (title.is_other and not self.title(parent).is_other)
        if title.denied and any(set() < self.title(each).denied < title.denied for each in self.choices(parent)):
            cost += _COST_OF_ADDED_TO_DENIAL
        return cost + _COST_OF_NO_UNSPECIFIED * (not title.is_unspecified)

    def _without_side(self, code: Code) -> Code:
        """The relative whose title is this one's with the side left open, if there is one."""
        title = self.title(code)
        if title.side is None:
            return code
        needs, sideless = self.needs(code) - self.default_words, self._sideless(code.category)
        fits = sideless.get((needs, title.is_other), [])
        if not fits:  # the word after the side may go with it: "right eye", but "unspecified"
            after_side, parent = self._after_side(code), self._parent(code)
            if parent and any(self._after_side(each) - after_side for each in self.choices(parent)):
                return code  # there it tells this code from others: "right index finger", "right middle finger"
            fits = [
                each
                for each in sideless.get((needs - after_side, title.is_other), [])
                if self.title(each).is_unspecified
            ]
        denied = title.denied - self.default_words
        fits = [each for each in fits if self.title(each).denied - self.default_words == denied]
        if len(fits) == 1:
            return fits[0]
        return max(fits, key=lambda other: len(set(other.ancestors) & set(code.ancestors)), default=code)

    def _after_side(self, code: Code) -> set[str]:
        following = {stem(word) for before, word in pairwise(self.title(code).words) if before in self.side_words}
        return following - self.default_words - self.idle_words

    def _find_sideless(self, category: Code) -> dict[tuple[frozenset[str], bool], list[Code]]:
        sideless = defaultdict(list)
        for leaf in reversed(self._leaves(category)):
            if self.title(leaf).side is None:
                sideless[self.needs(leaf) - self.default_words, self.title(leaf).is_other].append(leaf)
        return sideless

    def _leaves(self, code: Code) -> list[Code]:
        choices = self.choices(code)
        if not choices:
            return [code] if code in self.catalog else []
        return [leaf for child in choices for leaf in self._leaves(child)]

    def _conditions_in(self, category: Code) -> list[Code]:
        return list(dict.fromkeys(map(self.condition, self._leaves(category))))

    def _vocabulary(self, category: Code) -> frozenset[str]:
        """The stems in the titles of a category."""
        words = {word for leaf in self._leaves(category) for word in self.title(leaf).words}
        return frozenset(map(stem, words)) - self.side_words

    def _has_episodes(self, category: Code) -> bool:
        return any(self._children(leaf) for leaf in self._leaves(category))

    def _find_sides(self, category: Code) -> dict[tuple[Code, str], Code]:
        sides: dict[tuple[Code, str], Code] = {}
        for leaf in self._leaves(category):
            side = self.title(leaf).side
            # The guidelines take the right side to be the dominant one, and the left not (I.C.6.a).
            words = self.catalog.title(leaf).lower().replace("-", "").split()  # "non-dominant" is not "dominant"
            is_unusual = not self.language.words(f"composition.unusual_for_{side or 'left'}").isdisjoint(words)
            if side and not (is_unusual and side != "bilateral"):
                sides.setdefault((self.condition(leaf), side), leaf)
            if side == "bilateral":  # M17.0 is the bilateral code of M17.10 as well as of M17.9
                kind = self.needs(leaf) - self.default_words, self.title(leaf).is_other
                for other in self._sideless(category).get(kind, ()):
                    if self.title(other).denied == self.title(leaf).denied and self.needs(other) == self.needs(leaf):
                        sides.setdefault((other, side), leaf)
        return sides

    def sided(self, condition: Code, side: str | None) -> Code | None:
        return self._sides(condition.category).get((condition, side)) if side else None

    def has_sides(self, condition: Code) -> bool:
        return self.sided(condition, "left") not in (None, condition)

    def _compose(self, code: Code, details: Details) -> tuple[Code, ...]:
        """The billable code for these details. "Bilateral" gives two where no one code says it."""
        condition = self._most_specific(self._best_sibling(self.condition(code), details), details)
        condition = self._with_denials(self._unless_denial_is_unsaid(condition, details), details)
        codes = [self.sided(condition, details.side) or condition]
        if details.side == "bilateral" and codes == [condition] and self.has_sides(condition):
            codes = [self.sided(condition, side) or condition for side in ("right", "left")]
        return tuple(self.with_episode(each, details.episode) for each in codes)

    def _unless_denial_is_unsaid(self, condition: Code, details: Details) -> Code:
        """Plain "migraine" is the unspecified one, and not "migraine without aura"."""
        title = self.title(condition)
        if not title.denied or title.is_unspecified or title.side:
            return condition
        kind = self.needs(condition) - self.default_words, title.is_other
        for other in self._sideless(condition.category).get(kind, ()):
            denied = self.title(other).denied
            if (
                self.title(other).is_unspecified
                and denied < title.denied
                and not (title.denied - denied) & details.denied
            ):
                return other
        return condition

    def _with_denials(self, condition: Code, details: Details) -> Code:
        """The other way round: the relative that is "without" just what the note says that it is without."""
        title = self.title(condition)
        if not details.denied or title.side:
            return condition
        own = self.needs(condition) - self.default_words
        for other in self.conditions_in(condition.category):
            needs, denied = self.needs(other) - self.default_words, self.title(other).denied
            if (
                not title.denied < denied <= title.denied | details.denied
                or self.title(other).is_other != title.is_other
            ):
                continue
            # The default may speak of it too: "with loss of consciousness status unknown".
            if needs == own or (needs < own and denied <= own and len(own - needs - denied) <= _MOST_SWAPPED):
                return other
        return condition

    def _best_sibling(self, condition: Code, details: Details) -> Code:
        """Where a title needs a word that the note lacks, and a relative's has one of the note's in its place, the
        relative is meant: the middle finger, and not the index finger. The same goes for a side."""
        own, title = self.needs(condition), self.title(condition)
        unsaid = own - details.words - self.default_words
        has_wrong_side = title.side is not None and details.side not in (None, "bilateral", title.side)
        if not has_wrong_side and not (0 < len(unsaid) <= _MOST_SWAPPED and len(unsaid) < len(own & details.words)):
            return condition
        best, best_gain = condition, 0.0
        for other in self.conditions_in(condition.category):
            added, lost = self.needs(other) - own, own - self.needs(other)
            other_title = self.title(other)
            leaves_part_open = lost <= self._after_side(condition) and other_title.is_unspecified
            is_fair = bool(added) == bool(lost) or (leaves_part_open and not added)
            if not (added <= details.words and lost <= unsaid and is_fair):
                continue
            if other_title.side in (None, details.side) and other_title.denied == title.denied:
                gain = len(added) + 0.2 * bool(lost) + 0.5 * has_wrong_side + 0.1 * bool(added and other_title.side)
                if gain > best_gain:
                    best, best_gain = other, gain
        return best

    def _most_specific(self, condition: Code, details: Details) -> Code:
        """Of the category's conditions that keep all that this one says, the one that adds most of the details."""
        own, title = self.needs(condition), self.title(condition)
        best, best_gain = condition, 0.0
        wants_side = details.side is not None and not self.has_sides(condition) and title.side is None
        if not (details.words - own or wants_side):
            return condition
        for other in self.conditions_in(condition.category):
            added, lost = self.needs(other) - own, own - self.needs(other)
            if not added - self.default_words <= details.words or lost - self.default_words or lost & details.words:
                continue
            said = added & details.words
            other_title = self.title(other)
            if other_title.side not in (title.side, details.side) or (other_title.is_other and not title.is_other):
                continue
            if other_title.denied & details.words - own or (
                title.is_other and not title.is_unspecified and added != said
            ):
                continue
            gain = len(said) + 0.5 * (wants_side and self.has_sides(other)) - _COST_OF_DEFAULT_WORD * len(added - said)
            if gain > best_gain:
                best, best_gain = other, gain
        return best

    def with_episode(self, code: Code, episode: str) -> Code:
        """The code with this seventh character, or else the initial one, if it takes one."""
        by_character = {child.text[-1]: child for child in self._children(code)}
        return by_character.get(episode) or by_character.get(INITIAL, code)
