"""The folder that a run writes. It never loads as finished before it is, and nothing in it is replaced unasked."""

import logging
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from modeling_icd.errors import InputError
from modeling_icd.loading import UNFINISHED

logger = logging.getLogger(__name__)

_MARKER = "config.json"  # what makes a folder load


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
            yield
        shutil.rmtree(self.work)

    def commit(self, save: Callable[[Path], None]) -> None:
        """Have `save` write the checkpoint aside, then move it in, its config last."""
        staged = self.work / "finished"
        shutil.rmtree(staged, ignore_errors=True)
        staged.mkdir()
        save(staged)
        (self.path / _MARKER).unlink(missing_ok=True)
        for file in sorted(staged.iterdir(), key=lambda file: file.name == _MARKER):
            file.chmod(0o600)
            file.replace(self.path / file.name)
