"""From coded records to a finished checkpoint."""

import hashlib
import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from torch.utils.data import Subset
from transformers import set_seed

from datasets_scripts.records import Record
from datasets_scripts.splits import hold_out
from model_cards import save_with_card
from modeling_icd.building import Backbone, default_encoder, new_model
from modeling_icd.catalog import Catalog
from modeling_icd.errors import InputError
from modeling_icd.language import Language
from modeling_icd.modeling_base import ICDModel
from modeling_icd.processing import ICDProcessor
from modeling_icd.terminology.language_files import load_language

from .counting import teach_notes
from .examples import Examples
from .inspection import check_records, data_statistics, with_missing_codes
from .output_folder import OutputFolder
from .recipe import Recipe
from .trainer import ICDTrainer

logger = logging.getLogger(__name__)


def train(
    records: Sequence[Record],
    catalog: Catalog,
    output: str | Path,
    validation: Sequence[Record] | None = None,
    language: Language | str = "en",
    recipe: Recipe | None = None,
    overwrite: bool = False,
) -> tuple[ICDModel, ICDProcessor]:
    """Train a model, choose its threshold, and write it to `output`. The same call resumes a run that was cut short.

    Without `validation`, a part of the patients is held out from the gradient steps. Their phrases and counts are still
    learned: no note is ever scored with its own.
    """
    folder, recipe = OutputFolder(Path(output), overwrite), recipe or Recipe()
    language = load_language(language) if isinstance(language, str) else language
    check_records(records, validation)
    counts = Counter(code for record in records for code in record.codes)
    catalog = with_missing_codes(catalog, counts)
    rows, held = (range(len(records)), []) if validation else hold_out(records, recipe.validation_share, recipe.seed)
    recipe = replace(recipe, encoder=recipe.encoder or default_encoder(language.name))
    backbone = Backbone.load(str(recipe.encoder))
    recipe = recipe.suited(len(rows), accelerated=backbone.encoder.device.type != "cpu")
    logger.info(
        "Training on %s notes with %s codes, and validating on %s %s. The encoder %s is %s, on %s, for up to %d epochs",
        *(f"{len(part):,}" for part in (rows, counts, validation or held)),
        "given" if validation else "held out by patient",
        recipe.encoder,
        "frozen and reads each note once" if recipe.freeze_encoder else "tuned",
        backbone.encoder.device.type.upper(),
        (recipe.epochs or 0) * len(recipe.stages),
    )
    with folder.claimed(
        _fingerprint(recipe, language.settings, catalog.names, *records, "validation", *validation or ())
    ):
        set_seed(recipe.seed)
        model, processor = new_model(backbone, catalog, language, counts, **recipe.model)
        model.encoder.requires_grad_(not recipe.freeze_encoder)
        tallies = teach_notes(model, records, backbone.embed) if model.lexical is not None else []
        if model.lexical is not None and not model.lexical.lexicon.vocabulary:
            raise InputError(
                "the catalog has no titles and the notes taught no phrases; give a catalog with descriptions"
            )
        examples = Examples(model, processor, records, counted=True, tallies=tallies)
        examples.read_ahead()
        checks = Examples(model, processor, validation) if validation else Subset(examples, held)
        trainer = ICDTrainer(model, recipe, folder.work, Subset(examples, rows), checks, examples.collate)
        trainer.train()
        figures = trainer.validate()
        model.config.threshold = figures.pop("threshold")
        model.config.provenance |= {"data": data_statistics(examples), "validation": figures | {"notes": len(checks)}}
        model.encoder.requires_grad_(True)
        folder.commit(lambda staged: save_with_card(model, processor, staged))
    logger.info(
        "Wrote %s. On validation, micro-F1 is %.3f at the threshold %.2f, and MAP is %.3f",
        *(output, figures["micro_f1"], model.config.threshold, figures["map"]),
    )
    return model, processor


def _fingerprint(*parts: Any) -> str:
    digest = hashlib.sha256()
    for part in parts:
        digest.update(ascii(vars(part) if isinstance(part, Record) else part).encode())
    return digest.hexdigest()
