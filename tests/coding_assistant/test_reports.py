import csv
import json
from xml.etree import ElementTree

import pytest

from tests import tiny


@pytest.fixture
def visits(tmp_path):
    rows = [
        {"text": f"Visit {n}. Has asthma.", "patient_id": "p0", "date": "31.01.2026", "Ward": "=east"}
        for n in range(30)
    ]
    rows += [
        {"text": f"Visit {n}. Has fever.", "patient_id": f"p{n + 1}", "date": "2026-02-01", "Ward": "<west>"}
        for n in range(10)
    ]
    (tmp_path / "visits.jsonl").write_text("\n".join(map(json.dumps, rows)))
    return tmp_path / "visits.jsonl"


def shares(icd, *arguments):
    status, out, err = icd("prevalence", *arguments, "--format", "jsonl")
    assert status == 0, err
    return {(row["group"], row["code"]): row for row in map(json.loads, out.splitlines())}


@pytest.mark.parametrize("model", ["checkpoint", "four_headed"])
def test_prevalence_of_notes_and_of_patients(icd, visits, model, request):
    arguments = visits, "--model", request.getfixturevalue(model)
    assert shares(icd, *arguments, "--method", "cc")[None, "J45.9"]["prevalence"] == 0.75
    assert shares(icd, *arguments, "--method", "cc", "--count", "patients")[None, "J45.9"][
        "prevalence"
    ] == pytest.approx(1 / 11, abs=1e-5)
    row = shares(icd, *arguments, "--block", "J00-J99")[None, "J00-J99"]
    assert list(row) == ["group", "n", "code", "prevalence", "low", "high"]
    assert row["n"] == 40 and row["low"] <= 0.75 <= row["high"]
    assert all(
        0 < shares(icd, *arguments, "--method", method)[None, "I10"]["prevalence"] < 1 for method in ("mlp", "prior")
    )


def test_prevalence_by_month_has_every_code_in_every_group(icd, visits, checkpoint):
    rows = shares(icd, visits, "--model", checkpoint, "--by", "month", "--level", "chapter", "--method", "cc")
    assert [(rows[month, "X"]["n"], rows[month, "X"]["prevalence"]) for month in ("2026-01", "2026-02")] == [
        (30, 1),
        (10, 0),
    ]
    assert (
        "1 of 2 groups, such as '2026-02', have fewer than 30 notes"
        in icd("prevalence", visits, "--model", checkpoint, "--by", "month")[2]
    )


def test_a_groups_name_stays_text(icd, visits, checkpoint, tmp_path):
    for name in ("a.csv", "a.svg"):
        icd("prevalence", visits, "--model", checkpoint, "--by", "ward", "--output", tmp_path / name)
    assert {row["group"] for row in csv.DictReader((tmp_path / "a.csv").read_text().splitlines())} == {
        "'=east",
        "<west>",
    }
    assert "<west> (n = 10)" in ElementTree.parse(tmp_path / "a.svg").getroot().itertext()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--by floor", "no column 'floor'"),
        ("--method mlp --level chapter", "single codes"),
        ("--block Z00", "no code in the block"),
        ("--by month --date-column ward", "cannot be read"),
    ],
)
def test_prevalence_mistakes(icd, visits, checkpoint, options, cause):
    status, out, err = icd("prevalence", visits, "--model", checkpoint, *options.split())
    assert (status, out, err.count("\n")) == (1, "", 1) and cause in err


def test_the_report_holds_note_text_only_when_asked(icd, four_headed, tmp_path):
    records = tiny.with_mains(tiny.records(20, seed=3))
    data = tiny.write_records(tmp_path / "a.jsonl", records)
    with data.open("a") as file:
        file.write(json.dumps({"text": "Visit. Has ATRIAL <b> fibrillation.", "codes": ["I48.0"]}))
    arguments = (
        "evaluate",
        "--model",
        four_headed,
        "--data",
        data,
        "--block",
        "J00-J99",
        "--report",
        tmp_path / "r.html",
    )
    figures = json.loads(icd(*arguments, "--format", "jsonl")[1])
    assert all(
        figures[f"{name}_low"] <= figures[name] <= figures[f"{name}_high"]
        for name in ("micro_f1", "macro_f1", "map", "main_accuracy")
    )
    assert figures["micro_f1_low"] < figures["micro_f1_high"]
    page = (tmp_path / "r.html").read_text()
    assert page.count("<svg") == 3 and "ATRIAL" not in page and "src=" not in page
    assert all(
        title in page
        for title in ("By chapter", "By frequency", "most frequent codes", "Block J00-J99", "I48.0 (not in")
    )
    icd(*arguments, "--with-text")
    assert "ATRIAL &lt;b&gt; fibrillation" in (tmp_path / "r.html").read_text()
