"""The columns of an event log that say when a step starts and ends. A moment may be spread over several."""

import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from ...errors import InputError
from .columns import Column, column_key
from .table import Body

logger = logging.getLogger(__name__)

_STEMS = {
    **dict.fromkeys(["", "event", "activity"], "point"),
    **dict.fromkeys(["start", "started", "startedat", "begin"], "start"),
    **dict.fromkeys(["complete", "completed", "completedat", "completion"], "end"),
    **dict.fromkeys(["end", "ended", "endedat", "finish", "finished", "finishedat", "stop"], "end"),
}
_PARTS = {"timestamp": "stamp", "datetime": "stamp", "timezone": "zone", "zone": "zone", "tz": "zone"}
_PARTS |= {"time": "clock", "date": "date", "ampm": "half", "meridiem": "half"}
_PART = re.compile("|".join(_PARTS))
_NAMES = [
    *("timestamp", "time:timestamp", "datetime", "time", "date", "start", "end"),
    *(f"{stem}_{part}" for stem in _STEMS for part in ("timestamp", "datetime", "time", "date")),
    *(f"{part}_{stem}" for stem in _STEMS for part in ("timestamp", "time", "date")),
    *(stem for stem, role in _STEMS.items() if role != "point"),
]
TIME = Column("time", tuple(_NAMES), "--time-column")

_DATE = re.compile(r"\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/]\d\d?[-/]\d{2,4}|\d\d?\.\d\d?\.\d{4}|\d\d?\.\d\d?\.\d\d(?= )")
_WRITTEN_DATE = re.compile(r"[^\W\d]{3}.*\b\d{4}\b(?<![+-]\d{4})|\d[-/][^\W\d]{3}[-/]\d")
_CLOCK = re.compile(r"\d:\d\d")
_CLOCKS_ALONE = re.compile(r"[\d: APM]*")
_HALF = re.compile(r"[AP]\.?M\.?", re.IGNORECASE)
_OFFSET = re.compile(r"(?:UTC|GMT)?[+-](?:0\d|1[0-4]):(?:00|30|45)")
_OWN_ZONE = re.compile(r":\d\d(?:\.\d+)? ?(?:[AP]M )?(?:Z|[+-]\d|[A-Z]{3})")
_DAY = re.compile(
    r"\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](?:\d{4}|\d\d)|\d\d?[ /-][A-Za-z]{3,9}[ /-]\d{2,4}|"
    r"[A-Za-z]{3,9}\.? \d\d?, \d{4}"
)
_DUMMY_YEAR = re.compile(r"(?<![\d.])(?:1899|1900)\b")
_DAY_NAMES = ("day", "daynumber", "dayno", "studyday")
_SAMPLE_ROWS = 200
_MIDNIGHT = re.compile(r"[ T](?:0?0:00(?::00(?:\.0+)?)?|12:00(?::00)? ?AM)Z?$")
_NO_VALUE = frozenset(["", "-", "?", "na", "n/a", "nan", "nat", "none", "null"])


@dataclass(frozen=True)
class Moment:
    """The indices of the columns that give one moment together. A `stamp` has both a date and a time."""

    stamp: int | None = None
    date: int | None = None
    clock: int | None = None
    half: int | None = None
    zone: int | None = None

    @property
    def time(self) -> int | None:
        return self.clock if self.stamp is None else self.stamp

    def texts(self, body: Body) -> list[str]:
        """Each row's moment. Between a date and a time from two columns stands a tab."""
        times, dates = _cells(body, self.time), _cells(body, self.date)
        for index in (self.half, self.zone):
            if index is not None:
                times = [
                    time and f"{time} {word}".strip() for time, word in zip(times, _cells(body, index), strict=True)
                ]
        if self.time is None or self.date is None:
            return dates if self.time is None else times
        if _CLOCKS_ALONE.fullmatch(" ".join(times)) and ":" not in "".join(dates):
            return [f"{date}\t{time}" if date and time else "" for date, time in zip(dates, times, strict=True)]
        # Spreadsheets and databases put one made-up day before every time of day.
        own_days = {match[0] for match in map(_DATE.search, set(times)) if match}
        if len(own_days) == 1 and len(set(filter(None, dates))) > 1:
            times = [_DATE.sub("", time, count=1).lstrip("T, ") for time in times]
        return [_joined(date, time) for date, time in zip(dates, times, strict=True)]


