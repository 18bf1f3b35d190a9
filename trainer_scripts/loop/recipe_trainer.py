"""The trainer behind `train` and `adapt`: stages of falling learning rate, each stopped early, and exact resume."""

import logging
import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.torch
import torch
from torch.utils.data import Subset
from transformers import TrainerCallback, TrainerState, TrainingArguments, set_seed
from transformers.trainer import TRAINER_STATE_NAME
from transformers.utils import SAFE_WEIGHTS_NAME

from datasets_scripts.records import Record
from modeling_icd.models.base import ICDModel

from ..data.examples import Examples, records_of
from ..fitting.thresholds import best_threshold
from ..recipe import Recipe
from .joint_trainer import JointTrainer
from .learning_rates import learning_rates
from .machine import machine_arguments
from .progress import report_progress
from .resuming import last_whole_checkpoint
from .trainer import ICDTrainer

logger = logging.getLogger(__name__)

_LUCK_OF_THE_BEST = 1.01  # the best of many epochs owes about this much to the choice of validation notes


def _out_of_patience(state: TrainerState, recipe: Recipe) -> bool:
    """Read from the log, which a checkpoint holds, so that a resumed run stops where the first would have."""
    key = f"eval_{recipe.metric}"
    values = [entry[key] for entry in state.log_history if key in entry]
    best = min(values) if recipe.metric == "loss" else max(values)
    epochs_since_best = len(values) - 1 - values.index(best)
    return epochs_since_best >= recipe.patience


def falls_short_at_halfway(state: TrainerState, needed_loss: float) -> bool:
    """Whether half of the steps are done, and no epoch has brought the validation loss down to this."""
    losses = [entry["eval_loss"] for entry in state.log_history if "eval_loss" in entry]
    return 2 * state.global_step >= state.max_steps and min(losses) > needed_loss


class _EarlyStopping(TrainerCallback):
    def __init__(self, is_over: Callable[[TrainerState], bool]) -> None:
        self.is_over = is_over

    def on_evaluate(self, args: Any, state: TrainerState, control: Any, **kwargs: Any) -> None:
        if self.is_over(state):
            control.should_training_stop = True


class _OneDeviceArguments(TrainingArguments):
    @property
    def n_gpu(self) -> int:
        """A process uses one GPU, however many it sees. Several need `torchrun`."""
        return min(super().n_gpu, 1)


def _arguments(recipe: Recipe, folder: Path) -> TrainingArguments:
    return _OneDeviceArguments(
        output_dir=str(folder),
        num_train_epochs=recipe.epochs,
        per_device_train_batch_size=recipe.batch_size,
        per_device_eval_batch_size=recipe.batch_size,
        gradient_accumulation_steps=recipe.accumulation,
        warmup_steps=recipe.warmup_steps,
        max_grad_norm=0,  # the loss is a sum over codes, so no one norm suits every catalog
        eval_strategy="epoch",
        save_strategy="epoch",
        logging_strategy="epoch",
        save_total_limit=2,
        metric_for_best_model=recipe.metric,
        greater_is_better=recipe.metric != "loss",
        seed=recipe.seed,
        **machine_arguments(checkpointing=not recipe.freeze_encoder),
    )


