"""The code that goes into a checkpoint, for those who load it with `trust_remote_code=True` and without the package."""

import shutil
from pathlib import Path

IS_REMOTE = not __name__.startswith("modeling_icd.")
_PACKAGE_ONLY = ("__init__.py", "loading.py", "sharding.py")


def code_files() -> list[Path]:
    return sorted(file for file in Path(__file__).parent.glob("*.py") if file.name not in _PACKAGE_ONLY)


def copy_code(folder: Path) -> None:
    for file in code_files():
        shutil.copyfile(file, folder / file.name)
