"""Making models: a new one, the starter, and one for another edition. A saved model needs none of this."""

from .edition import move_to_catalog
from .new import Backbone, default_encoder, new_model
from .starter import starter_checkpoint

__all__ = ["Backbone", "default_encoder", "move_to_catalog", "new_model", "starter_checkpoint"]
