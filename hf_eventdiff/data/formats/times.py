"""The times of an event log, in the spellings that people and spreadsheets use."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import datetime, timedelta, timezone
from datetime import time as time_of_day
from decimal import Decimal
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

from dateutil import parser

from ...errors import InputError

_NUMBER = re.compile(r"[-+]?(?:\d+(?:[.,]\d+)?(?:e[-+]\d{1,2})?|\d{1,3}(?:[., ']\d{3})+(?:[.,]\d+)?)")
_MAYBE_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_YEAR_LAST = re.compile(r"(?<![\d:./-])(\d{1,2})([./-]) ?(\d{1,2})\2 ?(\d{4}|\d{2})(?![\d:]|(?:\.\d+)? [AP]M)")
_DOTTED_CLOCK = re.compile(r"(?<=\d{4}-\d\d-\d\d[ T])(\d{1,2})\.(\d\d)(?:\.(\d\d))?(?=$| [A-Za-z])")
_ORACLE_CLOCK = re.compile(r"(?<= )(\d\d)\.(\d\d)\.(?=\d\d(?:\.\d+)? [AP]M)")
_PLAIN_NUMBER = re.compile(r"\d+(?:\.\d+)?")
_DAY_CLOCK_ZONE = re.compile(
    r"^([^:\n]+)[ \t](\d\d?:\d\d(?::[\d.]+)?(?: ?[APap][Mm])?)( [A-Z]{3,4}| ?[+-]\d\d:?\d\d|)$", re.MULTILINE
)
_ELAPSED = re.compile(r"(\d{1,6}):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?")
# dateutil reads GMT+1 as POSIX does, an hour behind. Browsers, and people, mean an hour ahead.
_NAMED_OFFSET = re.compile(r"(?:GMT|UTC) ?([+-]\d\d?(?::?\d\d)?)(?: \(.*\))?")
_REGION = re.compile(r"[ \[]([A-Z][a-z]+/[A-Za-z_/-]+)\]?$")
_AMERICAN_ZONES = {"EST": -5, "EDT": -4, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7, "AKST": -9, "AKDT": -8}
_EUROPEAN_ZONES = {"WET": 0, "WEST": 1, "BST": 1, "CET": 1, "CEST": 2, "MEZ": 1, "MESZ": 2, "EET": 2, "EEST": 3}
_EASTERN_ZONES = {"JST": 9, "ACST": 9.5, "ACDT": 10.5, "AEST": 10, "AEDT": 11, "NZST": 12, "NZDT": 13}
_ZONE_HOURS: dict[str, float] = {**_AMERICAN_ZONES, **_EUROPEAN_ZONES, **_EASTERN_ZONES}
_OPTIONS = "Pass --day-first or --month-first, or write dates as 2024-02-01."
_WITH_ZONE, _WITHOUT_ZONE = "a date with a time zone", "a date without a time zone"

Place = Callable[[str], str]


class Time(NamedTuple):
    """Values of one kind can be compared. The kind is worded for messages."""

    kind: str
    value: Any


def read_time_column(
    texts: Sequence[str], place: Place, day_first: bool | None, is_typed: bool
) -> tuple[list[str], list[Any]]:
    """The kind and the value of each one-line text, as `read_times` finds them. An empty one has the value `None`."""
    filled = list(filter(None, texts))
    try:
        kinds, values = _read_uniform(filled, day_first, is_typed)
    except ValueError:
        times = read_times(filled, place, day_first, is_typed)
        kinds, values = [times[text].kind for text in filled], [times[text].value for text in filled]
    if len(filled) == len(texts):
        return kinds, values
    next_kind, next_value = iter(kinds).__next__, iter(values).__next__
    return [next_kind() if text else "" for text in texts], [next_value() if text else None for text in texts]


def _read_uniform(texts: Sequence[str], day_first: bool | None, is_typed: bool) -> tuple[list[str], list[Any]]:
    """A quick way through the usual columns. Any other raises a `ValueError`."""
    # ISO 8601 shows in the marks between the numbers.
    if {text[4:14:3] for text in texts} <= {"--", "-- :", "--T:", "--\t:"}:
        with suppress(ValueError):
            moments = list(map(datetime.fromisoformat, texts))
            return [_WITH_ZONE if moment.tzinfo else _WITHOUT_ZONE for moment in moments], moments
    if all(map(_PLAIN_NUMBER.fullmatch, texts)) and (is_typed or _find_decimal_mark(texts, str) == "."):
        return ["a number"] * len(texts), list(map(Decimal, texts))

    # A day is slow to read, so each is read once, as its midnight in its zone.
    parts = _DAY_CLOCK_ZONE.findall("\n".join(texts))
    midnights = {(day, zone): f"{day} 00:00{zone}" for day, zone in {(day, zone) for day, _, zone in parts}}
    if len(parts) != len(texts) or any(_NUMBER.fullmatch(day) for day, _ in midnights):
        raise ValueError("not only days with a time of day")
    times = read_times(list(midnights.values()), str, day_first)
    if not all(kind.startswith("a date") for kind, _ in times.values()):
        raise ValueError("not only dates")
    days = {key: (*times[text], times[text].value.tzinfo) for key, text in midnights.items()}
    clocks = {clock: _read_clock(clock) for clock in {clock for _, clock, _ in parts}}
    kinds, values = [], []
    for day, clock, zone in parts:
        kind, midnight, tzinfo = days[day, zone]
        kinds.append(kind)
        values.append(datetime.combine(midnight, clocks[clock], tzinfo))
    return kinds, values


def _read_clock(clock: str) -> time_of_day:
    numbers = clock.rstrip("APMapm ")
    moment = time_of_day.fromisoformat(numbers if numbers[1] != ":" else f"0{numbers}")
    if numbers == clock:
        return moment
    if not 1 <= moment.hour <= 12:
        raise ValueError(clock)
    return moment.replace(hour=moment.hour % 12 + 12 * (clock[-2] in "Pp"))


def read_times(texts: Sequence[str], place: Place, day_first: bool | None, is_typed: bool = False) -> dict[str, Time]:
    """Read all of a file's times at once, since one can settle the order of day and month for the others.

    Args:
        texts: The times. A tab joins a date to the time from another column.
        place: Finds where a text stands, for messages.
        is_typed: The numbers were stored as numbers, and so have no mark for thousands.
    """
    times: dict[str, Time] = {}
    others = []
    for text in dict.fromkeys(texts):
        # ISO 8601 needs none of the rest.
        if text[4:5] == "-" and text[13:14] in (":", "") and ("\t" not in text or ":" in text):
            try:
                moment = datetime.fromisoformat(text)
                times[text] = Time(_WITH_ZONE if moment.tzinfo else _WITHOUT_ZONE, moment)
                continue
            except ValueError:
                pass
        if text:
            others.append(text)
    numbers = [text for text in others if _NUMBER.fullmatch(text)]
    decimal_mark = "." if is_typed else _find_decimal_mark(numbers, place)
    times.update({text: Time("a number", _number(text, decimal_mark)) for text in numbers})
    others = [text for text in others if text not in times]
    _refuse_minutes_beside_hours(others, place)
    if day_first is None:
        day_first = _find_day_first(others, place)
    # CST is China's too, unless the file has other American zones.
    is_american = any(text.rpartition(" ")[2] in _AMERICAN_ZONES for text in others)
    zones = {**_ZONE_HOURS, "CST": -6} if is_american else _ZONE_HOURS
    for text in others:
        try:
            times[text] = _parse(text, day_first, zones)
        except (ValueError, ArithmeticError, LookupError, OSError):
            order = f" with the {'day' if day_first else 'month'} first" if _YEAR_LAST.search(text) else ""
            raise InputError(
                f"{place(text)}: cannot read {_shown(text)} as a time{order}. "
                "Write it as 2024-02-01 09:30, or as a number."
            ) from None
    return times


def _shown(text: str) -> str:
    return repr(text.replace("\t", " ")[:80])


def _number(text: str, decimal_mark: str) -> Decimal:
    """`decimal_mark` decides only where the number itself does not."""
    text = text.replace(" ", "").replace("'", "")
    marks = [character for character in text if character in ".,"]
    if not _MAYBE_THOUSANDS.fullmatch(text):
        decimal_mark = marks[-1] if marks and marks.count(marks[-1]) == 1 else ""
    for mark in set(marks):
        text = text.replace(mark, "#" if mark == decimal_mark else "")
    return Decimal(text.replace("#", "."))


def _find_decimal_mark(numbers: Sequence[str], place: Place) -> str:
    doubts = [text for text in numbers if _MAYBE_THOUSANDS.fullmatch(text)]
    if not doubts:
        return "."
    for text in numbers:
        marks = [character for character in text if character in ".,"]
        if marks and not _MAYBE_THOUSANDS.fullmatch(text):
            return marks[-1] if marks.count(marks[-1]) == 1 else ".,".replace(marks[-1], "")
    with_point, with_comma = (sorted(numbers, key=lambda text: _number(text, mark)) for mark in ".,")
    if with_point != with_comma:
        raise InputError(
            f"{place(doubts[0])}: {doubts[0]!r} is ambiguous: the mark may be for thousands or for decimals. Write "
            "the numbers without a mark for thousands, and with other than three decimals."
        )
    return "."


def _refuse_minutes_beside_hours(texts: Sequence[str], place: Place) -> None:
    """A recording's clock goes from 59:30 to 1:02:00."""
    matches = list(filter(None, map(_ELAPSED.fullmatch, texts)))
    doubts = [match[0] for match in matches if not match[3] and int(match[1]) > 24]
    if doubts and any(match[3] for match in matches):
        raise InputError(
            f"{place(doubts[0])}: {doubts[0]!r} is ambiguous: it may start with hours or minutes. Write every time "
            "with hours, minutes and seconds."
        )


