"""From probabilities to a list that a coder could sign: no code with its ancestor, none that contradict."""

from collections.abc import Sequence
from typing import Any

from .codes import Code

Evidence = Sequence[dict[str, Any]]


def consistent(codes: Sequence[Code], evidence: Sequence[Evidence]) -> list[bool]:
    """For codes above the threshold, best first: whether each can stand beside the better ones that do."""
    kept: list[int] = []
    for row, code in enumerate(codes):
        if not any(_related(code, codes[other]) or _contradict(code, evidence[row], codes[other], evidence[other]) for other in kept):
            kept.append(row)
    return [row in kept for row in range(len(codes))]


def _related(one: Code, other: Code) -> bool:
    return one in other.ancestors or other in one.ancestors


def _contradict(one: Code, spans: Evidence, other: Code, other_spans: Evidence) -> bool:
    """Two readings of the same words: of one category, where one's words hold the other's ("with" and "without
    complications"), or of one chapter, on the very same words (type 1 and type 2). One phrase can rightly give several
    procedures, such as one for each side, so they clash only where they differ in approach, device or qualifier."""
    if one.system != other.system or not spans or not other_spans:
        return False
    (start, end), (other_start, other_end) = ((span["start"], span["end"]) for span in (spans[0], other_spans[0]))
    nested = (start <= other_start and other_end <= end) or (other_start <= start and end <= other_end)
    if one.system.is_procedure:
        return nested and one.text[:4] == other.text[:4]
    same = (start, end) == (other_start, other_end)
    return (nested and one.category == other.category) or (same and one.chapter == other.chapter)
