"""Learning from coded notes what the lexical branch keeps: their phrases, and how often each term was right."""

from collections.abc import Sequence

import numpy as np

from datasets_scripts.records import Record
from modeling_icd.codes import Code
from modeling_icd.features import describe, shortlist
from modeling_icd.lexicon import Lexicon, Source
from modeling_icd.matching import NoteSearch
from modeling_icd.memory import *
from modeling_icd.mentions import Mentions
from modeling_icd.terminology.terms import Term

_LONGEST_PHRASE = 8
Phrase = tuple[Code, tuple[str, ...]]


def cited_phrases(record: Record, mentions: Mentions) -> set[Phrase]:
    """The content words of each evidence span."""
    phrases = set()
    for code, parts in record.evidence:
        inside = np.concatenate([np.flatnonzero((mentions.end > a) & (mentions.start < b) & ~mentions.rewritten) for a, b in parts])
        words = tuple(dict.fromkeys(mentions.words[mention] for mention in np.sort(inside)))
        if 0 < len(words) <= _LONGEST_PHRASE:
            phrases.add((code, words))
    return phrases


def tally(search, gold, cited, blank) -> Tally:
    lexicon, mentions = search.lexicon, search.mentions
    found = search.anchor(np.zeros(len(lexicon.code), dtype=np.float32) + 0.5 * np.isin(lexicon.code, gold))
    right = np.isin(lexicon.code[found.terms], gold)
    hit = found.coverage > 0.68
    named = lexicon.source[found.terms] < Source.EVIDENCE
    good = found.take(np.flatnonzero(right & named))
    al = search.align(good)
    words = lexicon.words[al.entries]
    ids = np.array([lexicon.similarity.ids.get(w, -1) for w in mentions.words])
    al2 = search.align(found.take(np.flatnonzero(right & hit)))
    def cells(*cols):
        cols = [np.unique(np.asarray(c, dtype=np.int64)) for c in cols]
        return np.concatenate(cols), np.repeat(np.arange(len(cols)), [len(c) for c in cols])
    coded = ids[al2.mention[al2.strength > 0.6]]
    titles = np.flatnonzero(np.isin(lexicon.code, gold) & (lexicon.source == Source.TITLE))
    needed = lexicon.words[lexicon.entries(titles)[0]]
    return {
        "terms": cells(found.terms[hit], found.terms[hit & right], cited),
        "codes": cells(lexicon.code[found.terms[hit & named]], lexicon.code[found.terms[hit & right & named]], gold),
        "words": cells(ids[ids >= 0], coded[coded >= 0], needed, np.intersect1d(needed, words[al.strength * al.closeness > 0.45])),
    }