def find_moments(body: Body, time_column: str | None, place: str) -> tuple[Moment, Moment | None]:
    """When each step happens, or when it starts and when it ends."""
    groups = _groups(body.header)
    if time_column is not None:
        index = TIME.named(time_column).find(body.header, place)
        stem, part = _split(body.header[index or 0])
        moment = replace(groups.get(stem, Moment()), stamp=None)
        return _completed(replace(moment, **{"date" if part == "date" else "stamp": index}), groups, body, place), None

    roles: dict[str, Moment] = {}
    for stem, role in _STEMS.items():
        moment = groups.get(stem, Moment())
        # Of "date" and "event_time", the one with a time.
        is_better = role in roles and roles[role].time is None and moment.time is not None
        if is_better or (role not in roles and (moment.time, moment.date) != (None, None)):
            roles[role] = moment
    point, start, end = (roles.get(role) for role in ("point", "start", "end"))
    if (
        point
        and start
        and not end
        and start.stamp is not None
        and column_key(body.header[start.stamp]) == "starttimestamp"
    ):
        point, end = None, point
    # Beside a step's own time, a start and an end may be those of the whole case.
    if point and (point.time is not None or all(moment is None or moment.time is None for moment in (start, end))):
        return _completed(point, groups, body, place), None
    if start and end:
        end = replace(end, date=start.date) if end.date is None else end
        return _completed(start, groups, body, place), _completed(end, groups, body, place)
    return _completed(start or end or Moment(), groups, body, place), None


def _split(name: str) -> tuple[str, str]:
    """What a column is about, and which part of a moment it holds: "start" and "date" for "Start Date"."""
    key = column_key(name)
    parts = _PART.findall(key)
    stem = _PART.sub("", key)
    if parts:
        return stem, "stamp" if {"date", "time"} <= set(parts) else _PARTS[parts[-1]]
    return stem, "stamp" if _STEMS.get(stem) in ("start", "end") else ""


def _groups(header: Sequence[str]) -> dict[str, Moment]:
    groups: dict[str, dict[str, int]] = {}
    for index, (stem, part) in enumerate(map(_split, header)):
        if part:
            groups.setdefault(stem, {}).setdefault(part, index)
    return {stem: Moment(**parts) for stem, parts in groups.items()}


def _completed(moment: Moment, groups: dict[str, Moment], body: Body, place: str) -> Moment:
    """A time takes what it lacks from the columns "date", "am/pm" and "zone", or from those that hold such values."""
    shared = groups.get("", Moment())
    if moment.time is None:
        return moment
    sample = _sample(body, moment.time)
    date = shared.date if moment.date is None else moment.date
    is_time_of_day = all(_CLOCK.search(time) and not _has_date(time) for time in sample)
    is_dummy = any(_DUMMY_YEAR.search(time) for time in sample if _CLOCK.search(time))
    if date is None and sample and (is_time_of_day or is_dummy):
        date = _find_date(body, groups, moment.time, place)
    half = shared.half if moment.half is None else moment.half
    if half is None and not any("m" in time[-2:].lower() for time in sample):
        half = _only_column(body, _HALF)
    zone = shared.zone if moment.zone is None else moment.zone
    if zone is None and all(_CLOCK.search(time) and not _OWN_ZONE.search(time) for time in sample):
        zone = _only_column(body, _OFFSET)
    return replace(moment, date=date, half=half, zone=zone)


def _find_date(body: Body, groups: dict[str, Moment], clock: int, place: str) -> int | None:
    """The column that gives the times of day their days. Without it, a case of several days would be misread."""
    keys = list(map(column_key, body.header))
    samples = {index: _sample(body, index) for index in range(len(keys)) if index != clock}
    named = [group.date for group in groups.values() if group.date is not None]
    dated = [index for index, cells in samples.items() if cells and all(map(_is_day, cells))]
    found = named or dated or [index for index in samples if keys[index] in _DAY_NAMES]
    if not named and not dated and {"month", "day"} <= set(keys):
        found = [index for index in samples if keys[index] in ("year", "month", "day")]
    if len(found) > 1:
        raise InputError(
            f"{place}: {body.header[clock]!r} holds times of day, and their dates may be in "
            f"{[body.header[index] for index in found]}. Put the whole date in one column named 'date'."
        )
    if found and not named:
        logger.warning("%s: the days of %r are read from %r.", place, body.header[clock], body.header[found[0]])
    return found[0] if found else None


def _only_column(body: Body, pattern: re.Pattern[str]) -> int | None:
    samples = (_sample(body, index) for index in range(len(body.header)))
    found = [index for index, cells in enumerate(samples) if cells and all(map(pattern.fullmatch, cells))]
    return found[0] if len(found) == 1 else None


def _sample(body: Body, index: int) -> list[str]:
    return list(filter(None, (row[index].strip() for row in body.rows[:_SAMPLE_ROWS])))


def _has_date(text: str) -> bool:
    return bool(_DATE.search(text) or _WRITTEN_DATE.search(text))


def _is_day(cell: str) -> bool:
    return bool(_DAY.fullmatch(_MIDNIGHT.sub("", cell)))


def _cells(body: Body, index: int | None) -> list[str]:
    if index is None:
        return []
    cells = body.column(index)
    text = " ".join(cells)
    if "  " in f" {text} " or not text.isprintable():
        cells = [" ".join(cell.split()) for cell in cells]
    return [cell if len(cell) > 4 or cell.lower() not in _NO_VALUE else "" for cell in cells]


def _joined(date: str, time: str) -> str:
    if _has_date(time):
        return time
    if _CLOCK.search(date):
        day = _MIDNIGHT.sub("", date)
        if day == date:
            return date
        date = day
    # A day alone would count as its midnight, before all its other steps.
    return f"{date}\t{time}" if date and time else ""
