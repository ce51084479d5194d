"""The columns of an event log that say when a step starts and ends. A moment may be spread over several."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from .columns import Column, column_key
from .table import Body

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
_WRITTEN_DATE = re.compile(r"[^\W\d]{3}.*\b\d{4}\b(?<![+-]\d{4})|\d-[^\W\d]{3}-\d")
_CLOCK = re.compile(r"\d:\d\d")
_CLOCKS_ALONE = re.compile(r"[\d: APM]*")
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
        return _completed(replace(moment, **{"date" if part == "date" else "stamp": index}), groups, body), None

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
        return _completed(point, groups, body), None
    if start and end:
        end = replace(end, date=start.date) if end.date is None else end
        return _completed(start, groups, body), _completed(end, groups, body)
    return _completed(start or end or Moment(), groups, body), None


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


def _completed(moment: Moment, groups: dict[str, Moment], body: Body) -> Moment:
    """A time of day takes what it lacks from the columns "date", "am/pm" and "zone", or from the only date."""
    shared = groups.get("", Moment())
    if moment.time is None:
        return moment
    dates = [group.date for group in groups.values() if group.date is not None]
    date = shared.date if moment.date is None else moment.date
    if date is None and len(dates) == 1:
        sample = [row[moment.time] for row in body.rows[:200] if row[moment.time].strip()]
        is_time_of_day = all(_CLOCK.search(time) and not _DATE.search(time) for time in sample)
        is_dummy = any(year in time for time in sample for year in ("1899", "1900"))
        date = dates[0] if is_time_of_day or is_dummy else None
    half = shared.half if moment.half is None else moment.half
    return replace(moment, date=date, half=half, zone=shared.zone if moment.zone is None else moment.zone)


def _cells(body: Body, index: int | None) -> list[str]:
    if index is None:
        return []
    cells = body.column(index)
    text = " ".join(cells)
    if "  " in f" {text} " or not text.isprintable():
        cells = [" ".join(cell.split()) for cell in cells]
    return [cell if len(cell) > 4 or cell.lower() not in _NO_VALUE else "" for cell in cells]


def _joined(date: str, time: str) -> str:
    if _DATE.search(time) or _WRITTEN_DATE.search(time):
        return time
    if _CLOCK.search(date):
        day = _MIDNIGHT.sub("", date)
        if day == date:
            return date
        date = day
    # A day alone would count as its midnight, before all its other steps.
    return f"{date}\t{time}" if date and time else ""
