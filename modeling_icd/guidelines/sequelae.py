"""After the acute phase: a stroke's lasting deficits (I.C.9.d), COVID-19's (I.C.1.g.1.m), and an injury's aftercare."""

from ..linking.composition import INITIAL, SEQUELA, SUBSEQUENT, Details
from ..scoring.note_scores import Reason
from ..text.flags import HISTORICAL
from ..text.setting import Setting
from .claim import LIKELY, Claim
from .code_sets import CodeSet, CodeTable, cm
from .symptom_table import SYMPTOMS
from .wording import around, asserted, find, has, in_clause, phrases, phrases_by_meaning, says

_STROKES = CodeSet("I60-I63")
_SEQUELAE_OF = CodeTable(
    {"I60 I69.0": "I69.0", "I61 I69.1": "I69.1", "I62 I69.2": "I69.2", "I63 I69.3 Z86.73": "I69.3"}
)
# How the sequela's code ends
_DEFICITS = CodeTable({
    "R41.3": "11", "R41.89 G31.84": "19", "R47.01": "20", "R47.02": "21", "R47.1 R47.81": "22", "G83.2": "39",
    "G83.1": "49", "G81": "59", "R48.2": "90", "R13.1": "91", "R29.810": "92", "R27.0": "93",
})  # fmt: skip
_LONG_AGO = phrases("residual, old, prior, previous, remote, sequela, late effect, years ago")
_WEAK_SIDES = phrases_by_meaning(
    {"G81.91": "right sided, right side, r sided", "G81.94": "left sided, left side, l sided"}
)
_SIDE_WITHIN = 4  # words
# By the seventh character, which for the last three is that of a closed fracture
_COURSES = phrases_by_meaning(
    {
        SEQUELA: "sequela, sequelae, late effect, late effects",
        "G": "delayed healing, delayed union",
        "K": "nonunion, non union",
        "P": "malunion",
    }
)
_HEALING = phrases("healing, uniting, weeks s p, weeks status post, days s p, days status post")
_HEALED = phrases("healed, united, resolved, years, remote")
_AFTERCARE = CodeSet("Z47.89 Z48.0 Z48.89 Z09")
_INJURIES = CodeSet("S T20-T28")


def code_sequelae(claim: Claim) -> None:
    _code_weakness_of_one_side(claim)
    _code_old_stroke(claim)
    _code_post_covid_symptoms(claim)
    _code_healing_injuries(claim)
    _code_aftercare_of_injuries(claim)
    _code_course_of_injuries(claim)


def _code_weakness_of_one_side(claim: Claim) -> None:
    reason = Reason("I.C.9.d", "Weakness of one side from a stroke is hemiparesis.")
    for weakness in claim.findings_in(CodeSet("R53.1")) if not claim.reported_in(CodeSet("G81 I69")) else ():
        beside = claim.findings_at(around(claim, weakness.words))
        if claim.is_assessed(weakness.words[0]) and any(each.code in _SEQUELAE_OF for each in beside):
            for places, text in find(claim, _WEAK_SIDES, around(claim, weakness.words, _SIDE_WITHIN)):
                claim.add(cm(text), LIKELY, reason, [weakness, claim.finding_from(cm(text), places, LIKELY)])
                claim.hold_back(weakness.code, reason)


def _code_old_stroke(claim: Claim) -> None:
    old = [*claim.findings_in(_STROKES, HISTORICAL), *claim.findings_in(CodeSet("I69.0-I69.3 Z86.73"))]
    current = claim.findings_in(_STROKES)
    dated = [each for each in current if _is_long_ago(claim, each.words)]
    if len(dated) < len(current) and claim.setting is Setting.INPATIENT:
        return  # a deficit may be the new stroke's
    if not (old := old + dated):
        return
    stroke = min(old, key=lambda each: each.code.text)  # a hemorrhage is named as such, and "stroke" may mean any kind
    reason = Reason("I.C.9.d.1", "A deficit that remains from an earlier stroke has a sequela code.")
    for deficit in claim.reported():
        sequela = cm(f"{_SEQUELAE_OF.get(stroke.code)}{_DEFICITS.get(deficit)}")
        if deficit in _DEFICITS and deficit in claim.catalog and sequela in claim.catalog:
            side = claim.composer.title(deficit).side
            claim.replace([deficit], claim.composer.compose(sequela, Details(side=side))[0], reason, [stroke])
    reason = Reason("I.C.9.d", "The stroke is not a current one.")
    for finding in dated:
        if claim.is_reported(finding.code):
            claim.add(cm("Z86.73"), min(claim.logit(finding.code), LIKELY), reason, [finding])
            claim.hold_back(finding.code, reason)


def _is_long_ago(claim: Claim, places: range) -> bool:
    near = around(claim, places, 3)
    has_year = "<year>" in claim.note.words.keys[near.start : near.stop] and claim.setting is not Setting.INPATIENT
    return has_year or has(claim, _LONG_AGO, range(near.start, places.stop))


def _code_post_covid_symptoms(claim: Claim) -> None:
    reason = Reason("I.C.1.g.1.m", "What COVID-19 left behind is coded, and then U09.9.")
    for code in claim.reported_in(CodeSet("U09.9")):
        for finding in claim.evidence_for(code):
            for other in claim.findings_at(around(claim, finding.words)):
                if other.code in SYMPTOMS and not other.flags and other.logit >= claim.threshold:
                    claim.combine([code, other.code], other.code, reason)


def _code_healing_injuries(claim: Claim) -> None:
    """The words "status post" put an injury in the past, but one that is still healing is not history."""
    if claim.setting is Setting.INPATIENT:  # the operation may be of this stay, whose treatment is still active
        return
    reason = Reason("I.C.19.a", "The injury is still healing, so this is a subsequent encounter for it.")
    for finding in claim.findings_in(_INJURIES, HISTORICAL):
        near = around(claim, finding.words)
        is_healing = says(claim, _HEALING, near) and not has(claim, _HEALED, near)
        if is_healing and claim.is_assessed(finding.words[0]) and finding.code.text.endswith((INITIAL, SUBSEQUENT)):
            code = cm(finding.code.text[:-1] + SUBSEQUENT)
            claim.add(code, min(finding.logit, LIKELY), reason, [finding._replace(flags=0)])


def _code_aftercare_of_injuries(claim: Claim) -> None:
    aftercare = claim.reported_in(_AFTERCARE)
    reason = Reason("I.C.19.c.1", "An injury's aftercare has the injury's own code, for a subsequent encounter.")
    for injury in claim.reported_in(_INJURIES) if aftercare else ():
        if injury.text.endswith(INITIAL):
            claim.replace([injury], cm(injury.text[:-1] + SUBSEQUENT), reason)
        for code in aftercare:
            claim.hold_back(code, reason)


def _code_course_of_injuries(claim: Claim) -> None:
    reason = Reason("I.C.19.a", "The seventh character tells how the injury has healed, or that it left a sequela.")
    for finding in [*claim.findings_in(_INJURIES), *claim.findings_in(_INJURIES, HISTORICAL)]:
        if not claim.is_assessed(finding.words[0]) or not finding.code.text.endswith((INITIAL, SUBSEQUENT)):
            continue
        for _, character in asserted(claim, _COURSES, in_clause(claim, finding.words)):
            if claim.add(cm(finding.code.text[:-1] + character), min(finding.logit, LIKELY), reason, [finding]):
                claim.hold_back(finding.code, reason)
