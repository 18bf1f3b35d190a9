"""Whether the first span shown for a code is one that a coder marked."""

from collections.abc import Hashable, Mapping, Sequence

from .arrays import ratio
from .classification import PrecisionRecall

Span = tuple[int, int]


def evidence_scores(
    marked: Mapping[Hashable, Sequence[Span]], shown: Mapping[Hashable, Span], slack: int = 10
) -> PrecisionRecall:
    """Micro scores over keys such as (note, code). A shown span is right if it contains a marked one, with at most
    `slack` characters more on each side."""
    right = sum(
        any(0 <= first - start <= slack and 0 <= end - last <= slack for first, last in marked.get(key, ()))
        for key, (start, end) in shown.items()
    )
    scores = ratio(right, len(shown)), ratio(right, len(marked)), ratio(2 * right, len(shown) + len(marked))
    return PrecisionRecall(*map(float, scores))