class RecipeTrainer(ICDTrainer):
    """`train_stages` trains `model` on `training`, and leaves it with the weights that did best on `validation`.

    `folder` takes a checkpoint of the trainable weights and the optimizer after each epoch. A run that finds some
    there goes on from them. The datasets are `Examples` or subsets of them, and `collate` is theirs.
    """

    optimizer: Any
    lr_scheduler: Any

    def __init__(
        self,
        model: ICDModel,
        recipe: Recipe,
        folder: Path,
        training: Examples | Subset,
        validation: Examples | Subset,
        collate: Any,
        **options: Any,
    ) -> None:
        arguments = _arguments(recipe, folder)
        # Without the encoder, few weights are trained, at a high rate. Each epoch's are noisy, and cheap to keep.
        self.averages_epochs = recipe.metric == "loss" and not model.needs_states
        if self.averages_epochs:
            arguments.save_total_limit = None
        stopping = _EarlyStopping(self._stops_early)
        super().__init__(model, arguments, collate, training, validation, callbacks=[stopping], **options)
        report_progress(self)
        self.recipe = recipe
        self.folder = folder
        self.rate_factor = 1.0
        self.loss_needed_at_halfway = math.inf  # or a stage is given up

    def _stops_early(self, state: TrainerState) -> bool:
        return _out_of_patience(state, self.recipe) or falls_short_at_halfway(state, self.loss_needed_at_halfway)

    def prepare_model(self) -> None:
        """The recipe has said which parts are in use."""

    def read_dataset(self, dataset: Any, require_codes: bool = True) -> Any:
        return dataset

    def records_of(self, dataset: Examples | Subset) -> Sequence[Record]:
        return records_of(dataset)

    def f1_threshold(self, truth: np.ndarray, scores: np.ndarray) -> float:
        """The model gets its threshold only after training, so until then the best one stands in."""
        if self.coding_model.config.reporting:  # the starter, whose conventions act at its own threshold
            return self.coding_model.config.threshold
        return self.recipe.threshold or best_threshold(truth, scores)

    def train_stages(self) -> None:
        """Each stage starts from the best weights of the stages before it."""
        choose_best = max if self.args.greater_is_better else min
        results: dict[Path, float] = {}  # each stage's best checkpoint, and its value of the recipe's metric
        for number, rate_factor in enumerate(self.recipe.stages, 1):
            state = self._train_stage(number, rate_factor)
            if state.best_global_step is None:
                raise FloatingPointError("the loss is not a number; lower the recipe's learning rates")
            results[Path(self.args.output_dir, f"checkpoint-{state.best_global_step}")] = state.best_metric
            self.accelerator.wait_for_everyone()
            best = choose_best(results, key=lambda checkpoint: results[checkpoint])
            self.set_weights(safetensors.torch.load_file(best / SAFE_WEIGHTS_NAME))
        if self.averages_epochs:
            self._average_if_as_good(state, results[best])
        self.model.eval()

    def _average_if_as_good(self, state: TrainerState, best_loss: float) -> None:
        """Take the mean of the last stage's weights after each epoch but its first."""
        steps = [entry["step"] for entry in state.log_history if "eval_loss" in entry][1:]
        if len(steps) < 2:
            return
        folders = [Path(self.args.output_dir, f"checkpoint-{step}") for step in steps]
        epochs = [safetensors.torch.load_file(folder / SAFE_WEIGHTS_NAME) for folder in folders]
        best = self.copy_of_weights()
        self.set_weights({name: torch.stack([weights[name] for weights in epochs]).mean(dim=0) for name in best})
        _, loss = self.score_notes(self.eval_dataset)
        logger.info("The mean of %d epochs' weights has a loss of %.3f, against %.3f", len(steps), loss, best_loss)
        if loss > _LUCK_OF_THE_BEST * best_loss:
            self.set_weights(best)

    def _train_stage(self, number: int, rate_factor: float) -> TrainerState:
        """Run what an earlier run has left of the stage, and give the state at its end."""
        folder = self.folder / f"stage-{number}"
        self.args.output_dir = str(folder)
        self.rate_factor = rate_factor
        self.optimizer = None
        self.lr_scheduler = None
        checkpoint = last_whole_checkpoint(folder)
        if checkpoint is None:
            set_seed(self.recipe.seed)  # or its dropout would depend on whether earlier stages ran in this process
            self.train()
            return self.state
        state = TrainerState.load_from_json(checkpoint / TRAINER_STATE_NAME)
        if state.global_step >= state.max_steps or self._stops_early(state):
            return state
        logger.info("Resuming stage %d after epoch %d", number, state.epoch)
        with self.model.register_load_state_dict_post_hook(self._expect_only_trainable):
            self.train(resume_from_checkpoint=str(checkpoint))
        return self.state

    def _expect_only_trainable(self, model: ICDModel, report: Any) -> None:
        """Keeps the stock loader from warning of every tensor that `save_model` leaves out."""
        trainable = self.trainable_weights()
        report.missing_keys[:] = [name for name in report.missing_keys if name in trainable]

    def save_model(self, output_dir: str | None = None, *args: Any, **kwargs: Any) -> None:
        """Only the trainable weights. No config goes with them, so that nothing here loads as a finished model."""
        if self.args.should_save:
            folder = Path(output_dir or self.args.output_dir)
            folder.mkdir(parents=True, exist_ok=True)
            safetensors.torch.save_file(self.trainable_weights(), folder / SAFE_WEIGHTS_NAME)

    def create_optimizer(self, model: Any = None) -> torch.optim.Optimizer:
        by_rate: dict[float, list[torch.Tensor]] = {}
        for weight, rate in learning_rates(self.model, self.recipe).items():
            by_rate.setdefault(rate * self.rate_factor, []).append(weight)
        groups = [{"params": weights, "lr": rate} for rate, weights in by_rate.items()]
        self.optimizer = torch.optim.AdamW(groups, weight_decay=self.args.weight_decay, fused=True)
        return self.optimizer

    @contextmanager
    def halfway_back_if_better(self) -> Iterator[None]:
        """Afterwards, take the weights halfway back to where they are now, if that lowers the validation loss.
        Training on a few notes can undo what the base model learned from many."""
        before = self.copy_of_weights()
        yield
        after = self.copy_of_weights()
        _, loss_after = self.score_notes(self.eval_dataset)
        self.set_weights({name: weight.lerp(before[name], 0.5) for name, weight in after.items()})
        _, loss_halfway = self.score_notes(self.eval_dataset)
        if loss_halfway >= loss_after:
            self.set_weights(after)

    def trainable_weights(self) -> dict[str, torch.Tensor]:
        return {name: weight for name, weight in self.model.named_parameters() if weight.requires_grad}

    def copy_of_weights(self) -> dict[str, torch.Tensor]:
        return {name: weight.detach().clone() for name, weight in self.trainable_weights().items()}

    @torch.no_grad()
    def set_weights(self, values: dict[str, torch.Tensor]) -> None:
        for name, weight in self.trainable_weights().items():
            weight.copy_(values[name])


class JointRecipeTrainer(RecipeTrainer, JointTrainer):
    """A recipe's stages, with the loss of `JointTrainer`."""

    def __init__(self, model: ICDModel, recipe: Recipe, *args: Any) -> None:
        super().__init__(model, recipe, *args, quantification_weight=recipe.quantification_weight)
