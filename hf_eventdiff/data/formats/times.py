"""The times of an event log, in the spellings that people and spreadsheets use."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from decimal import Decimal
from typing import Any, NamedTuple

from dateutil import parser

from ...errors import InputError

_NUMBER = re.compile(r"[-+]?\d+(?:[.,]\d+)?")
_YEAR_LAST = re.compile(r"(?<![\d:./-])(\d{1,2})([./-]) ?(\d{1,2})\2 ?(\d{4}|\d{2})(?![\d:])")
_DOTTED_CLOCK = re.compile(r"(?<=\d{4}-\d\d-\d\d[ T])(\d{1,2})\.(\d\d)(?:\.(\d\d))?$")
_OPTIONS = "Pass --day-first or --month-first, or write dates as 2024-02-01."


class Time(NamedTuple):
    """Values of one kind can be compared. The kind is worded for messages."""

    kind: str
    value: Any


def read_times(cells: Sequence[tuple[str, str]], day_first: bool | None) -> list[Time]:
    """Read a whole column of `(place, text)`, since one date can settle the order of day and month for all."""
    if day_first is None:
        day_first = _find_day_first(cells)
    times: dict[str, Time] = {}
    for place, text in cells:
        if text not in times:
            try:
                times[text] = _parse(text, day_first)
            except (ValueError, ArithmeticError):
                order = f" with the {'day' if day_first else 'month'} first" if _YEAR_LAST.search(text) else ""
                raise InputError(
                    f"{place}: cannot read {text!r:.80} as a time{order}. "
                    "Write it as 2024-02-01 09:30, or as a number."
                ) from None
    return [times[text] for _, text in cells]


def _find_day_first(cells: Sequence[tuple[str, str]]) -> bool:
    proofs: dict[bool, tuple[str, str]] = {}
    doubt = None
    for place, text in cells:
        if match := _YEAR_LAST.search(text):
            first, second = int(match[1]), int(match[3])
            if match[2] == "-" and len(match[4]) == 2:
                raise InputError(f"{place}: {text!r} is ambiguous: the year could be first or last. {_OPTIONS}")
            if (first > 12) != (second > 12):
                proofs.setdefault(first > 12, (place, text))
            elif first != second and first <= 12:
                doubt = doubt or (place, text)
    if len(proofs) == 2:
        raise InputError(
            f"{proofs[True][0]}: {proofs[True][1]!r} has the day first, but {proofs[False][1]!r} "
            f"({proofs[False][0]}) has the month first. Write the dates in one way."
        )
    if doubt and not proofs:
        raise InputError(f"{doubt[0]}: day and month are ambiguous in {doubt[1]!r}. {_OPTIONS}")
    return True in proofs


def _parse(text: str, day_first: bool) -> Time:
    if _NUMBER.fullmatch(text):
        return Time("a number", Decimal(text.replace(",", ".")))

    def year_first(match: re.Match) -> str:
        day, month = (match[1], match[3]) if day_first else (match[3], match[1])
        year = int(match[4]) if len(match[4]) == 4 else datetime.strptime(match[4], "%y").year
        # dateutil would swap a month of 13 with the day, against what the user said.
        return datetime(year, int(month), int(day)).date().isoformat()

    text = _YEAR_LAST.sub(year_first, text, count=1)
    text = _DOTTED_CLOCK.sub(lambda match: ":".join(filter(None, match.groups())), text)
    with suppress(ValueError):
        return _dated(datetime.fromisoformat(text))

    zones = []

    def zone(name: str | None, offset: int | None) -> int | None:
        zones.append(name)
        return offset

    # What the text leaves out comes from the default, and so differs between the two.
    first, second = (parser.parse(text, default=datetime(*day), tzinfos=zone) for day in ((2000, 1, 1), (2004, 3, 3)))
    first.utcoffset()  # Refuses a zone such as +25:00 here, and not when times are compared.
    if first.date() == second.date():
        # A name such as CST stands for several zones, so it can only be compared with itself.
        return Time(f"a date in {zones[0]}", first) if zones and zones[0] and not first.tzinfo else _dated(first)
    if (first.year, first.month, first.day, second.month, second.day) == (2000, 1, 1, 3, 3) and second.year == 2004:
        return Time(f"a time of day{' with a zone' if first.tzinfo else ''}", first)
    raise ValueError(text)


def _dated(moment: datetime) -> Time:
    return Time(f"a date {'with' if moment.tzinfo else 'without'} a time zone", moment)
