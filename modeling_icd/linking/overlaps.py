"""Which matches compete: for the same words of the note, or within one family of codes."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from .lexicon import Lexicon, parts, ranges


class Relation(IntEnum):
    """What another match is to this one. The scorer has weights for each, in this order."""

    MORE_WORDS = 0  # it rests on all these words and more
    SAME_WORDS = 1
    FEWER_WORDS = 2
    SOME_WORDS = 3  # each has a word that the other lacks
    FAMILY_HERE = 4  # its code is of the same family, and they share a word
    FAMILY_ELSEWHERE = 5
    PARENT_OR_CHILD = 6
    SAME_CODE = 7


class MatchedWords(NamedTuple):
    """Pairs of a match and a content word of the note that it rests on."""

    matches: np.ndarray
    places: np.ndarray


def _pairs_within(groups: np.ndarray, members: np.ndarray, size: int) -> np.ndarray:
    """Every two members of a group, and each with itself, as the number one * size + other."""
    order = np.argsort(groups)
    groups, members = groups[order], members[order]
    first = np.searchsorted(groups, groups)
    end = np.searchsorted(groups, groups, "right")
    pairs = members[ranges(first, end)]
    pairs += np.repeat(members * size, end - first)
    return pairs


def find_overlaps(lexicon: Lexicon, codes: np.ndarray, words: MatchedWords) -> np.ndarray:
    """From each match's code, (3, pairs): a match, another, and their `Relation`. A pair may have several."""
    if not len(codes):
        return np.zeros((3, 0), dtype=np.int32)
    pairs, word_counts = _related_pairs(lexicon.family[codes], words), np.bincount(words.matches)
    found = [_relations(lexicon, codes, word_counts, *pairs[:, part]) for part in parts(pairs.shape[1])]
    return np.concatenate(found, axis=1)


def _related_pairs(family: np.ndarray, words: MatchedWords) -> np.ndarray:
    """(3, pairs): two matches that share a word or a family, and the number of words that they share."""
    size = len(family)
    # The narrower type halves the memory that a very long note needs.
    numbers = np.arange(size, dtype=np.int32 if 2 * size**2 < 2**31 else np.int64)
    # One sort finds both kinds of pair: the lowest bit is 1 for a shared word, and 0 for a shared family.
    links: np.ndarray = np.concatenate(
        [2 * _pairs_within(words.places, numbers[words.matches], size) + 1, 2 * _pairs_within(family, numbers, size)]
    )
    links.sort()
    firsts = np.flatnonzero(np.diff(links >> 1, prepend=-1))
    shared_words = np.add.reduceat(links & 1, firsts, dtype=np.int32)
    return np.stack([*np.divmod(links[firsts] >> 1, size), shared_words], dtype=np.int32)


def _relations(
    lexicon: Lexicon,
    codes: np.ndarray,
    word_counts: np.ndarray,
    one: np.ndarray,
    other: np.ndarray,
    shared_words: np.ndarray,
) -> np.ndarray:
    inside_other = shared_words == word_counts[one]
    holds_other = shared_words == word_counts[other]
    other_code = codes[one] != codes[other]
    same_family = lexicon.family[codes[one]] == lexicon.family[codes[other]]
    is_parent = lexicon.parent[codes[one]] == codes[other]
    is_child = lexicon.parent[codes[other]] == codes[one]
    holds = {
        Relation.MORE_WORDS: other_code & inside_other & ~holds_other,
        Relation.SAME_WORDS: other_code & inside_other & holds_other,
        Relation.FEWER_WORDS: other_code & ~inside_other & holds_other,
        Relation.SOME_WORDS: other_code & ~inside_other & ~holds_other & (shared_words > 0),
        Relation.FAMILY_HERE: other_code & same_family & (shared_words > 0),
        Relation.FAMILY_ELSEWHERE: other_code & same_family & (shared_words == 0),
        Relation.PARENT_OR_CHILD: is_parent | is_child,
        Relation.SAME_CODE: ~other_code & (one != other),
    }
    pairs = [np.flatnonzero(holds[relation]) for relation in Relation]
    relations = np.repeat(np.array(list(Relation), dtype=np.int32), [len(each) for each in pairs])
    pair = np.concatenate(pairs)
    return np.stack([one[pair], other[pair], relations])
