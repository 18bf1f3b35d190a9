"""Saying early how long a run will take, from the time that a few of its notes take."""

import logging
import time
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import torch

from datasets_scripts.records import Record
from modeling_icd.models.base import ICDModel

from ..data.examples import KEPT_BYTES, POPULATION_NOTES

logger = logging.getLogger(__name__)

_TIMED_NOTES = 5
_LONGEST_TIMED = 20_000  # characters of a note
_TEACHING_SHARE = 0.3  # learning a note's phrases and counting its matches, against linking it
_STEP_FACTOR = 3  # a pass with its gradient, against one without
_FINAL_VALIDATIONS = 12  # about as many passes choose the parts, calibrate and try the conventions
_MINUTES_TO_SAY_HOURS = 120


def _timed[T](work: Callable[..., T], *arguments: object, **options: object) -> tuple[T, float]:
    start = time.perf_counter()
    return work(*arguments, **options), time.perf_counter() - start


def in_words(seconds: float) -> str:
    """
    >>> [in_words(seconds) for seconds in (5, 600, 9000)]
    ['a minute', '10 minutes', '2.5 hours']
    """
    minutes = round(seconds / 60)
    if minutes >= _MINUTES_TO_SAY_HOURS:
        return f"{minutes / 60:.1f} hours"
    return f"{minutes} minutes" if minutes > 1 else "a minute"


class _Cost(NamedTuple):
    """Of one note of average length, in seconds."""

    linking: float = 0
    encoding: float = 0
    scoring: float = 0
    kept: float = 0  # how many such notes fit in memory


@torch.no_grad()
def _cost_of_a_note(model: ICDModel, records: Sequence[Record]) -> _Cost:
    texts = [record.text[:_LONGEST_TIMED] for record in records if record.text.strip()]
    timed = texts[:: max(1, len(texts) // _TIMED_NOTES)][:_TIMED_NOTES]
    if not timed:
        return _Cost()
    model.eval().link(timed[0])  # the first note also pays for the tables
    measured = []
    for text in timed:
        inputs = model.processor(text=text)
        features, linking = _timed(model.link, text)
        states, encoding = _timed(model.encode, inputs["input_ids"], inputs["attention_mask"])
        features.states = states[0]
        _, scoring = _timed(model, note_features=[features])
        measured.append(np.array([linking, encoding, scoring, features.nbytes]) / len(text))
    # The median, since one note may have had to wait for the garbage collector.
    linking, encoding, scoring, size = np.median(measured, axis=0) * np.mean([len(record.text) for record in records])
    return _Cost(linking, encoding, scoring, KEPT_BYTES / max(size, 1))


def _is_tuned(model: ICDModel) -> bool:
    return any(weight.requires_grad for weight in model.encoder.parameters())


def report_duration(model: ICDModel, records: Sequence[Record], epochs: int, validating: int) -> None:
    """For the model as it is about to be trained. A later trial of the attention is not counted."""
    cost, notes = _cost_of_a_note(model, records), len(records)
    kept = min(notes, cost.kept)
    trained = notes if model.needs_states else kept
    measured = min(notes, POPULATION_NOTES)
    readings = kept + epochs * (trained - kept) + measured * (1 - kept / notes)
    passes = _STEP_FACTOR * epochs * trained + (epochs + _FINAL_VALIDATIONS) * validating + measured
    seconds = cost.linking * (_TEACHING_SHARE * notes + readings) + cost.scoring * passes
    seconds += cost.encoding * (passes if _is_tuned(model) else readings)
    logger.info("This will take about %s", in_words(seconds))


def seconds_of_trial(model: ICDModel, records: Sequence[Record], epochs: int) -> float:
    """For a model whose attention is in use, on notes that are linked already."""
    cost = _cost_of_a_note(model, records)
    passes = _STEP_FACTOR * epochs
    return len(records) * (cost.scoring * passes + cost.encoding * (passes if _is_tuned(model) else 1))
