import pytest
import torch
from transformers import AutoModel, AutoTokenizer

from modeling_icd import InputError
from tests import tiny
from trainer_scripts import pretraining
from trainer_scripts.pretraining import Pretraining, pretrain

NOTES = tiny.records(200)


@pytest.fixture(autouse=True)
def small(monkeypatch):
    monkeypatch.setattr(
        pretraining,
        "MINI_TRANSFORMER",
        {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 32},
    )


def test_from_scratch_the_loss_falls_and_the_result_trains_a_coder(tmp_path, run):
    before, after = pretrain(
        lambda: NOTES, tmp_path / "encoder", Pretraining(steps=30, length=32, rate=5e-3, vocabulary_size=300)
    )
    assert after < before - 0.5
    assert AutoTokenizer.from_pretrained(tmp_path / "encoder").tokenize("Waterworks") == ["waterworks"]
    assert sorted(path.suffix for path in (tmp_path / "encoder").iterdir()) == [".json"] * 3 + [".safetensors"]
    assert run(encoder=str(tmp_path / "encoder")).config.provenance["validation"]["map"] > 0.5


@pytest.mark.parametrize("continuing", [False, True])
def test_a_killed_run_resumes_exactly(tmp_path, encoder_folder, monkeypatch, continuing):
    settings = Pretraining(str(encoder_folder) if continuing else None, steps=10, length=32, vocabulary_size=300)
    step, steps = pretraining.Trainer.training_step, []

    def dying(trainer, *args):
        steps.append(trainer.state.global_step)
        if len(steps) == 6:
            raise KeyboardInterrupt
        return step(trainer, *args)

    monkeypatch.setattr(pretraining.Trainer, "training_step", dying)
    with pytest.raises(KeyboardInterrupt):
        pretrain(lambda: NOTES, tmp_path / "a", settings)
    assert not (tmp_path / "a" / "config.json").exists()
    pretrain(lambda: NOTES, tmp_path / "a", settings)
    assert steps == [0, 1, 2, 3, 4, 5, 5, 6, 7, 8, 9]
    if continuing:  # two runs from scratch can learn different tokenizers
        pretrain(lambda: NOTES, tmp_path / "b", settings)
        torch.testing.assert_close(
            *(AutoModel.from_pretrained(tmp_path / name).encoder.state_dict() for name in "ab"), atol=0, rtol=0
        )


def test_one_patient_is_too_few(tmp_path):
    with pytest.raises(InputError, match="two patients"):
        pretrain(lambda: NOTES[:2], tmp_path / "a")


def test_the_command(icd, tmp_path):
    status, out, err = icd(
        "pretrain",
        tiny.write_records(tmp_path / "a.jsonl", NOTES),
        "--output",
        tmp_path / "e",
        "--steps",
        2,
        "--length",
        32,
    )
    assert (status, out) == (0, "") and "held-out loss went from" in err
