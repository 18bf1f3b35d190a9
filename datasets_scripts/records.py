"""Notes and coded records, from tables, text files and folders."""

import json
import logging
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

from modeling_icd.assisting import Assigned
from modeling_icd.catalog import Catalog
from modeling_icd.codes import Code, System
from modeling_icd.errors import InputError

from .tables import TABLE_SUFFIXES, Row, column_key, located, open_text, read_rows, table_suffix

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Layout:
    """How a user's file is written: its encoding, and its own name for any of the standard columns."""

    columns: dict[str, str] = field(default_factory=dict)
    encoding: str | None = None

    def rows(self, path: Path, required: Sequence[str]) -> Iterator[Row]:
        names = [self.columns.get(name, name) for name in dict.fromkeys([*required, *self.columns])]
        for place, cells in read_rows(path, names, self.encoding):
            yield Row(place, cells | {name: cells[column_key(own)] for name, own in self.columns.items()})


class Evidence(NamedTuple):
    code: Code
    parts: tuple[tuple[int, int], ...]  # character offsets; several where the words do not stand together

    @property
    def extent(self) -> tuple[int, int]:
        return min(start for start, _ in self.parts), max(end for _, end in self.parts)


@dataclass(frozen=True)
class Record:
    id: str
    text: str = field(repr=False)
    codes: tuple[Code, ...] = ()
    evidence: tuple[Evidence, ...] = ()
    patient_id: str | None = None
    date: str | None = None  # as typed
    group: str | None = None
    main_code: Code | None = None  # it is among `codes` too
    only_main: bool = False  # the record gives no list of codes, so it does not say that the note has no others

    def recoded(self, change: Callable[[Code], Code | None]) -> "Record":
        """The record with each code changed, or left out where `change` gives None."""
        codes = tuple(dict.fromkeys(filter(None, map(change, self.codes))))
        evidence = tuple(Evidence(code, span.parts) for span in self.evidence if (code := change(span.code)))
        return replace(self, codes=codes, evidence=evidence, main_code=self.main_code and change(self.main_code))


def read_notes(sources: Iterable[str | Path], layout: Layout | None = None) -> Iterator[Record]:
    """Stream notes without their codes. A source is a text file, a folder of them, a table, or `-`."""
    layout = layout or Layout()
    paths = [Path(source) for source in sources]
    for path in paths:
        if str(path) != "-" and not path.exists():
            raise InputError(f"{path}: no such file or folder")
    return (note for path in paths for note in _notes(path, layout))


def read_records(path: str | Path, catalog: Catalog, layout: Layout | None = None) -> Iterator[Record]:
    """Stream coded records. Codes are read in the catalog's systems, and need not be in the catalog."""
    for number, row in enumerate((layout or Layout()).rows(Path(path), ["text"]), 1):
        with located(row.place):
            record = _coded(_note(row.cells, number), row.cells, catalog)
        yield record


def read_assigned(paths: Iterable[str | Path], catalog: Catalog, layout: Layout) -> Iterator[tuple[Record, Assigned]]:
    """Stream coded records for a check, in which a code that cannot be read is a finding, and no error."""

    def read(spelling: str, systems: list[System]) -> Code | str:
        return (
            Code.resolve(spelling, systems, catalog) if any(Code.read(spelling, each) for each in systems) else spelling
        )

    for path in map(Path, paths):
        if path.exists() and table_suffix(path) not in TABLE_SUFFIXES:
            raise InputError(f"{path}: this is no table of coded records; give its codes with --codes")
        for number, row in enumerate(layout.rows(path, ["text"]), 1):
            with located(row.place):
                columns = _code_columns(row.cells, catalog).items()
                codes, procedures, mains = (
                    [read(each, systems) for each in split_spellings(row.cells.get(name))] for name, systems in columns
                )
                note = _note(row.cells, number)
            yield note, Assigned(codes + procedures + mains, next(iter(mains), None))


