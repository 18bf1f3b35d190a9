"""Writing results as a table, JSON Lines or CSV. Text from notes stays text in each."""

import csv
import json
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

FORMATS = ("table", "jsonl", "csv")
_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]+")  # also those that turn text right to left
_RAW_IN_JSON = re.compile(r"[\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """One line that can do nothing to a terminal."""
    return _CONTROLS.sub(" ", text).encode(errors="replace").decode()


def json_line(value: Any) -> str:
    line = json.dumps(value, ensure_ascii=False)
    return _RAW_IN_JSON.sub(lambda match: f"\\u{ord(match[0]):04x}", line) + "\n"


def _inert(cell: Any) -> Any:
    """A spreadsheet would run a cell that starts with one of these signs."""
    if not isinstance(cell, str):
        return cell
    return "'" * cell.lstrip().startswith(("=", "+", "-", "@")) + printable(cell)


def write_csv(file: IO[str], header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(header)
    writer.writerows([_inert(cell) for cell in row] for row in rows)


def write_table(file: IO[str], rows: Sequence[Sequence[Any]], indent: str = "") -> None:
    cells = [[f"{cell:.3f}" if isinstance(cell, float) else printable(str(cell)) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    file.writelines(indent + "  ".join(map(str.ljust, row, widths)).rstrip() + "\n" for row in cells)


@contextmanager
def results_file(output: Path | None, chosen: str | None) -> Iterator[tuple[IO[str], str]]:
    """Where results go, and in which format: the one asked for, or else the one that the file's name suggests."""
    from datasets_scripts.output import private_file

    if output is None:
        yield sys.stdout, chosen or "table"
        return
    with private_file(output) as file:
        yield file, chosen or {".csv": "csv", ".txt": "table", ".svg": "svg"}.get(output.suffix.lower(), "jsonl")
