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


def hold_out(records: Sequence[Record], share: float, seed: int) -> tuple[list[int], list[int]]:
    """The positions of training and of validation records, with about `share` of them in the second.

    Each part gets at least one coded note.
    """
    groups = patient_groups(records)
    random.Random(seed).shuffle(groups)
    coded = [group for group in groups if any(records[row].codes and records[row].text.strip() for row in group)]
    if len(coded) < 2:
        raise InputError(
            "the coded notes are all of one patient or one text, so none can be held out; give --validation"
        )
    kept = max(coded, key=len)
    held = set(next(group for group in coded if group is not kept))
    for group in groups:
        if group is not kept and len(held) + len(group) / 2 <= share * len(records):
            held.update(group)
    return [row for row in range(len(records)) if row not in held], sorted(held)
