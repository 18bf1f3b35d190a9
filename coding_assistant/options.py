"""Options that several commands share, and what they stand for."""

import codecs
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from .formats import FORMATS

if TYPE_CHECKING:
    from datasets_scripts.records import Layout
    from modeling_icd import Catalog, ICDCodingPipeline

NOTE_COLUMNS = ("text", "id")
RECORD_COLUMNS = (*NOTE_COLUMNS, "codes", "procedure_codes", "main_code", "evidence", "patient_id")
_SYSTEMS = ("icd10", "icd10who", "icd10cm", "icd10pcs", "icd9cm", "icd9dx", "icd9proc")


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise ArgumentTypeError(f"{text!r} is not a whole number of at least 1")
    return int(text)


def _encoding(name: str) -> str:
    try:
        return codecs.lookup(name).name
    except LookupError:
        raise ArgumentTypeError(f"{name!r} is no encoding; name one like cp1252 or utf-16") from None


def add_layout(parser: ArgumentParser, columns: tuple[str, ...]) -> None:
    group = parser.add_argument_group("how the files are written")
    group.add_argument("--encoding", type=_encoding, help="such as cp1252 or utf-16 (default: UTF-8)")
    for column in columns:
        group.add_argument(f"--{column.replace('_', '-')}-column", metavar="NAME", help=f"your name for `{column}`")


def layout(arguments: Namespace) -> "Layout":
    from datasets_scripts.records import Layout

    named = {
        key.removesuffix("_column"): name for key, name in vars(arguments).items() if key.endswith("_column") and name
    }
    return Layout(named, arguments.encoding)


def add_model(parser: ArgumentParser) -> None:
    parser.add_argument("--model", metavar="M", help="a checkpoint's folder or Hub name (default: the starter model)")


def coder(arguments: Namespace) -> "ICDCodingPipeline":
    from modeling_icd import load_coder
    from modeling_icd.building import starter_checkpoint

    return load_coder(starter_checkpoint() if arguments.model is None else arguments.model)


def add_results(parser: ArgumentParser) -> None:
    parser.add_argument("--format", choices=FORMATS, help="default: table, or what the name of --output suggests")
    parser.add_argument("--output", type=Path, metavar="F", help="a file to write in place of standard output")


def check_output(arguments: Namespace, *inputs: str | Path) -> None:
    from modeling_icd.errors import InputError

    output = arguments.output
    if output and output.is_file() and any(output.resolve().is_relative_to(Path(path).resolve()) for path in inputs):
        raise InputError(f"{output}: this is an input, and would be lost; name another file for --output")


def add_checkpoint_output(parser: ArgumentParser) -> None:
    parser.add_argument("--output", type=Path, required=True, metavar="DIR", help="the folder for the checkpoint")
    parser.add_argument("--overwrite", action="store_true", help="replace a checkpoint that is there")


def add_catalog(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--catalog",
        action="append",
        metavar="C",
        help="icd10cm (the default), icd10pcs, icd10who, icd9cm, or a table with `code` and `description`; repeatable",
    )
    parser.add_argument("--code-system", choices=_SYSTEMS, help="the system of a table's codes (default: icd10)")
    parser.add_argument(
        "--synonyms",
        action="append",
        default=[],
        metavar="F",
        help="a table, MRCONSO.RRF, an .obo file, icd-maps, or wikidata (which goes online); repeatable",
    )


def catalog(arguments: Namespace, language: str, default: "Catalog | None" = None) -> "Catalog":
    from datasets_scripts.catalogs import load_catalog
    from datasets_scripts.synonyms import add_synonyms

    if arguments.catalog or default is None:
        default = load_catalog(arguments.catalog or ["icd10cm"], arguments.code_system, arguments.encoding)
    return add_synonyms(default, arguments.synonyms, language, arguments.encoding)
