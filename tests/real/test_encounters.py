"""The starter codes invented encounters as a coder would."""

import random

import pytest

from modeling_icd.assisting import check
from modeling_icd.codes.code import Code
from trainer_scripts.starter.phrase_sources import read_wordings

pytestmark = pytest.mark.real


def claim(result):
    return [entry["code"] for entry in sorted(result["codes"], key=lambda entry: entry["sequence"])]


@pytest.mark.parametrize(
    ("text", "codes"),
    [
        ("Assessment: hypertension; chronic kidney disease, stage 4.", "I12.9 N18.4"),
        ("Assessment: chronic systolic heart failure. Hypertension.", "I11.0 I50.22"),
        ("Impression: type 2 diabetes without complications.", "E11.9"),
        ("Impression: pneumonia, with fever and cough.", "J18.9"),
        ("Impression: cough; possible pneumonia.", "R05.9"),
        ("Assessment: left Colles fracture, healing.", "S52.532D"),
        ("Assessment: fracture of the distal phalanx of the left ring finger.", "S62.635A"),
        ("Assessment: left hemiparesis after a stroke in 2020.", "I69.354"),
        ("Assessment: migraines.", "G43.909"),
        ("Assessment: migraine prevention.", "G43.909"),
        ("Assessment: a 3-day-old with jaundice.", "P59.9"),
        ("CC: left ankle pain.\nAssessment: ankle sprain.", "S93.402A"),
        ("Mr. Parkinson is a 60-year-old man.\nAssessment: gout.", "M10.9"),
    ],
)
def test_a_visit(starter, text, codes):
    result = starter(text)
    assert (result["setting"], claim(result), result["main"][0]["code"]) == (
        "outpatient",
        codes.split(),
        codes.split()[0],
    )


@pytest.mark.parametrize(
    ("assessment", "codes"),
    [
        ("Constipation. Start a laxative.", "K59.00"),
        ("Heartburn. Try antacids.", "R12"),
        ("Laxative abuse.", "F55.2"),
        ("Rectal cancer, colostomy in place.", "C20 Z93.3"),
        ("Colostomy malfunction.", "K94.03"),
        ("Her colostomy is leaking.", "K94.03"),
        ("Dialysis catheter in place.", "Z99.2"),
        ("Intermittent fever.", "R50.9"),
        ("Cough, possible pneumonia. Asthma.", "J45.909 R05.9"),
        ("Asthma, with cough.", "J45.909"),
        ("Chronic obstructive pulmonary disease with acute exacerbation. Gout.", "J44.1 M10.9"),
        ("Acute duodenal ulcer with hemorrhage. The bleeding duodenal ulcer was clipped.", "K26.0"),
        ("Gout. Fall risk: low.", "M10.9"),
        ("Gout. Fall risk is low.", "M10.9"),
        ("Fall risk: high.", "Z91.81"),
        ("Fall risk, low back pain.", "M54.50 Z91.81"),
        ("Asthma. Try an inhalant.", "J45.909"),
        ("Inhalant use.", "F18.90"),
        ("Type 2 DM with peripheral neuropathy.", "E11.42"),
        ("Type 2 DM with neuropathy.", "E11.40"),
        ("6 weeks s/p ORIF left distal radius fracture, healing well.", "S52.502D"),
        ("S/p left distal radius fracture years ago, healed.", "Z87.81"),
        ("Gout.\nImmunizations: flu shot given today.", "M10.9 Z23"),
        ("Gout.\nImmunizations: flu shot given by her pharmacy, reviewed today.", "M10.9"),
    ],
)
def test_nothing_is_coded_that_the_note_does_not_say(starter, assessment, codes):
    assert sorted(claim(starter(f"Assessment: {assessment}"))) == codes.split()


def test_the_stay_in_which_a_fracture_is_repaired_is_its_initial_encounter(starter):
    text = "Hospital course: Admitted with a left distal radius fracture. 2 days s/p ORIF left distal radius fracture."
    assert claim(starter(text, setting="inpatient")) == ["S52.502A"]


PNEUMONIA = "\nHospital course: Admitted for pneumonia, treated with ceftriaxone.\nDischarge diagnoses: Pneumonia."


