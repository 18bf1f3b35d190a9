"""The default model's score of the whole note, and validation's choice of parts. The notes are invented."""

import random
from dataclasses import replace

import numpy as np
import pytest
import torch

from modeling_icd import load_coder
from modeling_icd.building import move_to_catalog, stripped
from tests import tiny
from trainer_scripts import Recipe, adapt, load_recipe, train
from trainer_scripts.data import examples
from trainer_scripts.fitting import parts

IMPLIED = tiny.code("K35.8")
NOTE = "Slept well. Has asthma. Started xyzzomab."


def archive(count, seed=0):
    """A third of the notes name a drug, each in a spelling of its own, so that no phrase can stand for the code."""
    rng, records = random.Random(seed), tiny.records(count, seed)
    for row in range(0, count, 3):
        drug = "xyzzomab" + "".join(rng.choices("bcdfgklmnprstv", k=7))
        text = f"{records[row].text}Started {drug}."
        records[row] = replace(records[row], text=text, codes=(*records[row].codes, IMPLIED))
    for row in range(1, count, 3):
        records[row] = replace(records[row], text=f"{records[row].text}Started walking.")
    return records


def trained(folder, encoder_folder, **settings):
    with tiny.short_quantifier_fit():
        train(archive(120), tiny.catalog(), folder, recipe=Recipe(str(encoder_folder), epochs=6, **settings))
    return load_coder(folder)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("archive") / "model"


@pytest.fixture(scope="module")
def coder(folder, encoder_folder):
    return trained(folder, encoder_folder)


def suggested(coder, note=NOTE):
    return {entry["code"]: entry["evidence"] for entry in coder(note)["codes"]}


def test_a_code_that_is_only_implied_is_learned_and_has_evidence(coder):
    found = suggested(coder)
    assert found.keys() == {"J45.9", "K35.8"}
    assert "xyzzomab" in found["K35.8"][0]["text"]
    assert suggested(coder, "Slept well. Has asthma. Started walking.").keys() == {"J45.9"}


def test_matching_alone_does_not_learn_it(tmp_path, encoder_folder):
    alone = trained(tmp_path / "model", encoder_folder, whole_note=False, model={"head": "none"})
    assert suggested(alone).keys() == {"J45.9"}


def test_an_encoder_that_gains_nothing_is_not_run_and_the_card_says_so(coder, folder, monkeypatch):
    monkeypatch.setattr(coder.model.encoder, "forward", None)
    assert suggested(coder)
    card = (folder / "README.md").read_text()
    assert "from the whole note | Yes |" in card and "with its attention | No |" in card


def test_a_whole_note_that_gains_nothing_leaves_no_ngrams(run, monkeypatch):
    monkeypatch.setattr(parts, "loss_falls_clearly", lambda *_: False)
    model = run()
    assert not any(name.startswith(("ngrams", "whole_note")) for name in model.state_dict())
    assert not any("n-grams" in kind for kind in model.private_data())


def test_a_trial_that_fails_changes_no_weight_and_one_that_gains_stays(run, monkeypatch):
    tuned = {"freeze_encoder": False, "encoder_rate": 1e-3, "whole_note": False}
    monkeypatch.setattr(parts, "loss_falls_clearly", lambda *_: False)
    dropped = run("dropped", **tuned)
    monkeypatch.setattr(parts, "loss_falls_clearly", lambda *_: True)
    kept = run("kept", **tuned)
    pretrained = tiny.backbone().encoder.encoder.state_dict()
    torch.testing.assert_close(dropped.encoder.encoder.state_dict(), pretrained, atol=0, rtol=0)
    assert kept.needs_states and not dropped.needs_states
    assert not all(torch.equal(pretrained[name], each) for name, each in kept.encoder.encoder.state_dict().items())


@pytest.mark.parametrize(("least_gain", "epochs"), [(2.0, 2), (-1e6, 4)], ids=["out of reach", "met"])
def test_a_trial_that_gains_too_little_ends_halfway(run, monkeypatch, caplog, least_gain, epochs):
    monkeypatch.setattr(parts, "_LEAST_GAIN_OF_ATTENTION", least_gain)
    caplog.set_level("INFO", "trainer_scripts")
    run(freeze_encoder=False, attention_epochs=4, patience=9)
    assert caplog.text.partition("Trying the attention")[2].count("on validation: loss") == epochs


@pytest.mark.parametrize(
    ("after", "expected"),
    [([8, 8, 8, 8], True), ([9.95] * 4, False), ([2, 12, 12, 12], False), ([11, 11, 11, 11], False)],
)
def test_a_gain_must_be_large_and_steady(after, expected):
    assert parts.loss_falls_clearly(np.full(4, 10.0), np.array(after), least=0.01) == expected


def test_it_moves_to_another_catalog_and_goes_with_the_private_data(coder):
    def chance(model):
        return model(**model.processor(text=NOTE)).logits[0, model.catalog.index[IMPLIED]].sigmoid().item()

    titles = {"A00.1": "Cholera"} | {code: title for code, title in tiny.TITLES.items() if code != "C50.9"}
    assert chance(move_to_catalog(coder.model, tiny.catalog(titles))) == pytest.approx(chance(coder.model), abs=0.02)
    bare = stripped(coder.model)
    assert chance(bare) < 0.1 and not bare.private_data()


def test_an_adapter_keeps_it(coder, tmp_path):
    with tiny.short_quantifier_fit():
        adapt(coder.model, archive(30, seed=1), tmp_path / "adapter", recipe=load_recipe("adapt", {"epochs": 2}))
    assert "K35.8" in suggested(load_coder(tmp_path / "adapter"))


def test_past_the_memory_budget_every_note_still_counts(run, monkeypatch, caplog):
    monkeypatch.setattr(examples, "KEPT_BYTES", 200_000)
    caplog.set_level("INFO", "trainer_scripts")
    records = tiny.records(40)
    model = run(records=records)
    assert sum(model.counts.values()) == sum(len(record.codes) for record in records)
    assert "of them train the scorer" in caplog.text and "This will take about" in caplog.text
