"""A recipe: everything about a training run but its data."""

import tomllib
from dataclasses import dataclass, field, fields, replace
from importlib.resources import files
from pathlib import Path
from typing import Any, get_type_hints

from modeling_icd.configuration import ChunkedMSAMConfig
from modeling_icd.errors import InputError

_SHIPPED = files(__package__) / "recipes"
_NOTES_TO_TUNE_ON = 2000  # with fewer, an encoder learns its notes by heart
_NOTES_SEEN = 8000  # the default number of epochs shows the model about this many


@dataclass(frozen=True)
class Recipe:
    """The defaults here are the default recipe. What is None is chosen to suit the machine and the data.

    Args:
        encoder: A name on the Hub, or a folder.
        model: Settings of the model's config, such as `head` and `chunk_size`.
        freeze_encoder: A frozen encoder reads each note once, and its states are kept.
        epochs: The most in each stage. The rates fall to zero over them.
        batch_size: Notes in one pass, on each device. `accumulation` passes make one step.
        encoder_rate, head_rate, scorer_rate: The learning rates of the encoder, of the heads' matrices, and of the
            lexical scorer with the matcher's four numbers.
        stages: What each stage multiplies the rates by. A stage starts from the best weights so far.
        patience: Epochs with no gain in `metric`, `loss` or `micro_f1` on validation, that end a stage.
        threshold: A fixed one, in place of the best on validation.
        validation_share: The part that is held out when no validation records are given.
    """

    encoder: str | None = None
    model: dict = field(default_factory=dict)
    freeze_encoder: bool | None = None
    epochs: int | None = None
    batch_size: int = 8
    accumulation: int = 1
    encoder_rate: float = 2e-5
    head_rate: float = 2e-5  # any faster, and the scorer learns to trust an attention that knows its notes by heart
    scorer_rate: float = 1.5e-2
    warmup_steps: int = 20
    stages: list = field(default_factory=lambda: [1.0])
    patience: int = 8
    metric: str = "loss"
    threshold: float | None = None
    validation_share: float = 0.125
    seed: int = 0

    def __post_init__(self) -> None:
        for name, kind in get_type_hints(Recipe).items():
            value = getattr(self, name)
            if not isinstance(value, kind) and not (isinstance(value, int) and isinstance(0.0, kind)):
                raise InputError(f"{name} cannot be {value!r}; it takes {getattr(kind, '__name__', kind)}")
        settings = ChunkedMSAMConfig.settings()
        limits = {
            f"[model] takes only {', '.join(settings)}": self.model.keys() <= set(settings),
            "epochs, batch_size, accumulation and patience must be at least 1": all(
                count is None or count >= 1
                for count in (self.epochs, self.batch_size, self.accumulation, self.patience)
            ),
            "rates cannot be negative": min(self.encoder_rate, self.head_rate, self.scorer_rate) >= 0,
            "stages must list positive numbers": bool(self.stages)
            and all(isinstance(factor, int | float) and factor > 0 for factor in self.stages),
            "metric must be loss or micro_f1": self.metric in ("loss", "micro_f1"),
            "threshold must lie between 0 and 1": self.threshold is None or 0 < self.threshold < 1,
            "validation_share must be above 0, and at most 0.5": 0 < self.validation_share <= 0.5,
        }
        for rule, holds in limits.items():
            if not holds:
                raise InputError(rule)

    def suited(self, notes: int, accelerated: bool) -> "Recipe":
        """This recipe with its open choices made."""
        chosen: dict[str, Any] = {
            "freeze_encoder": not accelerated or notes < _NOTES_TO_TUNE_ON,
            "epochs": min(max(round(_NOTES_SEEN / notes), 4), 30),
        }
        return replace(self, **{name: value for name, value in chosen.items() if getattr(self, name) is None})


def recipe_names() -> list[str]:
    return sorted(file.name.removesuffix(".toml") for file in _SHIPPED.iterdir() if file.name.endswith(".toml"))


def load_recipe(name: str | Path | None) -> Recipe:
    """A shipped recipe by name, or a TOML file with any of `Recipe`'s fields."""
    if name is None:
        return Recipe()
    source = _SHIPPED / f"{name}.toml" if str(name) in recipe_names() else Path(name)
    if not source.is_file():
        raise InputError(f"{name}: no such file, and no recipe of that name; those are {', '.join(recipe_names())}")
    try:
        settings = tomllib.loads(source.read_text("utf-8-sig"))
        if unknown := settings.keys() - (known := [setting.name for setting in fields(Recipe)]):
            raise InputError(f"{min(unknown)!r} is no setting; a recipe has {', '.join(known)}")
        return Recipe(**settings)
    except (tomllib.TOMLDecodeError, UnicodeError, InputError) as error:
        raise InputError(f"{name}: {error}") from None
