"""The second source of candidates: the phrase encoder holds every short run of a note against every condition."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..text.analysis import SECTIONS
from ..text.flags import DENIED, FAMILY, NEGATED, UNCERTAIN
from ..text.section_kinds import Section
from .lexicon import parts, ranges
from .mentions import Mentions
from .nearest_conditions import Items, NearestConditions, Runs
from .phrase_encoder import LEAST_LENGTH, SHARPNESS, PhraseEncoder, pair_token
from .settings import MatchingSettings

# What the encoder makes of a name that it is fairly sure of
_PLAUSIBLE_COSINE = 0.85
_PLAUSIBLE_LOG = -0.1
_PLAUSIBLE_GAIN = 0.25
_CLEAR_COSINE = 0.8
_NOTHING = -1  # its row in a `PhraseIndex`
_ROUNDING = 1e-3  # in a log-probability
_SLACK = 0.02  # in the cosine, for each word
_CONCLUSIONS = [SECTIONS.index(section) for section in (Section.ASSESSMENT, Section.PLAN, Section.DIAGNOSES)]


@dataclass
class PhraseIndex:
    """A catalog's conditions, encoded. The last row of `directions` and `priors` is the answer "nothing"."""

    encoder: PhraseEncoder
    columns: np.ndarray  # of the conditions
    condition_of: np.ndarray  # for each column of the catalog, its condition's row
    directions: np.ndarray
    priors: np.ndarray

    @cached_property
    def nearest(self) -> NearestConditions:
        return NearestConditions(self.directions[:-1], self.priors[:-1])


class PhraseMatches(NamedTuple):
    first: np.ndarray  # mentions
    last: np.ndarray
    columns: np.ndarray
    probabilities: np.ndarray


class PhraseFacts(NamedTuple):
    """What the encoder makes of some matches."""

    cosine: np.ndarray  # between a match's words and its condition
    log_probability: np.ndarray
    log_best: np.ndarray  # the log-probability of the likeliest condition for those words
    nothing: np.ndarray  # the probability that they name none
    prior: np.ndarray
    gain: np.ndarray  # of the cosine, over the same words without their first or their last
    longer: np.ndarray  # how much higher the best cosine is of any longer run that holds these words
    shorter: np.ndarray  # and of any shorter run within them
    length: np.ndarray

    @classmethod
    def none(cls, size: int) -> PhraseFacts:
        return cls(*np.zeros((len(cls._fields), size), dtype=np.float32))

    def vouched_for(self, rows: np.ndarray) -> PhraseFacts:
        """The encoder cannot judge these matches, so its ignorance must not count against them."""
        log_probability = np.where(rows, np.maximum(self.log_probability, _PLAUSIBLE_LOG), self.log_probability)
        return self._replace(
            cosine=np.where(rows, np.maximum(self.cosine, _PLAUSIBLE_COSINE), self.cosine),
            log_probability=log_probability,
            log_best=np.where(rows, log_probability, self.log_best),
            nothing=np.where(rows, 0, self.nothing),
            gain=np.where(rows, np.maximum(self.gain, _PLAUSIBLE_GAIN), self.gain),
            shorter=np.where(rows, np.minimum(self.shorter, 0), self.shorter),
        )


