"""Event logs: tables with a case, an activity and a time in each row."""

import gc
import unicodedata
from collections import defaultdict, deque
from collections.abc import Container, Iterator, Sequence
from contextlib import contextmanager
from datetime import MAXYEAR, datetime, timedelta
from itertools import cycle
from typing import Any

import networkx as nx

from ...errors import InputError
from ..limits import EVENTS
from .annotations import Notes
from .columns import Column
from .labels import plain_name
from .step_order import Step, case_graph
from .table import Body, Table, name_in
from .time_columns import TIME, find_moments
from .times import read_time_column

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
_LIFECYCLE = Column("lifecycle", ("lifecycle:transition", "lifecycle", "transition"), required=False)
_STARTS = frozenset(["start", "started", "begin", "began"])
_COMPLETIONS = frozenset(["complete", "completed", "end", "ended", "finish", "finished", "done", "stop", "stopped"])
_WAITING = frozenset(
    ["schedule", "scheduled", "assign", "assigned", "reassign", "suspend", "suspended", "resume", "resumed", "queued"]
)
_START, _END, _OTHER = "start", "end", "other"
_DAY = timedelta(days=1)


def read_event_log(
    table: Table,
    notes: Notes,
    case_column: str | None,
    activity_column: str | None,
    time_column: str | None,
    day_first: bool | None,
    untimed: Container[str] = (),
) -> Iterator[nx.DiGraph]:
    """A graph for each case, with the order that `case_graph` describes. The times of `untimed` cases are ranks."""
    if table.is_empty():
        return
    with _no_garbage_collection():
        cases = _cases(table, notes, case_column, activity_column, time_column, day_first)
        places = {name: f"{table.name} (id {name!r})" for name in cases}
        if cases:
            longest = max(cases, key=lambda name: len(cases[name]))
            EVENTS.check(len(cases[longest]), places[longest])
        graphs = [case_graph(name, cases.pop(name), place, name not in untimed) for name, place in places.items()]
    yield from graphs


@contextmanager
def _no_garbage_collection() -> Iterator[None]:
    """Python would search the growing log for cycles again and again, which takes a third of the time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def _cases(
    table: Table,
    notes: Notes,
    case_column: str | None,
    activity_column: str | None,
    time_column: str | None,
    day_first: bool | None,
) -> dict[str, list[Step]]:
    columns = [CASE.named(case_column), ACTIVITY.named(activity_column)]
    body = table.body([*columns, TIME.named(time_column)]).checked()
    indices = [column.find(body.header, table.name) or 0 for column in columns]
    names, activities = (_names(body.column(index)) for index in indices)
    transitions = _transitions(body, indices)
    starts, ends = _times(table, body, names, time_column, day_first)
    spellings = set(activities) - {""}
    alike = len(spellings) - len({plain_name(unicodedata.normalize("NFKC", name)) for name in spellings})
    notes["activities that differ from another only in case or punctuation, kept apart"] += alike

    cases: dict[str, list[Step]] = defaultdict(list)
    starting: dict[str, set[int]] = defaultdict(set)
    rows = zip(body.numbers, names, activities, starts, ends, transitions, strict=True)
    for number, name, activity, start, end, transition in rows:
        if start is None:
            notes["rows left out because they have no time"] += 1
            continue
        if transition == _OTHER:
            notes["rows left out because they neither start nor complete a step"] += 1
            continue
        if not name or not activity:
            raise InputError(f"{table.place(number)}: the {'activity' if name else 'case'} is empty.")
        if end < start:
            notes["steps that end before they start, placed at their start"] += 1
            end = start
        if transition == _START:
            starting[name].add(len(cases[name]))
        cases[name].append((start, end, activity))
    return cases | {name: _paired(cases[name], positions) for name, positions in starting.items()}


def _times(
    table: Table, body: Body, names: Sequence[str], time_column: str | None, day_first: bool | None
) -> tuple[list[Any], list[Any]]:
    """When each row's step starts and ends, or `None` for both. The times of one case can be compared."""
    start, end = find_moments(body, time_column, table.name)
    texts = start.texts(body)
    if end:
        pairs = list(zip(texts, end.texts(body), strict=True))
        texts = [first or last for first, last in pairs] + [last or first for first, last in pairs]
    if texts and not any(texts):
        raise InputError(f"{table.name}: no row has a time.{TIME.hint}")

    def place(index: int) -> str:
        return table.place(body.numbers[index % len(names)])

    kinds, values = read_time_column(texts, lambda text: place(texts.index(text)), day_first, table.is_typed)
    if len(set(kinds)) > 1:
        first_kinds: dict[str, str] = {}
        for index, (name, kind, text) in enumerate(zip(cycle(names), kinds, texts)):
            if text and first_kinds.setdefault(name, kind) != kind:
                raise InputError(
                    f"{place(index)}: the time is {kind}, but the case's first is {first_kinds[name]}, so they "
                    "cannot be put in order. Write a case's times in one way."
                )
    if not end:
        return values, values
    starts, ends = values[: len(names)], values[len(names) :]
    if end.date is not None and end.date == start.date:
        # With one date for both times of day, 22:00 to 01:00 ends on the next. 09:00 to 08:55 is a mistake.
        for row, (first, last, text) in enumerate(zip(starts, ends, texts[len(names) :], strict=True)):
            if "\t" in text and isinstance(last, datetime) and first - last >= _DAY / 2 and last.year < MAXYEAR:
                ends[row] = last + _DAY
    return starts, ends


def _names(cells: list[str]) -> list[str]:
    names = {cell: name_in(cell) for cell in set(cells)}
    return [names[cell] for cell in cells]


def _transitions(body: Body, taken: Sequence[int]) -> list[str]:
    """Whether each row starts a step, ends one or does neither. A column of any name may say so."""
    named = _LIFECYCLE.matches(body.header)
    for index in dict.fromkeys([*named, *range(len(body.header))]):
        sample = {row[index].strip().lower() for row in body.rows[:1000]}
        if index in taken or not (index in named or sample & _STARTS or sample & _COMPLETIONS):
            continue
        cells = [cell.strip().lower() for cell in body.column(index)]
        values = set(cells)
        is_standard = index in named and "complete" in values
        # Another column may name activities, among them "Start" and "End".
        is_mostly_so = 2 * sum(cell in _STARTS or cell in _COMPLETIONS for cell in cells) >= len(cells)
        if is_standard or (values & _STARTS and values & _COMPLETIONS and is_mostly_so):
            # In a column such as "status", a word like "failed" ends a step too.
            others = values - _STARTS - _COMPLETIONS - {""} if is_standard else _WAITING
            return [_START if cell in _STARTS else _OTHER if cell in others else _END for cell in cells]
    return [_END] * len(body.rows)


def _paired(rows: Sequence[Step], starting: Container[int]) -> list[Step]:
    """One step for a row that starts an activity and the next that ends it. A row without the other stands alone."""
    steps: list[Step] = []
    running: dict[str, deque[int]] = defaultdict(deque)
    for position in sorted(range(len(rows)), key=lambda position: (rows[position][1], position not in starting)):
        _, end, activity = rows[position]
        if position in starting:
            running[activity].append(len(steps))
        elif running[activity]:
            index = running[activity].popleft()
            steps[index] = (steps[index][0], end, activity)
            continue
        steps.append(rows[position])
    return steps
