"""Each condition is reported once, by the most specific code that the note supports (I.B.2, I.B.12, I.B.13)."""

from collections import defaultdict

from ..codes.code import Code
from ..linking.composition import INITIAL
from ..scoring.note_scores import Reason
from .claim import Claim
from .code_sets import ANY_CODE, CodeSet, cm
from .symptom_table import SYMPTOMS
from .wording import around, find, phrases_by_meaning

# Unspecified codes, and the more specific ones of the same condition that their titles do not show.
_ROWS = {
    "A04.8": "B96.81",
    "A41.9": "A02.1 A40 A41 B37.7",
    "A49.9 B99.9": "A B0-B8 J00-J22 L00-L08 N10 N30 N39.0",
    "B34.9": "A08 B00-B33 J00-J12 J20 J21 U07.1",
    "C80.1": "C00-C76 C7A C81-C96",
    "C79.9 C80.0": "C77 C78 C79.0-C79.8",
    "D49": "C D0-D3",
    "D64.9": "D46 D50-D63",
    "N28.9": "E08.2 E09.2 E10.2 E11.2 E13.2 I12 I13 N00-N08",
    "E03.9": "E89.0",
    "E07.9": "E00-E06",
    "E11.9": "E08-E10 O24.4",
    "E13.9": "E08-E11",
    "E21.3": "E21.0-E21.2 N25.81",
    "E46": "E40-E44",
    "E66.3": "E66.0 E66.2 E66.8 E66.9",
    "E78.5": "E78.0-E78.4",
    "F03": "F01 F02",
    "F17.200": "F17.21-F17.29",
    "Z72.0": "F17",
    "F10.1 F10.9": "F10.2",
    "F10.9": "F10.1",
    "F11.1 F11.9": "F11.2",
    "F32.9 F32.A": "F25 F31 F32.0-F32.8 F33 F43.21 F43.23 F53.0",
    "F32.A": "F32.9 F34.1",
    "F39": "F30-F34",
    "F41.9": "F40 F41 F43.22 F43.23",
    "F29": "F20-F25",
    "G47.00": "F51.0",
    "G62.9": "E08.4 E09.4 E10.4 E11.4 E13.4 G60-G63",
    "G93.40": "G92 G93.41 K76.82",
    "H26.9": "H25 H26 H28 E10.36 E11.36",
    "H35.00": "E10.3 E11.3 H35.03",
    "H66.9": "H65 H66.0-H66.4",
    "H91.9": "H90 H91.0-H91.8",
    "I10": "I11-I13 I15",
    "I20.0": "I21 I22",
    "I20.9 I24.9": "I21 I22 I25.11",
    "I25.9": "I25.1",
    "I38": "I33",
    "I42.9": "I25.5",
    "I49.9": "I44 I47 I48",
    "I51.9": "I05-I13 I20-I25 I30-I50",
    "I63.9": "I63.0-I63.8",
    "I67.9": "I60-I63",
    "I73.9": "I70.2 E10.5 E11.5",
    "I74.9": "I63 I26",
    "I82.90": "I82.4 I82.6",
    "J02.9": "J03",
    "J06.9": "J00-J05 J09-J11 U07.1",
    "J11": "J09 J10",
    "J18": "J09.X1 J10.0 J11.0 J12-J17 J69 J95.851",
    "J22 J98.8 J98.9": "J09-J21 J40-J47",
    "J31.0": "J30",
    "J32.9": "J01",
    "J40": "J20 J41-J44",
    "J96.9": "J80 J96.0-J96.2",
    "K37": "K35 K36",
    "K46": "K40-K45",
    "K52.9": "A00-A09 K50 K51",
    "K74.60": "K70.3 K74.3-K74.5",
    "K75.9 K76.9": "B15-B19 K70-K74 K75.8 K76.0",
    "K76.0": "K70.0 K75.81",
    "K81": "K80.0 K80.1 K80.4 K80.6",
    "K92.2": "K92.0 K92.1 K25.0 K25.4 K26.0 K26.4 K57.31 I85.01 I85.11",
    "L08.9": "L01-L03",
    "L30.9": "L20-L28",
    "L25.9": "L23 L24",
    "M06.9": "M05",
    "M10.9": "M1A",
    "M13.9 M13.80 M12.9 M19.90": "L40.5 M00-M11 M15-M18 M19.0-M19.2 M1A",
    "M25.50": "M25.51-M25.59",
    "M54.10": "M47.2 M50.1 M51.1",
    "M77.9": "M65.4 M75.2 M75.3 M76 M77.0-M77.5",
    "M79.609": "M79.601-M79.606 M79.62-M79.67",
    "M81": "M80",
    "N12": "N10 N11 N13.6",
    "N20.9": "N13.2",
    "N20.0": "N13.2",
    "N39.0": "N10-N12 N13.6 N30 N34 O23",
    "R06.00": "R06.01-R06.09",
    "R07.9": "R07.1 R07.2 R07.8",
    "S09.90": "S00-S08",
    "T07 T14.8 T14.90": "S",
    "T78.40": "J30 L23 L27 L50.0 T63 T78.0-T78.3 T88.6",
    "T88.7": "T36-T50",
    "Z71.9": "A-T",
}
# A peptic ulcer that is "chronic or unspecified" gives way to the acute one with the same complications.
_ROWS |= {f"{site}.{4 + kind}": f"{site}.{kind}" for site in ("K25", "K26", "K27", "K28") for kind in range(3)}
_ROWS |= {f"{kind}.40": f"{kind}.42" for kind in ("E08", "E09", "E10", "E11", "E13")}  # neuropathy, to polyneuropathy
_GIVES_WAY_TO = [(CodeSet(general), CodeSet(specific)) for general, specific in _ROWS.items()]
_SURE_LINK = 1.0  # a logit
_SUBSTANCE_USE = CodeSet("F10-F16 F18 F19")
_GRADES = phrases_by_meaning({"1": "mild", "2": "moderate, severe"})
_INJURIES = CodeSet("S")
_UNSPECIFIED_INJURY = "9"  # as the third character: S89 is "other and unspecified injuries of lower leg"
# In these, relatives are different facts about the patient, however alike their titles are.
_EACH_ON_ITS_OWN = CodeSet("Z00-Z79 Z88-Z92")


