"""Options that several commands share, and what they stand for."""

import codecs
import io
import logging
import os
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .formats import FORMATS

if TYPE_CHECKING:
    import torch

    from datasets_scripts.layout import Layout
    from datasets_scripts.records import Record
    from modeling_icd import Catalog, ICDCodingPipeline
    from trainer_scripts import Recipe

logger = logging.getLogger(__name__)

ROWS_LEFT_OUT = 3  # an exit status
NOTE_COLUMNS = ("text", "id")
ENCOUNTER_COLUMNS = ("encounter_id", "note_type", "date", "setting", "age", "sex")
RECORD_COLUMNS = (*NOTE_COLUMNS, "codes", "procedure_codes", "main_code", "evidence", "patient_id", *ENCOUNTER_COLUMNS)
NOTES_HELP = (
    "one note a file (.txt, .docx, .pdf, .rtf, .html); HL7 v2 (.hl7); FHIR (.json, .ndjson); "
    "a table with a `text` column (.csv, .tsv, .xlsx, .parquet, .jsonl, .json); or a folder"
)
_SYSTEMS = ("icd10", "icd10who", "icd10cm", "icd10pcs", "icd9cm", "icd9dx", "icd9proc")
SETTINGS = ("inpatient", "outpatient", "findings")  # named here too, so that a mistake waits for no library
# Python counts these as text encodings, but they are for host names and for its own source code.
_NOT_FOR_FILES = ("idna", "punycode", "unicode-escape", "raw-unicode-escape", "undefined")


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise ArgumentTypeError(f"{text!r} is not a whole number of at least 1")
    return int(text)


def _encoding(name: str) -> str:
    try:
        io.TextIOWrapper(io.BytesIO(), name)  # refuses the codecs that do not give text, such as hex
        codec = codecs.lookup(name).name
    except LookupError, ValueError:
        codec = None
    if codec is None or codec in _NOT_FOR_FILES:
        raise ArgumentTypeError(f"{name!r} is no encoding of text files; name one like cp1252 or cp1250")
    return codec


def add_layout(parser: ArgumentParser, columns: tuple[str, ...]) -> None:
    group = parser.add_argument_group("how the files are written")
    group.add_argument("--encoding", type=_encoding, help="of text that is not Unicode, such as cp1252")
    if "codes" in columns:
        group.add_argument("--codes-table", type=Path, metavar="F", help="a second table with `id` and `code`")
    for column in columns:
        group.add_argument(f"--{column.replace('_', '-')}-column", metavar="NAME", help=f"your name for `{column}`")
    if "setting" in columns:
        group.add_argument(
            "--no-setting-column",
            dest="ignores_setting",
            action="store_true",
            help="pass over a column named `setting` that means something else",
        )
    else:  # the command has no use for a setting, so no cell of that column can be wrong
        parser.set_defaults(ignores_setting=True)


class BadRows:
    """Reports the rows that a command goes on without."""

    def __init__(self) -> None:
        self.count = 0

    def __call__(self, error: Exception) -> None:
        self.count += 1
        logger.warning("%s", error)

    def status(self) -> int:
        if self.count:
            logger.warning("Bad rows left out of the results: %d", self.count)
        return ROWS_LEFT_OUT if self.count else 0


def layout(arguments: Namespace, on_bad_row: BadRows | None = None) -> Layout:
    from datasets_scripts.layout import Layout
    from modeling_icd.errors import InputError

    columns = {}
    for option, own_name in vars(arguments).items():
        if option.endswith("_column") and own_name:
            columns[option.removesuffix("_column")] = own_name
    if arguments.ignores_setting and "setting" in columns:
        raise InputError("give --setting-column or --no-setting-column, not both")
    ignored = ("setting",) if arguments.ignores_setting else ()
    files = Layout(columns, arguments.encoding, getattr(arguments, "codes_table", None), on_bad_row, ignored)
    if not hasattr(arguments, "ignores_date"):  # the command has no --date, and no result of it depends on one
        return files
    if not arguments.ignores_date:
        return replace(files, needs_dates=True, date_order=arguments.date_order)
    if "date" in columns:
        raise InputError("give --date-column or --no-date-column, not both")
    return replace(files, ignored=(*ignored, "date"))