@pytest.mark.parametrize(
    ("text", "main", "has", "lacks"),
    [
        (
            "Discharge diagnoses: 1. Hypertension 2. Cellulitis.\nHospital course: Admitted with cellulitis.",
            "L03",
            "I10",
            "",
        ),
        (f"Past medical history: Metastatic lung cancer on chemotherapy.{PNEUMONIA}", "J18", "", "Z85 Z51"),
        (f"Past medical history: Lung cancer with liver metastases.{PNEUMONIA}", "J18", "C34.90", "Z85"),
        (f"Past medical history: Colon cancer without metastases, resected.{PNEUMONIA}", "J18", "", "C18"),
        ("Hospital course: Admitted for appendectomy.\nDischarge diagnoses: Acute appendicitis.", "K35", "", "Z90"),
        ("Hospital course: She delivered triplets.\nDischarge diagnoses: Triplet pregnancy.", "O30", "Z37.51", "Z37.0"),
        ("Newborn girl, born at home and admitted an hour later.", "Z38.1", "", "Z38.0"),
        ("Preterm infant born at 30 weeks. Birth weight 1,400 g.", "Z38.00", "P07.15 P07.33", ""),
        ("Preterm infant born at 35 weeks. Birth weight 2.6 kg.", "Z38.00", "P07.38", "P07.1"),
    ],
)
def test_a_stay(starter, text, main, has, lacks):
    result = starter(text, setting="inpatient")
    assert result["main"][0]["code"].startswith(main)
    assert set(has.split()) <= set(claim(result))
    assert not [code for code in claim(result) if code.startswith(tuple(lacks.split()))]


def test_a_stay_is_known_by_its_headings(starter):
    text = "Discharge diagnosis: probable pneumonia."
    assert [
        (result["setting"], claim(result)) for result in starter([text, {"text": text, "setting": "outpatient"}])
    ] == [
        ("inpatient", ["J18.9"]),
        ("outpatient", []),
    ]


def test_a_combination_shows_its_parts_and_what_it_replaced(starter):
    text = "Assessment: hypertension. Heart failure."
    entries = {entry["code"]: entry for entry in starter(text, top_k=10)["codes"]}
    assert {span["text"].lower() for span in entries["I11.0"]["evidence"]} >= {"hypertension", "heart failure"}
    assert (entries["I10"]["suggested"], entries["I10"]["reasons"][-1]["rule"]) == (False, "I.C.9.a.1")
    assert "systolic or diastolic" in entries["I50.9"]["question"]["text"]

    model = starter.model
    probabilities = model(**model.processor(text=text)).logits[0].sigmoid()
    for code in ("I11.0", "I10"):
        assert probabilities[model.config.label2id[code]].item() == pytest.approx(
            entries[code]["probability"], abs=1e-5
        )


@pytest.mark.parametrize("seed", range(60))
def test_a_suggested_list_is_billable_and_passes_the_check(starter, seed):
    generator = random.Random(seed)
    common = [wording for wording in read_wordings() if wording.tier < 3]
    letter = generator.choice(common).code.text[0]  # relatives are the likeliest to clash
    chosen = generator.sample(common, 4) + generator.choices(
        [each for each in common if each.code.text[0] == letter], k=5
    )
    patient = f"{generator.randint(1, 90)}-year-old {generator.choice(['female', 'male'])}."
    text = "\n".join([patient, "Assessment:", *(f"- {generator.choice(each.names)}" for each in chosen)])
    options = {"setting": generator.choice(["inpatient", "outpatient"]), "date": "2026-06-01"}

    result = starter(text, **options)
    codes = claim(result)
    assert all(starter.model.catalog.is_complete(Code.parse(code, "icd10cm")) for code in codes)
    checked = check(starter, text, codes, result["main"][0]["code"] if result["main"] else None, **options)
    assert [entry["code"] for entry in checked["assigned"] if entry["verdict"] != "supported"] == []
    assert (checked["excludes"], checked["missing"]) == ([], [])
    assert checked.get("main", {"allowed": True})["allowed"]
