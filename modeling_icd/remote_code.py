"""The code that goes into a checkpoint, for those who load it with `trust_remote_code=True` and without the package."""

import shutil
from importlib import import_module
from pathlib import Path
from typing import Any

from .errors import InputError

IS_REMOTE = not __name__.startswith("modeling_icd.")
_PACKAGE_ONLY = ("__init__.py", "loading.py", "sharding.py")


def code_files() -> list[Path]:
    return sorted(file for file in Path(__file__).parent.glob("*.py") if file.name not in _PACKAGE_ONLY)


def copy_code(folder: Path) -> None:
    for file in code_files():
        shutil.copyfile(file, folder / file.name)


def subpackage(name: str, purpose: str) -> Any:
    """One that a checkpoint's own code does not hold."""
    if IS_REMOTE:
        raise InputError(f"{purpose} needs the package; install modeling-icd, and import modeling_icd first")
    return import_module(f"modeling_icd.{name}")
