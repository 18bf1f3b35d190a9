"""Dates as hospitals' files spell them."""

import re
from collections.abc import Iterable
from datetime import date

from modeling_icd.errors import InputError

_TIME = r"(?:[T ,]+\d\d?[:.]\d\d.*)?"
_YEAR_FIRST = re.compile(rf"(\d{{4}})(?:[-/.] ?(\d\d?)(?:[-/.] ?(\d\d?)\.?)?|(\d\d)(\d\d)){_TIME}")
_YEAR_LAST = re.compile(rf"(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{{4}}|\d\d){_TIME}")
_NAMED = re.compile(
    rf"(?:(\d\d?)[-. ]+([a-z]{{3}})[a-z]*|([a-z]{{3}})[a-z]*[. ]+(\d\d?))[-., ]+(\d{{4}}|\d\d){_TIME}", re.IGNORECASE
)
_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]


def _month(spelling: str, day_first: bool) -> str | None:
    if match := _YEAR_FIRST.fullmatch(spelling):
        year, month, day = match[1], match[2] or match[4], match[3] or match[5] or "1"
    elif match := _YEAR_LAST.fullmatch(spelling):
        year, (day, month) = match[4], (match[1], match[3]) if day_first or match[2] == "." else (match[3], match[1])
    elif (match := _NAMED.fullmatch(spelling)) and (name := (match[2] or match[3]).lower()) in _MONTHS:
        year, month, day = match[5], str(_MONTHS.index(name) + 1), match[1] or match[4]
    else:
        return None
    century = 0 if len(year) == 4 else 2000 if int(year) < 69 else 1900  # as POSIX reads two digits
    try:
        return date(century + int(year), int(month), int(day)).isoformat()[:7]
    except ValueError:
        return None


def months_of(spellings: Iterable[str], order: str | None = None) -> dict[str, str]:
    """Each date's month, such as 2026-03. Whether 03/04/2026 is in March is settled by `order`, `dmy` or `mdy`, or by
    the other dates, and is never guessed. With dots, the day comes first."""
    spellings = set(spellings)
    readings = [
        {spelling: _month(spelling, day_first) for spelling in spellings}
        for day_first in {"dmy": [True], "mdy": [False]}.get(order or "", [True, False])
    ]
    whole = [
        {spelling: month for spelling, month in reading.items() if month}
        for reading in readings
        if all(reading.values())
    ]
    if not whole:
        unread = sum(not any(reading[spelling] for reading in readings) for spelling in spellings)
        problem = (
            f"{unread} of the dates cannot be read" if unread else "some dates have the day first, and others the month"
        )
        raise InputError(f"{problem}; write them like 2026-03-31")
    if whole[0] != whole[-1]:
        raise InputError("the dates could have the day or the month first; say which with --date-order dmy or mdy")
    return whole[0]
