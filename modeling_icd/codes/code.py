"""One type for a code of any ICD system: its spelling, its parents and its chapter."""

import re
from collections.abc import Container, Sequence
from enum import StrEnum
from functools import lru_cache
from typing import NamedTuple

from ..errors import InputError
from .chapters import ICD9_DIAGNOSIS_CHAPTERS, ICD9_PROCEDURE_CHAPTERS, ICD10_CHAPTERS


class System(StrEnum):
    ICD10 = "icd10"  # diagnoses of any national edition, from a user's table
    ICD10WHO = "icd10who"
    ICD10CM = "icd10cm"
    ICD10PCS = "icd10pcs"
    ICD9CM = "icd9cm"  # volumes 1 and 2: diagnoses
    ICD9PROC = "icd9proc"  # volume 3: procedures

    @property
    def is_procedure(self) -> bool:
        return self in (System.ICD10PCS, System.ICD9PROC)


# Each pattern captures the category and the rest. The dot is optional, but must be in its place.
_SPELLING = {
    # Denmark writes a D before each diagnosis. France fills an empty place with +, as in R53.+0 and C16.9+0.
    System.ICD10: re.compile(r"D?([A-Z][0-9][0-9A-Z])\.?([0-9A-Z]{0,4}|[0-9]{0,2}\+{1,2}[0-9]{1,2})"),
    System.ICD10WHO: re.compile(r"([A-Z][0-9]{2})\.?([0-9]{0,2})"),
    System.ICD10CM: re.compile(r"([A-Z][0-9][0-9A-Z]|QA[0-9])\.?([0-9A-Z]{0,4})"),
    System.ICD10PCS: re.compile(r"([0-9BCDFGHX][0-9A-HJ-NP-Z]{2})([0-9A-HJ-NP-Z]{0,4})"),
    System.ICD9CM: re.compile(r"([0-9]{3}|V[0-9]{2}|E[0-9]{3}(?=\.?[0-9]?$))\.?([0-9]{0,2})"),
    System.ICD9PROC: re.compile(r"([0-9]{2})\.?([0-9]{0,2})"),
}
_EXAMPLE = {System.ICD10PCS: "0DTJ4ZZ", System.ICD9CM: "038.9", System.ICD9PROC: "01.17"}
_MARKS = " \t\u00a0†‡+*!-"  # dagger (also typed +), asterisk, the German optional-code mark, "more follows"
# Germany adds the side (R, L, B) and the certainty (G, V, Z, A) to a code, in either order, with or without spaces.
_GERMAN_LETTERS = r"(?:[RLB] ?[GVZA]?|[GVZA] ?[RLB]?)"
_SPACED_LETTERS = re.compile(rf"[{re.escape(_MARKS)}]+{_GERMAN_LETTERS}$")
_JOINED_LETTERS = re.compile(rf"(?P<code>[A-Z][0-9]{{2}}(?:\.[0-9]{{1,2}})?)\.?(?P<letters>{_GERMAN_LETTERS})")
_CHAPTERS = {System.ICD9CM: ICD9_DIAGNOSIS_CHAPTERS, System.ICD9PROC: ICD9_PROCEDURE_CHAPTERS}
_LONGEST_QUOTED = 12  # a longer value may be a note that slipped into the codes column, and no error may repeat it


