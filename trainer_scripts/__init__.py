"""Training and evaluating coding models."""

from .adaptation import adapt
from .evaluation import evaluate
from .optimizing import optimize
from .recipe import Recipe, load_recipe
from .trainer import ICDTrainer
from .training import train

__all__ = ["ICDTrainer", "Recipe", "adapt", "evaluate", "load_recipe", "optimize", "train"]
