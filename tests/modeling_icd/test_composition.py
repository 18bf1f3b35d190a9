"""From a condition and the words around it to a billable code. The expected codes are the tabular list's."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from modeling_icd import Code
from modeling_icd.linking.composition import Composer, Details
from modeling_icd.linking.details import DetailReader
from modeling_icd.linking.mentions import find_mentions
from modeling_icd.linking.titles import SIDES, parse_title
from modeling_icd.terminology.builtin import builtin_catalog
from modeling_icd.terminology.language_files import load_language
from modeling_icd.text.analysis import analyse_note


@pytest.fixture(scope="module")
def composer():
    return Composer(builtin_catalog("icd10cm"), load_language("en"))


def code(text):
    return Code.parse(text, "icd10cm")


def composed(composer, marked, condition):
    """The codes and the evidence for a match of `condition` on the words between asterisks."""
    before, words, after = marked.split("*")
    text, start, end = before + words + after, len(before), len(before + words)
    mentions = find_mentions(analyse_note(text, composer.language))
    within = [row for row, place in enumerate(mentions.start) if start <= place < end]
    column = composer.catalog.index[code(condition)]
    found = DetailReader(mentions, composer).composed(column, within[0], within[-1], start, end)
    codes = [composer.catalog.codes[each].text for each in (found.column, found.twin) if each >= 0]
    return " ".join(codes), text[found.start : found.end]


@pytest.mark.parametrize(
    ("given_code", "default"),
    [
        ("S93.4", "S93.409A"),  # no ligament, no side, the initial encounter
        ("S93.401D", "S93.409A"),
        ("S42.3", "S42.309A"),
        ("S82.84", "S82.843A"),  # displaced, and closed
        ("E11", "E11.9"),
        ("J45", "J45.909"),
        ("N18.3", "N18.30"),
        ("C50", "C50.919"),  # female
        ("T39.1", "T39.1X1A"),  # accidental
        ("W11", "W11.XXXA"),
        ("I10", "I10"),
    ],
)
def test_the_default_applies_where_the_note_is_silent(composer, given_code, default):
    assert composer.compose(code(given_code), Details()) == (code(default),)


@pytest.mark.parametrize(
    ("marked", "condition", "expected"),
    [
        ("left *hip replacement*", "Z96.64", "Z96.642"),
        ("right *proximal humerus fracture*", "S42.20", "S42.201A"),
        ("*Sprain* of right ankle", "S93.4", "S93.401A"),
        ("R *knee pain*", "M25.56", "M25.561"),
        ("L *knee pain*", "M25.56", "M25.562"),
        ("*nuclear cataract* OD", "H25.1", "H25.11"),
        ("*nuclear cataract* OS", "H25.1", "H25.12"),
        ("*nuclear cataract* OU", "H25.1", "H25.13"),
        ("bilateral *knee osteoarthritis*", "M17.9", "M17.0"),
        ("bilateral *knee pain*", "M25.56", "M25.561 M25.562"),  # there is no code for both
        ("left and right *knee pain*", "M25.56", "M25.561 M25.562"),
        ("on 2 L *knee pain*", "M25.56", "M25.569"),
        ("Left ear clear. *Knee pain*", "M25.56", "M25.569"),
        ("*chronic kidney disease* stage 4", "N18", "N18.4"),
        ("*asthma*, mild intermittent", "J45", "J45.20"),
        ("*asthma*, mild intermittent headache", "J45", "J45.909"),
        ("acute systolic *heart failure*", "I50", "I50.21"),
        ("open *fracture of the left clavicle*", "S42.0", "S42.002B"),
        ("healing *fracture of the left clavicle*", "S42.0", "S42.002D"),
        ("sequela of *fracture of the left clavicle*", "S42.0", "S42.002S"),
        ("nondisplaced *bimalleolar fracture*, right", "S82.84", "S82.844A"),
        ("*Morton's neuroma*, right foot", "G57.6", "G57.61"),
        ("left *arm pain*", "M79.603", "M79.602"),  # not the upper arm
        ("right *leg pain*", "M79.606", "M79.604"),
        ("*varicose veins* of both legs", "I83.90", "I83.93"),
        ("bilateral *mastectomy*", "Z90.1", "Z90.13"),
        ("*laceration* of the left thumb", "S61.01", "S61.012A"),
        ("*suppurative otitis media*, right ear", "H66.009", "H66.001"),
        ("*migraine* without aura", "G43.909", "G43.009"),
        ("*migraine* without vomiting", "G43.909", "G43.909"),
        ("*subdural hematoma* without loss of consciousness", "S06.5XA", "S06.5X0A"),
        ("*chronic constipation*", "K59.09", "K59.09"),  # not the idiopathic one
    ],
)
def test_details_come_from_the_words_around_a_match(composer, marked, condition, expected):
    assert composed(composer, marked, condition)[0] == expected


def test_evidence_grows_by_the_details_that_the_code_rests_on(composer):
    assert composed(composer, "Has a left *hip replacement* since May", "Z96.64")[1] == "left hip replacement"
    assert composed(composer, "Has left *hypertension*", "I10")[1] == "hypertension"


def test_a_title_is_parsed():
    title = parse_title("Other (acute) sprain of left ankle without swelling", load_language("en"))
    assert (title.words, title.side, title.is_other) == (("sprain", "left", "ankle"), "left", True)
    assert "swelling" in title.denied and not title.is_unspecified


def test_stored_titles_are_those_that_parsing_gives(composer):
    catalog = composer.catalog.only(composer.catalog.codes[::40])
    stored = Composer(catalog, composer.language, Composer(catalog, composer.language).title_lines())
    titles = [stored.title(each) for each in catalog]
    assert titles == [parse_title(catalog.title(each), composer.language) for each in catalog]
    assert {title.side for title in titles} == {None, *SIDES} and any(title.denied for title in titles)


@pytest.mark.parametrize(
    ("title", "said", "denied"),
    [
        ("Acquired absence of right breast", "acquired absence right breast", ""),
        ("Laceration without foreign body of scalp", "laceration scalp", "foreign body"),
        ("Retinopathy without macular edema, left eye", "retinopathy left eye", "macular edema"),
        ("Migraine without aura, intractable", "migraine intractable", "aura"),
        ("Dementia without agitation, psychosis, and anxiety", "dementia", "agitation psychosis anxiety"),
        ("Hernia, without gangrene, not specified as recurrent", "hernia", "gangrene recurrent"),
    ],
)
def test_a_title_denies_no_more_than_it_means_to(title, said, denied):
    parsed = parse_title(title, load_language("en"))
    assert (parsed.words, parsed.denied) == (tuple(said.split()), set(denied.split()))


@settings(max_examples=500)
@given(st.data())
def test_a_composed_code_is_billable_and_stays_in_its_category(composer, data):
    catalog = composer.catalog
    start = catalog.codes[data.draw(st.randoms(use_true_random=True)).randrange(len(catalog))]
    words = data.draw(st.frozensets(st.sampled_from(sorted(composer.vocabulary(start.category))), max_size=6))
    details = Details(words, data.draw(st.sampled_from([None, *SIDES])), data.draw(st.sampled_from("ABDS")))
    codes = composer.compose(start, details)
    assert len(codes) == 1 or (len(codes) == 2 and details.side == "bilateral")
    assert all(catalog.is_complete(each) and each.category == start.category for each in codes)
