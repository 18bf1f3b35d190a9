"""A long job's file of results: it takes its name once it is whole, and the same job goes on where it was killed."""

import hashlib
import json
import logging
import os
import shutil
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from itertools import islice
from pathlib import Path
from typing import IO

from modeling_icd.errors import InputError

from .output import claimed_folder, private_file
from .records import Record

logger = logging.getLogger(__name__)

_SECONDS_BETWEEN_SAVES = 2.0


class ResumableFile:
    """The work lies in a hidden folder beside `path`: the results so far, and how many of their bytes are whole.

    `settings` describes everything but the notes that the results depend on. It is called only by a job that lasts.
    """

    def __init__(self, path: Path, settings: Callable[[], str], overwrite: bool = False) -> None:
        self.path, self.settings, self.overwrite = path, cache(settings), overwrite
        self.work = path.resolve().with_name(f".{path.resolve().name}.unfinished")
        self.results, self.progress = self.work / "results", self.work / "progress"
        self.notes, self.size, self.digest, self.saved_at = 0, 0, hashlib.sha256(), time.monotonic()

    def pass_finished(self, notes: Iterator[Record]) -> None:
        """Take from `notes` those whose results an earlier run kept."""
        if self.overwrite or not self.progress.exists():
            return
        saved = json.loads(self.progress.read_text("utf-8"))
        if same := saved["settings"] == self.settings() and self.results.stat().st_size >= saved["size"]:
            self._count(islice(notes, saved["notes"]))
        if not same or self.digest.hexdigest() != saved["digest"]:
            raise InputError(
                f"{self.path}: an unfinished run with other notes or settings is there; "
                "repeat its command to resume it, or add --overwrite"
            )
        self.size = saved["size"]
        logger.info("Resuming after %s notes", f"{self.notes:,}")

    @contextmanager
    def opened(self, notes: Iterator[Record]) -> Iterator[IO[str]]:
        """The file, at the end of the results that are kept. Their notes are taken from `notes`."""
        self.work.parent.mkdir(parents=True, exist_ok=True)
        with claimed_folder(self.work, self.path):
            self.pass_finished(notes)
            if not self.notes:
                self.progress.unlink(missing_ok=True)
            try:
                self.results.touch(mode=0o600)
                os.truncate(self.results, self.size)
                with self.results.open("a", encoding="utf-8", newline="") as file:
                    yield file
                    file.flush()
                    os.fsync(file.fileno())
                self.progress.unlink(missing_ok=True)
                self.results.replace(self.path.resolve())
            finally:
                if self.progress.exists():
                    logger.info("The results so far are kept; the same command goes on from there")
                else:
                    shutil.rmtree(self.work, ignore_errors=True)

    def wrote(self, file: IO[str], notes: Iterable[Record]) -> None:
        """Say that these notes' results are in the file."""
        self._count(notes)
        if time.monotonic() - self.saved_at < _SECONDS_BETWEEN_SAVES:
            return
        file.flush()
        os.fsync(file.fileno())
        saved = {"notes": self.notes, "size": self.results.stat().st_size, "digest": self.digest.hexdigest()}
        with private_file(self.progress) as progress:
            json.dump(saved | {"settings": self.settings()}, progress)
        self.saved_at = time.monotonic()

    def _count(self, notes: Iterable[Record]) -> None:
        for note in notes:
            self.digest.update(json.dumps([note.id, note.text]).encode())
            self.notes += 1
