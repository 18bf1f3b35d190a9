"""The words of a note that can match a term: its content words, and the words that titles use for them."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from ..text.analysis import AnalysedNote
from ..text.flags import FAMILY, HISTORICAL, PAST
from ..text.section_kinds import Section
from .titles import SIDES

_CONTEXT_REACH = 3  # words before a finding, within which the note itself may say "history"
_SIDE_LISTS = [f"composition.{side}{kind}" for side in SIDES for kind in ("", "_marks")]


class Mentions(NamedTuple):
    """Parallel arrays in reading order. A rewrite ("HTN") adds mentions ("hypertension") at its own place."""

    words: list[str]
    first: np.ndarray  # the content words that a mention stands for, as positions among them
    last: np.ndarray
    start: np.ndarray  # character offsets
    end: np.ndarray
    stop_words_before: np.ndarray  # counted from the start of the note
    clause: np.ndarray
    sentence: np.ndarray
    member: np.ndarray  # which of an encounter's notes it is in
    section: np.ndarray
    flags: np.ndarray  # the assertion
    rewritten: np.ndarray
    is_implied: np.ndarray  # by a heading or a cue; it stands before the word whose place it has
    side: np.ndarray  # 1 and up for one of `SIDES`, and else 0
    is_context: np.ndarray  # it says whose or when a finding is, and names none: "family", "history"
    joined: np.ndarray  # whether a content word stands right before it, with nothing between
    continued: np.ndarray  # and right after it


class _Mention(NamedTuple):
    first: int  # positions among all the note's words
    last: int
    word: str
    rewritten: bool = True
    is_implied: bool = False  # by a heading or a cue


def find_mentions(note: AnalysedNote, correct: Callable[[str], str | None] = lambda word: None) -> Mentions:
    """`correct` gives the right spelling of a misspelled word."""
    text, context_words = note.words, note.language.words("terms.context")
    words = [correct(word) or word for word in text.words]
    found = [*_implied(note), *_written(note, words), *_rewritten(note, words)]
    found.sort(key=lambda mention: mention.first)
    first = np.array([mention.first for mention in found], dtype=np.int64)
    last = np.array([mention.last for mention in found], dtype=np.int64)

    side_words = {word for name in _SIDE_LISTS for word in note.language.words(name)}
    may_be_side = np.flatnonzero([not each.rewritten and text.words[each.first] in side_words for each in found])
    sides = np.zeros(len(found), dtype=np.int64)
    sides[may_be_side] = [side_of(note, place) for place in first[may_be_side].tolist()]

    content = np.array(text.content, dtype=bool)
    clauses = np.array(text.clauses, dtype=np.int64)
    position = np.maximum(content.cumsum() - 1, 0)
    same_clause_as_next = clauses[:-1] == clauses[1:]
    joined = np.concatenate([[False], content[:-1] & same_clause_as_next])
    continued = np.concatenate([content[1:] & same_clause_as_next, [False]])
    return Mentions(
        words=[mention.word for mention in found],
        first=position[first],
        last=position[last],
        start=np.array(text.starts, dtype=np.int64)[first],
        end=np.array(text.ends, dtype=np.int64)[last],
        stop_words_before=(~content).cumsum()[first],
        clause=clauses[first],
        sentence=np.array(text.sentences, dtype=np.int64)[first],
        member=np.searchsorted([member.places.start for member in note.members], first, "right"),
        section=note.section_numbers[first],
        flags=np.array(note.assertions.flags, dtype=np.int64)[last],
        rewritten=np.array([mention.rewritten for mention in found], dtype=bool),
        is_implied=np.array([mention.is_implied for mention in found], dtype=bool),
        side=sides,
        is_context=np.array([mention.is_implied or mention.word in context_words for mention in found], dtype=bool),
        joined=joined[first],
        continued=continued[last],
    )


def side_of(note: AnalysedNote, place: int) -> int:
    """A short form counts only in capitals, and not as a unit or a name: "R knee", but "2 L" and "hepatitis B"."""
    text, words_of = note.words, note.language.words
    word, before = text.words[place], text.word_at(place - 1)
    for number, side in enumerate(SIDES, start=1):
        if word in words_of(f"composition.{side}"):
            return number
        if word in words_of(f"composition.{side}_marks"):
            is_unit = (
                len(word) == 1
                and not text.breaks[place]
                and (before[:1].isdigit() or before in note.language.naming_words)
            )
            is_part = "/" in (text.gaps[place], text.gaps[place + 1]) and (word, text.word_at(place + 1)) != ("b", "l")
            in_capitals = text.written[place].isupper() or not text.has_case
            return number if in_capitals and not is_unit and not is_part else 0
    return 0


def _written(note: AnalysedNote, words: list[str]) -> Iterator[_Mention]:
    text, silent = note.words, note.in_heading | note.senses.silent
    for first, end, _ in note.language.set_phrases.find(text.words, text.clauses):
        silent.update(range(first, end))
    for place, word in enumerate(words):
        if text.content[place] and place not in silent:
            yield _Mention(place, place, word, rewritten=False)


def _rewritten(note: AnalysedNote, words: list[str]) -> Iterator[_Mention]:
    text, language = note.words, note.language
    silent = note.in_heading | note.senses.silent
    speaking = ["" if place in silent else word for place, word in enumerate(words)]
    rewrites = [*language.rewrites.find(speaking, text.clauses)]
    rewrites += [(first, end, language.family_words) for first, end in note.assertions.relatives]
    rewrites += [meaning for meaning in note.senses.meanings if meaning.first not in note.in_heading]
    for first, end, meant in rewrites:
        yield from (_Mention(first, end - 1, word) for word in meant if word not in speaking[first:end])


def _implied(note: AnalysedNote) -> Iterator[_Mention]:
    """Titles say "family history of", "history of" and "allergy to", where a note has a heading or a cue. Each item
    under one gets those words, at its own first word, so that the heading need not be evidence."""
    text, language, flags = note.words, note.language, note.assertions.flags
    with_relative = {text.sentences[first] for first, _ in note.assertions.relatives}
    says_history = {*language.history_words, *language.words("terms.context")}
    done: set[tuple[int, tuple[str, ...]]] = set()
    for place, word_flags in enumerate(flags):
        if not word_flags or not text.content[place] or place in note.in_heading:
            continue
        if note.sections[place] == Section.ALLERGIES:
            words = language.allergy_words
        elif word_flags & FAMILY:
            is_listed = note.sections[place] == Section.FAMILY_HISTORY and text.sentences[place] not in with_relative
            words = language.family_words if is_listed else ()
        else:
            words = language.history_words if word_flags & (PAST | HISTORICAL) else ()
        if (text.clauses[place], words) in done:
            continue
        done.add((text.clauses[place], words))
        before = [other for other in range(max(place - _CONTEXT_REACH, 0), place) if other not in note.in_heading]
        if says_history.isdisjoint(text.words[other] for other in before):
            yield from (_Mention(place, place, word, is_implied=True) for word in words)
