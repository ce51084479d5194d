"""Event logs as CSV: a case, an activity and a time in each row."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

from ...errors import InputError
from .annotations import Notes
from .columns import Column
from .labels import plain_name
from .table import Table, name_in, required_name
from .times import Time, read_times

CASE = Column(
    "case",
    ("case", "case:concept:name", "case_id", "trace", "trace_id", "incident", "incident_id"),
    "--case-column",
)
ACTIVITY = Column(
    "activity",
    ("activity", "concept:name", "activity_name", "event_type", "event", "event_name", "action", "task"),
    "--activity-column",
)
TIME = Column(
    "time",
    (
        "timestamp",
        "time:timestamp",
        "datetime",
        "event_time",
        "complete_timestamp",
        "start_timestamp",
        "start_time",
        "end_time",
        "time",
        "date",
    ),
    "--time-column",
)
_DATE = Column("date", ("date",))
_CLOCK = Column("clock", ("time",))
_LIFECYCLE = Column("lifecycle", ("lifecycle:transition",), required=False)


def read_event_log(
    table: Table,
    notes: Notes,
    case_column: str | None,
    activity_column: str | None,
    time_column: str | None,
    day_first: bool | None,
) -> Iterator[tuple[str, dict[str, Any]]]:
    """A chain of events for each case. Events with equal times keep the order of their rows."""
    columns = [CASE.named(case_column), ACTIVITY.named(activity_column), _LIFECYCLE]
    # Spreadsheets often keep the day and the time of day in two columns.
    split = time_column is None and table.has([*columns, _DATE, _CLOCK])
    rows = list(table.rows([*columns, *([_DATE, _CLOCK] if split else [TIME.named(time_column)])]))
    if any(name_in(cells.get("lifecycle", "")).lower() == "complete" for _, cells in rows):
        kept = [row for row in rows if name_in(row[1]["lifecycle"]).lower() in ("complete", "")]
        notes["rows left out because their lifecycle:transition is not 'complete'"] += len(rows) - len(kept)
        rows = kept
    spelled = [(place, _time(cells, place)) for place, cells in rows]
    activities = {name_in(cells["activity"]) for _, cells in rows}
    notes["activities that differ from another only in case or punctuation, kept apart"] += len(activities) - len(
        set(map(plain_name, activities))
    )

    cases: dict[str, list[tuple[Time, str]]] = defaultdict(list)
    for (place, cells), time in zip(rows, read_times(spelled, day_first), strict=True):
        events = cases[required_name(cells, "case", place)]
        if events and events[0][0].kind != time.kind:
            raise InputError(
                f"{place}: the time is {time.kind}, but the case's first is {events[0][0].kind}, so they cannot be "
                "put in order. Write a case's times in one way."
            )
        events.append((time, required_name(cells, "activity", place)))
    for name, events in cases.items():
        events.sort(key=lambda event: event[0].value)
        notes["events at the same time as the one before, kept in the order of their rows"] += sum(
            first[0] == second[0] for first, second in pairwise(events)
        )
        edges = [[index, index + 1] for index in range(len(events) - 1)]
        yield str(table.path), {"id": name, "events": [{"type": kind} for _, kind in events], "edges": edges}


def _time(cells: dict[str, str], place: str) -> str:
    if "time" in cells:
        return required_name(cells, "time", place)
    clock = name_in(cells["clock"])
    # The column "time" may hold the date as well.
    if re.search(r"\d{4}-\d|\d[./]\d+[./]\d{4}|\d/\d", clock):
        return clock
    return f"{required_name(cells, 'date', place)} {clock}".strip()
