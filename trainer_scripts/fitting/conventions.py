"""The other way to adapt: code by the guidelines, as the starter does, and learn only what these coders report.

Learning everything from the labels needs hundreds of notes. Where coders follow the guidelines, this needs a few dozen.
"""

import copy
import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from datasets_scripts.records import Record
from modeling_icd.building.starter import code_as_the_starter
from modeling_icd.models.base import ICDModel
from modeling_icd.models.msam.modeling import ChunkedMSAMForICD
from modeling_icd.pipeline import ICDCodingPipeline
from modeling_icd.text.setting import Setting

from ..data.examples import Examples
from ..data.preparation import as_model_reads
from ..data.split import Split
from ..evaluation.figures import Evaluation
from ..loop.recipe_trainer import RecipeTrainer
from ..recipe import Recipe
from .calibration import validation_table
from .families import can_follow_conventions, count_codes, gains_clearly, micro_f1, validation_counts
from .model import record_run
from .quantifier import fit_quantifier
from .reporting import refitted_reporting
from .thresholds import precision_curve

logger = logging.getLogger(__name__)

_MOST_NOTES = 300  # a few dozen weights need no more


def conventional_copy(model: ICDModel, split: Split) -> ICDModel | None:
    """A copy with the same encoder, for `fit_and_compare`. None if the guidelines do not apply to it or its records."""
    lists_findings = any(record.setting is Setting.FINDINGS for record in (*split.records, *split.validation))
    if lists_findings or not isinstance(model, ChunkedMSAMForICD) or not can_follow_conventions(model):
        return None
    rival = copy.deepcopy(model, {id(model.encoder): model.encoder})
    rival.set_processor(model.processor)
    return rival


def fit_and_compare(rival: ICDModel, from_labels: RecipeTrainer, split: Split, recipe: Recipe, work: Path) -> bool:
    """Whether to keep the rival. A base that coded by the guidelines goes on so, unless the labels clearly win."""
    followed_before = bool(rival.config.reporting)
    if not followed_before:
        code_as_the_starter(rival)
    validation = split.validating
    training = [split.records[row] for row in split.training_rows[:_MOST_NOTES]]
    counts = _refit_if_better(rival.eval(), training, validation)
    of_labels = validation_counts(from_labels)
    is_kept = not gains_clearly(counts, of_labels) if followed_before else micro_f1(counts) > micro_f1(of_labels)
    logger.info(
        "On validation, micro-F1 is %.3f by the guidelines and %.3f from the labels alone. The adapter takes the %s",
        micro_f1(counts),
        micro_f1(of_labels),
        "first" if is_kept else "second",
    )
    if is_kept:
        _measure(rival, training, validation, recipe, work)
    return is_kept


def _refit_if_better(model: ICDModel, training: Sequence[Record], validation: Sequence[Record]) -> np.ndarray:
    """Gives the `code_counts` on validation of the weights that it leaves."""
    coder = ICDCodingPipeline(model=model, device=model.encoder.device)
    weights, before = model.config.reporting, code_counts(Evaluation.run(coder, validation))
    model.config.reporting = refitted_reporting(model, training)
    after = code_counts(Evaluation.run(coder, validation))
    if micro_f1(after) > micro_f1(before):
        return after
    model.config.reporting = weights
    return before


def code_counts(evaluation: Evaluation) -> np.ndarray:
    """The `count_codes` of each note."""
    return np.array(list(map(count_codes, evaluation.predictions, evaluation.records, strict=True)))


def _measure(
    model: ICDModel, training: Sequence[Record], validation: Sequence[Record], recipe: Recipe, work: Path
) -> None:
    """Store what the card, a requested precision and prevalence need."""
    examples, held_out = (
        Examples(model, model.processor, as_model_reads(records, model, model.processor, recipe.max_tokens))
        for records in (training, validation)
    )
    trainer = RecipeTrainer(model, recipe, work, examples, held_out, examples.collate)
    _, truth, scores = validation_table(trainer)
    config = model.config
    config.precision_curve = precision_curve(truth, scores)
    fit_quantifier(trainer)
    config.provenance.pop("parts_tried", None)
    record_run(trainer, examples)