class Code(NamedTuple):
    """A code in its system. `text` is upper case and dotted; make one from users' spelling with `parse`.

    >>> Code.parse("e1121†", "icd10cm").parent.text
    'E11.2'
    >>> Code.parse("4019", "icd9cm") == Code.parse("4019", "icd9proc")
    False
    """

    system: System
    text: str

    def __str__(self) -> str:
        return self.text

    @classmethod
    def parse(cls, spelling: str, system: System | str) -> Code:
        return cls.resolve(spelling, [System(system)])

    @classmethod
    def resolve(
        cls, spelling: str, systems: Sequence[System], known: Container[Code] = (), literal: bool = False
    ) -> Code:
        """Read a code of one of `systems`. Where the spelling fits several, just one may be `known`.

        Args:
            literal: A letter at the end is always a part of the code, as in the table that defines the codes.
        """
        fits = [code for system in systems if (code := cls.read(spelling, system))]
        if not literal:
            fits = [code._without_german_letters(known) for code in fits]
        if not fits:
            examples = " or ".join(_EXAMPLE.get(system, "E11.9") for system in systems)
            looks_like_code = len(spelling) <= _LONGEST_QUOTED and re.search(r"\d", spelling)
            shown = repr(spelling) if looks_like_code else "a value"
            raise InputError(f"{shown} is not a code of {' or '.join(systems)}; write codes like {examples}")
        if len(fits) == 1:
            return fits[0]
        known_fits = [code for code in fits if code in known]
        if len(known_fits) == 1:
            return known_fits[0]
        readings = " or ".join(f"{code.system} {code}" for code in fits)
        remedy = "write the dot, or keep procedures apart in a procedure_codes column"
        raise InputError(f"{spelling!r} could be {readings}; {remedy}")

    @classmethod
    def read(cls, spelling: str, system: System) -> Code | None:
        """The code, or None where the spelling is not of this system."""
        text = spelling.upper().strip(_MARKS)
        if system in (System.ICD9CM, System.ICD9PROC) and re.fullmatch(r"[0-9]+\.[0-9]+", text):
            # The dot shows where leading zeros were lost: 38.9 is 038.9. Without it they cannot be restored.
            category, rest = text.split(".")
            text = f"{category.zfill(3 if system is System.ICD9CM else 2)}.{rest}"
        if system is System.ICD10:
            text = _SPACED_LETTERS.sub("", text)
        if not (match := _SPELLING[system].fullmatch(text)):
            return None
        category, rest = match.groups()
        return cls(system, f"{category}.{rest}" if rest and system is not System.ICD10PCS else category + rest)

    def _without_german_letters(self, known: Container[Code]) -> Code:
        """M16.1 for M16.1L. In Sweden and Denmark a last letter belongs to the code, so the catalog decides. Where it
        has neither form, only left and right are taken off."""
        match = _JOINED_LETTERS.fullmatch(self.text) if self.system is System.ICD10 else None
        if match is None or self in known:
            return self
        bare = Code(self.system, match["code"])
        names_a_side = "L" in match["letters"] or "R" in match["letters"]
        return bare if bare in known or names_a_side else self

    @property
    def category(self) -> Code:
        """The top of this code's family: E11 for E11.21."""
        return _category(self)

    def cut(self, level: int | None) -> Code:
        """At 3 characters a code is its category, whatever that one's length, and at 4 it has one more."""
        if level is None:
            return self
        length = len(self.category.text) + level - 3
        if level > 3 and self.system is not System.ICD10PCS:
            length += len(".")
        return Code(self.system, self.text[:length].rstrip("+."))

    @property
    def can_be_main(self) -> bool:
        """A procedure cannot be a main diagnosis, and nor can an external cause."""
        external_cause_letters = "E" if self.system is System.ICD9CM else "VWXY"
        return not self.system.is_procedure and self.text[0] not in external_cause_letters

    @property
    def parent(self) -> Code | None:
        """The code one level up, or None for a category. The placeholders X and + are no level."""
        is_category = len(self.text) <= len("0DT") if self.system is System.ICD10PCS else "." not in self.text
        if is_category:
            return None
        text = self.text[:-1]
        if len(self.text) == len("W19.XXXA"):
            text = text[:4] + text[4:].rstrip("X")
        return Code(self.system, text.rstrip("+."))

    @property
    def ancestors(self) -> list[Code]:
        """Parents up to the category, nearest first."""
        parent = self.parent
        return [parent, *parent.ancestors] if parent else []

    @property
    def chapter(self) -> str:
        """The chapter's number: Roman for diagnoses, Arabic for ICD-9 procedures. ICD-10-PCS gives its section."""
        if self.system is System.ICD10PCS:
            return self.text[0]
        return _CHAPTERS.get(self.system, ICD10_CHAPTERS).of(self.category.text)

    def is_between(self, first: str, last: str) -> bool:
        """Whether the code is in a range such as I20-I25, which takes in all that is beneath its last code."""
        return first <= self.text and self.text[: len(last)] <= last

    def is_complete(self, subdivided: Container[Code]) -> bool:
        """Whether the code is valid as it stands, given the codes that an edition divides (`Catalog.subdivided`)."""
        shortest = {System.ICD10PCS: len("0DTJ4ZZ"), System.ICD9PROC: len("01.1")}.get(self.system, 0)
        return len(self.text) >= shortest and self not in subdivided


@lru_cache(maxsize=2**17)  # linking asks for it thousands of times in a note
def _category(code: Code) -> Code:
    return Code(code.system, code.text[:3] if code.system is System.ICD10PCS else code.text.partition(".")[0])
