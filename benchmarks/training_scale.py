"""Time and memory of `icd train` as the archive grows. The notes are CodiEsp's cases, joined, and are for timing only.

python -m benchmarks.training_scale DIR [--notes 5000] [--projected 50000]

It trains on the first number of notes, and says when each step began. On the second, it runs only a share of each
step that grows with the archive. It needs Linux.
"""

import argparse
import json
import logging
import multiprocessing
import random
import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import psutil

from datasets_scripts.catalogs import load_catalog
from datasets_scripts.records import read_records
from modeling_icd import load_coder
from modeling_icd.building import Backbone
from modeling_icd.terminology.lexicon_builder import WordVectors
from trainer_scripts import train
from trainer_scripts.data.preparation import as_model_reads
from trainer_scripts.fitting import counting, ngrams, phrases
from trainer_scripts.loop.duration import report_duration

from .measuring import icd, seconds_of

_CASES_IN_A_NOTE = 3  # about as long as a discharge summary
_COUNTED_NOTES = 300
_EPOCHS, _VALIDATING = 4, 600  # what the default recipe takes for so many notes


def write_archive(cases: list[dict], notes: int, path: Path) -> None:
    rng = random.Random(0)
    with path.open("w", encoding="utf-8") as file:
        for number in range(notes):
            joined = rng.sample(cases, _CASES_IN_A_NOTE)
            codes = sorted({code for case in joined for code in case["codes"]})
            text = "\n\n".join(case["text"] for case in joined)
            file.write(json.dumps({"id": str(number), "text": text, "codes": codes}) + "\n")


class _WithTimeAndMemory(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        now = psutil.Process().memory_info().rss / 2**20
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**10
        return f"| {record.relativeCreated / 60_000:.1f} | {now:,.0f} | {peak:,.0f} | {record.getMessage()} |"


def _start_table() -> logging.Logger:
    print("| Minutes | MB | Peak MB | |\n|---|---|---|---|", flush=True)
    handler, logger = logging.StreamHandler(sys.stdout), logging.getLogger("trainer_scripts")
    handler.setFormatter(_WithTimeAndMemory())
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    return logger


def whole_run(archive: Path, output: Path) -> None:
    _start_table()
    catalog = load_catalog(["icd10cm"])
    train(list(read_records(archive, catalog)), catalog, output)


def growing_steps(archive: Path, trained: Path) -> None:
    """With the model of the smaller run, whose lexicon is as large as the new one's would be."""
    logger, model = _start_table(), load_coder(trained).model
    logger.info("Loaded the model")
    as_read = list(read_records(archive, model.catalog))
    records = as_model_reads(as_read, model, model.processor, None)
    logger.info("Read and cleaned %d notes", len(records))
    report_duration(model, records, _EPOCHS, _VALIDATING)

    lexicon, index, some = model.lexical.lexicon, model.catalog.index, records[:_COUNTED_NOTES]
    start = time.perf_counter()
    tallies = [counting.tally(lexicon, record.text, [index[code] for code in record.codes], []) for record in some]
    times = len(records) / len(some)
    minutes = times * (time.perf_counter() - start) / 60
    megabytes = times * sum(part.nbytes for tally in tallies for cells in tally.values() for part in cells) / 2**20
    logger.info("Counting matches in all notes would take %.0f minutes and keep %.0f MB", minutes, megabytes)

    known = dict(zip(lexicon.vocabulary, lexicon.vectors, strict=True))
    vectors = WordVectors(Backbone(model.encoder, model.processor.tokenizer).embed, (each.text for each in some), known)
    part = records[: phrases.NOTES_MINED_TOGETHER]
    seconds = seconds_of(lambda: phrases.mine_phrases(part, model.catalog, lexicon, vectors))
    logger.info("Mining phrases in all notes would take %.0f minutes", seconds * len(records) / len(part) / 60)

    model.use_whole_note(True)
    seconds = seconds_of(lambda: ngrams.fit_ngrams(model, records))
    logger.info("The score of the whole note took %.0f minutes", seconds / 60)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path, help="CodiEsp, unpacked")
    parser.add_argument("--notes", type=int, default=5000)
    parser.add_argument("--projected", type=int, default=50_000)
    arguments = parser.parse_args()
    spawn = multiprocessing.get_context("spawn")  # a new process for each, so that it has its own peak of memory
    with tempfile.TemporaryDirectory() as name, ProcessPoolExecutor(1, spawn, max_tasks_per_child=1) as pool:
        folder = Path(name)
        icd("prepare", "codiesp", "--source", arguments.source, "--output", folder)
        with (folder / "train.jsonl").open(encoding="utf-8") as file:
            cases = [json.loads(line) for line in file]
        for notes, measure in ((arguments.notes, whole_run), (arguments.projected, growing_steps)):
            write_archive(cases, notes, folder / "archive.jsonl")
            pool.submit(measure, folder / "archive.jsonl", folder / "model").result()


if __name__ == "__main__":
    main()
