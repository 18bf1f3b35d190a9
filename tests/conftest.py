import os
import socket

import pytest
import torch
from hypothesis import settings

from coding_assistant.cli import main
from modeling_icd import load_coder
from tests import tiny
from trainer_scripts import Recipe, train

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def only_loopback(request, monkeypatch):
    """Tests that are not marked `real` download nothing."""
    torch.manual_seed(0)
    if request.node.get_closest_marker("real") or request.node.get_closest_marker("install"):
        return
    resolve = socket.getaddrinfo

    def guarded(host, *args, **kwargs):
        assert host in ("127.0.0.1", "localhost"), f"a test looked up {host}"
        return resolve(host, *args, **kwargs)

    monkeypatch.setattr(socket, "getaddrinfo", guarded)
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)


@pytest.fixture(scope="session")
def encoder_folder(tmp_path_factory):
    folder, backbone = tmp_path_factory.mktemp("encoder"), tiny.backbone()
    backbone.encoder.save_pretrained(folder)
    backbone.tokenizer.save_pretrained(folder)
    return folder


@pytest.fixture(scope="session")
def checkpoint(tmp_path_factory, encoder_folder):
    """A tiny model of the default kind, trained on invented notes."""
    folder = tmp_path_factory.mktemp("trained") / "ward"
    train(tiny.records(80), tiny.catalog(), folder, recipe=Recipe(encoder=str(encoder_folder), epochs=6))
    return folder


@pytest.fixture(scope="session")
def coder(checkpoint):
    return load_coder(checkpoint)


@pytest.fixture
def icd(capsys):
    """Run the command, and give its status, standard output and standard error."""

    def run(*arguments):
        capsys.readouterr()
        try:
            status = main([str(argument) for argument in arguments])
        except SystemExit as stop:
            status = stop.code
        return status, *capsys.readouterr()

    return run
