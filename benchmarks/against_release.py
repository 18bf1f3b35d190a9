"""`icd train` and `icd adapt` beside those of an earlier release, each on one core with its default settings.

python -m benchmarks.against_release DIR RELEASE [train] [adapt] [--work FOLDER]

RELEASE is a checkout of that release, whose requirements this environment must meet. Both train on CodiEsp's 500
English cases, and adapt their own starter to 100 of them.
"""

import argparse
import json
import os
from contextlib import chdir
from pathlib import Path

from .measuring import Run, icd

_ADAPTED_CASES = 100


def icd_of(checkout: Path, *arguments: object) -> Run:
    with chdir(checkout):  # `python -m` looks there first
        return icd(*arguments)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path, help="CodiEsp, unpacked")
    parser.add_argument("release", type=Path)
    parser.add_argument("commands", nargs="*", default=["train", "adapt"])
    parser.add_argument("--work", type=Path, default=Path("runs/against-release"))
    arguments = parser.parse_intermixed_args()
    work, checkouts = arguments.work.resolve(), {"release": arguments.release, "ours": Path(__file__).parents[1]}
    os.environ["OMP_NUM_THREADS"] = "1"
    icd("prepare", "codiesp", "--source", arguments.source, "--output", work)
    with (work / "train.jsonl").open(encoding="utf-8") as file:
        cases = [json.dumps(json.loads(line) | {"evidence": []}) + "\n" for line in file]
    for checkout in checkouts.values():  # this builds its starter, which is not timed
        icd_of(checkout, "code", "examples/clinic-letter.txt")

    print("| Command | The release, minutes | Ours | Ratio |\n|---|---|---|---|")
    for command in arguments.commands:
        size = {"train": len(cases), "adapt": _ADAPTED_CASES}[command]
        (work / "cases.jsonl").write_text("".join(cases[:size]), "utf-8")
        options = command, "--train", work / "cases.jsonl", "--overwrite", "--output"
        old, new = (icd_of(path, *options, work / f"{name}-{command}").seconds for name, path in checkouts.items())
        print(f"| {command}, {size} cases | {old / 60:.1f} | {new / 60:.1f} | {old / new:.1f}x |", flush=True)


if __name__ == "__main__":
    main()
