"""The card that goes with a trained model: its data, results and limits."""

from .card import attach_card, model_card

__all__ = ["attach_card", "model_card"]
