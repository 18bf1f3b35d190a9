"""Each kind of input through each interface, small and large, so that the slowest shows.

python -m benchmarks.inputs_speed DIR [--model M] [formats] [tasks]

`formats` times reading alone. `tasks` times coding, the check and the search, from Python, the command and the service.
The text is CodiEsp's uncoded English cases.
"""

import argparse
import base64
import csv
import html
import http.client
import json
import tempfile
import textwrap
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import batched, cycle, islice
from pathlib import Path
from statistics import median
from typing import Any

import docx
import pandas as pd
from reportlab.pdfgen.canvas import Canvas

from datasets_scripts.records import read_notes
from modeling_icd import load_coder
from modeling_icd.assisting import CatalogSearch, check
from modeling_icd.building import starter_checkpoint

from .measuring import icd, seconds_of
from .service import request, serving

_CASES_IN_A_DOCUMENT = (1, 250)
_CASES_IN_A_TABLE = (100, 2500)
_LINES_ON_A_PAGE = 50
_CODES = ["I10", "E11.9", "J18.9", "N18.30", "I48.91", "F17.210"]
_QUERIES = ["broken wrist", "heart attack", "S52.5", "type 2 diabetes with foot ulcer", "shingles", "tennis elbow"]
_SAMPLES = 5


def _lines(cases: Sequence[str]) -> list[str]:
    return [line for case in cases for line in case.splitlines() if line.strip()]


def _word(path: Path, cases: Sequence[str]) -> None:
    document = docx.Document()
    for line in _lines(cases):
        document.add_paragraph(line)
    document.save(str(path))


def _pdf(path: Path, cases: Sequence[str]) -> None:
    canvas = Canvas(str(path))
    wrapped = [part for line in _lines(cases) for part in textwrap.wrap(line, 80)]
    for page in batched(wrapped, _LINES_ON_A_PAGE, strict=False):
        for number, line in enumerate(page):
            canvas.drawString(50, 780 - 14 * number, line)
        canvas.showPage()
    canvas.save()


def _rtf(path: Path, cases: Sequence[str]) -> None:
    body = "".join(f"{line.translate(dict.fromkeys(b'{}\\'))}\\par\n" for line in _lines(cases))
    path.write_text(f"{{\\rtf1\\ansi {body}}}", "ascii", errors="ignore")


def _html(path: Path, cases: Sequence[str]) -> None:
    body = "".join(f"<p>{html.escape(line)}</p>" for line in _lines(cases))
    path.write_text(f'<html><meta charset="utf-8"><body>{body}</body></html>', "utf-8")


def _hl7(path: Path, cases: Sequence[str]) -> None:
    segments = []
    for number, case in enumerate(cases):
        segments += [f"MSH|^~\\&|||||20260310120000||MDM^T02|M{number}|P|2.5", f"TXA||DS||||||||||D{number}"]
        segments += [f"OBX||TX|||{line.translate(dict.fromkeys(b'|^~&\\'))}||||||F" for line in _lines([case])]
    path.write_text("\r".join(segments), "utf-8")


def _fhir(path: Path, cases: Sequence[str]) -> None:
    with path.open("w", encoding="utf-8") as file:
        for number, case in enumerate(cases):
            attachment = {"contentType": "text/plain", "data": base64.b64encode(case.encode()).decode()}
            resource = {"resourceType": "DocumentReference", "id": f"d{number}", "status": "current"}
            print(json.dumps(resource | {"content": [{"attachment": attachment}]}), file=file)


def _table(method: str, **options: Any) -> Callable[[Path, Sequence[str]], None]:
    return lambda path, cases: getattr(pd.DataFrame({"text": cases}), method)(path, index=False, **options)


