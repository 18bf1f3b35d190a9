"""The folder that a run writes. It never loads as finished before it is, and nothing in it is replaced unasked."""

import hashlib
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path

from filelock import FileLock, Timeout
from transformers.utils import SAFE_WEIGHTS_NAME

from modeling_icd import adapters
from modeling_icd.errors import InputError
from modeling_icd.loading import UNFINISHED

from .machine import process

_MARKER = "config.json"  # what makes a folder load


def fingerprint(*parts: Iterable[object]) -> str:
    """Of a run's settings and data."""
    digest = hashlib.sha256()
    for part in chain(*parts):
        digest.update(ascii(getattr(part, "__dict__", part)).encode())
    return digest.hexdigest()


class OutputFolder:
    """Work goes on in `work`, a hidden folder inside. A checkpoint that is being replaced stays whole until the end."""

    def __init__(self, path: Path, overwrite: bool = False) -> None:
        self.path, self.work, self.overwrite = path, path / UNFINISHED, overwrite
        if path.exists() and not path.is_dir():
            raise InputError(f"{path}: this is a file; name a folder for the checkpoint")
        if (path / _MARKER).exists():
            if not overwrite:
                raise InputError(f"{path}: a finished checkpoint is there; choose another folder, or add --overwrite")
        elif path.exists() and not self.work.exists() and any(path.iterdir()):
            raise InputError(f"{path}: the folder holds other files; choose an empty or a new one")

    @contextmanager
    def claimed(self, fingerprint: str = "") -> Iterator[None]:
        """Take the folder for one run. Earlier work is kept only if its `fingerprint` is the same."""
        if not process().is_main_process:
            process().wait_for_everyone()
            yield
            process().wait_for_everyone()
            return
        self.path.mkdir(mode=0o700, parents=True, exist_ok=True)  # a checkpoint can hold phrases from notes
        self.work.mkdir(mode=0o700, exist_ok=True)
        try:
            lock = FileLock(self.work / "lock").acquire(blocking=False)
        except Timeout:
            raise InputError(
                f"{self.path}: another run is writing there; wait for it, or choose another folder"
            ) from None
        with lock:
            stamp, earlier = self.work / "fingerprint", [entry for entry in self.work.iterdir() if entry.is_dir()]
            if earlier and not (stamp.exists() and stamp.read_text() == fingerprint):
                if not self.overwrite:
                    raise InputError(
                        f"{self.path}: an unfinished run with other data or settings is there; "
                        "repeat its command to resume it, or add --overwrite"
                    )
                for entry in earlier:
                    shutil.rmtree(entry)
            stamp.write_text(fingerprint)
            process().wait_for_everyone()
            yield
            process().wait_for_everyone()
        shutil.rmtree(self.work)

    def once(self, folder: Path, fill: Callable[[Path], object]) -> None:
        """Have the first process make a folder of the work, unless an earlier run finished it."""
        if process().is_main_process and not folder.exists():
            partial = folder.with_suffix(".partial")
            shutil.rmtree(partial, ignore_errors=True)
            partial.mkdir()
            fill(partial)
            partial.rename(folder)
        process().wait_for_everyone()

    def commit(self, save: Callable[[Path], object]) -> None:
        """Have `save` write the checkpoint aside, then move it in, its config last."""
        if not process().is_main_process:
            return
        staged = self.work / "finished"
        shutil.rmtree(staged, ignore_errors=True)
        staged.mkdir()
        save(staged)
        for name in (_MARKER, SAFE_WEIGHTS_NAME, adapters.WEIGHTS, adapters.BASE_FOLDER):
            (self.path / name).unlink(missing_ok=True)
        for file in sorted(staged.iterdir(), key=lambda file: file.name == _MARKER):
            file.chmod(0o600)
            file.replace(self.path / file.name)
