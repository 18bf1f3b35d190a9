import json

import pytest

from datasets_scripts.catalogs import load_catalog
from datasets_scripts.records import read_records

FILES = {
    "train/trainD.tsv": "c1\tr50.9\nc1\tn28.89\n",
    "train/trainP.tsv": "c1\tb020\n",
    "train/trainX.tsv": "c1\tDIAGNOSTICO\tn28.89\tMasa riñón\t9 13;17 22\nc1\tPROCEDIMIENTO\tb020\tTAC\t24 27\n",
    "train/text_files/c1.txt": "Fiebre.\r\nMasa en riñón. TAC.",
    "train/text_files/c2.txt": "Sano.",
    "train/text_files_en/c1.txt": "Fever.",
    "codiesp-D_codes.tsv": 'R50.9\tFiebre "alta"\tFever\n',
}


@pytest.fixture
def source(tmp_path):
    """An invented case in the publisher's layout."""
    for name, content in FILES.items():
        (tmp_path / "source" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "source" / name).write_bytes(content.encode())
    return tmp_path / "source"


def test_spanish_diagnoses_keep_their_spans_and_unlisted_codes(icd, source, tmp_path):
    assert icd("prepare", "codiesp", "--source", source, "--language", "es", "--output", tmp_path)[0] == 0
    catalog = load_catalog([tmp_path / "catalog.csv"])
    coded, uncoded = read_records(tmp_path / "train.jsonl", catalog)
    assert [name for _, name in catalog.rows()] == ['Fiebre "alta"']
    assert ([code.text for code in coded.codes], uncoded.codes) == (["R50.9", "N28.89"], ())
    assert [coded.text[start:end] for start, end in coded.evidence[0].parts] == ["Masa", "riñón"]


def test_english_procedures(icd, source, tmp_path):
    icd("prepare", "codiesp", "--source", source, "--task", "procedures", "--output", tmp_path)
    assert json.loads((tmp_path / "train.jsonl").read_text()) == {"id": "c1", "text": "Fever.", "codes": ["B020"]}
