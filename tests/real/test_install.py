"""The package as users get it, outside the checkout."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.install
ROOT = Path(__file__).parents[2]


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr[-3000:]
    return done.stdout


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The working tree as a repository of its own."""
    folder = tmp_path_factory.mktemp("repository")
    for name in run("git", "ls-files", "--cached", "--others", "--exclude-standard", cwd=ROOT).splitlines():
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    for command in (
        ["init"],
        ["add", "."],
        ["-c", "user.name=test", "-c", "user.email=test@localhost", "commit", "-m", "Copy"],
    ):
        run("git", *command, cwd=folder)
    return folder


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_install_codes_a_note(repository, tmp_path, source):
    if source == "wheel":
        run(sys.executable, "-m", "build", "--wheel", "--outdir", tmp_path, repository)
    package = next(tmp_path.glob("*.whl"), f"git+{repository.as_uri()}")
    # The dependencies are this environment's, to spare gigabytes; the package itself must come from the install.
    run(sys.executable, "-m", "pip", "install", "--no-deps", "--target", tmp_path / "site", package)
    options = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(tmp_path / "site")}}
    script = (
        "import trainer_scripts.recipe as r, model_cards as c; print(r.__file__, r.recipe_names()[0], c.__path__[0])"
    )
    module, _, cards = run(sys.executable, "-c", script, **options).split()
    assert Path(module).is_relative_to(tmp_path) and Path(cards, "model.md").is_file()
    printed = run(
        tmp_path / "site" / "bin" / "icd", "code", "-", "--format", "jsonl", input="Known hypertension.", **options
    )
    assert [entry["code"] for entry in json.loads(printed)["codes"]] == ["I10"]
