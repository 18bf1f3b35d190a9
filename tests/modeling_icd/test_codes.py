import pytest
from hypothesis import given
from hypothesis import strategies as st

from modeling_icd import Catalog, Code, InputError, System


@pytest.mark.parametrize(
    ("spelling", "system", "text"),
    [
        ("e119", "icd10cm", "E11.9"),
        (" E11.9 ", "icd10", "E11.9"),
        ("A17.0†", "icd10who", "A17.0"),
        ("G01*", "icd10who", "G01"),
        ("t814xxa", "icd10cm", "T81.4XXA"),
        ("0dtj4zz", "icd10pcs", "0DTJ4ZZ"),
        ("0389", "icd9cm", "038.9"),
        ("38.9", "icd9cm", "038.9"),
        ("e8490", "icd9cm", "E849.0"),
        ("v5861", "icd9cm", "V58.61"),
        ("0117", "icd9proc", "01.17"),
        ("117", "icd9proc", "11.7"),
    ],
)
def test_spelling(spelling, system, text):
    assert Code.parse(spelling, system).text == text


@pytest.mark.parametrize(
    ("spelling", "system"),
    [("", "icd10"), ("E1.19", "icd10"), ("401.9", "icd10cm"), ("0DTI4ZZ", "icd10pcs"), ("38", "icd9cm")],
)
def test_malformed_codes_are_refused(spelling, system):
    with pytest.raises(InputError, match="is not a code of"):
        Code.parse(spelling, system)


def test_an_error_does_not_quote_a_note():
    with pytest.raises(InputError) as error:
        Code.parse("Quillfeather", "icd10")
    assert "Quillfeather" not in str(error.value)


@given(
    st.from_regex(r"[A-Z][0-9]{2}(\.[0-9A-Z]{1,4})?", fullmatch=True),
    st.booleans(),
    st.booleans(),
    st.sampled_from("†* "),
)
def test_every_spelling_gives_one_code(text, lower, dotted, mark):
    spelling = (text if dotted else text.replace(".", "")) + mark
    code = Code.parse(spelling.lower() if lower else spelling, "icd10cm")
    assert code.text == text
    assert [code, *code.ancestors][-1].text == text[:3]
    assert all(text.startswith(ancestor.text) and ancestor != code for ancestor in code.ancestors)


def test_codes_of_two_systems_never_merge():
    pair = Code.parse("b020", "icd10cm"), Code.parse("b020", "icd10pcs")
    catalog = Catalog.from_rows(zip(pair, ["Zoster encephalitis", "CT of brain"], strict=True), "both")
    assert len(set(catalog.labels)) == 2
    with pytest.raises(InputError, match=r"icd9cm 401\.9 or icd9proc 40\.19"):
        Code.resolve("4019", [System.ICD9CM, System.ICD9PROC])


def test_a_placeholder_is_no_level():
    assert [code.text for code in Code.parse("W19.XXXA", "icd10cm").ancestors] == ["W19"]
    assert [code.text for code in Code.parse("T36.0X1A", "icd10cm").ancestors] == ["T36.0X1", "T36.0X", "T36.0", "T36"]


@pytest.mark.parametrize(
    ("text", "system", "chapter"),
    [
        *[("D49", "icd10cm", "II"), ("D50", "icd10cm", "III"), ("H59", "icd10", "VII"), ("H60", "icd10", "VIII")],
        *[("U07.1", "icd10who", "XXII"), ("Y99", "icd10", "XX"), ("410.1", "icd9cm", "VII"), ("E849", "icd9cm", "E")],
    ],
)
def test_chapters(text, system, chapter):
    assert Code.parse(text, system).chapter == chapter
