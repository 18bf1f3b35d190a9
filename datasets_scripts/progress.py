"""Showing how far a long job has come."""

import sys
from collections.abc import Iterable
from typing import TypeVar

from tqdm.auto import tqdm

T = TypeVar("T")
_SECONDS_BETWEEN_LOG_LINES = 30


def counted(notes: Iterable[T], task: str, done: int = 0, quiet: bool = False) -> Iterable[T]:
    """A live count on a terminal. A job whose standard error goes to a log adds to it now and then."""
    delay, interval = (2, 0.5) if sys.stderr.isatty() else (_SECONDS_BETWEEN_LOG_LINES,) * 2
    pace = {"delay": delay, "mininterval": interval, "miniters": 1, "smoothing": 0}
    return tqdm(notes, task, initial=done, unit=" notes", disable=quiet, **pace)
