"""Suggest codes for notes."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterable, Iterator
from itertools import tee
from typing import IO, Any

from .. import options
from ..formats import json_line, printable, results_file, write_csv, write_table

_FIELDS = ("code", "system", "description", "probability", "suggested", "complete")
_SPAN_FIELDS = ("text", "start", "end", "assertion")
_QUOTED = 50  # characters of evidence in a table


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("notes", nargs="+", metavar="NOTES", help="a text file, a folder of them, a table, or -")
    options.add_model(parser)
    parser.add_argument("--top-k", type=options.positive, metavar="N", help="the N best codes, suggested or not")
    options.add_precision(parser)
    options.add_results(parser)
    options.add_layout(parser, options.NOTE_COLUMNS)


def run(arguments: Namespace) -> None:
    from tqdm.auto import tqdm

    from datasets_scripts.records import read_notes
    from modeling_icd.sharding import code_everywhere, is_first_process

    options.check_output(arguments.output, *arguments.notes)
    stream = read_notes(arguments.notes, options.layout(arguments))
    choices = options.given(arguments, "top_k", "precision")
    if not is_first_process():
        list(code_everywhere(options.coder(arguments), (note.text for note in stream), **choices))
        return
    notes, texts = tee(stream)
    with results_file(arguments.output, arguments.format) as (file, form):
        coded = code_everywhere(options.coder(arguments), (note.text for note in texts), **choices)
        coded = tqdm(coded, "Coding", unit=" notes", delay=2, disable=file.isatty() or None)
        results = ({"id": note.id, **result} for result, note in zip(coded, notes, strict=True))
        if form == "jsonl":
            file.writelines(map(json_line, results))
        elif form == "csv":
            write_csv(
                file,
                ["id", *_FIELDS, *(f"evidence_{name}" for name in _SPAN_FIELDS), "main_probability"],
                _rows(results),
            )
        else:
            for result in results:
                _write_note(file, result)


def _rows(results: Iterable[dict[str, Any]]) -> Iterator[list[Any]]:
    """A row for each code with its best evidence, and an empty one for a note with none."""
    for result in results:
        mains = {entry["code"]: entry["probability"] for entry in result.get("main", ())}
        for entry in result["codes"] or [{}]:
            span: dict[str, Any] = next(iter(entry.get("evidence", ())), {})
            yield [result["id"], *map(entry.get, _FIELDS), *map(span.get, _SPAN_FIELDS), mains.get(entry.get("code"))]


def _write_note(file: IO[str], result: dict[str, Any]) -> None:
    file.write(printable(result["id"]) + "\n")
    rows = []
    for entry in result["codes"]:
        span = next(iter(entry["evidence"]), {"text": "", "assertion": "present"})
        quote = " ".join(span["text"].split())
        quote = quote if len(quote) <= _QUOTED else f"{quote[: _QUOTED - 22]} ... {quote[-17:]}"
        remarks = [span["assertion"]] * (span["assertion"] != "present")
        remarks += ["incomplete"] * (not entry["complete"]) + ["not suggested"] * (not entry["suggested"])
        title = entry["description"] + f" [{', '.join(remarks)}]" * bool(remarks)
        rows.append([entry["code"], f"{entry['probability']:.2f}", f'"{quote}"', title])
    if mains := ", ".join(f"{entry['code']} {entry['probability']:.2f}" for entry in result.get("main", ())):
        file.write(f"  Main diagnosis: {mains}\n")
    write_table(file, rows or [["no codes"]], indent="  ")
