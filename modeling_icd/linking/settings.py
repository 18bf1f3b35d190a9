"""The numbers that decide which terms match a note. A checkpoint stores its own, so retuning one here changes no
stored model. A new setting needs a value for older checkpoints in `checkpoint.migrations`."""

from dataclasses import dataclass, fields
from typing import Any

from ..errors import InputError


@dataclass(frozen=True)
class MatchingSettings:
    # Which words of the terms a note's word may stand for
    neighbours: int = 12  # the most for one word
    least_spelling: float = 0.45  # cosines below these two say nothing
    least_meaning: float = 0.6
    borrowing_spelling: float = 0.7  # from this cosine, an unknown word borrows the meaning of a word spelled like it
    borrowed_meaning: float = 0.9  # and that meaning counts this much
    spelling_for_none: float = 0.3  # the cosines at which spelling and meaning give a similarity of 0, and of 1
    spelling_for_all: float = 0.9
    meaning_for_none: float = 0.45
    meaning_weight: float = 0.8  # words of like meaning can be opposites, so meaning counts for less than spelling
    best_inexact: float = 0.95  # only the very same word has a similarity of 1

    # How close two mentions are. A content word between them is a distance of 1.
    stop_word_distance: float = 0.25
    clause_distance: float = 1.5
    half_distance: float = 5.0  # at this distance, closeness has fallen halfway to its least
    distance_power: float = 1.5  # how sharply it falls there
    least_closeness: float = 0.45
    other_sentence: float = 0.55  # the share of its closeness that a mention keeps from another sentence
    reach: int = 14  # mentions on either side of an anchor that can stand for a term's words
    out_of_reach: float = 0.3  # what a word counts for when it is in the passage, but further away

    # Where a term is looked for
    passage_mentions: int = 256  # searched at a time, so that the cost grows in step with a note's length
    passage_terms: int = 2500  # the most that are looked up place by place in one passage
    least_coverage: float = 0.25  # a term that cannot reach this in a passage is not looked up there
    denied_preference: float = 0.85  # a denied mention anchors a term only where no asserted one comes close
    most_anchors: int = 4
    repeat_coverage: float = 0.65  # a second anchor must cover this much of the term
    repeat_share: float = 0.8  # and this share of what the best one covers
    vague_word_weight: float = 0.4  # of words such as "disorder", which a note may leave out

    # What is added to a term's coverage when the shortlist is chosen
    prior_for_length: float = 0.04
    prior_for_everyday_wording: float = 0.12
    prior_for_complete_code: float = 0.03
    prior_for_training_notes: float = 0.06  # times the logarithm of the notes that have the code
    most_log_training_notes: float = 3.0
    prior_for_hits: float = 0.15  # times the share of the term's matches that were right
    prior_for_only_misses: float = -0.05  # times the logarithm of its matches, where none was right

    # The shortlist
    shortlist_terms: int = 320  # for one passage; it grows with the root of the number of passages
    shortlist_passages: int = 16  # up to this number
    terms_per_code: int = 3
    crowding_penalty: float = 0.15  # keeps one family of codes, or one word of the note, from filling the shortlist
    crowd_size: float = 10.0  # the better terms of that family or word from which the penalty starts to tell
    attention_proposals: int = 96  # trained codes that the attention adds to it

    # Which words of the note a match is made of
    said_similarity: float = 0.45
    optional_word_similarity: float = 0.7  # a word that the term does not require must be more alike
    optional_word_closeness: float = 0.8  # and close by
    known_word_similarity: float = 0.8  # from this, a word beside a match takes its neighbour's training counts
    denied_share: float = 0.2  # a match is denied when more than this share of its words is
    asserted_share: float = 0.8  # a code is denied when no asserted match has this share of a denied one's coverage

    # The phrase encoder's candidates
    phrase_words: int = 7  # the longest run of words that it reads
    everyday_word_cosine: float = 0.5  # no run starts or ends with a word that is this like "nothing"
    everyday_run_cosine: float = 0.3  # and none is as like it as this
    part_cosine: float = 0.5  # a long run is searched only if it is this like the condition of its start or its end
    least_phrase_cosine: float = 0.4  # a run is a match if its best condition has this cosine
    least_phrase_probability: float = 0.1  # and this probability
    least_phrase_gain: float = 0.01  # that each word at its ends must add to the cosine
    phrase_candidates: int = 12  # conditions for one run
    least_rival_probability: float = 0.04  # of those after the best
    most_phrase_places: int = 6  # matches of one condition
    composed_coverage: float = 0.5  # from this, a term's code is completed from the words around it, and not by default
    composed_cosine: float = 0.45  # and from this; below it, a term only shares a word with the note

    # When a phrase of the training notes goes with a code
    associated_notes: int = 3
    associated_dice: float = 0.4

    @classmethod
    def of(cls, values: dict[str, Any]) -> MatchingSettings:
        """The defaults, changed by the values of a config or a recipe."""
        defaults = {setting.name: setting.default for setting in fields(cls)}
        for name, value in values.items():
            if name not in defaults:
                raise InputError(f"{name!r} is no matching setting; those are {', '.join(defaults)}")
            if isinstance(defaults[name], int) and not (isinstance(value, int) and value > 0):
                raise InputError(f"the matching setting {name} takes a whole number above 0, not {value!r}")
            if not isinstance(value, int | float):
                raise InputError(f"the matching setting {name} takes a number, not {value!r}")
        return cls(**values)
