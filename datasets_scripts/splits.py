"""Dividing records so that no patient, and no copy of a note, lands in two parts."""

import random
from collections import Counter
from collections.abc import Mapping, Sequence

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


def stratified_split(records: Sequence[Record], shares: Mapping[str, float], seed: int) -> list[str]:
    """A part for each record. Patients with the rarest codes are placed first, each in the part that most lacks its
    rarest code: iterative stratification (Sechidis et al. 2011), with whole patients."""
    totals = Counter(code for record in records for code in record.codes)
    groups = patient_groups(records)
    random.Random(seed).shuffle(groups)
    held = [Counter(code for row in group for code in records[row].codes) for group in groups]
    wanted = {part: {code: share * total for code, total in totals.items()} for part, share in shares.items()}
    room, parts = {part: share * len(records) for part, share in shares.items()}, [""] * len(records)
    rarest = [min(codes, key=lambda code: (totals[code], code), default=None) for codes in held]
    for number in sorted(
        range(len(groups)), key=lambda n: (totals[code], code) if (code := rarest[n]) else (len(records) + 1,)
    ):
        code = rarest[number]
        open_parts = [part for part in shares if room[part] > 0] or list(shares)
        part = max(
            open_parts,
            key=lambda part: (round((wanted[part][code] if code else room[part]) / shares[part], 6), room[part]),
        )
        room[part] -= len(groups[number])
        for each, count in held[number].items():
            wanted[part][each] -= count
        for row in groups[number]:
            parts[row] = part
    return parts
