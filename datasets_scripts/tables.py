"""The one reader of users' tables: CSV, TSV, JSON Lines, Parquet and xlsx in, rows out."""

import csv
import gzip
import json
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any, NamedTuple

from modeling_icd.errors import InputError

TABLE_SUFFIXES = (".csv", ".tsv", ".jsonl", ".ndjson", ".parquet", ".xlsx")
_TITLE_ROWS = 20  # how far down the header may stand
_SEPARATORS = ",;\t|"


class Row(NamedTuple):
    place: str  # "notes.csv, line 7", for messages
    cells: dict[str, Any]  # by `column_key`; text cells are exactly as typed


def column_key(name: object) -> str:
    """Headers match in any letter case, and with spaces for underscores."""
    return "_".join(str(name if name is not None else "").casefold().split())


def table_suffix(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


@contextmanager
def located(place: str) -> Iterator[None]:
    """Put the file and the line in front of any mistake found there."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from None


@contextmanager
def open_text(path: Path, encoding: str | None = None) -> Iterator[IO[str]]:
    """Open a text file, gzipped or not, with its line ends untouched so that offsets hold."""
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with opener(path, "rt", encoding=encoding or "utf-8-sig", newline="") as file:
            yield file
    except UnicodeError:
        remedy = "name its encoding with --encoding, such as cp1252, cp1250 or utf-16"
        raise InputError(f"{path}: this is not {encoding or 'UTF-8'} text; {remedy}") from None
    except (gzip.BadGzipFile, EOFError):
        raise InputError(f"{path}: the gzip file is damaged or cut short; copy it again") from None


def read_rows(path: Path, required: Sequence[str], encoding: str | None = None) -> Iterator[Row]:
    """Stream a table's non-empty rows. It must have the `required` columns."""
    if not path.is_file():
        raise InputError(f"{path}: no such file")
    keys = [column_key(name) for name in required]
    match table_suffix(path):
        case ".csv" | ".tsv" | ".txt":
            return _under_header(path, _delimited(path, keys, encoding), keys, "line")
        case ".xlsx":
            return _under_header(path, _sheet(path), keys, "row")
        case ".parquet":
            return _under_header(path, _parquet(path), keys, "row")
        case ".jsonl" | ".ndjson":
            return _json_lines(path, keys, encoding)
    raise InputError(f"{path}: unknown kind of table; save it as one of {', '.join(TABLE_SUFFIXES)}")


def _is_blank(cells: Iterable[Any]) -> bool:
    return all(cell is None or (isinstance(cell, str) and not cell.strip()) for cell in cells)


def _no_column(place: object, keys: Sequence[str], found: Iterable[str]) -> InputError:
    # What was found is not shown: in a file with no header, it is a note.
    missing = " or ".join(repr(key) for key in keys if key not in found)
    return InputError(f"{place}: no column {missing}; rename the column, or name yours with a --*-column option")


def _under_header(path: Path, rows: Iterator[tuple[int, Sequence[Any]]], keys: list[str], unit: str) -> Iterator[Row]:
    rows = (row for row in rows if not _is_blank(row[1]))
    header: list[str] = []
    for _, cells in islice(rows, _TITLE_ROWS):
        header = max(header, [column_key(cell) for cell in cells], key=lambda names: len(set(names) & set(keys)))
        if set(keys) <= set(header):
            break
    else:
        raise _no_column(path, keys, header)
    if repeated := [key for key in header if key and header.count(key) > 1]:
        raise InputError(f"{path}: the column {repeated[0]!r} stands twice; rename one")
    width = max(column for column, key in enumerate(header) if key) + 1
    for number, cells in rows:
        place = f"{path}, {unit} {number}"
        if len(cells) < width or not _is_blank(cells[len(header) :]):
            raise InputError(
                f"{place}: {len(cells)} cells under {len(header)} headers; "
                "put quotes around cells that hold a separator or a line break"
            )
        yield Row(place, dict(zip(header, cells, strict=False)))


def _delimited(path: Path, keys: list[str], encoding: str | None) -> Iterator[tuple[int, list[str]]]:
    csv.field_size_limit(2**31 - 1)  # the default refuses a note of 131,072 characters
    with open_text(path, encoding) as file:
        top = list(islice(file, _TITLE_ROWS))

        def fit(separator: str) -> tuple[int, int]:
            """The separator is the one under which some line reads as the header."""
            lines = ([column_key(cell) for cell in next(csv.reader([line], delimiter=separator), [])] for line in top)
            scores = [(len(set(keys) & set(cells)), len(cells)) for cells in lines]
            return max(scores, key=lambda score: score[0], default=(0, 0))

        separators = "\t" + _SEPARATORS if table_suffix(path) == ".tsv" else _SEPARATORS
        reader = csv.reader(chain(top, file), delimiter=max(separators, key=fit), strict=True)
        line = 1
        try:
            for cells in reader:
                yield line, cells
                line = reader.line_num + 1
        except csv.Error:
            raise InputError(f'{path}, line {line}: a quote is not closed; write a quote inside a cell as ""') from None


def _sheet(path: Path) -> Iterator[tuple[int, Sequence[Any]]]:
    import openpyxl

    try:
        book = openpyxl.load_workbook(path, data_only=True)
    except (zipfile.BadZipFile, KeyError):
        raise InputError(f"{path}: this is not a whole xlsx file; save it again") from None
    sheets = [sheet for sheet in book.worksheets if not all(map(_is_blank, sheet.values))]
    if len(sheets) > 1:
        raise InputError(f"{path}: {len(sheets)} sheets hold data; save the one to read as a file of its own")
    for sheet in sheets:
        yield from enumerate(sheet.values, 1)


def _parquet(path: Path) -> Iterator[tuple[int, Sequence[Any]]]:
    import pyarrow
    import pyarrow.parquet

    try:
        with pyarrow.parquet.ParquetFile(path) as file:
            yield 0, file.schema_arrow.names
            batches = file.iter_batches(batch_size=256)
            yield from enumerate((list(row.values()) for batch in batches for row in batch.to_pylist()), 1)
    except pyarrow.ArrowInvalid:
        raise InputError(f"{path}: this is not a whole Parquet file; save it again") from None


def _json_lines(path: Path, keys: list[str], encoding: str | None) -> Iterator[Row]:
    with open_text(path, encoding) as file:
        for number, line in enumerate(file, 1):
            if not line.strip():
                continue
            place = f"{path}, line {number}"
            try:
                cells = {column_key(key): cell for key, cell in json.loads(line).items()}
            except (ValueError, AttributeError):
                raise InputError(f"{place}: not a JSON object; write one object on each line") from None
            if not set(keys) <= set(cells):
                raise _no_column(place, keys, cells)
            yield Row(place, cells)
