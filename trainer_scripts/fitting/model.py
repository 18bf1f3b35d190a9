"""The steps that `train` and `adapt` share, in their order."""

import logging
import random
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path

from torch.utils.data import Subset

from modeling_icd.building import Backbone
from modeling_icd.errors import InputError
from modeling_icd.models.base import ICDModel

from ..data.examples import Examples, at_most
from ..data.inspection import codes_general_too, data_statistics
from ..data.preparation import as_model_reads, lists_all_codes
from ..data.split import Split
from ..loop.duration import report_duration
from ..loop.recipe_trainer import JointRecipeTrainer, RecipeTrainer
from ..recipe import Recipe
from .calibration import calibrate
from .counting import teach_notes
from .families import choose_families
from .parts import choose_whole_note, encoder_at_rest, has_optional_attention, start_parts, try_attention
from .quantifier import fit_quantifier, measure_population

logger = logging.getLogger(__name__)

_NOTES_OF_FROZEN_TRIAL = 500  # the encoder states of so many fit in memory
_NOTES_TO_JUDGE_FROZEN_TRIAL = 200  # of validation


def fit_model(model: ICDModel, split: Split, recipe: Recipe, work: Path, base: ICDModel | None = None) -> RecipeTrainer:
    """Teach the model the notes' phrases, train its weights, and fit all that comes from validation.

    `work` takes the checkpoints. `base` is the model that this one is adapted from, whose counts it keeps.
    The trainer that is returned has the validation notes.
    """
    processor = model.processor
    records = as_model_reads(split.records, model, processor, recipe.max_tokens)
    validation_records = as_model_reads(split.validation, model, processor, recipe.max_tokens)
    held_out = validation_records or [records[row] for row in split.held_out_rows]
    if recipe.metric == "micro_f1" and not any(lists_all_codes(record, model) for record in held_out):
        raise InputError('no validation record has a list of codes to measure micro_f1 on; set metric to "loss"')
    is_joint = recipe.quantification_weight > 0
    classifying = replace(recipe, stages=recipe.stages[:1]) if is_joint else recipe
    tries_attention = recipe.choose_parts and has_optional_attention(model)
    start_parts(model, recipe)
    model.reset_quantifier(0)

    with encoder_at_rest(model, keeps_attention=bool(base and base.needs_states)) if tries_attention else nullcontext():
        report_duration(model, records, (recipe.epochs or 0) * len(recipe.stages), len(held_out))
        taught = teach_notes(model, records, Backbone(model.encoder, processor.tokenizer).embed, base)
        examples = Examples(model, processor, records, taught)
        validation: Examples | Subset = Subset(examples, split.held_out_rows)
        if validation_records:
            validation = Examples(model, processor, validation_records)
        training = Subset(examples, _read_for_training(examples, split, recipe.seed))
        trainer = RecipeTrainer(model, classifying, work / "classifying", training, validation, examples.collate)
        with trainer.halfway_back_if_better() if base else nullcontext():
            trainer.train_stages()
        if recipe.choose_parts and not (base and base.ngrams):  # a few notes must not undo what a base has learned
            choose_whole_note(trainer)
    if tries_attention:
        trial = replace(classifying, epochs=recipe.attention_epochs)
        rows, judged_on = Subset(examples, split.training_rows), validation
        if recipe.freeze_encoder:
            rows = at_most(_NOTES_OF_FROZEN_TRIAL, training)
            judged_on = at_most(_NOTES_TO_JUDGE_FROZEN_TRIAL, validation)
        try_attention(RecipeTrainer(model, trial, work / "attention", rows, judged_on, examples.collate))
    if is_joint:
        fit_quantifier(trainer)
        trainer = JointRecipeTrainer(model, recipe, work / "joint", training, validation, examples.collate)
        trainer.train_stages()

    calibrate(trainer, base.config if base else None)
    config = model.config
    config.general_too = codes_general_too(records, model.catalog, model.language)
    choose_families(trainer)
    if config.families:  # the first fit took each code that a convention replaces for a mistake of the model's
        calibrate(trainer, base.config if base else None)
    if not is_joint:
        fit_quantifier(trainer)
    record_run(trainer, examples)
    return trainer


def record_run(trainer: RecipeTrainer, examples: Examples) -> None:
    """Store in a finished model what prevalence and the card need of its notes and its validation."""
    provenance, validation = trainer.model.config.provenance, trainer.eval_dataset
    measure_population(trainer, examples)
    provenance["license"] = trainer.recipe.license or provenance.get("license", "unknown")
    provenance["data"] = data_statistics(examples)
    provenance["validation"] = trainer.validate(validation) | {"notes": len(validation)}


def _read_for_training(examples: Examples, split: Split, seed: int) -> Sequence[int]:
    """The rows that give gradients. Without the encoder only a few thousand weights learn from them, and the notes
    that fit in memory are plenty for those."""
    rows = split.training_rows
    examples.read_ahead([*split.held_out_rows, *random.Random(seed).sample(rows, len(rows))])
    kept = [row for row in rows if row in examples.kept]
    if examples.model.needs_states or len(kept) in (0, len(rows)):
        return rows
    logger.info("All notes teach their phrases and counts. A random %s of them train the scorer", f"{len(kept):,}")
    return kept
