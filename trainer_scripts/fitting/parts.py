"""Choosing on validation which parts of the default model stay: the score of the whole note, and the attention."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch
from accelerate.utils import gather_object, send_to_device
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits
from torch.utils.data import Subset

from modeling_icd.models.base import ICDModel
from modeling_icd.models.msam.heads import MatcherHead
from modeling_icd.models.msam.modeling import ChunkedMSAMForICD

from ..data.examples import Examples, records_of
from ..loop.duration import in_words, seconds_of_trial
from ..loop.recipe_trainer import RecipeTrainer
from ..recipe import Recipe
from .calibration import minimize, validation_table

logger = logging.getLogger(__name__)

_SUREST = 1e-4  # no probability counts as nearer to 0 or 1, so a code that was not scored has a finite loss
# Shares of the validation loss that a part must take away. The attention makes coding several times as slow.
_LEAST_GAIN_OF_WHOLE_NOTE = 0.005
_LEAST_GAIN_OF_ATTENTION = 0.01
_SMALL_LOSS = 1.0  # for a note; a share of less is not worth having


def start_parts(model: ICDModel, recipe: Recipe) -> None:
    model.config.provenance.pop("parts_tried", None)  # that was its base's choice
    if not isinstance(model, ChunkedMSAMForICD) or model.lexical is None:
        return
    if recipe.whole_note != model.config.whole_note:
        model.use_whole_note(recipe.whole_note)
        if model.whole_note is not None:
            model.whole_note.reset_parameters()
        model.to(model.head_device)


def has_optional_attention(model: ICDModel) -> bool:
    return isinstance(model, ChunkedMSAMForICD) and model.lexical is not None and isinstance(model.head, MatcherHead)


def loss_falls_clearly(before: np.ndarray, after: np.ndarray, least: float) -> bool:
    """Whether the notes' losses fall by at least this share, and by more than the standard error of that fall."""
    gains = before - after
    return bool(
        gains.mean() > max(least * max(before.mean(), _SMALL_LOSS), gains.std() / np.sqrt(max(len(gains) - 1, 1)))
    )


def choose_whole_note(trainer: RecipeTrainer) -> None:
    model = trainer.model
    if not getattr(model.config, "whole_note", False):
        return
    scorer, model.whole_note = model.whole_note, None
    without = _note_losses(trainer)
    model.whole_note = scorer
    if not _keeps(model, "score of the whole note", without, _note_losses(trainer), _LEAST_GAIN_OF_WHOLE_NOTE):
        model.use_whole_note(False)


@contextmanager
def encoder_at_rest(model: ICDModel, keeps_attention: bool) -> Iterator[None]:
    """For training the other parts. The encoder is frozen, and unless the attention is kept, it does not run at all."""
    assert model.lexical is not None
    resting = list(model.encoder.parameters())
    if not keeps_attention:
        model.lexical.scorer.ignore_attention()
        resting += model.head.parameters()
    trainable = [weight for weight in resting if weight.requires_grad]
    for weight in trainable:
        weight.requires_grad_(False)
    model.config.skip_attention = not keeps_attention
    try:
        yield
    finally:
        for weight in trainable:
            weight.requires_grad_(True)


def try_attention(trainer: RecipeTrainer) -> None:
    """Train on with the attention, and with the encoder as the recipe says. Go back unless validation gains."""
    model = trainer.model
    was_used, is_frozen = model.needs_states, trainer.recipe.freeze_encoder
    if was_used and is_frozen:
        return
    weights, before = trainer.copy_of_weights(), _note_losses(trainer)
    if not was_used:  # the learning rate falls, so the second half of a trial gains less than the first
        _, loss = trainer.score_notes(trainer.eval_dataset)
        trainer.loss_needed_at_halfway = loss * (1 - _LEAST_GAIN_OF_ATTENTION / 2)
    _use_attention(trainer, True)
    if is_frozen and (promise := _promise_of_attention(trainer)) < _LEAST_GAIN_OF_ATTENTION:
        _record(model, "attention", promise, is_kept=False)
        _use_attention(trainer, False)
        return
    epochs = trainer.recipe.epochs or 0
    duration = in_words(seconds_of_trial(model, records_of(trainer.train_dataset), epochs))
    logger.info("Trying the attention, for up to %d epochs. This will take about %s more", epochs, duration)
    trainer.train_stages()
    part = "tuning of the encoder" if was_used else "attention"
    if not _keeps(model, part, before, _note_losses(trainer), 0 if was_used else _LEAST_GAIN_OF_ATTENTION):
        trainer.set_weights(weights)
        _use_attention(trainer, was_used)


def _use_attention(trainer: RecipeTrainer, is_used: bool) -> None:
    trainer.model.config.skip_attention = not is_used
    for dataset in (trainer.train_dataset, trainer.eval_dataset):
        examples = dataset.dataset if isinstance(dataset, Subset) else dataset
        assert isinstance(examples, Examples)
        examples.notice_encoder()


def _note_losses(trainer: RecipeTrainer) -> np.ndarray:
    """Each validation note's cross-entropy, over the same codes whichever of them the model scores."""
    _, truth, scores = validation_table(trainer)
    chances = np.where(truth, scores, 1 - scores.clip(0)).clip(_SUREST, 1 - _SUREST)
    return (np.log1p(-_SUREST) - np.log(chances, dtype=np.float64)).sum(axis=1)


def _keeps(model: ICDModel, part: str, before: np.ndarray, after: np.ndarray, least: float) -> bool:
    is_kept = loss_falls_clearly(before, after, least)
    _record(model, part, float((before - after).sum() / max(before.sum(), _SUREST)), is_kept)
    return is_kept


def _record(model: ICDModel, part: str, gain: float, is_kept: bool) -> None:
    model.config.provenance.setdefault("parts_tried", {})[part] = round(gain, 4)
    verdict = "is kept" if is_kept else "is left out"
    logger.info("The %s changes the validation loss by %+.1f%%, and %s", part, -100 * gain, verdict)


def _promise_of_attention(trainer: RecipeTrainer) -> float:
    """The share of the loss that the untrained attention's logits take away in a logistic regression. With a frozen
    encoder, training adds little to that, and this needs only one pass over the validation notes."""
    logits, attention, labels = _logits_beside_attention(trainer).double()

    def least_loss(*columns: Tensor) -> float:
        inputs = torch.stack([torch.ones_like(logits), *columns], dim=1)

        def loss(weights: Tensor) -> Tensor:
            return binary_cross_entropy_with_logits(logits + inputs @ weights, labels, reduction="sum")

        return float(loss(inputs.new_tensor(minimize(loss, inputs.shape[1]))))

    without = least_loss(logits)
    return (without - least_loss(logits, attention)) / max(without, _SUREST)


@torch.no_grad()
def _logits_beside_attention(trainer: RecipeTrainer) -> Tensor:
    """Three rows: the model's logit, the attention's and the label, for each shortlisted code of each note."""
    model, validation = trainer.model.eval(), trainer.eval_dataset
    rows = range(len(validation))
    parts = [torch.zeros(3, 0)]
    for row in rows[trainer.args.process_index :: trainer.args.world_size]:
        inputs = send_to_device(trainer.data_collator([validation[row]]), trainer.args.device)
        (scores,) = model(**inputs, output_note_scores=True).note_scores
        if scores.attention_logits is not None:
            attended = slice(len(scores.attention_logits))
            labels = inputs["labels"][0, scores.columns[attended]].float()
            parts.append(torch.stack([scores.logits[attended], scores.attention_logits, labels]).cpu())
    return torch.cat(gather_object(parts), dim=1)
