"""The `icd` command. Each subcommand imports what it needs when it runs, so that `icd --help` is quick."""

import argparse
import atexit
import gc
import io
import logging
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from importlib import import_module
from importlib.metadata import version
from typing import NoReturn

from .formats import printable

_COMMANDS = "code check search serve train adapt evaluate prevalence optimize prepare pretrain update merge push export"
_PACKAGES = ("modeling_icd", "datasets_scripts", "trainer_scripts", "coding_assistant")
# Exit statuses as shells give them: 128 plus the number of the signal.
_INTERRUPTED = 130
_BROKEN_PIPE = 141
_OBJECTS_BETWEEN_COLLECTIONS = 50_000  # Python's own number has it look through a model's catalog again and again


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {printable(message)}; see {self.prog} --help\n")


class _OneLineFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        message = printable(record.getMessage())
        return f"Warning: {message}" if record.levelno >= logging.WARNING else message


@contextmanager
def _logging_to_stderr() -> Iterator[None]:
    """Send what the packages log to standard error."""
    loggers = [logging.getLogger(package) for package in _PACKAGES]
    handler = logging.StreamHandler()
    handler.setFormatter(_OneLineFormatter())
    for logger in loggers:
        logger.setLevel(logging.INFO if os.environ.get("RANK", "0") == "0" else logging.ERROR)
        logger.addHandler(handler)
    try:
        yield
    finally:
        for logger in loggers:
            logger.removeHandler(handler)


@contextmanager
def _without_garbage_collection() -> Iterator[None]:
    """For importing the libraries. They make a million objects that live until the process ends, and the garbage
    collector would spend a fifth of a short run looking through them."""
    if "torch" in sys.modules:  # another program called `main`, so its collector is left alone
        yield
        return
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
        gc.enable()
        atexit.register(gc.unfreeze)  # or a library that counts its objects at the end reports them as leaks


def _write_unicode() -> None:
    """Make redirected output the same as a file from --output. Windows would write it in a code page that lacks most
    letters, and would add a carriage return to each line. A terminal keeps its encoding, and escapes the rest."""
    for stream in (sys.stdout, sys.stderr):
        if not isinstance(stream, io.TextIOWrapper):  # another program has put its own object there
            continue
        if stream.isatty():
            stream.reconfigure(errors="backslashreplace")
        else:
            stream.reconfigure(encoding="utf-8", errors="backslashreplace", newline="")


def build_parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="icd", description="Suggest ICD codes for clinical notes, and train the models that do.")
    parser.add_argument("--version", action="version", version=version("modeling-icd"))
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name in _COMMANDS.split():
        module = import_module(f".commands.{name}", __package__)
        example = f"Example: {module.EXAMPLE}" if hasattr(module, "EXAMPLE") else None
        command = commands.add_parser(name, help=module.__doc__, description=module.__doc__, epilog=example)
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    _write_unicode()
    arguments = build_parser().parse_args(argv)
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
    try:
        with _without_garbage_collection():
            from transformers.utils.logging import set_tqdm_hook

            from modeling_icd.errors import InputError

        # Loading and saving weights is quick, and their progress bars would hide a one-line error.
        set_tqdm_hook(lambda bar, args, kwargs: bar(*args, **kwargs | {"disable": True}))
        with _logging_to_stderr():
            status = arguments.run(arguments)
        sys.stdout.flush()
    except KeyboardInterrupt:
        print("icd: interrupted", file=sys.stderr)
        return _INTERRUPTED
    except BrokenPipeError:  # as in `icd code notes | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _BROKEN_PIPE
    except (InputError, OSError, FloatingPointError) as error:
        print(f"icd: {printable(str(error))}", file=sys.stderr)
        return 1
    return status or 0


def program() -> NoReturn:
    """`main` as a process of its own. It ends without taking the libraries' objects apart, which takes a second."""
    statuses: list[int] = []
    atexit.register(_end_now, statuses)  # the first to be registered, so the libraries clean up before it
    statuses.append(main())
    sys.exit(statuses[0])


def _end_now(statuses: list[int]) -> None:
    """There is no status if `main` raised, and then Python ends as usual."""
    for status in statuses:
        with suppress(OSError):
            sys.stdout.flush()
            sys.stderr.flush()
        os._exit(status)
