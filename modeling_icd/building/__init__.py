"""Making models: a new one around an encoder, the starter, and one for another edition. A saved model needs none of it."""

from .new import Backbone, default_encoder, new_model

__all__ = ["Backbone", "default_encoder", "new_model"]
