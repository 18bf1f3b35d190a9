"""Train a model on coded notes. The same command resumes a run that was cut short."""

from argparse import ArgumentParser, Namespace
from dataclasses import replace
from pathlib import Path

from .. import options


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--train", type=Path, required=True, metavar="F", help="a table with `text` and `codes`")
    parser.add_argument("--validation", type=Path, metavar="F", help="default: a part of --train, held out by patient")
    options.add_checkpoint_output(parser)
    options.add_catalog(parser)
    parser.add_argument("--language", default="en", type=str.lower, help="of the notes and the catalog (default: en)")
    parser.add_argument("--language-file", type=Path, metavar="F", help="your own negation cues and abbreviations")
    parser.add_argument(
        "--encoder", metavar="NAME", help="a Hub name or a folder (default: one that suits the language)"
    )
    parser.add_argument("--recipe", metavar="NAME|FILE", help="default: one that suits the machine and the data")
    parser.add_argument("--seed", type=int)
    options.add_layout(parser, options.RECORD_COLUMNS)


def run(arguments: Namespace) -> None:
    from datasets_scripts.records import read_records
    from modeling_icd.terminology.language_files import load_language
    from trainer_scripts import load_recipe, train

    given = {name: value for name in ("encoder", "seed") if (value := getattr(arguments, name)) is not None}
    recipe = replace(load_recipe(arguments.recipe), **given)
    language = load_language(arguments.language, arguments.language_file)
    catalog, layout = options.catalog(arguments, language.name), options.layout(arguments)
    records = list(read_records(arguments.train, catalog, layout))
    validation = arguments.validation and list(read_records(arguments.validation, catalog, layout))
    train(records, catalog, arguments.output, validation, language, recipe, arguments.overwrite)
