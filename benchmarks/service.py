"""The service on loopback against the pipeline, on the invented example notes.

python -m benchmarks.service [--model M]
"""

import argparse
import http.client
import json
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from modeling_icd import load_coder
from modeling_icd.building import starter_checkpoint

from .measuring import median_seconds

NOTE = "\n".join(path.read_text() for path in sorted(Path(__file__).parents[1].glob("examples/*.txt"))) * 3


@contextmanager
def serving(model: str | Path, *options: str | Path) -> Iterator[tuple[str, int]]:
    """The address and the process id of a service on loopback."""
    command = [sys.executable, "-m", "coding_assistant", "serve", "--port", "0", "--model", str(model), *options]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as service:
        try:
            opening = next(line for line in service.stderr if line.startswith("Open "))  # warnings may come first
            yield opening.split("//")[-1].strip(), service.pid
        finally:
            service.terminate()


class Refused(Exception):
    pass


def request(connection: http.client.HTTPConnection, method: str, path: str, **body: Any) -> Any:
    connection.request(method, f"/v1/{path}", json.dumps(body), {"Content-Type": "application/json"})
    reply = connection.getresponse()
    content = reply.read()
    if reply.status != http.HTTPStatus.OK:
        raise Refused(content)
    return json.loads(content)


def ask(connection: http.client.HTTPConnection, note: str = NOTE) -> bool:
    """Whether the note was coded."""
    try:
        return bool(request(connection, "POST", "advise", text=note))
    except Refused:
        return False


def advise(address: str, note: str = NOTE) -> bool:
    with closing(http.client.HTTPConnection(address)) as connection:
        return ask(connection, note)


def load(address: str, clients: int, seconds: float) -> tuple[float, int]:
    """Notes a second, and errors."""

    def client(_: int) -> list[bool]:
        answers = []
        while time.perf_counter() < start + seconds:
            answers.append(advise(address))
        return answers

    with ThreadPoolExecutor(clients) as pool:
        start = time.perf_counter()
        answers = [answer for own in pool.map(client, range(clients)) for answer in own]
    return sum(answers) / (time.perf_counter() - start), answers.count(False)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model")
    folder = parser.parse_args().model or str(starter_checkpoint())
    coder = load_coder(folder)
    with serving(folder) as (address, process):
        kept = http.client.HTTPConnection(address)  # as a browser keeps its own
        ours, direct = median_seconds({"service": lambda: ask(kept), "pipeline": lambda: coder(NOTE)}, 40).values()
        print(f"One client: {1000 * ours:.0f} ms, against the pipeline's {1000 * direct:.0f} ({ours / direct:.2f}x)")
        for clients, seconds in ((1, 8), (16, 15), (16, 15), (16, 15), (16, 15)):
            rate, errors = load(address, clients, seconds)
            memory = int(subprocess.check_output(["ps", "-o", "rss=", "-p", str(process)])) / 1024
            print(f"{clients} clients for {seconds} s: {rate:.1f} notes a second, {errors} errors, {memory:.0f} MB")


if __name__ == "__main__":
    main()
