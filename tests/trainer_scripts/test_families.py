"""A trained model keeps the conventions that its labels follow."""

import random
import re
from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from transformers import AutoModel, TrainingArguments

from datasets_scripts.records import Evidence, Record
from modeling_icd import load_coder
from modeling_icd.building.starter import add_conventions
from modeling_icd.text.setting import Setting
from tests import kidney_ward as ward
from tests import tiny
from tests.trainer_scripts.shortcuts import shortest_quantifier_fit
from trainer_scripts import ICDTrainer, Recipe, adapt, evaluate, load_recipe, train
from trainer_scripts.fitting.families import gains_clearly


def validation(combined):
    return ward.apart(12, seed=1) + ward.together(6, combined)


def trained(folder, encoder_folder, held_out):
    recipe = Recipe(str(encoder_folder), epochs=4)
    with shortest_quantifier_fit():
        train(ward.apart(48), ward.catalog(), folder, held_out, recipe=recipe)
    return load_coder(folder)


def suggested(coder, **options):
    return {entry["code"] for entry in coder(ward.BOTH, **options)["codes"]}


@pytest.fixture(scope="module")
def plain(tmp_path_factory, encoder_folder):
    folder = tmp_path_factory.mktemp("plain") / "model"
    trained(folder, encoder_folder, validation(combined=False))
    return folder


@pytest.fixture(scope="module")
def like_the_starter(plain):
    model = AutoModel.from_pretrained(plain)
    add_conventions(model)
    model.save_pretrained(plain.with_name("conventions"))
    return plain.with_name("conventions")


def test_labels_that_combine_give_a_model_that_combines(tmp_path, encoder_folder):
    coder = trained(tmp_path / "model", encoder_folder, validation(combined=True))
    (family,) = coder.model.config.families
    assert suggested(coder) == {"I12.9", "N18.9"}
    assert suggested(coder, setting="findings") == {"I10", "N18.9"}
    assert [entry["code"] for entry in coder("Has hypertension.")["codes"]] == ["I10"]
    assert f"- `{family}`" in (tmp_path / "model" / "README.md").read_text()


def test_labels_that_do_not_combine_give_a_model_with_no_conventions(plain):
    coder = load_coder(plain)
    assert coder.model.config.families == [] and suggested(coder) == {"I10", "N18.9"}
    assert "applies no coding convention" in (plain / "README.md").read_text()


def test_records_of_findings_show_no_convention(tmp_path, encoder_folder):
    findings = [replace(record, setting=Setting.FINDINGS) for record in validation(combined=True)]
    assert trained(tmp_path / "model", encoder_folder, findings).model.config.families == []


@pytest.mark.parametrize(
    ("better", "worse", "expected"),
    [(0, 0, False), (3, 0, False), (4, 0, True), (5, 1, False), (6, 1, True), (12, 8, False), (1, 6, False)],
)
def test_a_gain_must_be_more_than_luck(better, worse, expected):
    """By the binomial table, 3 of 3 has a chance of 1/8, 4 of 4 of 1/16, 5 of 6 of 7/64, and 6 of 7 of 1/16."""
    before = np.array([[2, 3, 3]] * 60)
    after = before.copy()
    after[:better, 0] += 1
    after[better : better + worse, 0] -= 1
    assert gains_clearly(before, after) == expected


def test_adapting_measures_the_base_as_it_is_used_and_follows_the_new_labels(like_the_starter, tmp_path):
    base = load_coder(like_the_starter)
    held_out = validation(combined=False)
    recipe = load_recipe("adapt", {"epochs": 1})
    model = adapt(base.model, ward.apart(24), tmp_path / "adapter", held_out, recipe=recipe)
    assert model.config.provenance["before"]["micro_f1"] == pytest.approx(evaluate(base, held_out)["micro_f1"])
    adapted = load_coder(tmp_path / "adapter")
    assert (adapted.model.config.families, adapted.model.config.reporting) == ([], {})
    assert "I12.9" in suggested(base) and "I12.9" not in suggested(adapted)


def test_a_trainer_evaluates_with_the_conventions_and_trains_without_them(like_the_starter, tmp_path):
    model = AutoModel.from_pretrained(like_the_starter)
    rows = ward.together(4, combined=True)
    arguments = TrainingArguments(tmp_path, max_steps=1, use_cpu=True, save_strategy="no", report_to=[])
    trainer = ICDTrainer(model=model, args=arguments, train_dataset=rows, eval_dataset=rows)
    as_findings = [replace(record, setting=Setting.FINDINGS) for record in rows]
    assert trainer.evaluate()["eval_micro_f1"] == 1 and trainer.evaluate(as_findings)["eval_micro_f1"] == 0.5
    trainer.train()
    assert (model.config.families, model.config.reporting) == ([], {})


def test_adapting_judges_the_labels_without_what_a_held_out_note_taught(like_the_starter, tmp_path, caplog):
    """Each patient has a disease of their own, and one that a few others share. An honest model gets at most the
    second right in a held-out note, which is a micro-F1 of 2/3."""
    rng, records = random.Random(0), []
    names = ["".join(rng.choices("bcdfgklmnprstv", k=9)) for _ in range(50)]
    for patient, day in product(range(40), (1, 2)):
        diseases = patient, 40 + patient % 10
        codes = tuple(tiny.code(f"B{10 + disease}.9") for disease in diseases)
        text = "Has {}. Has {}. Day {}.".format(*(names[disease] for disease in diseases), day)
        evidence = (Evidence(codes[0], ((4, 13),)), Evidence(codes[1], ((19, 28),)))
        records.append(Record(f"n{patient}-{day}", text, codes, evidence, f"p{patient}"))
    caplog.set_level("INFO", "trainer_scripts")
    recipe = load_recipe("adapt", {"epochs": 2, "choose_parts": False})
    adapt(load_coder(like_the_starter).model, records, tmp_path, recipe=recipe)
    assert 0.5 < float(re.search(r"([\d.]+) from the labels alone", caplog.text)[1]) <= 0.667
