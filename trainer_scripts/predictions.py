"""A model's scores for many notes, laid out for the metrics without a column for each of 100,000 codes."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from modeling_icd.catalog import Catalog
from modeling_icd.codes import Code


class Prediction(NamedTuple):
    """One note. Parallel arrays for the codes that the model scored."""

    columns: np.ndarray
    probabilities: np.ndarray
    suggested: np.ndarray


class ScoreTable(NamedTuple):
    """(notes, columns) arrays. The first columns are `codes`: every code that is true in some note, known to the
    model or not. A note's other scored codes can only be wrong, and lie in the remaining columns in no fixed place.
    A code that was not scored has -inf."""

    codes: list[Code]
    truth: np.ndarray
    scores: np.ndarray
    suggested: np.ndarray


def score_table(predictions: Sequence[Prediction], gold: Sequence[Sequence[Code]], catalog: Catalog) -> ScoreTable:
    codes = sorted({code for note in gold for code in note})
    own = {code: place for place, code in enumerate(codes)}
    places = np.full(len(catalog), -1)
    for code in own.keys() & catalog.index.keys():
        places[catalog.index[code]] = own[code]
    spare = max((np.count_nonzero(places[note.columns] < 0) for note in predictions), default=0)
    shape = len(gold), len(codes) + spare
    table = ScoreTable(codes, np.zeros(shape, bool), np.full(shape, -np.inf, np.float32), np.zeros(shape, bool))
    for row, (note, true) in enumerate(zip(predictions, gold, strict=True)):
        at = places[note.columns]
        at[at < 0] = len(codes) + np.arange(np.count_nonzero(at < 0))
        table.scores[row, at], table.suggested[row, at] = note.probabilities, note.suggested
        table.truth[row, [own[code] for code in true]] = True
    return table
