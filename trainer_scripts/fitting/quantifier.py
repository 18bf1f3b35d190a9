"""Fitting what prevalence needs: the thesis's MLP, and the statistics of the training notes."""

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import Subset

from modeling_icd.models.quantifier import PrevalenceMLP
from modeling_icd.quantification import GroupProbabilities, Population

from ..data.examples import POPULATION_NOTES, Examples, at_most, records_of
from ..data.preparation import lists_all_codes
from ..loop.recipe_trainer import RecipeTrainer
from .calibration import validation_table

_GROUPS = 5000
_HELD_OUT_GROUPS = 500  # the first of them, which decide when to stop
_MOST_EPOCHS = 40
_PATIENCE = 3
_BATCH_SIZE = 64
_RATE = 3e-3
_WIDTH_AT_FULL_RATE = 32  # Adam moves every weight alike, so a wider layer needs a lower rate
_UNSEEN_NOTES = 0.2  # a code that no validation note has starts as if this much of one had it


def random_groups(notes: int, groups: int, generator: np.random.Generator) -> np.ndarray:
    """(groups, notes), true for a group's members. Each has between one note and all."""
    sizes = generator.integers(1, notes + 1, (groups, 1))
    return generator.permuted(np.arange(notes) < sizes, axis=1)


def fit_quantifier(trainer: RecipeTrainer) -> None:
    """Train the MLP alone, by squared error, on groups drawn from validation (thesis, sections 3.3 and 4.1)."""
    model = trainer.model
    recipe = trainer.recipe
    torch.manual_seed(recipe.seed)
    model.reset_quantifier(recipe.quantifier_hidden)
    codes, truth, scores = validation_table(trainer)
    notes = len(truth)
    if not notes:
        model.reset_quantifier(0)
        return
    counts = model.counts
    trained = [place for place, code in enumerate(codes) if code in counts]
    members = torch.from_numpy(random_groups(notes, _GROUPS, np.random.default_rng(recipe.seed))).float()
    members /= members.sum(dim=1, keepdim=True)

    def group_means(table: np.ndarray) -> Tensor:
        values = torch.from_numpy(table[:, trained]).float().clamp(min=0)  # a code that was not scored has -inf
        return (members @ values).to(model.device)

    prevalences = group_means(truth)
    mlp = model.quantifier
    mlp.reset_parameters()
    with torch.no_grad():  # it starts from each code's mean share, which a sigmoid would take long to reach
        mean_logits = prevalences.mean(dim=0).logit(eps=_UNSEEN_NOTES / notes)
        mlp.up.bias.copy_(mean_logits - mlp.up.weight.sum(dim=1) / 2)  # each hidden unit starts near one half
    _train_mlp(mlp, group_means(scores), prevalences)


def _train_mlp(mlp: PrevalenceMLP, inputs: Tensor, targets: Tensor) -> None:
    """Leaves it with the weights that did best on the held-out groups."""
    rate = _RATE * min(1, _WIDTH_AT_FULL_RATE / mlp.down.out_features) ** 0.5
    optimizer = torch.optim.Adam(mlp.parameters(), rate)
    losses: list[float] = []
    best_weights = {}
    for epoch in range(_MOST_EPOCHS):
        shuffled = _HELD_OUT_GROUPS + torch.randperm(_GROUPS - _HELD_OUT_GROUPS)
        for batch in shuffled.split(_BATCH_SIZE):
            optimizer.zero_grad()
            (mlp(inputs[batch]) - targets[batch]).square().sum(dim=1).mean().backward()
            optimizer.step()
        losses.append((mlp(inputs[:_HELD_OUT_GROUPS]) - targets[:_HELD_OUT_GROUPS]).square().sum().item())
        if losses[-1] <= min(losses):
            best_weights = {name: weight.clone() for name, weight in mlp.state_dict().items()}
        if epoch - np.argmin(losses) >= _PATIENCE:
            break
    mlp.load_state_dict(best_weights)
    mlp.zero_grad()


def measure_population(trainer: RecipeTrainer, examples: Examples) -> None:
    """Store the statistics of the notes that list all their codes. With no such note, the model keeps those it has."""
    model = trainer.model
    rows = [row for row, record in enumerate(examples.records) if lists_all_codes(record, model)]
    if not rows:
        return
    sample = at_most(POPULATION_NOTES, Subset(examples, rows))
    predictions, _ = trainer.score_notes(sample)
    scores = GroupProbabilities.collect(predictions, model.catalog)
    Population.measure(model, scores, [record.codes for record in records_of(sample)]).store(model)