def values_set(arguments: Namespace, *names: str) -> dict[str, Any]:
    """Those of these options that have a value. Passed as keywords, they leave the others at a function's defaults."""
    values = {name: getattr(arguments, name) for name in names}
    return {name: value for name, value in values.items() if value is not None}


def add_device(parser: ArgumentParser) -> None:
    parser.add_argument("--device", metavar="D", help="such as cpu, cuda or mps (default: a GPU, if there is one)")


def device(arguments: Namespace) -> torch.device | None:
    from datasets_scripts.row_errors import located
    from modeling_icd.encoding.devices import available_device
    from modeling_icd.errors import InputError

    if arguments.device is None:
        return None
    with located("--device"):
        chosen = available_device(arguments.device)
        if chosen.index is not None and int(os.environ.get("WORLD_SIZE", 1)) > 1:
            raise InputError(f"each of several processes takes its own GPU, so name only {chosen.type}")
    return chosen


def choose_training_device(arguments: Namespace) -> None:
    from trainer_scripts.loop.machine import train_on

    if (chosen := device(arguments)) is not None:
        train_on(chosen)


def add_model(parser: ArgumentParser, required: bool = False) -> None:
    text = "a checkpoint or an adapter, as a folder or a Hub name"
    if not required:
        text += " (default: the starter model)"
    parser.add_argument("--model", metavar="M", required=required, help=text)
    parser.add_argument("--base", metavar="M", help="where an adapter's base is, if it has moved")
    add_device(parser)


def coder(arguments: Namespace) -> ICDCodingPipeline:
    from datasets_scripts.row_errors import located
    from modeling_icd import load_coder
    from modeling_icd.text.dates import read_date

    setting = getattr(arguments, "setting", None)
    with located("--date"):  # a mistake should not wait for the model to load
        day = read_date(getattr(arguments, "date", None), getattr(arguments, "date_order", None))
    loaded = load_coder(arguments.model, arguments.base, device=device(arguments), setting=setting, date=day)
    precision = getattr(arguments, "precision", None)
    if precision is not None:
        threshold, recall = loaded.model.config.at_precision(precision)
        logger.info(
            "A precision of %g takes a threshold of %.2f, and leaves a recall of %.2f on validation",
            precision,
            threshold,
            recall,
        )
    return loaded


def _setting(text: str) -> str:
    name = text.strip().lower()
    if name and name not in SETTINGS:
        raise ArgumentTypeError(f"the setting {text!r} is unknown (the settings are: {', '.join(SETTINGS)})")
    return name


def add_setting(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--setting",
        type=_setting,
        metavar="S",
        help="inpatient, outpatient or findings, where a record names none (default: as the note's headings show)",
    )


def add_date(parser: ArgumentParser, reads_tables: bool = True) -> None:
    parser.add_argument(
        "--date", metavar="DAY", help="whose code set applies to a note with no date: 2026-10-01 (default: today)"
    )
    if reads_tables:
        parser.add_argument("--date-order", choices=["dmy", "mdy", "ymd"], help="for dates such as 03/04/2026")
        parser.add_argument(
            "--no-date-column",
            dest="ignores_date",
            action="store_true",
            help="pass over a column named `date` that means something else",
        )


def add_precision(parser: ArgumentParser) -> None:
    parser.add_argument("--precision", type=float, metavar="P", help="suggest fewer, so that this share is right: 0.95")


def add_blocks(parser: ArgumentParser, purpose: str) -> None:
    parser.add_argument("--block", action="append", default=[], metavar="I20-I25", help=f"{purpose}; repeatable")


def add_results(parser: ArgumentParser, formats: tuple[str, ...] = FORMATS) -> None:
    parser.add_argument("--format", choices=formats, help="default: table, or what the name of --output suggests")
    parser.add_argument("--output", type=Path, metavar="F", help="a file to write in place of standard output")


