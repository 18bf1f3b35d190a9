"""A stoma, a device, a remedy or a rated risk is no harm until the note says so (I.B.16, I.A.19).

Its name alone is close to the titles of its complications and of its abuse, so the linker may take it for one.
"""

from ..scoring.note_scores import Finding, Reason
from ..text.phrases import folded
from .claim import Claim
from .code_sets import CodeSet, CodeTable, cm
from .wording import after, around, find, phrases, says

_COMPLICATIONS = CodeSet("J95.0 K94 N99.5 T82-T85")
_STATUS_OF = CodeTable({"J95.0": "Z93.0", "K94.0": "Z93.3", "K94.1": "Z93.2", "K94.2": "Z93.1", "N99.51": "Z93.50"})
_DEVICE_WORDS = frozenset(
    folded(
        """colostomy ileostomy enterostomy gastrostomy tracheostomy cystostomy urostomy nephrostomy ostomy stoma peg
        catheter tube line port stent shunt graft implant implants prosthesis device pump mesh valve pacemaker lead
        dialysis hemodialysis peritoneal urinary foley suprapubic central venous vascular cardiac end loop in place"""
    )
)
_TROUBLE = phrases(
    """complication, complications, malfunction, malfunctioning, dysfunction, failure, failed, problem, problems, leak,
    leaks, leaking, leakage, blocked, blockage, clogged, clotted, obstructed, obstruction, occluded, occlusion,
    dislodged, displaced, fell out, pulled out, prolapse, prolapsed, retracted, retraction, stenosis, stricture,
    necrosis, infected, infection, bleeding, hemorrhage, broken, high output, poor flow"""
)
_REMEDY_ABUSE = CodeSet("F18.9 F55")
_MISUSE = phrases(
    """abuse, abuses, abused, abusing, misuse, misuses, misusing, overuse, overuses, overusing, excessive, habit,
    dependence, dependent, addiction, addicted, purging, use disorder, inhalant use, huffs, huffing, sniffs, sniffing"""
)
_RISKS = CodeSet("Z91.81 Z91.89")
_SLIGHT = phrases("low, minimal, none, no, negative")
_RATING_WITHIN = 2  # words: "fall risk is low"
_WITHIN = 6  # words on either side
_NO_COMPLICATION = Reason("I.B.16", "The note names a stoma or a device, and no complication of it.")
_NO_ABUSE = Reason("I.A.19", "The note names a remedy, and no abuse of it.")
_NO_RISK = Reason("I.A.19", "The note rates this risk as low.")


def hold_back_unstated_harm(claim: Claim) -> None:
    for code in claim.documented_in(_COMPLICATIONS):
        evidence = claim.evidence_for(code)
        if evidence and all(_names_only_a_device(claim, finding) for finding in evidence):
            if status := _STATUS_OF.get(code):
                claim.replace([code], cm(status), _NO_COMPLICATION)
            claim.hold_back(code, _NO_COMPLICATION)
    for code in claim.documented_in(_REMEDY_ABUSE):
        evidence = claim.evidence_for(code)
        if evidence and not any(says(claim, _MISUSE, around(claim, each.words, _WITHIN)) for each in evidence):
            claim.hold_back(code, _NO_ABUSE)
    for code in claim.documented_in(_RISKS):
        evidence = claim.evidence_for(code)
        if evidence and all(_is_rated_low(claim, finding) for finding in evidence):
            claim.hold_back(code, _NO_RISK)


def _is_rated_low(claim: Claim, finding: Finding) -> bool:
    """The rating ends its clause, or it would be of something else: "fall risk, low back pain"."""
    text = claim.note.words
    ratings = find(claim, _SLIGHT, after(claim, finding.words, _RATING_WITHIN))
    return text.words[finding.words[-1]] == "risk" and any(text.breaks[places.stop] for places, _ in ratings)


def _names_only_a_device(claim: Claim, finding: Finding) -> bool:
    words = claim.note.words.words
    is_device = all(words[place] in _DEVICE_WORDS for place in finding.words)
    return is_device and not says(claim, _TROUBLE, around(claim, finding.words, _WITHIN))
