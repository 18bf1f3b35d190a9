"""Linking a note: from its analysed words to the codes that they may stand for."""

from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np

from ..codes.catalog import Catalog
from ..text.analysis import AnalysedNote
from .composition import Composer, Details
from .details import DetailReader
from .features import CODE_FEATURES, FeatureTable
from .featurizer import CodeFeaturizer, MatchFeaturizer
from .lexicon import Lexicon, Source
from .matches import Matches
from .matching import NoteSearch
from .mentions import find_mentions
from .overlaps import find_overlaps
from .phrase_featurizer import PhraseFeaturizer
from .phrase_search import NotePhrases, PhraseIndex
from .shortlist import shortlist
from .spelling import corrected
from .statistics import MATCHED, RIGHT, TermStatistics

_CACHED_WORDS = 2**16
_LEAST_PROMISING_LOG = -4.0  # of the phrase encoder's probability
_SAID_IN_FULL = 0.9  # a term's coverage


@dataclass
class Candidates:
    """The codes that a note may have. None of this depends on a model's weights, so training finds it once."""

    matches: Matches
    overlaps: np.ndarray  # (3, pairs): a match, another, and their `Relation`
    codes: np.ndarray  # the matched codes, sorted
    code_features: FeatureTable
    denied: np.ndarray  # for each code, whether no current match comes close to its best one
    note: AnalysedNote

    @cached_property
    def rows(self) -> np.ndarray:
        """For each match, the position of its code in `codes`."""
        return np.searchsorted(self.codes, self.matches.codes)


@dataclass
class Linker:
    """Candidates have two sources: the lexicon's terms and, if there is one, the phrase encoder.

    With `billable_only`, the code of every match is composed. Otherwise a term keeps its own code, whatever that is.
    """

    lexicon: Lexicon
    catalog: Catalog
    statistics: TermStatistics
    phrases: PhraseIndex | None = None
    billable_only: bool = False

    def __post_init__(self) -> None:
        self.composer = Composer(self.catalog, self.lexicon.language, self.lexicon.title_lines)
        self._corrected = lru_cache(_CACHED_WORDS)(self._correct)

    @cached_property
    def _prior(self) -> np.ndarray:
        return self.statistics.prior(self.lexicon)

    def _correct(self, word: str) -> str | None:
        """It takes an encoder that knows the ordinary words to tell them from misspellings."""
        if self.phrases is None or not self.phrases.encoder.ordinary:
            return None
        return corrected(word, self.lexicon.similarity.ids, self.phrases.encoder.known_words)

    def link(self, note: AnalysedNote, statistics: TermStatistics | None = None) -> Candidates:
        """A training note is given `statistics` that leave its patient out."""
        prior = self._prior if statistics is None else statistics.prior(self.lexicon)
        statistics = statistics or self.statistics
        matches = Matches.joined(self._matches(note, statistics, prior))
        codes, rows = np.unique(matches.codes, return_inverse=True)
        best = np.full((2, len(codes)), -1, dtype=np.float32)
        np.maximum.at(best, (matches.current.astype(int), rows), matches.certainty)
        best_denied, best_current = best
        return Candidates(
            matches=matches,
            overlaps=find_overlaps(self.lexicon, matches.codes, matches.matched_words),
            codes=codes,
            code_features=CODE_FEATURES.compute(CodeFeaturizer(self.lexicon, statistics, codes)),
            denied=best_current < np.maximum(self.lexicon.settings.asserted_share * best_denied, 0),
            note=note,
        )

    def _matches(self, note: AnalysedNote, statistics: TermStatistics, prior: np.ndarray) -> list[Matches]:
        mentions = find_mentions(note, self._corrected)
        if not mentions.words or not self.lexicon.vocabulary:
            return []
        search = NoteSearch(self.lexicon, mentions)
        phrases = NotePhrases(self.phrases, mentions, self.lexicon.settings) if self.phrases else None
        reader = DetailReader(mentions, self.composer) if phrases or self.billable_only else None
        sources: list[MatchFeaturizer] = []
        if len((terms := shortlist(search, prior)).terms):
            sources.append(MatchFeaturizer(search, terms, statistics, self.catalog.codes))
        if phrases and reader and len((runs := phrases.matches(reader.column)).columns):
            sources.append(PhraseFeaturizer(search, runs, statistics, self.catalog.codes))
        if phrases:
            for facts in sources:
                facts.phrase = phrases.facts(facts.first, facts.last, facts.codes).vouched_for(self._is_jargon(facts))
        return [self._composed(facts, reader) if reader else Matches.of(facts) for facts in sources]

    def _is_jargon(self, facts: MatchFeaturizer) -> np.ndarray:
        """Whether each match says a phrase of the training notes that was mostly right there, and has a word that the
        phrase encoder does not know."""
        assert self.phrases is not None
        terms, known = facts.found.terms, self.phrases.encoder.row_of
        is_jargon = (self.lexicon.source[terms] >= Source.EVIDENCE) & (facts.coverage > _SAID_IN_FULL)
        is_jargon &= 2 * facts.term_counts[:, RIGHT] >= facts.term_counts[:, MATCHED]
        for row in np.flatnonzero(is_jargon):
            is_jargon[row] = not all(word in known for word in self.lexicon.term_words(terms[row]))
        return is_jargon

    def _composed(self, facts: MatchFeaturizer, reader: DetailReader) -> Matches:
        """Only a promising match is worth the time of reading its details. A phrase from the training notes keeps the
        code that its coders gave."""
        matches, catalog = Matches.of(facts), self.catalog
        if not (facts.from_phrase or self.billable_only):
            return matches
        codes, twins, spans = matches.codes.copy(), matches.twins.copy(), matches.spans.copy()
        settings = self.lexicon.settings
        is_promising = matches.certainty > (0 if facts.from_phrase else settings.composed_coverage)
        if not facts.from_phrase:
            is_promising &= (facts.phrase.length == 0) | (facts.phrase.cosine > settings.composed_cosine)
        is_promising |= (facts.phrase.length > 0) & (facts.phrase.log_probability > _LEAST_PROMISING_LOG)
        rows = np.flatnonzero(self.lexicon.source[matches.terms] < Source.EVIDENCE)
        table = np.column_stack([codes, facts.first, facts.last, spans])
        for row, match in zip(rows.tolist(), table[rows].tolist(), strict=True):
            if is_promising[row]:
                codes[row], twins[row], *spans[row] = reader.composed(*match)
            else:
                codes[row] = catalog.index[self.composer.compose(catalog.codes[match[0]], Details())[0]]
        return replace(matches, codes=codes, twins=twins, spans=spans)
