"""Timing and memory, side by side."""

import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

# The kernel counts a parent's size in its child's peak, so a small process stands between.
_WATCHER = """import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"""


class Run(NamedTuple):
    output: str
    seconds: float
    megabytes: float


def seconds_of(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def median_seconds(contenders: Mapping[Any, Callable[[], object]], rounds: int = 5) -> dict[Any, float]:
    """The contenders take turns, so that a slow moment hits them alike. The first round only warms them up."""
    seconds = [{name: seconds_of(work) for name, work in contenders.items()} for _ in range(rounds + 1)]
    return {name: statistics.median(each[name] for each in seconds[1:]) for name in contenders}


def run(*command: object) -> Run:
    """A command's standard output, time and peak memory."""
    watched = [sys.executable, "-c", _WATCHER, *map(str, command)]
    output, _, last = (
        subprocess.run(watched, check=True, stdout=subprocess.PIPE, text=True).stdout[:-1].rpartition("\n")
    )
    seconds, peak = map(float, last.split())
    return Run(output, seconds, peak / (2**20 if sys.platform == "darwin" else 2**10))


def icd(*arguments: object) -> Run:
    return run(sys.executable, "-m", "coding_assistant", *arguments)
