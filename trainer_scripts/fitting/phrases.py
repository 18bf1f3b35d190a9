"""The phrases by which a ward's notes say each code: those that coders marked, or else those that can be mined."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import batched
from typing import NamedTuple

import numpy as np

from datasets_scripts.records import Record
from modeling_icd.codes.catalog import Catalog
from modeling_icd.linking.lexicon import Lexicon, Source
from modeling_icd.linking.mentions import Mentions, find_mentions
from modeling_icd.linking.settings import MatchingSettings
from modeling_icd.linking.statistics import associated
from modeling_icd.terminology.lexicon_builder import WordVectors

_LONGEST = {Source.EVIDENCE: 8, Source.ALIGNED: 4, Source.ASSOCIATED: 3}  # content words
_LEAST_COSINE = 0.45  # between an aligned phrase and a name of its code
_WORD_COST = 0.03  # a longer phrase must be this much closer for each word
_LIFT = 0.25  # an associated phrase must take its code this far from its usual share toward certainty
_ALIGNED_NOTES = 30  # for one code; further notes seldom bring a new wording
_MOST_ASSOCIATED = 50  # for one code; text that is copied from note to note would give it thousands
NOTES_MINED_TOGETHER = 10_000  # which bounds the memory

NotesByCode = dict[int, list[int]]  # for a code's column, the rows of records


class Phrase(NamedTuple):
    column: int
    words: tuple[str, ...]
    source: Source


class _Note(NamedTuple):
    """A note's content words as written."""

    words: list[str]
    clause: np.ndarray

    def starts(self, length: int) -> np.ndarray:
        """Where a run of this many words begins and stays in its clause."""
        count = max(len(self.words) - length + 1, 0)
        return np.flatnonzero(self.clause[:count] == self.clause[length - 1 :][:count])

    def runs(self, longest: int) -> Iterator[tuple[str, ...]]:
        for length in range(1, longest + 1):
            for start in self.starts(length).tolist():
                yield tuple(self.words[start : start + length])


def mine_phrases(
    records: Sequence[Record], catalog: Catalog, lexicon: Lexicon, vectors: WordVectors
) -> list[set[Phrase]]:
    """For each record, the phrases that it teaches. Mining is for the codes that a record gives no span for."""
    taught = []
    shared: dict[Phrase, Phrase] = {}  # one object for a phrase, however many notes teach it
    for part in batched(records, NOTES_MINED_TOGETHER, strict=False):
        for phrases in _mine_together(part, catalog, lexicon, vectors):
            taught.append({shared.setdefault(phrase, phrase) for phrase in phrases})
    return taught


def _mine_together(
    records: Sequence[Record], catalog: Catalog, lexicon: Lexicon, vectors: WordVectors
) -> list[set[Phrase]]:
    taught: list[set[Phrase]] = [set() for _ in records]
    notes = []
    unmarked: NotesByCode = defaultdict(list)
    for row, record in enumerate(records):
        mentions = find_mentions(lexicon.analyse(record.text))
        for code, parts in record.evidence:
            if words := _marked_words(parts, mentions):
                taught[row].add(Phrase(catalog.index[code], words, Source.EVIDENCE))
        written = np.flatnonzero(~mentions.rewritten)
        notes.append(_Note([mentions.words[mention] for mention in written], mentions.clause[written]))
        if len(written):
            for code in set(record.codes) - {span.code for span in record.evidence}:
                unmarked[catalog.index[code]].append(row)
    if unmarked:
        mined = [*_associated(notes, unmarked, lexicon.settings), *_aligned(notes, unmarked, lexicon, vectors)]
        for row, phrase in mined:
            taught[row].add(phrase)
    return taught


def _marked_words(parts: Sequence[tuple[int, int]], mentions: Mentions) -> tuple[str, ...]:
    inside = np.any([(mentions.end > start) & (mentions.start < end) for start, end in parts], axis=0)
    words = tuple(dict.fromkeys(mentions.words[mention] for mention in np.flatnonzero(inside & ~mentions.rewritten)))
    return words if len(words) <= _LONGEST[Source.EVIDENCE] else ()


