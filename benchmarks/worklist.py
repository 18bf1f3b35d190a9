"""A long worklist of invented notes, through the service on loopback, while the model codes it.

python -m benchmarks.worklist [--model M] [--encounters 50000]
"""

import argparse
import csv
import http.client
import random
import tempfile
import time
from functools import partial
from pathlib import Path

from modeling_icd.building import starter_checkpoint

from .measuring import median_seconds, seconds_of
from .service import request, serving

NOTE = (Path(__file__).parents[1] / "examples" / "discharge-summary.txt").read_text()


def write_table(path: Path, count: int) -> None:
    """Every second encounter is billed."""
    rng = random.Random(0)
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["id", "patient_id", "date", "text", "codes"])
        for number in range(count):
            date = f"2026-{rng.randint(1, 9):02}-{rng.randint(1, 28):02}"
            writer.writerow([f"v{rng.getrandbits(48)}", f"p{number}", date, NOTE, "I10 J18.9" if number % 2 else ""])


def wait_until_queued(connection: http.client.HTTPConnection) -> None:
    start = time.perf_counter()
    waits = []
    while True:
        asked = time.perf_counter()
        listed = request(connection, "POST", "worklist/query")
        waits.append(time.perf_counter() - asked)
        if not listed["queuing"]:
            break
        time.sleep(0.5)
    print(f"{listed['total']} in the worklist after {time.perf_counter() - start:.0f} s")
    print(f"  Meanwhile the first list took {waits[0]:.1f} s, and the slowest other {max(waits[1:], default=0):.1f} s")


def time_requests(connection: http.client.HTTPConnection, count: int) -> None:
    query = partial(request, connection, "POST", "worklist/query")
    keys = [item["key"] for item in query()["items"]]
    requests = {
        "The first page": query,
        "To do, by priority": partial(query, state="todo", sort="priority", descending=True),
        "The last page, by id": partial(query, sort="id", offset=max(count - 100, 0)),
        "A search": partial(query, search="p123"),
        "The next, by date": partial(request, connection, "POST", "worklist/next", sort="date", after=keys[1]),
        "Opening": partial(request, connection, "GET", f"encounters/{keys[0]}"),
        "Finishing": lambda: request(
            connection, "PUT", f"encounters/{keys.pop()}", version=0, state="done", codes=["I10"]
        ),
        "Statistics": partial(request, connection, "GET", "statistics"),
    }
    for name, seconds in median_seconds(requests, rounds=9).items():
        print(f"{name}: {1000 * seconds:.0f} ms")
    before = query()["uncoded"]
    seconds = seconds_of(lambda: time.sleep(4))
    print(f"Coded in the background: {(before - query()['uncoded']) / seconds:.0f} encounters a second")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model")
    parser.add_argument("--encounters", type=int, default=50_000)
    arguments = parser.parse_args()
    model = arguments.model or starter_checkpoint()
    with tempfile.TemporaryDirectory() as folder:
        table, decisions = Path(folder, "ward.csv"), Path(folder, "decisions.db")
        write_table(table, arguments.encounters)
        for is_restart in (False, True):
            with serving(model, "--decisions", decisions, table) as (address, _):
                connection = http.client.HTTPConnection(address)
                wait_until_queued(connection)
                if not is_restart:
                    time_requests(connection, arguments.encounters)
        print(f"Notes of {len(NOTE)} characters; the file has {decisions.stat().st_size / 2**20:.0f} MB")


if __name__ == "__main__":
    main()
