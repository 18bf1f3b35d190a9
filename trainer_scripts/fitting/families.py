"""Choosing the families of conventions that a model's own coders follow."""

import logging
import math
from collections.abc import Sequence

import numpy as np
import torch
from accelerate.utils import gather_object, send_to_device

from datasets_scripts.records import Record
from modeling_icd.codes.code import System
from modeling_icd.decoding.predictions import Prediction
from modeling_icd.decoding.results import note_result
from modeling_icd.guidelines.encounter import Coder
from modeling_icd.guidelines.families import FAMILIES
from modeling_icd.models.base import ICDModel
from modeling_icd.scoring.note_scores import NoteScores
from modeling_icd.text.setting import Setting

from ..data.collator import circumstances_of
from ..data.examples import records_of
from ..data.preparation import lists_all_codes
from ..loop.recipe_trainer import RecipeTrainer

logger = logging.getLogger(__name__)

# Many families are tried on few notes, so one of them may gain by luck. This takes 4 notes that get better and none
# that gets worse, or 6 against 1.
_MOST_CHANCE = 0.1
_RIGHT, _SUGGESTED, _TRUE = range(3)  # the columns of a note's counts of codes


def choose_families(trainer: RecipeTrainer) -> None:
    """Store in the model's config those that clearly raise validation's micro-F1. The model is calibrated already."""
    model = trainer.model
    model.config.families = []
    rows = [
        row
        for row, record in enumerate(records_of(trainer.eval_dataset))
        if lists_all_codes(record, model) and record.setting is not Setting.FINDINGS
    ]
    if not rows or not can_follow_conventions(model):
        return
    without, *alone = _counts(trainer, rows, [[], *([name] for name in FAMILIES)])
    gaining = {
        name: micro_f1(counts) for name, counts in zip(FAMILIES, alone, strict=True) if gains_clearly(without, counts)
    }
    kept = sorted(gaining, key=gaining.__getitem__, reverse=True)
    if len(kept) > 1:  # one family works on what another has left, so they may do worse together
        together = [kept[:size] for size in range(len(kept), 0, -1)]
        kept = together[int(np.argmax([micro_f1(counts) for counts in _counts(trainer, rows, together)]))]
    if not kept:
        return
    model.config.families = [name for name in FAMILIES if name in kept]
    logger.info("The labels follow these conventions, and so will the model: %s", ", ".join(model.config.families))


def can_follow_conventions(model: ICDModel) -> bool:
    """The rules are those of ICD-10-CM, and read English words and the lexical branch's matches."""
    is_english_cm = model.language.name == "en" and System.ICD10CM in model.catalog.systems
    return is_english_cm and model.lexical is not None and model.lists_codes


def micro_f1(counts: np.ndarray) -> float:
    """`counts` has a row for each note: its numbers of right, suggested and true codes."""
    totals = counts.sum(axis=0)
    return float(2 * totals[_RIGHT] / max(totals[_SUGGESTED] + totals[_TRUE], 1))


def gains_clearly(before: np.ndarray, after: np.ndarray) -> bool:
    """Whether micro-F1 rises, and more notes get better than chance would explain, by a one-sided sign test."""
    if micro_f1(after) <= micro_f1(before):
        return False
    # A suggestion raises micro-F1 if it is right more often than half of micro-F1.
    change = after - before
    gains = change[:, _RIGHT] - change[:, _SUGGESTED] * micro_f1(after) / 2
    better = int((gains > 0).sum())
    changed = int((gains != 0).sum())
    chance = sum(math.comb(changed, wins) for wins in range(better, changed + 1)) / 2**changed
    return chance <= _MOST_CHANCE


def validation_counts(trainer: RecipeTrainer) -> np.ndarray:
    """The `count_codes` of each validation note by the finished model, without what the note's own patient taught."""
    return _counts(trainer, range(len(trainer.eval_dataset)), [[]])[0]


@torch.no_grad()
def _counts(trainer: RecipeTrainer, rows: Sequence[int], choices: Sequence[Sequence[str]]) -> np.ndarray:
    """(choices of families, notes, 3). A note is scored once for all the choices. Each process takes a share."""
    model = trainer.model.eval()
    composer = model.lexical.linker(model.catalog).composer
    coders = [Coder(composer, families, {}, model.config.threshold) if families else None for families in choices]
    counted = []
    for row in rows[trainer.args.process_index :: trainer.args.world_size]:
        example = trainer.eval_dataset[row]
        inputs = send_to_device(trainer.data_collator([example]), trainer.args.device)
        (scores,) = model(**inputs, output_note_scores=True).note_scores
        given = circumstances_of(example.record)
        coded = [coder.code(scores, given) if coder else scores for coder in coders]
        counted.append((row, _counts_of_note(model, example.record, coded)))
    return np.array([counts for _, counts in sorted(gather_object(counted))]).transpose(1, 0, 2)


def _counts_of_note(model: ICDModel, record: Record, coded: Sequence[NoteScores]) -> list[tuple[int, int, int]]:
    """By what the pipeline would suggest, which already leaves out some of the codes that a convention would."""
    tensors = model.processor(text=record.text)
    offsets = tensors["offsets"][0][tensors["attention_mask"][0] > 0].numpy()
    counts = []
    for scores in coded:
        prediction = Prediction.of(model, scores, note_result(model, scores, record.text, offsets))
        counts.append(count_codes(prediction, record))
    return counts


def count_codes(prediction: Prediction, record: Record) -> tuple[int, int, int]:
    """A note's numbers of right, suggested and true codes."""
    suggested = set(prediction.suggested)
    return len(suggested.intersection(record.codes)), len(suggested), len(record.codes)
