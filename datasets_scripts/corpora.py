"""Writing a public corpus out as records."""

import csv
import json
from pathlib import Path

from .codiesp import CodiEsp
from .output import private_file

CORPORA = {"codiesp": CodiEsp}


def prepare(name: str, source: Path, output: Path, language: str = "en", task: str = "diagnoses") -> list[Path]:
    """Write one JSON Lines file for each split that the source has, and `catalog.csv` if it brings one."""
    corpus = CORPORA[name](source, language, task)
    written = []
    for split in corpus.splits:
        written.append(output / f"{split}.jsonl")
        with private_file(written[-1]) as file:
            file.writelines(json.dumps(record, ensure_ascii=False) + "\n" for record in corpus.records(split))
    if (rows := corpus.catalog()) is not None:
        written.append(output / "catalog.csv")
        with private_file(written[-1]) as file:
            writer = csv.writer(file)
            writer.writerow(["code", "description", "system"])
            writer.writerows((code, title, corpus.system) for code, title in rows)
    return written
