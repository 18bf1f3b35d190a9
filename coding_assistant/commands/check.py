"""Hold assigned codes against the text, and rank notes by how much they need a second look."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from itertools import tee
from typing import Any

from .. import options
from ..formats import json_line, printable, results_file, write_csv, write_table

_FIELDS = ("id", "rank", "priority", "code", "verdict", "probability", "description")


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("notes", nargs="+", metavar="NOTES", help="tables of coded records; or any notes, with --codes")
    parser.add_argument("--codes", metavar="I10,E11.9", help="the codes assigned to each of the notes")
    parser.add_argument("--main", metavar="CODE", help="with --codes: the main diagnosis")
    options.add_model(parser)
    options.add_results(parser)
    options.add_layout(parser, (*options.NOTE_COLUMNS, "codes", "procedure_codes", "main_code"))


def run(arguments: Namespace) -> int:
    from datasets_scripts.code_cells import split_spellings
    from datasets_scripts.progress import counted
    from datasets_scripts.records import read_assigned, read_notes
    from modeling_icd import InputError
    from modeling_icd.assisting.checking import TOP_K, Assigned, checker_of
    from modeling_icd.assisting.ranking import Ranked

    if (arguments.codes is None and arguments.main) or (arguments.codes is not None and arguments.codes_table):
        raise InputError("--main goes with --codes, and --codes-table goes without it")
    options.check_output(arguments.output, *arguments.notes, arguments.codes_table)
    bad_rows = options.BadRows()
    with results_file(arguments.output, arguments.format) as (file, form):
        coder, layout = options.coder(arguments), options.layout(arguments, bad_rows)
        if arguments.codes is None:
            given = read_assigned(arguments.notes, coder.model.catalog, layout)
        else:
            given = (
                (note, Assigned(split_spellings(arguments.codes), arguments.main))
                for note in read_notes(arguments.notes, layout)
            )
        given, texts = tee(given)
        pairs = zip(coder.scored((note.text for note, _ in texts), top_k=TOP_K), given, strict=True)
        judge = checker_of(coder.model).judge
        results = Ranked(
            {"id": note.id, **judge(result, prediction, assigned)}
            for (result, prediction), (note, assigned) in counted(pairs, "Checking")
        )
        if form == "jsonl":
            file.writelines(map(json_line, results.in_order()))
        elif form == "csv":
            write_csv(file, _FIELDS, (row for result in results.by_rank() for row in _rows(result)))
        else:
            for result in results.by_rank():
                file.write(f"{printable(result['id'])} (priority {result['priority']:.1f})\n")
                write_table(file, [["" if cell is None else cell for cell in row] for row in _findings(result)], "  ")
    return bad_rows.status()


def _rows(result: dict[str, Any]) -> list[list[Any]]:
    return [[*map(result.get, _FIELDS[:3]), *row] for row in list(_findings(result)) or [[""] * 4]]


def _findings(result: dict[str, Any]) -> Iterator[list[Any]]:
    for entry in result["assigned"] + result["missing"]:
        relative = f" [see {entry['relative']['code']}]" if "relative" in entry else ""
        yield [entry["code"], entry.get("verdict", "missing"), entry["probability"], entry["description"] + relative]
    for pair in result["excludes"]:
        yield [" ".join(pair["codes"]), "excludes1", None, pair["note"]]
    if main := result.get("main"):
        verdict = (
            {True: "likely", False: "unlikely", None: "allowed"}[main["likely"]] if main["allowed"] else "not_allowed"
        )
        yield [main["code"], f"main_{verdict}", main["probability"], ""]
