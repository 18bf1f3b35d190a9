"""Score a model on coded notes."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from .. import options
from ..formats import json_line, results_file, write_csv, write_table


def add_arguments(parser: ArgumentParser) -> None:
    options.add_model(parser)
    parser.add_argument("--data", type=Path, required=True, metavar="F", help="a table with `text` and `codes`")
    options.add_results(parser)
    options.add_layout(parser, options.RECORD_COLUMNS)


def run(arguments: Namespace) -> None:
    from datasets_scripts.records import read_records
    from trainer_scripts.evaluation import evaluate

    options.check_output(arguments, arguments.data)
    with results_file(arguments.output, arguments.format) as (file, form):
        coder = options.coder(arguments)
        figures = evaluate(coder, list(read_records(arguments.data, coder.model.catalog, options.layout(arguments))))
        if form == "jsonl":
            file.write(json_line(figures))
        elif form == "csv":
            write_csv(file, ["metric", "value"], figures.items())
        else:
            write_table(file, list(figures.items()))