class NotePhrases:
    """A *place* is a word of the note with the mentions that stand for it, and a *run* is a few places in a row. Tables
    of runs are (first place, length - 1)."""

    def __init__(self, index: PhraseIndex, mentions: Mentions, settings: MatchingSettings) -> None:
        self.index = index
        self.mentions = mentions
        self.settings = settings
        opens = np.diff(mentions.start * 2 - mentions.is_implied, prepend=-2) > 0
        self.place = opens.cumsum() - 1  # of each mention
        self.first_mention = np.append(np.flatnonzero(opens), len(opens))
        self._add_items()

        self.is_run = self._runs()
        self.log_best = np.full(self.is_run.shape, -np.inf, dtype=np.float32)
        self.log_total = np.full(self.is_run.shape, np.nan, dtype=np.float32)
        self.best_cosine = np.zeros(self.is_run.shape, dtype=np.float32)
        self.to_nothing = np.full(self.is_run.shape, np.nan, dtype=np.float32)  # cosines, as far as they are known
        self.possible = self._find_best(*self._worth_scoring())  # the runs that may be matches
        self.best, self.log_probabilities = self._score(*self.possible)

    def _add_items(self) -> None:
        """Items are what a run's vector is summed from: mentions, and pairs of written words. A run has those that lie
        wholly within it."""
        mentions, encoder = self.mentions, self.index.encoder
        written = np.flatnonzero(~mentions.rewritten)
        pairs = [
            (one, other, token)
            for one, other in zip(written[:-1].tolist(), written[1:].tolist(), strict=True)
            if (token := pair_token(mentions.words[one], mentions.words[other])) in encoder.row_of
        ]
        words = {word: row for row, word in enumerate(dict.fromkeys(mentions.words))}
        vectors = [
            np.stack([encoder.word_vector(word) for word in words]),
            encoder.rows([token for *_, token in pairs]),
        ]
        self.items = Items([*words, *(token for *_, token in pairs)], np.concatenate(vectors))
        place_starts = mentions.start[self.first_mention[:-1]]
        # A rewrite of several words stands at the first of them, and reaches to the last.
        self.last_place = np.where(mentions.is_implied, self.place, np.searchsorted(place_starts, mentions.end) - 1)
        first = np.concatenate([self.place, self.place[[one for one, _, _ in pairs]]])
        last = np.concatenate([self.last_place, self.place[[other for _, other, _ in pairs]]])
        self.begins_pair = np.zeros(len(place_starts), dtype=bool)
        self.begins_pair[first[len(self.place) :]] = True
        rows = np.array([*(words[word] for word in mentions.words), *range(len(words), len(self.items.names))])
        order = np.argsort(first, kind="stable")
        self.item_last, self.item_rows = last[order], rows[order]
        self.first_item = np.searchsorted(first[order], np.arange(len(self.first_mention)))

    def _runs(self) -> np.ndarray:
        """A run stays within its sentence, crosses one comma at most, and is asserted in one way."""
        heads, mentions = self.first_mention[:-1], self.mentions
        last = np.arange(len(heads))[:, None] + np.arange(self.settings.phrase_words)
        inside = last < len(heads)
        places = last.clip(max=len(heads) - 1)
        last = heads[places]
        assertion = mentions.flags & (NEGATED | FAMILY | UNCERTAIN)
        fits = inside & (mentions.sentence[last] == mentions.sentence[heads, None])
        fits &= (assertion[last] == assertion[heads, None]) & (
            mentions.clause[last] <= mentions.clause[heads, None] + 1
        )
        # A side, a letter or "history" names nothing alone.
        says_little = (mentions.side > 0) | mentions.is_context | np.array([len(word) < 2 for word in mentions.words])
        says_something = ~np.logical_and.reduceat(says_little, heads)
        return np.logical_and.accumulate(fits, axis=1) & np.logical_or.accumulate(says_something[places], axis=1)

    def _items_of(self, first: np.ndarray, last: np.ndarray) -> Runs:
        """Of the runs between these places."""
        starts, ends = self.first_item[first], self.first_item[last + 1]
        items, sizes = ranges(starts, ends), ends - starts
        is_within = self.item_last[items] <= np.repeat(last, sizes)
        kept_before = np.append(0, is_within.cumsum())
        return Runs(self.item_rows[items[is_within]], kept_before[np.append(0, sizes.cumsum())])

    def _cosines(self, first: np.ndarray, last: np.ndarray, conditions: np.ndarray | int) -> np.ndarray:
        """Between the runs from `first` to `last` and one condition, a condition for each, or several rows of such."""
        conditions = np.asarray(conditions)
        cosines = np.zeros((*conditions.shape[:-1], len(first)), dtype=np.float32)
        for part in parts(len(first)):
            sums = self._items_of(first[part], last[part]).sums(self.items.vectors)[:, :-1]
            lengths = np.sqrt(np.einsum("ij,ij->i", sums, sums)).clip(LEAST_LENGTH)
            directions = self.index.directions[conditions[..., part] if conditions.ndim else conditions]
            cosines[..., part] = np.einsum("...j,...j->...", sums, directions) / lengths
        return cosines

    def _worth_scoring(self) -> tuple[np.ndarray, np.ndarray]:
        """Finding a run's conditions takes most of the time, and holding it against "nothing" next to none."""
        if not self.index.encoder.ordinary:
            return self._whole_clauses()
        places = np.arange(len(self.is_run))
        is_everyday = self._cosines_to_nothing(places, places) > self.settings.everyday_word_cosine
        first, extra = np.nonzero(self.is_run)
        # "Turner" alone is an everyday word, but it can begin "Turner syndrome".
        begins = ~is_everyday[first] | ((extra > 0) & self.begins_pair[first])
        kept = begins & (~is_everyday[first + extra] | ((extra > 0) & self.begins_pair[first + extra - 1]))
        first, extra = first[kept], extra[kept]
        kept = self._cosines_to_nothing(first, first + extra) < self.settings.everyday_run_cosine
        return first[kept], extra[kept]

    def _whole_clauses(self) -> tuple[np.ndarray, np.ndarray]:
        """An encoder that was fitted on names alone takes any words of a sentence for some name. So it is asked only
        about what stands by itself, as an item of a list or a search does."""
        clause = self.mentions.clause[self.first_mention[:-1]]
        first = np.flatnonzero(np.diff(clause, prepend=-1))
        extra = np.diff(first, append=len(clause)) - 1
        is_short = extra < self.settings.phrase_words
        first, extra = first[is_short], extra[is_short]
        return first[self.is_run[first, extra]], extra[self.is_run[first, extra]]

    def _find_best(self, first: np.ndarray, extra: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Fill in `best_cosine` for these runs, and return those that may be matches. Most are not, and their other
        conditions, which take longer to find than the best one, are never asked for."""
        opening = parts(len(first))[0]  # all but a very long note
        self.index.nearest.ceilings(self._items_of(first[opening], (first + extra)[opening]), self.items)
        logits = np.full(len(first), -np.inf)
        # For each place, the best condition of the longest run so far that starts there, and of the one that ends there
        from_start, to_end = np.full((2, len(self.is_run)), _NOTHING)
        for rows in (np.flatnonzero(extra == each) for each in np.unique(extra)):  # the shortest first
            starts, ends = first[rows], first[rows] + extra[rows]
            best, is_open = self._best_of_parts(starts, ends, from_start[starts], to_end[ends])
            top, found = self._top(starts[is_open], extra[rows[is_open]], 1)
            logits[rows[is_open]], best[is_open] = top[:, 0], found[:, 0]
            from_start[starts], to_end[ends] = best, best
        # Its rivals can only make the best less likely than it is beside "nothing" alone.
        at_most = logits - np.logaddexp(logits, self._logits_of_nothing(first, first + extra))
        may_match = at_most > np.log(self.settings.least_phrase_probability) - _ROUNDING
        may_match &= self.best_cosine[first, extra] > self.settings.least_phrase_cosine
        return first[may_match], extra[may_match]

    def _best_of_parts(
        self, first: np.ndarray, last: np.ndarray, of_start: np.ndarray, of_end: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Of the conditions that each run's start and end name, the one that fits it better, and whether the run needs
        a search of its own. A long name is close to one of them: "fracture of the left femoral neck" to a fracture, or
        to the femoral neck. A run that is close to neither is no match, and that condition gives its `best_cosine`."""
        is_open = (of_start == _NOTHING) | (of_end == _NOTHING) | (last - first < 2)
        # A pair of words can mean what neither does, as "tennis elbow" does.
        is_open |= (last - first == 2) & (self.begins_pair[first] | self.begins_pair[last - 1])
        known = np.flatnonzero(~is_open)
        by_start, by_end = self._cosines(first[known], last[known], np.stack([of_start[known], of_end[known]]))
        cosines = np.maximum(by_start, by_end)
        self.best_cosine[first[known], (last - first)[known]] = cosines
        is_open[known] = cosines > self.settings.part_cosine
        best = of_start.copy()
        best[known] = np.where(by_start >= by_end, of_start[known], of_end[known])
        return best, is_open

    def _score(self, first: np.ndarray, extra: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Fill all the tables for these runs, and give their likeliest conditions with their log-probabilities."""
        count = min(self.settings.phrase_candidates, len(self.index.columns))
        top, best = self._top(first, extra, count)
        # The others add next to nothing to the softmax's sum.
        total = np.logaddexp.reduce(np.column_stack([top, self._logits_of_nothing(first, first + extra)]), axis=1)
        self.log_total[first, extra] = total
        self.log_best[first, extra] = top[:, 0] - total
        return best, top - total[:, None]

    def _top(self, first: np.ndarray, extra: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
        """The logits and the rows of each run's likeliest conditions. It fills in `best_cosine`."""
        last, nearest = first + extra, self.index.nearest
        if not len(first):
            return np.zeros((0, count), dtype=np.float32), np.zeros((0, count), dtype=np.int32)
        found = [nearest.top(self._items_of(first[part], last[part]), self.items, count) for part in parts(len(first))]
        top, best = (np.concatenate(column) for column in zip(*found, strict=True))
        self.best_cosine[first, extra] = self._cosines(first, last, best[:, 0])
        return top, best

    def _logits_of_nothing(self, first: np.ndarray, last: np.ndarray) -> np.ndarray:
        return SHARPNESS * self._cosines_to_nothing(first, last) + self.index.priors[_NOTHING]

    def _cosines_to_nothing(self, first: np.ndarray, last: np.ndarray) -> np.ndarray:
        extra = last - first
        new = np.isnan(self.to_nothing[first, extra])
        if new.any():
            self.to_nothing[first[new], extra[new]] = self._cosines(first[new], last[new], _NOTHING)
        return self.to_nothing[first, extra]

    def _gain(self, first: np.ndarray, last: np.ndarray, conditions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each run's cosine with a condition, and how much of that its weaker end adds."""
        cosine = self._cosines(first, last, conditions)
        without_first = self._cosines(np.minimum(first + 1, last), last, conditions)
        without_last = self._cosines(first, np.maximum(last - 1, first), conditions)
        return cosine, np.where(first < last, cosine - np.maximum(without_first, without_last), cosine)

    def matches(self, compose: Callable[[int, int, int], int]) -> PhraseMatches:
        """The runs that name a condition with no word to spare, each with its likeliest conditions. `compose` gives the
        column that a condition's becomes between a first and a last mention."""
        settings = self.settings
        is_likely = self.log_probabilities[:, 0] > np.log(settings.least_phrase_probability)
        first, extra, best = (column[is_likely] for column in (*self.possible, self.best))

        # A short text has room for the less likely conditions too, which `top_k` shows.
        least = settings.least_rival_probability * min(len(first) / settings.phrase_words**2, 1)
        probabilities = np.exp(self.log_probabilities[is_likely])
        run, rank = np.nonzero(probabilities > least)
        is_whole_note = (first[run] == 0) & (extra[run] == len(self.is_run) - 1)
        kept = is_whole_note | self._needs_every_word(first[run], extra[run], best[run, rank])
        run, rank = run[kept], rank[kept]
        found = PhraseMatches(
            first=self.first_mention[first[run]],
            last=self.first_mention[(first + extra)[run] + 1] - 1,
            columns=self.index.columns[best[run, rank]],
            probabilities=probabilities[run, rank],
        )
        kept = self._best_places(found, compose)
        return PhraseMatches(*(column[kept] for column in found))

    def _needs_every_word(self, first: np.ndarray, extra: np.ndarray, conditions: np.ndarray) -> np.ndarray:
        """Whether each run is closer to its condition than any shorter run within it is."""
        cosine = self._cosines(first, first + extra, conditions)
        # A clear name keeps words that add little, so that they are no finding of their own: "... pain syndrome".
        least_gain = np.where(cosine > _CLEAR_COSINE, -_SLACK, self.settings.least_phrase_gain)
        needs = np.ones(len(first), dtype=bool)
        for dropped in range(1, self.settings.phrase_words):
            for at_start in range(dropped + 1):
                rows = np.flatnonzero(needs & (extra >= dropped))
                if len(rows):
                    start = first[rows] + at_start
                    shorter = self._cosines(start, start + extra[rows] - dropped, conditions[rows])
                    needs[rows] = cosine[rows] > shorter + least_gain[rows] * dropped
        return needs

    def _best_places(self, found: PhraseMatches, compose: Callable[[int, int, int], int]) -> np.ndarray:
        """A few matches of each code: asserted ones first, then those in the note's conclusions. One condition at many
        sites is many codes."""
        columns = found.columns.copy()
        for row in np.flatnonzero(np.bincount(columns)[columns] > self.settings.most_phrase_places):
            columns[row] = compose(int(columns[row]), int(found.first[row]), int(found.last[row]))
        is_denied = self.mentions.flags[found.last] & DENIED > 0
        is_concluded = np.isin(self.mentions.section[found.first], _CONCLUSIONS)
        worth = found.probabilities * (1 + is_concluded) - 2 * is_denied * (found.probabilities < 1)
        order = np.lexsort((-worth, columns))
        rank = np.arange(len(order)) - np.searchsorted(columns[order], columns[order])
        return np.sort(order[rank < self.settings.most_phrase_places])

    def facts(self, first_mention: np.ndarray, last_mention: np.ndarray, columns: np.ndarray) -> PhraseFacts:
        """For matches of any source. One that is longer than a run is judged by its last words."""
        index, longest = self.index, self.settings.phrase_words
        last = self.last_place[last_mention]
        first = np.maximum(self.place[first_mention], last - longest + 1)
        runs, conditions = (first, last - first), index.condition_of[columns]
        longer = self._best_of_longer()[runs]
        shorter = self._best_of_shorter()[runs]
        unscored = np.unique(np.stack(runs)[:, np.isnan(self.log_total[runs])], axis=1)
        self._score(*unscored)
        cosine, gain = self._gain(first, last, conditions)
        to_nothing = self._logits_of_nothing(first, last)
        return PhraseFacts(
            cosine=cosine,
            log_probability=SHARPNESS * cosine + index.priors[conditions] - self.log_total[runs],
            log_best=self.log_best[runs],
            nothing=np.exp(to_nothing - self.log_total[runs]),
            prior=index.priors[conditions],
            gain=gain,
            longer=np.where(longer > 0, longer - self.best_cosine[runs], -1).clip(-0.5, 0.5),
            shorter=np.where(shorter > 0, shorter - cosine, -1).clip(-0.5, 0.5),
            length=last - first + 1,
        )

    def _best_of_longer(self) -> np.ndarray:
        """For each run, the best cosine of the runs that hold it and more."""
        longer = np.zeros_like(self.best_cosine)
        own = self.best_cosine * self.is_run
        for extra in reversed(range(self.settings.phrase_words - 1)):
            one_more = np.maximum(own[:, extra + 1], longer[:, extra + 1])
            longer[:, extra] = np.maximum(one_more, np.append(0, one_more[:-1]))
        return longer

    def _best_of_shorter(self) -> np.ndarray:
        """For each run, the best cosine of the runs within it."""
        shorter: np.ndarray = np.zeros_like(self.best_cosine)
        for extra in range(1, shorter.shape[1]):
            one_less = np.maximum(self.best_cosine[:, extra - 1], shorter[:, extra - 1])
            shorter[:, extra] = np.maximum(one_less, np.append(one_less[1:], 0))
        return shorter
