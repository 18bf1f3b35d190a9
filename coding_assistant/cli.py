"""The `icd` command. Each subcommand imports what it needs when it runs, so that `icd --help` is quick."""

import argparse
import gc
import logging
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from importlib.metadata import version
from typing import NoReturn

from .formats import printable

_COMMANDS = "code check serve train adapt evaluate prevalence optimize prepare pretrain update merge push export"
_PACKAGES = ("modeling_icd", "datasets_scripts", "trainer_scripts", "coding_assistant")


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {printable(message)}; see {self.prog} --help\n")


class _Plain(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return "Warning: " * (record.levelno >= logging.WARNING) + printable(record.getMessage())


@contextmanager
def _messages() -> Iterator[None]:
    """Send what the packages log to standard error."""
    handler, loggers = logging.StreamHandler(), list(map(logging.getLogger, _PACKAGES))
    handler.setFormatter(_Plain())
    for logger in loggers:
        logger.setLevel(logging.INFO if os.environ.get("RANK", "0") == "0" else logging.ERROR)
        logger.addHandler(handler)
    try:
        yield
    finally:
        for logger in loggers:
            logger.removeHandler(handler)


@contextmanager
def _uncollected() -> Iterator[None]:
    """The libraries' million objects live to the end. Searching them for garbage would take a fifth of a short run."""
    if "torch" in sys.modules:  # the process is another program's
        yield
        return
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def build_parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="icd", description="Suggest ICD codes for clinical notes, and train the models that do.")
    parser.add_argument("--version", action="version", version=version("modeling-icd"))
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name in _COMMANDS.split():
        module = import_module(f".commands.{name}", __package__)
        command = commands.add_parser(name, help=module.__doc__, description=module.__doc__)
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    arguments = build_parser().parse_args(argv)
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
    try:
        with _uncollected():
            from transformers.utils.logging import set_tqdm_hook

            from modeling_icd.errors import InputError

        # Loading and saving weights take no time, and their bars would bury a one-line error.
        set_tqdm_hook(lambda bar, args, kwargs: bar(*args, **kwargs | {"disable": True}))
        with _messages():
            status = arguments.run(arguments)
        sys.stdout.flush()
    except KeyboardInterrupt:
        print("icd: interrupted", file=sys.stderr)
        return 130
    except BrokenPipeError:  # as in `icd code notes | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (InputError, OSError, FloatingPointError) as error:
        print(f"icd: {printable(str(error))}", file=sys.stderr)
        return 1
    return status or 0