def keep_most_specific(claim: Claim) -> None:
    _grade_use_disorders(claim)
    _join_sides(claim)
    by_category = defaultdict(list)
    for code in claim.documented_in(ANY_CODE):
        by_category[code.category].append(code)
    for code in claim.reported_in(ANY_CODE):
        if code not in _EACH_ON_ITS_OWN:
            _give_way_in_category(claim, code, by_category[code.category])
    for general, specific in _GIVES_WAY_TO:
        for code in claim.reported_in(general):
            _give_way(claim, code, [other for other in claim.reported_in(specific) if other not in general])
    injuries = claim.reported_in(_INJURIES)
    for code in injuries:
        if code.text[2] == _UNSPECIFIED_INJURY and code.text[4:5] == "9":
            same_part = (other for other in injuries if other.text[:2] == code.text[:2] and other.text[2] != "9")
            _give_way(claim, code, list(same_part))


def _grade_use_disorders(claim: Claim) -> None:
    """The tabular list includes a mild use disorder under abuse, and a moderate or severe one under dependence."""
    reason = Reason("I.C.5.b", "The severity of the use disorder decides between abuse and dependence.")
    for code in claim.reported_in(_SUBSTANCE_USE):
        grades = (
            grade
            for each in claim.evidence_for(code)
            for _, grade in find(claim, _GRADES, around(claim, each.words, 2))
        )
        if code.text[4:5] == "9" and (grade := next(grades, None)):
            claim.replace([code], cm(code.text[:4] + grade + code.text[5:]), reason)


def _join_sides(claim: Claim) -> None:
    """Right and left are one code where the classification has one for both."""
    composer = claim.composer
    for code in claim.reported_in(ANY_CODE):
        if composer.title(code).side != "right" or composer.is_episode(code):
            continue
        condition = composer.condition(code)
        left, both = composer.sided(condition, "left"), composer.sided(condition, "bilateral")
        if left and both and claim.is_reported(left):
            claim.replace(
                [code, left], both, Reason("I.B.13", "Both sides are affected, and there is one code for both.")
            )


def _give_way_in_category(claim: Claim, code: Code, relatives: list[Code]) -> None:
    better = [other for other in relatives if other not in claim.held_back and says_more(claim, other, code)]
    # A doubtful match must not overrule what the clinician wrote as the diagnosis.
    better = [other for other in better if claim.link_logit(other) >= min(claim.link_logit(code), _SURE_LINK)]
    reported = [other for other in better if claim.is_reported(other)]
    if reported or (_is_whole_category(claim, code) and not better):
        sure = [other for other in relatives if other != code and claim.link_logit(other) >= _SURE_LINK]
        _give_way(claim, code, reported or [other for other in sure if claim.is_reported(other)])
        return
    # The assessment often says "the fracture" of what an earlier part of the note describes in full.
    fullest = [one for one in better if not any(says_more(claim, other, one) for other in better)]
    if len(fullest) == 1 and (code not in SYMPTOMS or _is_only_sided(claim, fullest[0], code)):
        reason = Reason("I.B.2", f"Another part of the note gives the detail for {fullest[0]}.")
        if claim.combine([code, fullest[0]], fullest[0], reason):
            claim.hold_back(code, reason)


def _give_way(claim: Claim, code: Code, better: list[Code]) -> None:
    if not better:
        return
    reason = Reason("I.B.2", f"{better[0]} is the more specific code for the same condition.")
    if len(better) == 1 and better[0].category == code.category:
        claim.replace([code], better[0], reason)
    else:
        claim.hold_back(code, reason)


def _is_whole_category(claim: Claim, code: Code) -> bool:
    """Such as I50.9, "heart failure, unspecified"."""
    return code.text[3:] == ".9" and claim.composer.title(code).is_unspecified


def _is_only_sided(claim: Claim, specific: Code, general: Code) -> bool:
    return claim.composer.condition(specific) == claim.composer.condition(general)


def says_more(claim: Claim, specific: Code, general: Code) -> bool:
    """Whether one code of a category says all that another does, and more."""
    composer = claim.composer
    if specific == general:
        return False
    if specific.text[:-1] == general.text[:-1] and composer.is_episode(general):
        return general.text[-1] == INITIAL  # which is the default
    title, specific_title = composer.title(general), composer.title(specific)
    if title.side is not None and specific_title.side not in (title.side, "bilateral"):
        return False
    if _is_only_sided(claim, specific, general):
        return specific_title.side not in (None, title.side)
    if title.is_other and not title.is_unspecified:
        return False
    needs = composer.needs(general) - composer.default_words
    specific_needs = composer.needs(specific) - composer.default_words
    if needs == specific_needs:
        return title.is_unspecified and not specific_title.is_unspecified
    return needs < specific_needs
