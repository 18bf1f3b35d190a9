"""A note's setting, from each way of giving it to the result."""

import csv
import json

import pandas as pd
import pytest
from datasets import Dataset

from coding_assistant import cli, options
from coding_assistant.commands import code
from datasets_scripts import resumable
from datasets_scripts.corpora import load_corpus
from datasets_scripts.in_memory import as_records
from datasets_scripts.records import read_records
from modeling_icd import ICDCodingPipeline, InputError, load_coder
from modeling_icd.assisting import check
from modeling_icd.text.setting import Setting
from tests import tiny
from tests.coding_assistant.test_service import ask

NOTE = "Has pneumonia."
CELLS = ["FINDINGS", "", " Inpatient "]
KNOWN = "(the settings are: inpatient, outpatient, findings)"


@pytest.fixture
def applied(monkeypatch):
    """The setting of each note that is coded."""
    settings = []
    forward = ICDCodingPipeline._forward

    def recording(self, batch, **options):
        output = forward(self, batch, **options)
        settings.extend(result["setting"] for result in output["results"])
        return output

    monkeypatch.setattr(ICDCodingPipeline, "_forward", recording)
    return settings


def table(folder, cells, header="setting", same_text=False):
    path = folder / "notes.csv"
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["id", "text", "codes", header])
        for number, cell in enumerate(cells):
            writer.writerow([number, NOTE if same_text else f"Visit {number}. {NOTE}", "J18.9", cell])
    return path


def command_line(command, path, with_conventions):
    source = ["--data", path] if command == "evaluate" else [path]
    return [command, *source, "--model", with_conventions, "--format", "jsonl"]


def test_a_model_with_no_conventions_reports_findings(coder):
    result = coder(NOTE)
    assert type(result["setting"]) is str and result["setting"] == "findings"
    assert coder(NOTE, setting="Findings") == coder({"text": NOTE, "setting": "findings"}) == result
    assert coder(NOTE, setting="inpatient") == result
    assert check(coder, NOTE, ["J18.9"])["setting"] == "findings"


def test_without_a_setting_the_headings_decide(with_conventions):
    results = load_coder(with_conventions)([NOTE, f"Hospital course:\n{NOTE}"])
    assert [result["setting"] for result in results] == ["outpatient", "inpatient"]


@pytest.mark.parametrize("make", [dict, pd.DataFrame, Dataset.from_dict])
def test_a_record_wins_over_the_call_and_the_call_over_the_constructor(with_conventions, make):
    coder = load_coder(with_conventions, setting="inpatient")
    notes = make({"text": [NOTE] * 4, "setting": [*CELLS, None]})
    assert [result["setting"] for result in coder(notes)] == ["findings", "inpatient", "inpatient", "inpatient"]
    results = coder(notes, setting="findings")
    assert [result["setting"] for result in results] == ["findings", "findings", "inpatient", "findings"]
    assert [check(coder, NOTE, [], setting=name)["setting"] for name in (None, "findings")] == ["inpatient", "findings"]


@pytest.mark.parametrize("value", ["ward", "clinic", 3, ["findings"], "Quill has gout", "Quill" * 9])
def test_python_refuses_an_unknown_setting(coder, value):
    for call in (
        lambda: coder(NOTE, setting=value),
        lambda: coder([NOTE, {"text": NOTE, "setting": value}]),
        lambda: check(coder, NOTE, [], setting=value),
        lambda: as_records([{"text": NOTE, "codes": [], "setting": value}], tiny.catalog()),
    ):
        with pytest.raises(InputError) as error:
            call()
        message = str(error.value)
        assert KNOWN in message and "Quill" not in message and "--" not in message


@pytest.mark.parametrize("command", ["code", "check", "evaluate", "prevalence"])
def test_the_column_wins_over_the_option(applied, icd, with_conventions, tmp_path, command):
    arguments = command_line(command, table(tmp_path, CELLS), with_conventions)
    assert icd(*arguments)[0] == 0 and applied == ["findings", "outpatient", "inpatient"]

    applied.clear()
    table(tmp_path, CELLS, header="Kind of care")
    status, out, _ = icd(*arguments, "--setting", "INPATIENT", "--setting-column", "kind of care")
    assert status == 0 and applied == ["findings", "inpatient", "inpatient"]
    if command in ("code", "check"):
        assert [json.loads(line)["setting"] for line in out.splitlines()] == applied


