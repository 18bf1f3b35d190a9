"""A symptom that is routinely a part of a reported diagnosis is not coded (I.B.5). Any other is (I.B.4, I.B.6)."""

from functools import lru_cache

from ..codes.code import Code
from ..codes.course import is_sequela
from ..scoring.note_scores import Reason
from ..text.flags import UNCERTAIN
from ..text.section_kinds import Section
from ..text.setting import Setting
from ..text.words import Break
from .claim import LIKELY, PLAUSIBLE, Claim
from .code_sets import ANY_CODE, DIAGNOSES, CodeSet, cm
from .drug_effects import ADVERSE, intent_of
from .symptom_table import ARTHRITIS, BELONGS_TO, JOINT_SYMPTOMS, REGIONS, SYMPTOMS
from .wording import CAUSED_BY, after, around, find

_MUSCULOSKELETAL = CodeSet("M")
_SITE_WORDS = frozenset().union(*(region.title_words for region in REGIONS))
# The tabular list asks for a second code for these, whatever their cause.
_CODED_BESIDE_CAUSE = CodeSet("R13.1 R18 R29.7 R33 R40.2 R45.85 R47 R57 R64 R65 R09.02")
_URINARY_TRACT = CodeSet("R35.0 R35.1 R39.1")
_CUE_WITHIN = 3  # words after the symptom
_CAUSE_WITHIN = 4  # words after the cue


def hold_back_symptoms(claim: Claim) -> None:
    _code_listed_symptoms(claim)
    reported = claim.reported_in(ANY_CODE)
    # An adverse effect is reported by its nature, which is often a symptom (I.C.19.e.5.a).
    adverse = (code for code in reported if intent_of(code) == ADVERSE)
    effects = {finding.code for code in adverse for finding in claim.evidence_for(code)}
    for symptom in reported:
        if symptom in effects or not (symptom in SYMPTOMS or _diagnoses_of(symptom)):
            continue
        if symptom in _URINARY_TRACT and claim.is_reported(cm("N40.1")):  # its note asks for their codes
            continue
        if _has_only_a_possible_cause(claim, symptom):
            continue
        causes = (code for code in reported if explains(claim, code, symptom) and claim.is_reported(code))
        if cause := next(causes, None) or _stated_cause(claim, symptom):
            claim.hold_back(symptom, Reason("I.B.5", f"It is a part of {cause}, which is reported."))


def _has_only_a_possible_cause(claim: Claim, symptom: Code) -> bool:
    """In "cough, possible pneumonia", the cough stands for that problem, whatever else is reported (IV.H)."""
    if claim.setting is not Setting.OUTPATIENT:
        return False
    assessed = (finding for finding in claim.evidence_for(symptom) if claim.is_assessed(finding.words.start))
    for finding in assessed:
        beside = claim.findings_at(around(claim, finding.words))
        causes = [each for each in beside if explains(claim, each.code, symptom)]
        if causes and all(each.flags == UNCERTAIN and not claim.is_reported(each.code) for each in causes):
            return True
    return False


def _code_listed_symptoms(claim: Claim) -> None:
    """One that the assessment lists as a problem of its own, in a clause that has nothing else."""
    reason = Reason("I.B.6", "The clinician lists this symptom as a problem.")
    words = claim.note.words
    for finding in claim.findings_in(SYMPTOMS):
        first, end = finding.words.start, finding.words.stop
        stands_alone = words.breaks[first] is Break.SENTENCE and (end == len(words) or words.breaks[end])
        if stands_alone and finding.logit >= LIKELY and finding.section in (Section.ASSESSMENT, Section.DIAGNOSES):
            claim.add(finding.code, PLAUSIBLE, reason, [finding])


def explains(claim: Claim, diagnosis: Code, symptom: Code) -> bool:
    if diagnosis == symptom or is_sequela(diagnosis):
        return False  # a sequela is reported by its nature, which is often a symptom (I.B.10)
    if any(diagnosis in diagnoses for diagnoses in _diagnoses_of(symptom)):
        return True
    return symptom in _MUSCULOSKELETAL and diagnosis not in SYMPTOMS and _is_of_same_part(claim, diagnosis, symptom)


@lru_cache(maxsize=2**14)
def _diagnoses_of(symptom: Code) -> list[CodeSet]:
    return [diagnoses for symptoms, diagnoses in BELONGS_TO if symptom in symptoms]


def _is_of_same_part(claim: Claim, diagnosis: Code, symptom: Code) -> bool:
    title = claim.composer.title(diagnosis)
    if {title.side, claim.composer.title(symptom).side} == {"left", "right"}:
        return False
    sites = _SITE_WORDS.intersection(title.words) if diagnosis in _MUSCULOSKELETAL else frozenset()
    if symptom in JOINT_SYMPTOMS and diagnosis in ARTHRITIS and (not sites or symptom.text[-1] == "0"):
        return True
    regions = (region for region in REGIONS if symptom in region.symptoms)
    return any(diagnosis in region.diagnoses or sites & region.title_words for region in regions)


def _stated_cause(claim: Claim, symptom: Code) -> Code | None:
    """The reported diagnosis that the note says it is due to."""
    if symptom not in SYMPTOMS or symptom in _CODED_BESIDE_CAUSE:
        return None
    for finding in claim.evidence_for(symptom):
        for cue, _ in find(claim, CAUSED_BY, after(claim, finding.words, _CUE_WITHIN)):
            for cause in claim.findings_at(after(claim, cue, _CAUSE_WITHIN)):
                if (
                    not cause.flags
                    and cause.code in DIAGNOSES
                    and cause.code not in SYMPTOMS
                    and claim.is_reported(cause.code)
                ):
                    return cause.code
    return None
