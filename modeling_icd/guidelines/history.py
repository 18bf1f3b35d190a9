"""What is over has a history code (I.C.21.c.4). A history or a status counts where it bears on today's care (IV.J)."""

from ..codes.code import Code
from ..scoring.note_scores import Finding, Reason
from ..text.flags import HISTORICAL
from ..text.section_kinds import Section
from ..text.setting import Setting
from .claim import PLAUSIBLE, Claim
from .code_sets import PRIMARY_CANCERS, CodeSet, CodeTable, cm
from .sequelae import code_sequelae
from .unstated_harm import hold_back_unstated_harm
from .wording import after, before, has, phrases, says

HISTORY_OF = CodeTable({
    "C00-C14": "Z85.819", "C15": "Z85.01", "C16": "Z85.028", "C17": "Z85.068", "C18": "Z85.038", "C19-C21": "Z85.048",
    "C22": "Z85.05", "C23 C24": "Z85.09", "C25": "Z85.07", "C32": "Z85.21", "C34": "Z85.118", "C37": "Z85.238",
    "C40 C41": "Z85.830", "C43": "Z85.820", "C44": "Z85.828", "C49": "Z85.831", "C4A": "Z85.821", "C50": "Z85.3",
    "C51 C52 C57": "Z85.44", "C53": "Z85.41", "C54 C55": "Z85.42", "C56": "Z85.43", "C60": "Z85.49", "C61": "Z85.46",
    "C62": "Z85.47", "C64": "Z85.528", "C65": "Z85.53", "C66": "Z85.54", "C67": "Z85.51", "C69": "Z85.840",
    "C71": "Z85.841", "C73": "Z85.850", "C74": "Z85.858", "C80.1": "Z85.9", "C81": "Z85.71", "C82-C86": "Z85.72",
    "C90": "Z85.79", "C91-C95": "Z85.6", "D03": "Z86.006", "D04": "Z86.007", "D05": "Z86.000", "D06": "Z86.001",
    "D12": "Z86.0101", "K63.5": "Z86.0100", "D32 D33": "Z86.011",
    "A15": "Z86.11", "A80": "Z86.12", "B50-B54": "Z86.13", "A49.02 B95.62": "Z86.14", "U07.1": "Z86.16",
    "E10.621 E11.621": "Z86.31", "O24.4": "Z86.32", "F17": "Z87.891",
    "G45.9 I63": "Z86.73", "I21": "I25.2", "I26": "Z86.711", "I80": "Z86.72", "I82": "Z86.718", "I46": "Z86.74",
    "K25-K27": "Z87.11", "M80": "Z87.310", "M84.3": "Z87.312", "N20": "Z87.442", "N87": "Z87.410", "O60": "Z87.51",
    "S06": "Z87.820", "T14.91": "Z91.51", "T78.0 T78.2": "Z87.892",
})  # fmt: skip
# These are so often in a patient's past that a stay does not report them for being mentioned.
_MINOR_HISTORY_OF = CodeTable({
    "J12-J18": "Z87.01", "N10 N30.0 N39.0": "Z87.440", "S02 S12 S22 S32 S42 S52 S62 S72 S82 S92": "Z87.81",
})  # fmt: skip
# Histories and statuses, and the conditions whose care they affect. The guidelines give no list, so this is our own.
_BEARS_ON = CodeTable(
    {
        "I25.2 Z95.1 Z95.5 Z98.61": CodeSet("I20-I25 I50 R07 Z01.81"),
        "Z95.0 Z95.81": CodeSet("I42 I44-I50 R00 R55"),
        "Z95.2-Z95.4": CodeSet("I05-I08 I33-I39 I48 I50"),
        "Z86.71": CodeSet("D68 I26 I80-I82 I87.0 R06.0 R07"),
        "Z86.73": CodeSet("G45 I48 I63 I65"),
        "Z85": CodeSet("C77-C79 Z08"),
        "Z85.82 Z86.006 Z86.007": CodeSet("C43 C44 D22 D48.5 L57.0 Z08 Z12.83"),
        "Z86.010": CodeSet("D12 K63.5 Z09 Z12.11"),
        "Z87.01": CodeSet("J12-J18 J69"),
        "Z87.11": CodeSet("K92.0-K92.2 R10.13"),
        "Z87.31 Z87.81": CodeSet("M80 M81 M85.8"),
        "Z87.440": CodeSet("N10-N12 N30 N39.0 R30"),
        "Z87.442": CodeSet("N13 N20-N23 R10 R31"),
        "Z87.820": CodeSet("F07.81 G40 G44.3"),
        "Z87.891": CodeSet("C34 J43 J44 R91 Z12.2"),
        "Z89": CodeSet("E10.5 E10.62 E11.5 E11.62 G54.6 I70.2 L97"),
        "Z90.1": CodeSet("C50 I97.2 Z85.3"),
        "Z90.5": CodeSet("C64 N18 Z85.52"),
        "Z90.7": CodeSet("C53-C56 C61 C62 Z85.4"),
        "Z91.51": CodeSet("F31-F33 R45.851"),
        "Z93.2 Z93.3": CodeSet("C18-C20 K50 K51 K56"),
        "Z94.0": CodeSet("N17-N19 Z48.22"),
        "Z94.4": CodeSet("K70-K76 Z48.23"),
        "Z96.1 Z98.4": CodeSet("H25-H28 H35 H40 H43"),
        "Z96.6": CodeSet("T84 Z47"),
        "Z98.84": CodeSet("D50 D51 E53 E55 E66"),
        "Z99.2": CodeSet("N18.6"),
        "Z99.81": CodeSet("I27 J43 J44 J84 J96"),
        "Z56.0 Z59.00": CodeSet("F10-F48"),
    }
)
_HISTORY_AND_STATUS = CodeSet("I25.2 Z56 Z59 Z85-Z99")
_LEFT_BY_SURGERY = CodeSet("Z89 Z90 Z93-Z96 Z98")
_OPERATED = phrases("admitted for, underwent, taken for, taken to ... for")
_EARLIER = phrases("previously, had, prior, previous, s p, status post, history, after, following, with")
_OPERATION_WITHIN = 5  # words
_SPREAD = phrases("metastases, metastasis, mets")
_CLEARED = phrases("resected, resection, removed, remission, ned, cured, no evidence, resolved")
_HAS_SPREAD = Reason("I.C.2.m", "A cancer that has spread is current, unless the note says that it is gone.")
_IS_OVER = Reason("I.C.21.c.4", "The condition is over, so it has a history code.")


