"""Visits that are for no illness: a routine examination, screening, vaccination or chemotherapy (I.C.21.c)."""

import re

from ..scoring.note_scores import Reason
from ..text.flags import HISTORICAL, NEGATED, PAST
from ..text.section_kinds import Section
from ..text.setting import Setting
from .claim import LIKELY, PLAUSIBLE, Claim
from .code_sets import CodeSet, cm
from .wording import after, around, asserted, find, flags_of, has, phrases, phrases_by_meaning, says

_REASONS = phrases_by_meaning(
    {
        ("Z00.00", "I.C.21.c.13"): """annual physical, annual exam, wellness visit, routine adult exam,
            routine adult physical, routine physical, yearly physical, preventive visit""",
        ("Z00.129", "I.C.21.c.13"): "well child",
        ("Z12.11", "I.C.21.c.5"): """colon cancer screening, colorectal cancer screening, screening colonoscopy,
            screening for colon cancer""",
        ("Z12.31", "I.C.21.c.5"): "breast cancer screening, screening mammogram",
        ("Z12.4", "I.C.21.c.5"): "cervical cancer screening",
        ("Z12.5", "I.C.21.c.5"): "prostate cancer screening",
        ("Z12.2", "I.C.21.c.5"): "lung cancer screening",
        ("Z01.419", "I.C.21.c.13"): "well woman, annual gynecologic exam, annual gyn exam",
    }
)
_VACCINES = phrases("""vaccine, vaccines, vaccination, vaccinations, vaccinated, immunization, immunizations, booster,
    tdap, flu shot, tetanus shot, shingrix, prevnar, gardasil""")
_GIVEN = phrases("given, gave, administered, today, updated")
# What it takes in a list of earlier vaccines
_GIVEN_TODAY = phrases("given today, administered today, given this visit, given at this visit")
_VACCINES_WITHIN = 7  # words
_CAME_FOR = phrases("""admitted for, admission for, here for, here today for, encounter for, presents for, seen for,
    presenting for, presents today for, returns for, visit for""")
_THERAPIES = phrases_by_meaning(
    {
        "Z51.11": "chemotherapy, chemo, folfox, folfiri, folfirinox, r chop, carboplatin, cisplatin, paclitaxel",
        "Z51.12": "immunotherapy, pembrolizumab, keytruda, nivolumab, opdivo",
        "Z51.0": "radiation therapy, radiotherapy, radiation treatment, external beam",
    }
)
# The visit is then for something else than giving the therapy.
_NOT_FOR_THERAPY = phrases("""after, following, from, due, induced, related, on, during, while, discussion, discuss,
    consult, consultation, consideration, planning, teaching, follow, evaluation, brachytherapy""")
_SURGERY = re.compile(r".+ectomy|resection|surgery|excision|debulking")
_THERAPY_WITHIN = 7  # words
_ROUTINE_VISITS = CodeSet("Z00.0 Z00.1 Z01.41 Z01.81 Z11-Z13")
_AFTER_SURGERY = phrases("""post op visit, postop visit, postoperative visit, post op check, postop check,
    postoperative follow up, post op follow up, weeks status post, weeks s p, weeks post op, aftercare""")
_SURVEILLANCE = phrases("surveillance")
_BACKGROUND = (Section.PAST_HISTORY, Section.SOCIAL_HISTORY, Section.FAMILY_HISTORY, Section.MEDICATIONS)
_WITH_FINDINGS = {"Z00.00": "Z00.01", "Z00.129": "Z00.121", "Z01.419": "Z01.411"}
_NEWLY_FOUND = phrases("new, newly, finding, found, discovered, noted today, incidental")
_NEW_WITHIN = 3  # words
_NOT_TODAY = phrases("""up to date, utd,
    declined, declines, refused, deferred, not, discussed, recommended, ago, next, last, return, due""")


def code_reason_for_visit(claim: Claim) -> None:
    _code_stated_reasons(claim)
    _code_opening_reason(claim)
    _code_aftercare_of_joint(claim)
    _code_vaccination(claim)
    _code_cancer_visit(claim)
    _code_abnormal_findings(claim)
    if claim.is_reported(cm("Z12.31")):
        claim.hold_back(cm("Z12.39"), Reason("I.C.21.c.5", "Z12.31 reports this screening."))


