import threading

import pytest

from modeling_icd import load_coder
from modeling_icd.building import starter
from tests import tiny


@pytest.fixture
def builds(monkeypatch, tmp_path):
    """A cache of its own, and a tiny model in the starter's place."""
    made, parts = [], tiny.model()[0]
    monkeypatch.setattr(starter, "cached_assets_path", lambda *names: tmp_path)
    monkeypatch.setattr(starter, "new_starter", lambda: made.append(parts) or parts)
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
    def interrupt(*args):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr("transformers.PreTrainedModel.save_pretrained", interrupt)
        with pytest.raises(KeyboardInterrupt):
            starter.starter_checkpoint()
    assert load_coder(starter.starter_checkpoint())("Asthma.", top_k=1)["codes"]
    assert len(builds) == 2


def test_the_shipped_weights_are_small_and_name_no_code():
    import safetensors.torch

    names = safetensors.torch.load_file(starter.SCORER_WEIGHTS).keys()
    assert starter.SCORER_WEIGHTS.stat().st_size < 16_000
    assert names == {name for name, _ in tiny.model()[0].lexical.scorer.named_parameters() if "local" not in name}
