import copy
import os
import shutil
import sys
import threading
import time
from pathlib import Path

import pytest
from transformers import pipeline

from modeling_icd import load_coder
from modeling_icd.building import follow_labels, starter, starter_cache
from modeling_icd.building.phrases import PHRASE_WEIGHTS
from modeling_icd.checkpoint.remote_code import code_files
from modeling_icd.linking.settings import MatchingSettings
from tests import tiny


@pytest.fixture(scope="module")
def tiny_starter():
    return tiny.model()[0]


@pytest.fixture
def builds(monkeypatch, tmp_path, tiny_starter):
    """A cache of its own, and a tiny model in the starter's place."""
    made = []
    monkeypatch.setattr(starter, "cached_assets_path", lambda *names: tmp_path)
    monkeypatch.setattr(starter, "new_starter", lambda: made.append(tiny_starter) or tiny_starter)
    return made


def test_parallel_first_runs_build_once(builds):
    folders = []
    threads = [threading.Thread(target=lambda: folders.append(starter.starter_checkpoint())) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert (len(builds), len(folders), len(set(folders))) == (1, 4, 1)
    assert load_coder(folders[0])("Asthma.", top_k=1)["codes"][0]["code"] == "J45.9"


def test_an_interrupted_build_is_not_taken_for_whole(builds, monkeypatch):
    def interrupt(*args, **kwargs):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr("transformers.PreTrainedModel.save_pretrained", interrupt)
        with pytest.raises(KeyboardInterrupt):
            starter.starter_checkpoint()
    assert load_coder(starter.starter_checkpoint())("Asthma.", top_k=1)["codes"]
    assert len(builds) == 2


def test_the_shipped_weights_are_small_and_name_no_code(tiny_starter):
    import safetensors.torch

    names = safetensors.torch.load_file(starter.SCORER_WEIGHTS).keys()
    assert starter.SCORER_WEIGHTS.stat().st_size < 16_000
    assert names == {name for name, _ in tiny_starter.lexical.scorer.named_parameters() if "local" not in name}


def test_with_labels_it_searches_as_widely_as_a_trained_model(tiny_starter):
    model = copy.deepcopy(tiny_starter)
    model.lexical.set_matching(starter.NARROW_MATCHING)
    assert model.lexical.lexicon.settings != MatchingSettings()
    follow_labels(model)
    assert model.lexical.lexicon.settings == MatchingSettings() == MatchingSettings(**model.config.matching)


def test_with_no_model_both_calls_give_the_starter(builds):
    coders = [pipeline("icd-coding"), load_coder()]
    assert {Path(coder.model.source) for coder in coders} == {starter.starter_checkpoint()}
    assert [coder("Asthma.", top_k=1)["codes"][0]["code"] for coder in coders] == ["J45.9", "J45.9"]
    assert len(builds) == 1


def test_a_plain_import_gives_every_name_and_builds_nothing(tmp_path):
    script = """
import importlib.metadata, sys, modeling_icd
assert "modeling_icd.building" not in sys.modules and not hasattr(modeling_icd, "nothing")
assert callable(modeling_icd.building.starter_checkpoint) and callable(modeling_icd.assisting.check)
assert modeling_icd.__version__ == importlib.metadata.version("modeling-icd")
"""
    tiny.run_python(script, env=os.environ | {"HF_ASSETS_CACHE": str(tmp_path), "HF_HUB_OFFLINE": "1"})
    assert not list(tmp_path.iterdir())


def overwrite(file, position, keep_date=False):
    before = file.stat()
    content = bytearray(file.read_bytes())
    content[position] ^= 0xFF
    file.write_bytes(content)
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns + (0 if keep_date else 1)))


DAMAGE = {
    "truncated": lambda folder: os.truncate(folder / "model.safetensors", 1000),
    "missing": lambda folder: (folder / "tokenizer.json").unlink(),
    "changed": lambda folder: overwrite(folder / "model.safetensors", 20_000),
    "changed with its date kept": lambda folder: overwrite(folder / "model.safetensors", 9, keep_date=True),
    "no manifest": lambda folder: folder.with_suffix(".json").write_text("{"),
    "deleted": shutil.rmtree,
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_starter_is_built_again(builds, damage):
    folder = starter.starter_checkpoint()
    weights = (folder / "model.safetensors").read_bytes()
    DAMAGE[damage](folder)
    assert load_coder()("Asthma.", top_k=1)["codes"][0]["code"] == "J45.9"
    assert len(builds) == 2 and (folder / "model.safetensors").read_bytes() == weights


def test_an_intact_starter_is_read_only_when_its_dates_change(builds, monkeypatch):
    folder, read, describe = starter.starter_checkpoint(), [], starter_cache._describe
    monkeypatch.setattr(starter_cache, "_describe", lambda file: read.append(file.name) or describe(file))
    starter.starter_checkpoint()
    assert read == []
    os.utime(folder / "config.json", (0, 0))
    starter.starter_checkpoint()
    starter.starter_checkpoint()
    assert read == ["config.json"] and len(builds) == 1


def test_the_copy_of_the_code_is_renewed_without_a_build(builds):
    folder = starter.starter_checkpoint()
    (folder / "pipeline.py").write_text("# of an earlier release")
    (folder / "errors.py").unlink()
    starter.starter_checkpoint()
    assert {file.name: file.read_text("utf-8") for file in folder.glob("*.py")} == code_files()
    assert len(builds) == 1


def test_the_key_covers_the_code_that_a_build_runs(monkeypatch, tmp_path):
    monkeypatch.setattr(starter.Backbone, "load", lambda name: tiny.backbone())
    monkeypatch.setattr(starter, "builtin_catalog", lambda name: tiny.catalog())
    ran = set()
    sys.setprofile(lambda frame, *_: ran.add(frame.f_code.co_filename))
    try:
        starter.new_starter().save_pretrained(tmp_path)
    finally:
        sys.setprofile(None)
    package, recipe = starter._PACKAGE_FOLDER, set(starter._recipe_files())
    ours = {Path(name) for name in ran if Path(name).is_relative_to(package)}
    assert package / "building" / "new.py" in ours and ours <= recipe
    assert {starter.SCORER_WEIGHTS, PHRASE_WEIGHTS, package / "terminology" / "languages" / "en.toml"} <= recipe
    assert package / "pipeline.py" not in recipe


def test_only_starters_that_nobody_uses_are_removed(builds, tmp_path):
    hour, here = 3600, starter_cache.INSTALLATION
    idle_seconds = {
        "superseded": {here: hour},
        "abandoned": {"other": 1000 * hour},
        "loading": {here: 0},
        "shared": {here: hour, "other": 24 * hour},
        "locked": {here: hour},
    }
    for key in [*idle_seconds, "unrecorded", "unrecorded-old", "interrupted.partial"]:
        (tmp_path / key).mkdir()
        (tmp_path / key / "config.json").write_text("{}")
    os.utime(tmp_path / "unrecorded-old" / "config.json", (0, 0))
    for key, users in idle_seconds.items():
        (tmp_path / f"{key}.users").mkdir()
        for user, seconds in users.items():
            (stamp := tmp_path / f"{key}.users" / user).touch()
            os.utime(stamp, (time.time() - seconds,) * 2)
    with starter_cache.CachedStarter(tmp_path / "locked").lock:
        current = starter.starter_checkpoint()
    left = {file.parent.name for file in tmp_path.glob("*/config.json")}
    assert left == {current.name, "loading", "shared", "locked", "unrecorded"}
