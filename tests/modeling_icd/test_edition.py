import pytest

from modeling_icd import Catalog, Code, ICDCodingPipeline, InputError
from modeling_icd.building import move_to_catalog
from tests import tiny

NEXT_YEAR = {text: title for text, title in tiny.TITLES.items() if text != "J45.9"} | {
    "A09": "Infectious gastroenteritis",
    "I48.91": "Atrial fibrillation, unspecified",
    "I48.92": "Atrial flutter, unspecified",
}


def moved(coder, catalog):
    return ICDCodingPipeline(model=move_to_catalog(coder.model, catalog), processor=coder.processor)


def test_a_model_moves_to_the_next_edition(coder):
    note = "Known asthma. Treated for infectious gastroenteritis. Has atrial fibrillation. Has waterworks trouble."
    before = coder(note)
    assert {entry["code"] for entry in moved(coder, tiny.catalog(NEXT_YEAR))(note)["codes"]} == {
        "A09",
        "I48.91",
        "N39.0",
    }
    assert {entry["code"] for entry in before["codes"]} == {"I48.9", "J45.9", "N39.0"}
    assert coder(note) == before


def test_moving_to_the_same_edition_changes_nothing(coder):
    notes = [record.text for record in tiny.records(5, seed=9)]
    assert moved(coder, tiny.catalog())(notes, top_k=5) == coder(notes, top_k=5)


def test_added_synonyms_follow_the_model(coder):
    richer = moved(coder, tiny.catalog().with_synonyms("table", [(tiny.code("M10.9"), "podagra")]))
    assert moved(richer, tiny.catalog(NEXT_YEAR))("Has podagra.", top_k=1)["codes"][0]["code"] == "M10.9"


def test_a_catalog_of_another_system_is_refused(coder):
    with pytest.raises(InputError, match="none in common"):
        moved(coder, Catalog.from_rows([(Code.parse("4019", "icd9cm"), "Hypertension")], "old"))