def _code_abnormal_findings(claim: Claim) -> None:
    """An examination that turns up a new condition has a code of its own. A known one does not count."""
    for plain, with_findings in _WITH_FINDINGS.items():
        if claim.is_reported(cm(with_findings)) and not claim.reported_in(CodeSet("A-R")):
            claim.replace([cm(with_findings)], cm(plain), Reason("I.C.21.c.13", "No abnormal finding is reported."))
    examinations = [text for text in _WITH_FINDINGS if claim.is_reported(cm(text))]
    for code in claim.reported_in(CodeSet("A-R")) if examinations else ():
        if any(has(claim, _NEWLY_FOUND, around(claim, each.words, _NEW_WITHIN)) for each in claim.evidence_for(code)):
            reason = Reason("I.C.21.c.13", f"The examination found something new: {code}.")
            claim.replace([cm(examinations[0])], cm(_WITH_FINDINGS[examinations[0]]), reason)
            return


def _code_stated_reasons(claim: Claim) -> None:
    for places, (text, rule) in find(claim, _REASONS):
        if flags_of(claim, places) & (NEGATED | HISTORICAL) or has(claim, _NOT_TODAY, around(claim, places)):
            continue
        linked = [each.code for each in claim.findings_at(places) if each.code.category == cm(text).category]
        code = linked[0] if linked else cm(text)
        is_second_examination = text.startswith("Z00") and claim.reported_in(CodeSet("Z00"))
        if claim.setting is Setting.OUTPATIENT and claim.is_assessed(places[0]) and not is_second_examination:
            claim.add_from(code, places, LIKELY, Reason(rule, "It is a reason for the encounter."))


def _code_opening_reason(claim: Claim) -> None:
    """The assessment of a routine visit seldom repeats what the visit was for."""
    reason = Reason("IV.G", "The note gives it as the reason for the visit.")
    for finding in claim.findings_in(_ROUTINE_VISITS) if claim.setting is Setting.OUTPATIENT else ():
        is_in_title = claim.note.words.sentences[finding.words[0]] == 0
        is_reason = is_in_title or finding.section is Section.COMPLAINT
        if is_reason and finding.logit > 0 and not claim.reported_in(CodeSet(finding.code.text[:5])):
            claim.add(finding.code, PLAUSIBLE, reason, [finding])


def _code_aftercare_of_joint(claim: Claim) -> None:
    if claim.setting is not Setting.OUTPATIENT or claim.reported_in(CodeSet("T84")):
        return
    reason = Reason("I.C.21.c.7", "The visit is aftercare for a joint replacement.")
    for joint in claim.reported_in(CodeSet("Z96.6"))[:1]:
        vaguer = claim.reported_in(CodeSet("Z09 Z47.89 Z48.89"))
        if (vaguer or says(claim, _AFTER_SURGERY)) and claim.combine([joint], cm("Z47.1"), reason):
            for code in vaguer:
                claim.hold_back(code, reason)


def _code_vaccination(claim: Claim) -> None:
    for places, _ in find(claim, _VACCINES):
        near = around(claim, places, _VACCINES_WITHIN)
        if flags_of(claim, places) & (NEGATED | HISTORICAL | PAST):
            continue
        given = _GIVEN_TODAY if claim.note.sections[places[0]] in _BACKGROUND else _GIVEN
        if has(claim, given, near) and not has(claim, _NOT_TODAY, near):
            claim.add_from(cm("Z23"), places, LIKELY, Reason("I.C.21.c.2", "A vaccine was given."))


def _code_cancer_visit(claim: Claim) -> None:
    """A visit to give chemotherapy, immunotherapy or radiation, or to watch for a cancer that is gone."""
    for code in claim.reported_in(CodeSet("Z51.0 Z51.1")):
        if all(each.section in _BACKGROUND for each in claim.evidence_for(code)):
            claim.hold_back(code, Reason("I.C.2.e.2", "The patient has this therapy, but did not come for it."))
    if not claim.documented_in(CodeSet("C D0")):
        for places, _ in asserted(claim, _SURVEILLANCE) if claim.reported_in(CodeSet("Z85")) else ():
            if has(claim, _CAME_FOR, around(claim, places, 4)) or claim.reported() == claim.reported_in(CodeSet("Z")):
                claim.add_from(cm("Z08"), places, PLAUSIBLE, Reason("I.C.21.c.8", "It is a follow-up after treatment."))
        return
    for cue, _ in asserted(claim, _CAME_FOR):
        reach = after(claim, cue, _THERAPY_WITHIN)
        if any(_SURGERY.fullmatch(claim.note.words.words[place]) for place in reach):
            for code in claim.reported_in(CodeSet("Z51.0 Z51.1")):
                claim.hold_back(code, Reason("I.C.2.e.1", "A stay for surgery is coded by the cancer itself."))
            return
        for places, text in asserted(claim, _THERAPIES, reach):
            if not has(claim, _NOT_FOR_THERAPY, range(cue.stop, after(claim, places, 1).stop)):
                claim.add_from(cm(text), places, LIKELY, Reason("I.C.2.e.2", "The encounter is for this therapy."))
