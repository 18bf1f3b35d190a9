"""Writing results as a table, JSON Lines or CSV. Text from notes stays text in each."""

import csv
import json
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from itertools import chain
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


def write_csv(file: IO[str], header: Sequence[str] | None, rows: Iterable[Sequence[Any]]) -> None:
    writer = csv.writer(file, lineterminator="\n")
    writer.writerows([_inert(cell) for cell in row] for row in chain([header] if header else [], rows))


def write_table(file: IO[str], rows: Sequence[Sequence[Any]], indent: str = "") -> None:
    cells = [[f"{cell:.3f}" if isinstance(cell, float) else printable(str(cell)) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    file.writelines(indent + "  ".join(map(str.ljust, row, widths)).rstrip() + "\n" for row in cells)


def format_of(output: Path | None, chosen: str | None) -> str:
    """The one asked for, or else the one that the file's name suggests."""
    from modeling_icd.errors import InputError

    if chosen or output is None:
        return chosen or "table"
    if (suffix := output.suffix.lower()) in (".tsv", ".xlsx", ".xls", ".parquet", ".gz"):
        raise InputError(f"{output}: results are not written as {suffix}; name a .csv, .jsonl or .txt file")
    return {".csv": "csv", ".txt": "table", ".svg": "svg"}.get(suffix, "jsonl")


def results_stream(output: Path | None) -> AbstractContextManager[IO[str]]:
    from datasets_scripts.output import private_file

    return nullcontext(sys.stdout) if output is None else private_file(output)


@contextmanager
def results_file(output: Path | None, chosen: str | None) -> Iterator[tuple[IO[str], str]]:
    """Where results go, and in which format."""
    form = format_of(output, chosen)
    with results_stream(output) as file:
        yield file, form