@pytest.mark.parametrize("command", ["code", "check", "evaluate", "prevalence"])
def test_an_unknown_cell_is_a_bad_row_unless_the_column_is_passed_over(icd, with_conventions, tmp_path, command):
    cells = ["findings", "ward", "Quillfeather has gout."]
    arguments = command_line(command, table(tmp_path, cells), with_conventions)
    status, _, err = icd(*arguments)
    assert status == (1 if command == "evaluate" else 3) and "Quill" not in err
    assert f"line 3: the setting 'ward' is unknown {KNOWN}" in err and "add --no-setting-column" in err

    passed_over = icd(*arguments, "--no-setting-column")[:2]
    table(tmp_path, cells, header="ward")
    assert passed_over == (0, icd(*arguments)[1])


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ("--setting-column care --no-setting-column", "not both"),
        ("--setting-column care", "no column 'care'"),
    ],
)
def test_a_mistake_in_the_options_gets_one_line(icd, with_conventions, tmp_path, given, cause):
    status, out, err = icd("code", table(tmp_path, [""]), "--model", with_conventions, *given.split())
    assert (status, out, err.count("\n")) == (1, "", 1) and cause in err


def test_a_command_that_needs_no_setting_does_not_read_the_column(tmp_path):
    path = table(tmp_path, ["ward 3"])
    arguments = cli.build_parser().parse_args(["optimize", str(path), "--output", "unused"])
    assert [record.setting for record in read_records(path, tiny.catalog(), options.layout(arguments))] == [None]


def test_any_row_of_a_note_may_give_its_setting(tmp_path):
    path = tmp_path / "notes.csv"
    rows = f"id,text,codes,setting\n1,{NOTE},J18.9,\n1,{NOTE},I10,inpatient\n1,{NOTE},R50.9,\n"
    path.write_text(rows)
    (record,) = read_records(path, tiny.catalog())
    assert (record.setting, len(record.codes)) == ("inpatient", 3)
    path.write_text(f"{rows}1,{NOTE},I48.9,findings\n")
    with pytest.raises(InputError, match="line 5: this note has another setting"):
        list(read_records(path, tiny.catalog()))


def test_preparing_keeps_the_setting(tmp_path):
    splits = load_corpus("records", table(tmp_path, ["Findings"] * 20), catalog=tiny.catalog())
    assert [row["setting"] for split in splits.values() for row in split] == ["findings"] * 20


def test_prevalence_codes_a_repeated_text_once_in_each_setting(applied, icd, with_conventions, tmp_path):
    status, out, _ = icd(*command_line("prevalence", table(tmp_path, CELLS * 2, same_text=True), with_conventions))
    assert (
        status == 0 and applied == ["findings", "outpatient", "inpatient"] and json.loads(out.splitlines()[0])["n"] == 6
    )


def test_a_job_does_not_resume_in_another_setting(icd, with_conventions, tmp_path, monkeypatch):
    command = ["code", table(tmp_path, [""] * 20), "--model", with_conventions, "--output", tmp_path / "out.jsonl"]
    write = code._write

    def interrupted_after_one_batch(file, form, results, with_header):
        if not with_header:
            raise KeyboardInterrupt
        write(file, form, results, with_header)

    with monkeypatch.context() as patch:
        patch.setattr(resumable, "_SECONDS_BETWEEN_SAVES", 0)
        patch.setattr(code, "_write", interrupted_after_one_batch)
        assert icd(*command)[0] == 130
    assert "other notes or settings" in icd(*command, "--setting", "inpatient")[2]
    table(tmp_path, ["inpatient"] + [""] * 19)
    assert "other notes or settings" in icd(*command)[2]
    table(tmp_path, [""] * 20)
    assert "Resuming after 16 notes" in icd(*command)[2]


@pytest.mark.parametrize(("path", "body"), [("/v1/advise", {}), ("/v1/check", {"codes": ["J18.9"]})])
def test_a_request_wins_over_the_services_own_setting(serve, with_conventions, path, body):
    address = serve(lambda: load_coder(with_conventions, setting="inpatient"))

    def answer(setting):
        return ask(address, path, body | {"text": NOTE, "setting": setting})

    assert [answer(name)[1]["setting"] for name in ("FINDINGS", "", None)] == ["findings", "inpatient", "inpatient"]
    status, reply = answer("Quillfeather has gout.")
    assert (status, reply) == (422, {"detail": f"the setting is unknown {KNOWN}"})


def test_serve_refuses_an_unknown_setting(icd):
    status, _, err = icd("serve", "--port", 0, "--setting", "ward", "--model", "nowhere")
    assert status == 2 and f"the setting 'ward' is unknown {KNOWN}" in err
    assert list(options.SETTINGS) == list(Setting)