def _find_day_first(texts: Sequence[str], place: Place) -> bool:
    matches = {text: match for text in texts if (match := _YEAR_LAST.search(text))}
    _refuse_year_first(matches, place)
    proofs: dict[bool, str] = {}
    doubt = None
    for text, match in matches.items():
        first, second = int(match[1]), int(match[3])
        if (first > 12) != (second > 12):
            proofs.setdefault(first > 12, text)
        elif first != second and first <= 12:
            doubt = doubt or text
    if len(proofs) == 2:
        raise InputError(
            f"{place(proofs[True])}: {_shown(proofs[True])} has the day first, but {_shown(proofs[False])} "
            f"({place(proofs[False])}) has the month first. Write the dates in one way."
        )
    if doubt and not proofs:
        raise InputError(f"{place(doubt)}: day and month are ambiguous in {_shown(doubt)}. {_OPTIONS}")
    return True in proofs


def _refuse_year_first(matches: dict[str, re.Match], place: Place) -> None:
    """24/01/28 may be in 2024 or in 2028. A log's days vary more than its years, which often shows the year."""
    short = {text: match for text, match in matches.items() if len(match[4]) == 2}
    doubts = [text for text, match in short.items() if match[2] == "-"]
    if short and all(
        len(m[1]) == len(m[4]) == 2 and int(m[3]) <= 12 and 0 < int(m[4]) <= 31 for m in matches.values()
    ):
        firsts, lasts = ([int(match[field]) for match in short.values()] for field in (1, 4))
        if max(lasts) - min(lasts) >= max(1, max(firsts) - min(firsts)):
            doubts += short
    if doubts:
        cause = "is ambiguous: the year could be first or last"
        raise InputError(f"{place(doubts[0])}: {_shown(doubts[0])} {cause}. If it is last: {_OPTIONS}")