def check_output(output: Path | None, *inputs: str | Path | None) -> None:
    """Refuse, before any work is done, an output that is a folder, an input, or a file in an input folder."""
    from datasets_scripts.output import refuse_folder
    from modeling_icd.errors import InputError

    if output is None:
        return
    refuse_folder(output)
    if output.is_file() and any(output.resolve().is_relative_to(Path(path).resolve()) for path in inputs if path):
        raise InputError(f"{output}: this is an input, and would be lost; name another file to write")


def add_checkpoint_output(parser: ArgumentParser, without: str | None = None) -> None:
    """`without` says what happens if --output is left out. If it is None, --output is required."""
    text = "the folder for the checkpoint" + (f"; {without}" if without else "")
    parser.add_argument("--output", type=Path, required=without is None, metavar="DIR", help=text)
    parser.add_argument("--overwrite", action="store_true", help="replace a checkpoint that is there")


def add_training(parser: ArgumentParser) -> None:
    parser.add_argument("--train", type=Path, required=True, metavar="F", help="a table with `text` and `codes`")
    parser.add_argument("--validation", type=Path, metavar="F", help="default: a part of --train, held out by patient")
    add_checkpoint_output(parser)
    parser.add_argument("--recipe", metavar="NAME|FILE", help="default: one that suits the machine and the data")
    parser.add_argument(
        "--set", action="append", default=[], metavar="KEY=VALUE", help="change the recipe, in TOML: epochs=8"
    )
    parser.add_argument("--seed", type=int)


def recipe(arguments: Namespace, default: str | None, changes: dict[str, Any] | None = None) -> Recipe:
    from trainer_scripts.recipe import load_recipe, read_settings

    settings = [read_settings(f"--set {change}", change) for change in arguments.set]
    return load_recipe(arguments.recipe or default, changes or {}, values_set(arguments, "seed"), *settings)


def training_records(arguments: Namespace, codes: Catalog) -> tuple[list[Record], list[Record] | None]:
    from datasets_scripts.records import read_records

    records = list(read_records(arguments.train, codes, layout(arguments)))
    if arguments.validation is None:
        return records, None
    return records, list(read_records(arguments.validation, codes, layout(arguments)))


def add_cleaning(parser: ArgumentParser) -> None:
    parser.add_argument("--cleaning", type=Path, metavar="F", help="what to remove from notes (default: ICD codes)")


def cleaning(arguments: Namespace) -> dict[str, Any]:
    from datasets_scripts.row_errors import located
    from modeling_icd.text.cleaning import Cleaning
    from trainer_scripts.recipe import read_settings

    rules = read_settings(arguments.cleaning) if arguments.cleaning else {}
    with located(str(arguments.cleaning)):
        Cleaning.of(rules)
    return rules


def add_catalog(parser: ArgumentParser, synonyms: bool = True, default: str = "icd10cm") -> None:
    parser.add_argument(
        "--catalog",
        action="append",
        metavar="C",
        help=f"icd10cm, icd10pcs, icd10who, icd9cm, a release's zip, or a table; repeatable (default: {default})",
    )
    parser.add_argument("--code-system", choices=_SYSTEMS, help="the system of a table's codes (default: icd10)")
    parser.set_defaults(synonyms=[])
    if not synonyms:
        return
    parser.add_argument(
        "--synonyms",
        action="append",
        metavar="F",
        help="a table, MRCONSO.RRF, an .obo file, icd-maps, or wikidata (which goes online); repeatable",
    )


def catalog(arguments: Namespace, language: str, default: Catalog | None = None) -> Catalog:
    from datasets_scripts.catalogs import load_catalog
    from datasets_scripts.synonyms import add_synonyms

    if arguments.catalog or default is None:
        default = load_catalog(arguments.catalog or ["icd10cm"], arguments.code_system, arguments.encoding)
    return add_synonyms(default, arguments.synonyms, language, arguments.encoding)