def _associated(notes: list[_Note], coded: NotesByCode, settings: MatchingSettings) -> Iterator[tuple[int, Phrase]]:
    """Runs of words that come with a code, and seldom without it. They are counted by their hashes, to spare memory."""
    longest = _LONGEST[Source.ASSOCIATED]
    hashes = [np.unique(np.fromiter(map(hash, note.runs(longest)), dtype=np.int64)) for note in notes]
    all_hashes, notes_with = np.unique(np.concatenate(hashes), return_counts=True)
    columns_by_hash: list[dict[int, list[int]]] = [defaultdict(list) for _ in notes]
    for column, rows in coded.items():
        seen, together = np.unique(np.concatenate([hashes[row] for row in rows]), return_counts=True)
        seen, together = seen[together > 1], together[together > 1]
        with_phrase = notes_with[np.searchsorted(all_hashes, seen)]
        # A code of every third note goes with any everyday word, so a phrase must also make its code likelier.
        usual_share = len(rows) / len(notes)
        makes_likelier = together / with_phrase > usual_share + _LIFT * (1 - usual_share)
        goes_with = associated(together, with_phrase, len(rows), settings) & makes_likelier
        chosen = seen[goes_with][_closest(together[goes_with] / (with_phrase[goes_with] + len(rows)))]
        if not len(chosen):
            continue
        for row in rows:
            for key in np.intersect1d(chosen, hashes[row], assume_unique=True).tolist():
                columns_by_hash[row][key].append(column)
    for row, columns in enumerate(columns_by_hash):
        for words in notes[row].runs(longest):
            for column in columns.get(hash(words), ()):
                yield row, Phrase(column, words, Source.ASSOCIATED)


def _closest(closeness: np.ndarray) -> np.ndarray:
    """Whether each is among the `_MOST_ASSOCIATED` highest. Those that tie for the last places are all left out."""
    too_low = np.sort(closeness)[:-_MOST_ASSOCIATED]
    return closeness > too_low.max(initial=0)


class _Meanings:
    """Runs of words and terms as unit vectors: the IDF-weighted sum of their words', measured from the mean word."""

    def __init__(self, lexicon: Lexicon, vectors: WordVectors) -> None:
        self.lexicon = lexicon
        self.vectors = vectors
        self.centre = lexicon.vectors.mean(axis=0, dtype=np.float32)
        self.idf = dict(zip(lexicon.vocabulary, lexicon.idf.tolist(), strict=True))
        self.usual_idf = float(np.median(lexicon.idf))

    def of_runs(self, words: list[str], starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        idf = np.array([self.idf.get(word, self.usual_idf) for word in words], np.float32)
        weighted = (self.vectors(words) - self.centre) * idf[:, None]
        running_sums = np.concatenate([np.zeros_like(weighted[:1]), weighted.cumsum(axis=0)])
        return _unit(running_sums[starts + lengths] - running_sums[starts])

    def of_terms(self, terms: list[int]) -> np.ndarray:
        lexicon = self.lexicon
        entries, begins = lexicon.entries(np.array(terms))
        weighted = (lexicon.vectors[lexicon.words[entries]] - self.centre) * lexicon.weights[entries, None]
        return _unit(np.add.reduceat(weighted, begins))


def _aligned(
    notes: list[_Note], coded: NotesByCode, lexicon: Lexicon, vectors: WordVectors
) -> Iterator[tuple[int, Phrase]]:
    """For each code of a note, the run of words that is closest in meaning to one of the code's names."""
    if not lexicon.vocabulary:
        return
    names: dict[int, list[int]] = defaultdict(list)  # for a code's column, its terms from the catalog
    for term in np.flatnonzero(np.isin(lexicon.code, list(coded)) & (lexicon.source < Source.EVIDENCE)).tolist():
        names[int(lexicon.code[term])].append(term)
    columns_by_row: dict[int, list[int]] = defaultdict(list)
    for column in names:
        for row in coded[column][:_ALIGNED_NOTES]:
            columns_by_row[row].append(column)
    # This encodes them all in large batches.
    vectors(list(dict.fromkeys(word for row in columns_by_row for word in notes[row].words)))
    meanings = _Meanings(lexicon, vectors)
    for row, columns in columns_by_row.items():
        note = notes[row]
        by_length = {length: note.starts(length) for length in range(1, _LONGEST[Source.ALIGNED] + 1)}
        starts = np.concatenate(list(by_length.values()))
        lengths = np.repeat(list(by_length), [len(part) for part in by_length.values()])
        runs = meanings.of_runs(note.words, starts, lengths)
        for column in columns:
            cosines = (runs @ meanings.of_terms(names[column]).T).max(axis=1)
            best = (cosines - _WORD_COST * lengths).argmax()
            words = tuple(dict.fromkeys(note.words[starts[best] : starts[best] + lengths[best]]))
            is_known = any(set(words) == set(lexicon.term_words(term)) for term in names[column])
            if cosines[best] > _LEAST_COSINE and not is_known:
                yield row, Phrase(column, words, Source.ALIGNED)


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-9)
