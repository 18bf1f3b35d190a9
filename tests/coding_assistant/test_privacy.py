"""Every local command in a fresh process that can open no socket, with an empty home and temporary folder."""

import os
from dataclasses import replace

from tests import tiny

CANARY = "Quillfeather"
COMMANDS = """prepare records --source in/notes.jsonl --catalog in/codes.csv --output out/split
pretrain in/notes.jsonl --encoder {encoder} --steps 1 --length 32 --output out/encoder
train --train in/notes.jsonl --catalog in/codes.csv --encoder {encoder} --set epochs=1 --output out/model
adapt --model out/model --train in/notes.jsonl --set epochs=1 --output out/adapter
merge --model out/adapter --output out/merged
update --model out/merged --output out/updated
optimize in/notes.jsonl --model out/model --least-agreement 0.5 --output out/int8
code in/notes.jsonl --model out/int8 --output out/coded.jsonl
check in/notes.jsonl --model out/adapter --output out/checked.jsonl
evaluate --data in/notes.jsonl --model out/model --report out/report.html
prevalence in/notes.jsonl --model out/model
export --decisions {decisions} --output out/decisions.jsonl"""
# It is also run by any process that a library starts, as OpenVINO's telemetry would.
GUARD = """
import os, sys
def guard(event, arguments):
    if event in ("socket.connect", "socket.sendto", "socket.getaddrinfo", "socket.gethostbyname"):
        os.close(os.open(os.environ["ATTEMPTS"], os.O_CREAT))
        raise OSError("sockets are blocked")
sys.addaudithook(guard)
"""
SCRIPT = """
import sys
from coding_assistant.cli import main
assert "sitecustomize" in sys.modules
sys.stderr = sys.stdout
for command in sys.argv[1:]:
    assert main(command.split()) == 0, command
"""


def test_no_socket_is_opened_and_notes_reach_only_the_named_outputs(tmp_path, encoder_folder, request):
    for name in ("in", "out", "home", "temporary", "guard"):
        (tmp_path / name).mkdir()
    records = [replace(r, text=r.text.replace("atrial fib", f"atrial {CANARY} fib")) for r in tiny.records(30)]
    tiny.write_records(tmp_path / "in" / "notes.jsonl", records)
    tiny.write_catalog(tmp_path / "in" / "codes.csv")
    (tmp_path / "guard" / "sitecustomize.py").write_text(GUARD)
    places = {"HOME": "home", "TMPDIR": "temporary", "PYTHONPATH": "guard", "ATTEMPTS": "attempts"}
    environment = {"PATH": os.environ["PATH"]} | {name: str(tmp_path / place) for name, place in places.items()}
    decisions = request.config.rootpath / "tests" / "format_1" / "decisions.sqlite"
    commands = COMMANDS.format(encoder=encoder_folder, decisions=decisions).splitlines()
    printed = tiny.run_python(SCRIPT, *commands, cwd=tmp_path, env=environment)

    assert not (tmp_path / "attempts").exists() and CANARY.lower() not in printed.lower()
    files = [file for file in tmp_path.rglob("*") if file.is_file()]
    holding = {
        "/".join(file.relative_to(tmp_path).parts[:2])
        for file in files
        if CANARY.lower().encode() in file.read_bytes().lower()
    }
    assert {"in/notes.jsonl", "out/split", "out/coded.jsonl"} <= holding
    assert holding <= {"in/notes.jsonl", "out/split", "out/coded.jsonl", "out/checked.jsonl"}
    # Nothing else is left anywhere, in any form.
    named = {word for command in commands for word in command.split() if word.startswith("out/")}
    left = {"/".join(file.relative_to(tmp_path).parts[:2]) for file in files}
    assert {name for name in left if not name.startswith(("in/", "guard/"))} == named
    assert not list(tmp_path.glob("out/*/.*"))
