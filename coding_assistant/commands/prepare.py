"""Write a corpus out as records."""

import logging
from argparse import ArgumentParser, Namespace
from pathlib import Path

logger = logging.getLogger(__name__)


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("corpus", choices=["codiesp"])
    parser.add_argument(
        "--source", type=Path, required=True, metavar="DIR", help="the corpus as its publisher packs it"
    )
    parser.add_argument("--output", type=Path, required=True, metavar="DIR")
    parser.add_argument("--language", default="en", type=str.lower, help="where the corpus has several (default: en)")
    parser.add_argument("--task", choices=["diagnoses", "procedures"], default="diagnoses")


def run(arguments: Namespace) -> None:
    from datasets_scripts.corpora import prepare

    for path in prepare(arguments.corpus, arguments.source, arguments.output, arguments.language, arguments.task):
        logger.info("Wrote %s", path)