def code_history_and_status(claim: Claim) -> None:
    code_sequelae(claim)
    hold_back_unstated_harm(claim)
    still_has = {HISTORY_OF.get(code) or _MINOR_HISTORY_OF.get(code) for code in claim.reported()}
    _code_what_is_over(claim, still_has)
    for code in claim.documented_in(_HISTORY_AND_STATUS):
        if _is_from_this_stay(claim, code):
            claim.hold_back(code, Reason("I.C.21.c.3", "This was done in this stay, so it is no status yet."))
        elif any(each.section is Section.DIAGNOSES for each in claim.evidence_for(code)):
            claim.combine([code], code, Reason("I.C.21.c.3", "The clinician lists this status as a diagnosis."))
        elif code.text not in still_has and (affected := _affected_by(claim, code)):
            logit = min(claim.logit(affected), claim.support(code))
            claim.add(code, logit, Reason("IV.J", f"It bears on the care of {affected}."), [])
    if claim.reported_in(CodeSet("I69")):
        claim.hold_back(cm("Z86.73"), Reason("I.C.9.d.3", "The stroke left a deficit, which has a sequela code."))


def _is_from_this_stay(claim: Claim, status: Code) -> bool:
    """Whether the note tells of the operation that leaves this status as something that was done now."""
    evidence = claim.evidence_for(status)
    if claim.setting is not Setting.INPATIENT or status not in _LEFT_BY_SURGERY:
        return False
    if any(each.section is Section.PAST_HISTORY for each in evidence):
        return False
    leading = [before(claim, each.words, _OPERATION_WITHIN) for each in evidence]
    return any(has(claim, _OPERATED, places) and not has(claim, _EARLIER, places) for places in leading)


def _code_what_is_over(claim: Claim, still_has: set[str | None]) -> None:
    """`still_has` holds the history codes of the conditions that are reported as current."""
    for finding in claim.findings_in(CodeSet("A-U"), HISTORICAL):
        text = HISTORY_OF.get(finding.code) or _MINOR_HISTORY_OF.get(finding.code)
        if text is None or text in still_has:
            continue
        is_in_stay = claim.setting is Setting.INPATIENT
        if _has_spread(claim, finding):
            claim.hold_back(cm(text), _HAS_SPREAD)
            if is_in_stay:
                claim.add(finding.code, min(finding.logit, PLAUSIBLE), _HAS_SPREAD, [finding._replace(flags=0)])
            continue
        is_assessed = claim.is_assessed(finding.words[0])
        if finding.code in _MINOR_HISTORY_OF:
            counts = is_assessed and finding.section in (Section.ASSESSMENT, Section.NONE) and not is_in_stay
        else:
            counts = is_assessed or is_in_stay
        if counts or _affected_by(claim, cm(text)):
            claim.add(cm(text), min(finding.logit, PLAUSIBLE), _IS_OVER, [finding])


def _has_spread(claim: Claim, finding: Finding) -> bool:
    """A cancer with metastases is not over for standing under past history, unless the note says that it is."""
    if finding.code not in PRIMARY_CANCERS:
        return False
    near = range(finding.words.start, after(claim, finding.words).stop)
    return says(claim, _SPREAD, near) and not has(claim, _CLEARED, near)


def _affected_by(claim: Claim, history: Code) -> Code | None:
    return next((code for conditions in _BEARS_ON.all(history) for code in claim.reported_in(conditions)), None)
