"""Teaching the lexical branch a ward's notes: their phrases become terms, and each term's hits are counted."""

import logging
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from tqdm.auto import tqdm

from datasets_scripts.records import Record
from modeling_icd.errors import InputError
from modeling_icd.linking.lexicon import Lexicon, Source
from modeling_icd.linking.matching import NoteSearch
from modeling_icd.linking.mentions import find_mentions
from modeling_icd.linking.statistics import Tally
from modeling_icd.models.base import ICDModel
from modeling_icd.terminology.lexicon_builder import Embed, WordVectors, with_terms
from modeling_icd.terminology.terms import Term

from .ngrams import fit_ngrams
from .phrases import Phrase, mine_phrases

logger = logging.getLogger(__name__)

_SAID_COVERAGE = 0.68  # from this, a term counts as said
_PRIOR_FOR_RIGHT_TERMS = np.float32(0.5)  # so that the terms of the note's own codes are always looked up
_CODED_SIMILARITY = 0.6  # from this, a word of the note counts as part of a right match
_SUPPLIED_AGREEMENT = 0.45  # from this, a word of a title counts as said


class Taught(NamedTuple):
    """For each record, what lets training take it out of the model again."""

    tallies: list[Tally]
    ngram_scores: dict[int, np.ndarray]


def teach_notes(model: ICDModel, records: Sequence[Record], embed: Embed, base: ICDModel | None = None) -> Taught:
    """Add the records to the model's lexicon and statistics, and fit its n-gram model to them if it has one.

    The counts of `base`, which it was made from, stay.
    """
    counts = Counter(code for record in records for code in record.codes)
    if base is not None:
        trained = model.counts
        counts.update({code: count for code, count in base.counts.items() if code in trained})
    model.set_counts(counts)
    if model.lexical is None:
        return Taught([], {})

    lexicon, catalog = model.lexical.lexicon, model.catalog
    known_vectors = dict(zip(lexicon.vocabulary, lexicon.vectors, strict=True))
    vectors = WordVectors(embed, (record.text for record in records), known_vectors)
    phrases_by_record = mine_phrases(records, catalog, lexicon, vectors)
    lexicon, term_of = _with_phrases(lexicon, set().union(*phrases_by_record), vectors)
    if not lexicon.vocabulary:
        raise InputError("the catalog has no titles and the notes taught no phrases; give a catalog with descriptions")

    tallies = []
    progress = tqdm(records, "Counting matches", unit="note", disable=None)
    for record, phrases in zip(progress, phrases_by_record, strict=True):
        assigned = [catalog.index[code] for code in record.codes]
        tallies.append(tally(lexicon, record.text, assigned, cited=[term_of[phrase] for phrase in phrases]))
    statistics = model.lexical.statistics.grown(lexicon)
    statistics.add(tallies)
    model.lexical.store(lexicon, statistics)
    if model.ngrams is not None:
        return Taught(tallies, fit_ngrams(model, records))
    return Taught(tallies, {})


def _with_phrases(lexicon: Lexicon, phrases: set[Phrase], vectors: WordVectors) -> tuple[Lexicon, dict[Phrase, int]]:
    """The lexicon with the phrases that it lacks, and the term of each learned phrase."""
    term_of = {
        Phrase(int(lexicon.code[term]), lexicon.term_words(term), Source(lexicon.source[term])): term
        for term in lexicon.learned.tolist()
    }
    new = sorted(phrases - term_of.keys())
    term_of |= {phrase: term for term, phrase in enumerate(new, start=len(lexicon.code))}
    logger.info("Learned %s phrases from the notes", f"{len(new):,}")
    terms = [(phrase.column, Term.learned(phrase.words, phrase.source)) for phrase in new]
    return with_terms(lexicon, terms, vectors), term_of


def _cells(*columns: Sequence[int] | np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows and the columns of a table's cells that gain 1, from the rows that do so in each column."""
    rows = [np.unique(np.asarray(column, dtype=np.int32)) for column in columns]
    return np.concatenate(rows), np.repeat(np.arange(len(rows), dtype=np.int8), [len(part) for part in rows])


def tally(lexicon: Lexicon, text: str, assigned: list[int], cited: list[int]) -> Tally:
    """One note's counts. `linking.statistics` says what each column counts."""
    mentions = find_mentions(lexicon.analyse(text))
    if not mentions.words:
        return {"terms": _cells([]), "codes": _cells([], [], assigned), "words": _cells([])}
    is_right = np.isin(lexicon.code, assigned)  # for each term
    search = NoteSearch(lexicon, mentions)
    found = search.anchor(_PRIOR_FOR_RIGHT_TERMS * is_right)
    said = found.coverage > _SAID_COVERAGE
    right = is_right[found.terms]
    from_catalog = lexicon.source[found.terms] < Source.EVIDENCE
    codes = lexicon.code[found.terms]

    written = np.array([lexicon.similarity.ids.get(word, -1) for word in mentions.words])
    hits = search.align(found.take(said & right))
    coded = written[hits.mention[hits.similarity > _CODED_SIMILARITY]]
    titles = np.flatnonzero(is_right & (lexicon.source == Source.TITLE))
    needed = lexicon.words[lexicon.entries(titles)[0]]
    names = search.align(found.take(right & from_catalog))
    said_in_names = lexicon.words[names.entries[names.similarity * names.closeness > _SUPPLIED_AGREEMENT]]
    return {
        "terms": _cells(found.terms[said], found.terms[said & right], cited),
        "codes": _cells(codes[said & from_catalog], codes[said & from_catalog & right], assigned),
        "words": _cells(written[written >= 0], coded[coded >= 0], needed, np.intersect1d(needed, said_in_names)),
    }