def _encounters(path: Path, cases: Sequence[str]) -> None:
    """Each has five notes, which stand far apart."""
    with path.open("w", encoding="utf-8", newline="") as file:
        rows = ([number, number % (len(cases) // 5), case] for number, case in enumerate(cases))
        csv.writer(file).writerows([["id", "encounter_id", "text"], *rows])


_DOCUMENTS = {
    "note.txt": lambda path, cases: path.write_text("\n".join(cases), "utf-8"),
    "note.docx": _word,
    "note.pdf": _pdf,
    "note.rtf": _rtf,
    "note.html": _html,
}
_TABLES = {
    "notes.csv": _table("to_csv"),
    "notes.jsonl": _table("to_json", orient="records", lines=True),
    "notes.xlsx": _table("to_excel"),
    "notes.parquet": _table("to_parquet"),
    "notes.hl7": _hl7,
    "notes.ndjson": _fhir,
    "encounters.csv": _encounters,
}


def formats(cases: list[str], model: str, folder: Path) -> Iterator[str]:
    yield "File | Milliseconds to read a case, in a small file | In a large one"
    for writers, sizes in ((_DOCUMENTS, _CASES_IN_A_DOCUMENT), (_TABLES, _CASES_IN_A_TABLE)):
        for name, write in writers.items():
            cells = []
            for size in sizes:
                write(folder / name, cases[:size])
                seconds = median(seconds_of(lambda: list(read_notes([folder / name]))) for _ in range(3))  # noqa: B023
                cells.append(f"{1000 * seconds / size:.2f}")
            yield " | ".join([name, *cells])


def _milliseconds(work: Callable[[Any], object], inputs: Sequence[Any]) -> str:
    """The median, each on an input of its own, after one to warm up."""
    return f"{1000 * median([seconds_of(partial(work, each)) for each in inputs][1:]):,.0f}"


def tasks(cases: list[str], model: str, folder: Path) -> Iterator[str]:
    """Python and the service get the same inputs, and have each seen none of them."""
    coder, unseen = load_coder(model), cycle(cases)
    search = CatalogSearch(coder.model.catalog, coder.model.language, coder.model)
    yield "Task | Python, ms | The service, ms | The command with its start, s"
    with serving(model) as (address, _):

        def row(name: str, inputs: Sequence[Any], python: Callable, service: Callable, *command: object) -> str:
            connection = http.client.HTTPConnection(address)
            cells = [_milliseconds(python, inputs), _milliseconds(partial(service, connection), inputs)]
            return " | ".join([name, *cells, f"{icd(*command, '--model', model).seconds:.1f}"])

        def draw(size: int) -> list[list[str]]:
            return [list(islice(unseen, size)) for _ in range(_SAMPLES + 1)]

        for size in (1, 40):
            file, notes = folder / "note.txt", list(map("\n".join, draw(size)))
            file.write_text(notes[0], "utf-8")
            yield row(
                f"A note of {size}",
                notes,
                coder,
                lambda to, text: request(to, "POST", "advise", text=text),
                "code",
                file,
            )
            yield row(
                f"The check of a note of {size}",
                list(map("\n".join, draw(size))),
                lambda text: check(coder, text, _CODES),
                lambda to, text: request(to, "POST", "check", text=text, codes=_CODES),
                *("check", file, "--codes", ",".join(_CODES)),
            )
        for size in (5, 40):
            _encounters(file := folder / "encounters.csv", draw(size)[0])
            pd.read_csv(file).assign(encounter_id="e").to_csv(file, index=False)
            yield row(
                f"An encounter of {size} notes",
                draw(size),
                lambda texts: coder([{"encounter_id": "e", "text": text} for text in texts]),
                lambda to, texts: request(to, "POST", "advise", notes=[{"text": text} for text in texts]),
                *("code", file),
            )
        yield row(
            "A search",
            _QUERIES,
            lambda query: search(query, 12),
            lambda to, query: request(to, "POST", "catalog/search", query=query),
            *("search", _QUERIES[0]),
        )


PARTS = {"formats": formats, "tasks": tasks}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path, help="CodiEsp, unpacked")
    parser.add_argument("parts", nargs="*", default=list(PARTS), help=", ".join(PARTS))
    parser.add_argument("--model")
    arguments = parser.parse_intermixed_args()
    files = sorted((arguments.source / "background" / "text_files_en").iterdir())
    cases = [file.read_text("utf-8") for file in files]
    model = arguments.model or str(starter_checkpoint())
    with tempfile.TemporaryDirectory() as folder:
        for part in arguments.parts:
            for line in PARTS[part](cases, model, Path(folder)):
                print(f"| {line} |", flush=True)


if __name__ == "__main__":
    main()
