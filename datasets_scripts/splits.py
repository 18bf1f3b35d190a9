"""Dividing records so that no patient, and no copy of a note, lands in two parts."""

import random
from collections.abc import Sequence

from modeling_icd.errors import InputError

from .records import Record


def patient_groups(records: Sequence[Record]) -> list[list[int]]:
    """Positions of the records that belong together: those linked by a patient or by the same text."""
    leader = list(range(len(records)))

    def find(position: int) -> int:
        while leader[position] != position:
            leader[position] = leader[leader[position]]
            position = leader[position]
        return position

    first: dict[tuple[str, str], int] = {}
    for position, record in enumerate(records):
        for kind, key in (("patient", record.patient_id), ("text", record.text.strip())):
            if key:
                leader[find(position)] = find(first.setdefault((kind, key), position))
    groups: dict[int, list[int]] = {}
    for position in range(len(records)):
        groups.setdefault(find(position), []).append(position)
    return list(groups.values())


def assign_folds(records: Sequence[Record], folds: int, seed: int) -> list[int]:
    """A fold for each record. Folds are as even as whole patients allow, and fold 0 is never empty."""
    groups = patient_groups(records)
    random.Random(seed).shuffle(groups)
    assigned, sizes = [0] * len(records), [0] * folds
    for group in groups:
        fold = sizes.index(min(sizes))
        sizes[fold] += len(group)
        for position in group:
            assigned[position] = fold
    return assigned


def hold_out(records: Sequence[Record], share: float, seed: int) -> tuple[list[Record], list[Record]]:
    """Split into training and validation records, with about `share` of them in the second."""
    folds = assign_folds(records, max(2, round(1 / share)), seed)
    training = [record for record, fold in zip(records, folds, strict=True) if fold]
    if not training:
        raise InputError("the records are all of one patient or one note, so none can be held out; give --validation")
    return training, [record for record, fold in zip(records, folds, strict=True) if not fold]
