"""What users stored with format version 1 must open in every later release. Never make these fixtures again: migrate.

They are a tiny checkpoint of each architecture and an adapter, from invented notes, without their copy of the code.
"""

import json
from pathlib import Path

import pytest

from datasets_scripts.decisions import Decisions
from modeling_icd import load_coder

FOLDER = Path(__file__).parents[1] / "format_1"
EXPECTED = json.loads((FOLDER / "expected.json").read_text())


@pytest.mark.parametrize(("name", "base"), [("msam", None), ("four-headed", None), ("adapter", FOLDER / "msam")])
def test_a_stored_model_gives_its_probabilities(name, base):
    result = load_coder(FOLDER / name, base)(EXPECTED["note"], top_k=4)
    assert {entry["code"]: entry["probability"] for entry in result["codes"]} == pytest.approx(EXPECTED[name], abs=1e-3)


def test_stored_decisions_open():
    assert list(Decisions(FOLDER / "decisions.sqlite", create=False).records()) == EXPECTED["decisions"]
