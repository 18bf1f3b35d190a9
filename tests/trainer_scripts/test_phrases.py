"""The phrases that training takes from notes. The notes are invented."""

import random
from dataclasses import replace

from tests import tiny

RARE = tiny.code("K35.8")


def words_of(code, model):
    return [words for column, words in model.lexical.learned_phrases() if model.catalog.codes[column] == code]


def test_text_that_is_copied_forward_teaches_only_what_sets_the_code_apart(run):
    rng, records = random.Random(0), tiny.records(30)
    copied = " ".join("".join(rng.choices("bcdfgklmnprstv", k=7)) for _ in range(100))
    for row, extra in enumerate([copied] * 3 + ["Slept well"]):
        text = f"{records[row].text}{extra}. Grumbling tummy."
        records[row] = replace(records[row], text=text, codes=(*records[row].codes, RARE))
    learned = words_of(RARE, run(records=records, epochs=1))
    assert ("grumbling", "tummy") in learned
    assert len(learned) < 10
