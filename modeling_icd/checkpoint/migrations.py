"""Opening what earlier releases stored. A stored folder is never changed: it is migrated as it is read.

Format 2 differs from format 1 in four ways. Its config names the scorer's features and holds the matching settings,
where format 1 left both to the code. It holds the language's settings too, which were a tensor.
 `asserted_only` became three settings. One table of tensors has a new name.
"""

from typing import Any

from ..errors import InputError
from .format_1 import FEATURES, LANGUAGE_LENGTHS, MATCHING
from .remote_code import subpackage

FORMAT_VERSION = 2
RENAMED_TENSORS = {"vocabulary.": "texts."}  # from the start of a name in format 1 to that in format 2
_LATER_MATCHING = {"part_cosine": 0.5, "composed_cosine": 0.45}  # what holds for a checkpoint that does not name them


def migrated_settings(stored: dict[str, Any]) -> dict[str, Any]:
    """The content of a config.json of any format, as today's format has it."""
    version = stored.get("format_version", FORMAT_VERSION)
    if version > FORMAT_VERSION:
        raise InputError(
            f"the checkpoint has format version {version}, and this modeling-icd reads up to {FORMAT_VERSION}; "
            "upgrade the package"
        )
    settings = _from_format_1(stored) if version == 1 else stored
    return settings | {"matching": _LATER_MATCHING | settings["matching"]} if "matching" in settings else settings


def _from_format_1(stored: dict[str, Any]) -> dict[str, Any]:
    settings = stored | {"format_version": 2, "features": FEATURES, "matching": MATCHING, "phrases": False}
    if settings.get("head") == "msam":
        settings["logit_offset"] = False
    asserted_only = settings.pop("asserted_only", False)
    settings |= dict.fromkeys(("hold_back_denied", "whole_findings", "knows_common_codes"), asserted_only)
    return settings


def migrated_language(stored: dict[str, Any]) -> dict[str, Any]:
    """Today's rules for a format 1 model's language, with what its user's language file added to those of the time."""
    name = stored.get("name", "")
    additions = _beyond(stored, LANGUAGE_LENGTHS.get(name, {}))
    language_files = subpackage("terminology.language_files", "opening a checkpoint of format 1")
    return language_files.with_additions(name, additions).settings


def _beyond(stored: dict[str, Any], lengths: dict[str, Any]) -> dict[str, Any]:
    """A stored setting is the shipped text, and then the user's."""
    additions = {}
    for key, value in stored.items():
        if isinstance(value, dict):
            additions[key] = _beyond(value, lengths.get(key, {}))
        elif added := value[lengths.get(key, 0) :].lstrip(",\n"):
            additions[key] = added
    return additions


def current_tensor_name(name: str) -> str:
    """
    >>> current_tensor_name("vocabulary.catalog")
    'texts.catalog'
    """
    for old, new in RENAMED_TENSORS.items():
        if name.startswith(old):
            return new + name.removeprefix(old)
    return name


def format_1_tensor_name(name: str) -> str:
    """An adapter knows its base by a digest of these names, so that the digest is the same in every format."""
    for old, new in RENAMED_TENSORS.items():
        if name.startswith(new):
            return old + name.removeprefix(new)
    return name
