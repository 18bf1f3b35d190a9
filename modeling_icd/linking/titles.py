"""What a code's title says, in the parts that set it apart from its relatives."""

import re
import sys
from functools import lru_cache
from typing import NamedTuple

from ..text.flags import NEGATED
from ..text.language import Language
from ..text.titles import title_flags
from ..text.words import split_words

_BRACKETS = re.compile(r"\([^()]*\)|\[[^][]*\]")
_CACHED_STEMS = 2**15
_NO_WORDS = frozenset[str]()  # shared, since a model remembers many thousands of titles
SIDES = ("right", "left", "bilateral")


@lru_cache(_CACHED_STEMS)
def stem(word: str) -> str:
    """Titles and notes differ in number: "finger(s)", "ankles".

    >>> stem("ankles"), stem("extremities"), stem("abscess")
    ('ankle', 'extremity', 'abscess')
    """
    if len(word) > len("caries") and word.endswith("ies"):
        return word.removesuffix("ies") + "y"
    return word[:-1] if len(word) > 3 and word.endswith("s") and not word.endswith(("ss", "is", "us")) else word


class Title(NamedTuple):
    words: tuple[str, ...]  # what a note must say for this code, the side included
    denied: frozenset[str]  # what follows "without"
    side: str | None  # one of `SIDES`
    is_unspecified: bool
    is_other: bool

    def as_line(self) -> str:
        """As a checkpoint stores it.

        >>> Title(("left", "migraine"), frozenset({"aura"}), "left", False, True).as_line()
        'left migraine|aura|left||other'
        """
        kinds = ("unspecified" if self.is_unspecified else "", "other" if self.is_other else "")
        return "|".join([" ".join(self.words), " ".join(sorted(self.denied)), self.side or "", *kinds])

    @classmethod
    def of_line(cls, line: str) -> Title:
        words, denied, side, unspecified, other = line.split("|")
        return cls(
            tuple(map(sys.intern, words.split())),
            frozenset(denied.split()) if denied else _NO_WORDS,
            sys.intern(side) or None,
            bool(unspecified),
            bool(other),
        )


def parse_title(title: str, language: Language) -> Title:
    text = split_words(_BRACKETS.sub(" ", title), language)
    denied = {place for place, flags in enumerate(title_flags(text, language)) if flags & NEGATED}
    kinds, unsaid = set(), set(denied)
    for first, end, kind in language.titles.find(text.words, text.clauses):
        kinds.add(kind)
        if kind in ("unspecified", "other", "optional"):
            unsaid.update(range(first, end))
        elif kind == "exceptions":
            unsaid.update(range(first, len(text)))
    for place, word in enumerate(text.words):  # "not intractable", "not specified as recurrent"
        if word in language.words("composition.not") and text.breaks[place]:
            clause = {other for other in range(place, len(text)) if text.clauses[other] == text.clauses[place]}
            denied |= clause - unsaid
            unsaid |= clause
    words = tuple(
        sys.intern(word) for place, word in enumerate(text.words) if text.content[place] and place not in unsaid
    )
    sides = [side for side in SIDES if language.words(f"composition.{side}").intersection(words)]
    return Title(
        words=words,
        denied=frozenset(stem(text.words[place]) for place in denied if text.content[place]) or _NO_WORDS,
        side=sides[0] if len(sides) == 1 else None,
        is_unspecified="unspecified" in kinds,
        is_other="other" in kinds,
    )
