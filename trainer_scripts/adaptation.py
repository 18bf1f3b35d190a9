"""Adapting a model to a new hospital: LoRA on the encoder, and the heads, phrases, thresholds and calibration."""

import copy
import logging
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from transformers import set_seed

from datasets_scripts.in_memory import Rows
from model_cards import attach_card
from modeling_icd.building import follow_labels, move_to_catalog
from modeling_icd.checkpoint import adapters
from modeling_icd.codes.catalog import Catalog
from modeling_icd.configuration import UNCALIBRATED
from modeling_icd.models.base import ICDModel

from .data.examples import Examples
from .data.inspection import with_missing_codes
from .data.preparation import as_model_reads, label_counts
from .data.split import Split
from .fitting.conventions import conventional_copy, fit_and_compare
from .fitting.model import fit_model
from .loop.machine import process
from .loop.output_folder import OutputFolder, run_digest
from .loop.recipe_trainer import RecipeTrainer
from .recipe import Recipe, load_recipe

logger = logging.getLogger(__name__)

_LORA_RANK = 8
_LORA_ALPHA = 16
_REPORTED_METRICS = {"micro_f1": "micro-F1", "map": "MAP", "main_accuracy": "main-diagnosis accuracy"}


def adapt(
    base: ICDModel,
    records: Rows,
    output: str | Path,
    validation: Rows | None = None,
    catalog: Catalog | None = None,
    recipe: Recipe | None = None,
    lora_config: Any = None,
    overwrite: bool = False,
) -> ICDModel:
    """Write an adapter to `output`, and return the adapted model. `base` is as `from_pretrained` gave it, and stays so.

    Args:
        records, validation: Each a `datasets.Dataset`, a DataFrame, or a list of dicts or of `Record`s.
        catalog: The hospital's, if it is not the base's. A training code that it lacks is kept.
        lora_config: A `peft.LoraConfig` for the encoder. The default has rank 8, on every linear layer.
    """
    from peft import LoraConfig

    folder = OutputFolder(Path(output), overwrite)
    recipe = recipe or load_recipe("adapt")
    catalog = catalog or base.catalog
    lora_config = lora_config or LoraConfig(r=_LORA_RANK, lora_alpha=_LORA_ALPHA, target_modules="all-linear")
    base_description = adapters.describe_base(base, lora_config)
    folder.refuse_source(base, "this is the base, which the adapter needs")
    split = Split.of(records, validation, catalog, recipe).recoded(base.as_label)
    recipe = replace(
        recipe.suited(len(split.training_rows), accelerated=process().device.type != "cpu"),
        freeze_encoder=bool(recipe.freeze_encoder),
        quantifier_hidden=base.config.quantifier_hidden or recipe.quantifier_hidden,
    )
    counts, mains = label_counts(split.records)
    catalog = with_missing_codes(catalog, counts | mains)
    logger.info("Adapting on %s, for up to %d epochs", split, recipe.epochs)
    digest = run_digest([recipe, base_description, lora_config.r, catalog.names], split.records, split.validation)
    with folder.claimed(digest):
        set_seed(recipe.seed)
        before = _metrics_of_base(base, split, recipe, folder.work)
        model = move_to_catalog(base, catalog, counts, mains)
        rival = conventional_copy(model, split) if recipe.conventions else None
        follow_labels(model)
        model.config.families = []  # they are tried anew on these labels
        model.config.calibration = dict(UNCALIBRATED)
        lora_weights, trainer = _fit_with_lora(model, base, lora_config, split, recipe, folder.work)
        if rival is not None and fit_and_compare(rival, trainer, split, recipe, folder.work):
            model, lora_weights = rival, {}
        model.config.provenance["adapted_from"] = base_description["base"] or "a local checkpoint"
        model.config.provenance["before"] = before
        attach_card(model)
        folder.commit(lambda staged: adapters.save_adapter(model, base, lora_weights, base_description, staged))
    _report(before, model.config.provenance["validation"], output)
    return model


def _fit_with_lora(
    model: ICDModel, base: ICDModel, lora_config: Any, split: Split, recipe: Recipe, work: Path
) -> tuple[dict[str, torch.Tensor], RecipeTrainer]:
    """Give the model a copy of the base's encoder, train it with LoRA, and merge the matrices in. They are returned,
    with the trainer."""
    from peft import get_peft_model, get_peft_model_state_dict

    model.encoder = copy.deepcopy(base.encoder).to(process().device)
    for module in model.encoder.modules():
        if isinstance(module, torch.nn.Dropout):
            module.p = 0.0  # with so few trainable weights it does little, and costs a third of a CPU's speed
    wrapped = get_peft_model(model.encoder, lora_config)  # the layers are changed in place
    if recipe.freeze_encoder:
        model.encoder.requires_grad_(False)
    trainer = fit_model(model.to(process().device), split, recipe, work, base)
    lora_weights = {
        name.removeprefix("base_model.model."): weight.clone()
        for name, weight in get_peft_model_state_dict(wrapped, save_embedding_layers=False).items()
    }
    model.encoder = wrapped.merge_and_unload().requires_grad_(True)
    return lora_weights, trainer


def _metrics_of_base(base: ICDModel, split: Split, recipe: Recipe, work: Path) -> dict[str, float]:
    """Measured as the adapted model's will be: on the same notes, and at the threshold that suits them best.
    The starter is measured as it is used: with its conventions, in each record's setting, at its own threshold."""
    records = split.validating
    examples = Examples(base, base.processor, as_model_reads(records, base, base.processor, recipe.max_tokens))
    return RecipeTrainer(base, recipe, work, examples, examples, examples.collate).validate(examples)


def _report(before: dict[str, float], after: dict[str, float], output: str | Path) -> None:
    compared = {key: name for key, name in _REPORTED_METRICS.items() if key in before and key in after}
    changes = ", ".join(f"{name} from {before[key]:.3f} to {after[key]:.3f}" for key, name in compared.items())
    logger.info("Wrote %s. On %d validation notes, it takes %s", output, after["notes"], changes)
    worse = [name for key, name in compared.items() if after[key] < before[key]]
    if worse:
        logger.warning(
            "The adapter is worse than its base in %s; check it on more notes, or keep the base", " and ".join(worse)
        )