def _parse(text: str, day_first: bool, zone_hours: dict[str, float]) -> Time:
    date, _, clock = text.partition("\t")
    if _NUMBER.fullmatch(date) and (not clock or len(date) != 8):
        # A spreadsheet's serial day, or the day of a trial.
        day = Time("a number", _number(date, "."))
    elif _NUMBER.fullmatch(clock):
        day = _parse(date, day_first, zone_hours)
    else:
        return _parse_moment(text.replace("\t", " "), day_first, zone_hours)
    # 945, 0.40625 and the number of a step all sort by their value within a day.
    time = _parse(clock, day_first, zone_hours) if clock else None
    return Time(f"{day.kind} and {time.kind}", (day.value, time.value)) if time else day


def _parse_moment(text: str, day_first: bool, zone_hours: dict[str, float]) -> Time:
    def year_first(match: re.Match) -> str:
        day, month = (match[1], match[3]) if day_first else (match[3], match[1])
        year = int(match[4]) if len(match[4]) == 4 else datetime.strptime(match[4], "%y").year
        # dateutil would swap a month of 13 with the day, against what the user said.
        return datetime(year, int(month), int(day)).date().isoformat()

    if elapsed := _ELAPSED.fullmatch(text):
        hours, minutes, seconds = (float(part or 0) for part in elapsed.groups())
        return Time("a time of day", datetime(2000, 1, 1) + timedelta(hours=hours, minutes=minutes, seconds=seconds))
    if region := _REGION.search(text):
        time = _parse_moment(text[: region.start()], day_first, zone_hours)
        if time.kind != _WITHOUT_ZONE:
            return time
        # Within one region, Python subtracts what the clocks show, and so misses a change to summer time.
        offset = time.value.replace(tzinfo=ZoneInfo(region[1])).utcoffset()
        return _dated(time.value.replace(tzinfo=timezone(offset)))
    text = _YEAR_LAST.sub(year_first, _NAMED_OFFSET.sub(r"\1", text), count=1)
    text = _DOTTED_CLOCK.sub(lambda match: ":".join(filter(None, match.groups())), text)
    text = _ORACLE_CLOCK.sub(r"\1:\2:", text)
    with suppress(ValueError):
        return _dated(datetime.fromisoformat(text))

    zones = []

    def zone(name: str | None, offset: int | None) -> int | None:
        zones.append(name)
        return round(3600 * zone_hours[name]) if offset is None and name in zone_hours else offset

    # What the text leaves out comes from the default, and so differs between the two.
    first, second = (parser.parse(text, default=datetime(*day), tzinfos=zone) for day in ((2000, 1, 1), (2004, 3, 3)))
    first.utcoffset()  # Refuses a zone such as +25:00 here, and not when times are compared.
    if first.date() == second.date():
        # A name such as IST stands for several zones, so it can only be compared with itself.
        return Time(f"a date in {zones[0]}", first) if zones and zones[0] and not first.tzinfo else _dated(first)
    if (first.year, first.month, first.day, second.month, second.day) == (2000, 1, 1, 3, 3) and second.year == 2004:
        return Time(f"a time of day{' with a zone' if first.tzinfo else ''}", first)
    raise ValueError(text)


def _dated(moment: datetime) -> Time:
    return Time(_WITH_ZONE if moment.tzinfo else _WITHOUT_ZONE, moment)
