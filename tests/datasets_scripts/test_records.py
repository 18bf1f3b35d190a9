import csv
import gzip
import io
import json
import stat

import openpyxl
import pyarrow
import pyarrow.parquet
import pytest
from hypothesis import given
from hypothesis import strategies as st

from datasets_scripts.catalogs import load_catalog
from datasets_scripts.layout import Layout
from datasets_scripts.output import private_file
from datasets_scripts.records import Record, read_notes, read_records
from datasets_scripts.splits import hold_out
from modeling_icd import InputError
from tests import tiny

HEADER = ["id", "text", "codes"]
ROWS = [["007", 'Said "ouch"; fever,\r\nthen café.', "R50.9 I10"], ["NA", "NA", "E11.9"]]
EXPECTED = [Record(key, text, tuple(map(tiny.code, codes.split()))) for key, text, codes in ROWS]


def delimited(rows, **dialect):
    csv.writer(text := io.StringIO(), **dialect).writerows(rows)
    return text.getvalue()


def read(path, **layout):
    return list(read_records(path, tiny.catalog(), Layout(**layout)))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", delimited([HEADER, *ROWS]).encode()),
        ("a.CSV", delimited([HEADER, *ROWS], delimiter=";").encode("utf-8-sig")),
        ("a.tsv", delimited([HEADER, *ROWS], delimiter="\t", lineterminator="\n").encode()),
        (
            "a.csv",
            delimited([["Ward 3, 2026"], [], [" ID", "Text ", "CODES"], ROWS[0], ["", "", ""], ROWS[1]]).encode(),
        ),
        ("a.csv.gz", gzip.compress(delimited([HEADER, *ROWS]).encode(), mtime=0)),
        ("a.jsonl", "\n\n".join(json.dumps(dict(zip(HEADER, row, strict=True))) for row in ROWS).encode()),
    ],
    ids=["clean", "semicolons", "tabs", "title and blanks", "gzip", "jsonl"],
)
def test_files_as_people_save_them(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    assert read(tmp_path / name) == EXPECTED


def test_parquet_and_xlsx(tmp_path):
    table = pyarrow.Table.from_pylist([{"id": key, "text": text, "codes": codes.split()} for key, text, codes in ROWS])
    pyarrow.parquet.write_table(table, tmp_path / "a.parquet")
    assert read(tmp_path / "a.parquet") == EXPECTED
    book = openpyxl.Workbook()
    for row in (["Export"], HEADER, ROWS[1]):
        book.active.append(row)
    book.save(tmp_path / "a.xlsx")
    assert read(tmp_path / "a.xlsx") == EXPECTED[1:]


@pytest.mark.parametrize(
    "cell", ["e119,i10", "E11.9; I10 ", "E11.9|I10", "['E11.9', 'I10']", "E11.9† I10*", "E11.9 I10 e119"]
)
def test_cells_of_codes(tmp_path, cell):
    (path := tmp_path / "a.csv").write_text(delimited([["note", "dx"], ["x", cell]]))
    assert read(path, columns={"text": "note", "codes": "DX"})[0].codes == (tiny.code("E11.9"), tiny.code("I10"))


@given(
    st.lists(st.text(min_size=1).filter(lambda text: "\0" not in text), min_size=1, max_size=4), st.sampled_from(",;\t")
)
def test_any_text_is_read_as_written(tmp_path_factory, texts, separator):
    path = tmp_path_factory.getbasetemp() / "property.csv"
    path.write_bytes(delimited([HEADER, *([*row, "I10"] for row in enumerate(texts))], delimiter=separator).encode())
    assert [record.text for record in read(path)] == texts


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.csv", "id,note,codes\n1,Quillfeather,I10", "no column 'text'"),
        ("a.csv", "text,codes\nok,I10\nQuillfeather,I1", r"a.csv, line 3: 'I1' is not a code"),
        ("a.csv", "text,codes\nQuillfeather, Ann,I10", "line 2: 3 cells under 2 headers"),
        ("a.csv", 'text,codes\n"Quillfeather,I10\nx,I10', "line 2: a quote is not closed"),
        ("a.jsonl", '{"text": "Quillfeather"', "line 1: not a JSON object"),
        ("a.jsonl", '{"text": "Quillfeather", "codes": [389]}', "stored as a number"),
        (
            "a.jsonl",
            '{"text": "Quill", "codes": "I10", "evidence": [{"code": "I10", "start": 0, "end": 9}]}',
            "outside",
        ),
        ("a.xlsx", "Quillfeather", "not a whole xlsx"),
    ],
)
def test_mistakes_are_named_with_no_note_text(tmp_path, name, content, cause):
    (tmp_path / name).write_text(content)
    with pytest.raises(InputError, match=cause) as error:
        read(tmp_path / name)
    assert "Quill" not in str(error.value)


def test_icd9_procedures_are_kept_apart_and_never_guessed(tmp_path):
    catalog = load_catalog(["icd9cm"])
    (path := tmp_path / "a.csv").write_text("text,codes,procedure_codes\nx,4019,4019")
    assert [code.text for code in next(read_records(path, catalog)).codes] == ["401.9", "40.19"]
    path.write_text("text,codes\nx,4019")
    with pytest.raises(InputError, match="could be"):
        next(read_records(path, catalog))


def test_a_folder_of_notes(tmp_path):
    (tmp_path / "b").mkdir()
    (tmp_path / "b" / "2.txt").write_bytes(b"two\r\n")
    (tmp_path / "1.TXT").write_bytes(b"")
    assert [(note.id, note.text) for note in read_notes([tmp_path])] == [("1", ""), ("b/2", "two\r\n")]


def test_a_users_catalog(tmp_path):
    rows = [["Code", "Description"], ["I10", "Esenciální hypertenze"], ["i10", "Vysoký tlak"], ["E119", "Diabetes"]]
    (path := tmp_path / "mkn10.csv").write_text(delimited(rows, delimiter=";"), "utf-8")
    assert load_catalog([path]).names == {
        tiny.code("E11.9"): ["Diabetes"],
        tiny.code("I10"): ["Esenciální hypertenze", "Vysoký tlak"],
    }


@given(st.lists(st.tuples(st.integers(0, 9), st.integers(0, 60)), min_size=1, max_size=30), st.integers(0, 9))
def test_no_patient_and_no_copy_is_in_both_parts(visits, seed):
    visits = [*visits, (98, 98), (99, 99)]
    records = [Record("", f"note {text}", (tiny.code("I10"),), patient_id=str(patient)) for patient, text in visits]
    training, held = hold_out(records, 0.2, seed)
    assert training and held and sorted(training + held) == list(range(len(records)))
    for side in (0, 1):
        assert not {visits[row][side] for row in training} & {visits[row][side] for row in held}


def test_an_output_is_private_and_whole_or_absent(tmp_path):
    with private_file(path := tmp_path / "out.txt") as file:
        file.write("first")
    with pytest.raises(KeyboardInterrupt), private_file(path) as file:
        file.write("second")
        raise KeyboardInterrupt
    assert (path.read_text(), stat.S_IMODE(path.stat().st_mode), list(tmp_path.iterdir())) == ("first", 0o600, [path])