def _notes(path: Path, layout: Layout) -> Iterator[Record]:
    if str(path) == "-":
        try:
            yield Record("-", sys.stdin.buffer.read().decode(layout.encoding or "utf-8-sig"))
        except UnicodeError:
            raise InputError("standard input is not UTF-8 text; name its encoding with --encoding") from None
    elif path.is_dir():
        files = sorted(file for file in path.rglob("*") if file.is_file() and not file.name.startswith("."))
        notes = [file for file in files if table_suffix(file) == ".txt"]
        if not notes:
            raise InputError(f"{path}: the folder holds no .txt files; name a table directly")
        if len(notes) < len(files):
            logger.warning("%s: left out %d files that are not .txt", path, len(files) - len(notes))
        for file in notes:
            yield _text_file(file, file.relative_to(path).with_suffix("").as_posix(), layout)
    elif table_suffix(path) in TABLE_SUFFIXES:
        for number, row in enumerate(layout.rows(path, ["text"]), 1):
            with located(row.place):
                note = _note(row.cells, number)
            yield note
    elif table_suffix(path) in (".json", ".xls", ".ods", ".doc", ".docx", ".rtf", ".pdf"):
        raise InputError(f"{path}: this format is not read; save it as .txt or one of {', '.join(TABLE_SUFFIXES)}")
    else:
        yield _text_file(path, path.stem, layout)


def _text_file(path: Path, name: str, layout: Layout) -> Record:
    with open_text(path, layout.encoding) as file:
        return Record(name, file.read())


def _typed(cell: Any) -> str:
    return "" if cell is None else str(cell)


def _note(cells: dict[str, Any], number: int) -> Record:
    if isinstance(cells["text"], list | dict | bytes):
        raise InputError("the text must be one string")
    patient, date, group = (_typed(cells.get(name)).strip() or None for name in ("patient_id", "date", "group"))
    return Record(
        _typed(cells.get("id")) or str(number), _typed(cells["text"]), patient_id=patient, date=date, group=group
    )


def _code_columns(cells: dict[str, Any], catalog: Catalog) -> dict[str, list[System]]:
    """The systems that each column's codes are read in."""
    diagnoses = [system for system in catalog.systems if not system.is_procedure]
    columns = {
        "codes": diagnoses if "procedure_codes" in cells and diagnoses else catalog.systems,
        "procedure_codes": [system for system in catalog.systems if system.is_procedure],
        "main_code": diagnoses,
    }
    if not cells.keys() & columns.keys():
        raise InputError("no column 'codes' or 'main_code'; rename the column, or name yours with --codes-column")
    return columns


def _coded(note: Record, cells: dict[str, Any], catalog: Catalog) -> Record:
    codes, procedures, mains = (
        parse_codes(cells.get(name), systems, catalog) for name, systems in _code_columns(cells, catalog).items()
    )
    codes += procedures
    if len(mains) > 1:
        raise InputError(f"main_code holds {len(mains)} codes; keep one there, and put the others in codes")
    every = list(dict.fromkeys(codes + mains))
    evidence = _evidence(cells.get("evidence"), every, len(note.text))
    return replace(
        note,
        codes=tuple(every),
        evidence=evidence,
        main_code=next(iter(mains), None),
        only_main=bool(mains and not codes),
    )


def split_spellings(cell: Any) -> list[str]:
    """From a list of codes, or one cell with any of the usual separators, or a printed Python list."""
    values = [value for value in (cell if isinstance(cell, list) else [cell]) if value is not None]
    if any(not isinstance(value, str) for value in values):
        raise InputError("a code is stored as a number, which loses its zeros; format the column as text")
    return [spelling for value in values for spelling in re.findall(r"""[^\s,;|\[\]'"†‡+*]+""", value)]


def parse_codes(cell: Any, systems: Sequence[System], catalog: Catalog | tuple[()] = ()) -> list[Code]:
    spellings = split_spellings(cell)
    if spellings and not systems:
        raise InputError("the catalog has no codes of this kind; add one with --catalog, or remove the column")
    return [Code.resolve(spelling, systems, catalog) for spelling in spellings]


def _evidence(cell: Any, codes: list[Code], length: int) -> tuple[Evidence, ...]:
    try:
        spans = (json.loads(cell) if isinstance(cell, str) and cell.strip() else cell) or []
        read = [
            (
                span["code"].strip(),
                tuple((int(a), int(b)) for a, b in span.get("parts") or [(span["start"], span["end"])]),
            )
            for span in spans
        ]
    except (ValueError, TypeError, KeyError, AttributeError):
        raise InputError('evidence must be a JSON list of {"code", "start", "end"}') from None
    evidence = []
    for spelling, parts in read:
        if not codes or (code := Code.resolve(spelling, sorted({code.system for code in codes}), codes)) not in codes:
            raise InputError("evidence names a code that the record does not have; add the code or remove the span")
        if not all(0 <= start < end <= length for start, end in parts):
            raise InputError(f"evidence for {code} lies outside the note's {length} characters")
        evidence.append(Evidence(code, parts))
    return tuple(evidence)
