"""What users stored with format version 1 must open in every later release. Never make these fixtures again: migrate.

They are a tiny checkpoint of each architecture and an adapter, from invented notes, without their copy of the code.
"""

import json
from pathlib import Path

import numpy as np
import pytest
import safetensors

from datasets_scripts.decisions import Decisions
from modeling_icd import InputError, load_coder
from modeling_icd.building import move_to_catalog
from modeling_icd.checkpoint.migrations import migrated_settings
from modeling_icd.linking import features
from modeling_icd.linking.settings import MatchingSettings

FOLDER = Path(__file__).parents[1] / "format_1"
EXPECTED = json.loads((FOLDER / "expected.json").read_text())


@pytest.mark.parametrize(("name", "base"), [("msam", None), ("four-headed", None), ("adapter", FOLDER / "msam")])
def test_a_stored_model_gives_its_probabilities(name, base):
    result = load_coder(FOLDER / name, base)(EXPECTED["note"], top_k=4)
    assert {entry["code"]: entry["probability"] for entry in result["codes"]} == pytest.approx(EXPECTED[name], abs=1e-3)


def probabilities(model):
    return model(**model.processor(text=EXPECTED["note"])).logits.sigmoid()[0].tolist()


def test_a_model_is_saved_again_in_format_2_and_its_adapter_still_knows_it(tmp_path):
    old = load_coder(FOLDER / "msam").model
    old.save_pretrained(tmp_path)
    config = json.loads((tmp_path / "config.json").read_text())
    assert (config["format_version"], config["matching"]["reach"], "asserted_only" in config) == (2, 14, False)
    assert config["features"]["match"]["general"][0] == "coverage"
    with safetensors.safe_open(tmp_path / "model.safetensors", "pt") as file:
        assert set(file.keys()) == set(old.state_dict())
    assert probabilities(load_coder(tmp_path).model) == pytest.approx(probabilities(old), abs=1e-6)
    adapted = [probabilities(load_coder(FOLDER / "adapter", base).model) for base in (tmp_path, FOLDER / "msam")]
    assert adapted[0] == pytest.approx(adapted[1], abs=1e-6)


@pytest.fixture
def stored(tmp_path):
    """The folder of a model in each format."""
    load_coder(FOLDER / "four-headed").model.save_pretrained(tmp_path)
    return FOLDER / "msam", tmp_path


def add_a_first_feature(monkeypatch):
    general = {"added": lambda facts: np.full(len(facts.codes), 3.0)} | features.MATCH_FEATURES.general
    monkeypatch.setitem(vars(features.MATCH_FEATURES), "general", general)


def test_adding_a_feature_leaves_stored_probabilities_as_they_were(stored, monkeypatch):
    before = [probabilities(load_coder(folder).model) for folder in stored]
    add_a_first_feature(monkeypatch)
    models = [load_coder(folder).model for folder in stored]
    assert [probabilities(model) for model in models] == before
    moved = move_to_catalog(models[0], models[0].catalog)  # as adapting does, which can then learn the new feature
    assert moved.config.features["match"]["general"][0] == "added"
    assert probabilities(moved) == pytest.approx(before[0], abs=1e-4)


def test_retuning_a_setting_changes_only_new_models(stored, monkeypatch):
    before = [probabilities(load_coder(folder).model) for folder in stored]
    retuned = tuple(MatchingSettings(best_inexact=0.5, least_closeness=0.0).__dict__.values())
    monkeypatch.setattr(MatchingSettings.__init__, "__defaults__", retuned)
    assert MatchingSettings.of({}).best_inexact == 0.5
    assert [probabilities(load_coder(folder).model) for folder in stored] == before


def test_a_stored_config_takes_no_matching_setting_from_today_s_defaults():
    stored = json.loads((FOLDER.with_name("format_2") / "msam" / "config.json").read_text("utf-8"))
    assert migrated_settings(stored)["matching"].keys() == vars(MatchingSettings()).keys()


def test_a_feature_of_a_later_release_is_refused_by_name(stored):
    file = stored[1] / "config.json"
    file.write_text(file.read_text().replace('"worst_word"', '"from_the_future"'))
    with pytest.raises(InputError, match=r"from_the_future.*upgrade"):
        load_coder(stored[1])


def test_stored_decisions_open():
    assert list(Decisions(FOLDER / "decisions.sqlite", create=False).records()) == EXPECTED["decisions"]
