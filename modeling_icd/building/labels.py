"""What changes in a model when it is given coded notes to learn from."""

from ..models.base import ICDModel
from .starter import NARROW_MATCHING, WITHOUT_LABELS


def follow_labels(model: ICDModel) -> None:
    """Switch off the habits and conventions that stood in for labels, and put the attention to use."""
    if "data" in model.config.provenance and not model.config.reporting:  # it keeps what its labels taught
        if hasattr(model.config, "skip_attention"):
            model.config.skip_attention = False
        return
    model.config.update({name: False for name in WITHOUT_LABELS if hasattr(model.config, name)})
    model.config.update({"reporting": {}, "families": []})  # `adapt` tries the families anew on the labels
    model.config.provenance.pop("starter", None)
    matching = model.config.matching
    if model.lexical is not None and NARROW_MATCHING.items() <= matching.items():  # labels can lift faint matches
        model.lexical.set_matching({name: value for name, value in matching.items() if name not in NARROW_MATCHING})
