"""Filling the card's template from what a checkpoint's config records."""

from importlib.resources import files
from pathlib import Path

from huggingface_hub import ModelCard, ModelCardData

from modeling_icd.modeling_base import ICDModel
from modeling_icd.processing import ICDProcessor


def model_card(model: ICDModel) -> ModelCard:
    facts = model.config.provenance
    data = ModelCardData(
        base_model=facts.get("encoder"),
        language=facts.get("language"),
        library_name="transformers",
        tags=["icd-coding", "medical", *(system.value for system in model.catalog.systems)],
    )
    template = files(__package__).joinpath("model.md").read_text("utf-8")
    return ModelCard.from_template(
        data,
        template_str=template,
        config=model.config,
        architecture=type(model).__name__,
        codes=len(model.catalog),
        **facts,
    )


def save_with_card(model: ICDModel, processor: ICDProcessor, folder: Path) -> None:
    model.save_pretrained(folder)
    processor.save_pretrained(folder)
    model_card(model).save(folder / "README.md")
