"""`icd check` on coded notes that the model never saw, each with one code removed and one plausible wrong one added.

python -m benchmarks.checking MODEL TRAIN RECORDS
"""

import argparse
import random
from collections import Counter, defaultdict
from statistics import mean

from datasets_scripts.records import read_records
from modeling_icd import load_coder
from modeling_icd.assisting.checking import TOP_K, Assigned, checker_of

_NO_DOUBT = ("supported", "cannot_judge")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("model", "train", "records"):
        parser.add_argument(name)
    arguments, rng = parser.parse_args(), random.Random(0)
    coder = load_coder(arguments.model)
    catalog, judge = coder.model.catalog, checker_of(coder.model).judge
    counts = Counter(code for record in read_records(arguments.train, catalog) for code in record.codes)
    frequent, children = [code for code, _ in counts.most_common(50)], defaultdict(list)
    for code in filter(catalog.is_complete, catalog):
        children[code.parent].append(code)
    records = [record for record in read_records(arguments.records, catalog) if record.codes]
    removed, added, doubted, missing = [], [], [], []
    for number, (record, scored) in enumerate(
        zip(records, coder.scored((r.text for r in records), top_k=TOP_K), strict=True)
    ):
        untouched = judge(*scored, Assigned(record.codes))
        doubted += [entry["verdict"] not in _NO_DOUBT for entry in untouched["assigned"]]
        missing.append(len(untouched["missing"]))
        siblings = [
            other
            for code in record.codes
            if code.parent
            for other in children[code.parent]
            if other not in record.codes
        ]
        wrong = rng.choice((number % 2 and siblings) or [code for code in frequent if code not in record.codes])
        gone = rng.choice(record.codes)
        changed = judge(*scored, Assigned([wrong, *(code for code in record.codes if code != gone)]))
        added.append(changed["assigned"][0]["verdict"] not in _NO_DOUBT)
        removed.append(gone.text in [entry["code"] for entry in changed["missing"]])
    print(f"Named: {mean(removed):.1%} of the removed codes, and {mean(added):.1%} of the added ones")
    print(f"Untouched: {mean(doubted):.1%} of the right codes doubted, and {mean(missing):.2f} missing to a note")


if __name__ == "__main__":
    main()
