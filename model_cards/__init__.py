"""The card that goes with a trained model: its data, results and limits."""

from .card import model_card, save_with_card

__all__ = ["model_card", "save_with_card"]
