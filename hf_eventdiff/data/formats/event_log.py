"""Event logs: tables with a case, an activity and a time in each row."""

import unicodedata
from collections import defaultdict, deque
from collections.abc import Container, Iterator, Sequence

import networkx as nx

from ...errors import InputError
from .annotations import Notes
from .columns import Column
from .labels import plain_name
from .step_order import Step, case_graph
from .table import Body, Table, name_in
from .time_columns import TIME, find_moments
from .times import read_times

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
    columns = [CASE.named(case_column), ACTIVITY.named(activity_column)]
    body = table.body([*columns, TIME.named(time_column)]).checked()
    indices = [column.find(body.header, table.name) or 0 for column in columns]
    names, activities = (_names(body.column(index)) for index in indices)
    start_moment, end_moment = find_moments(body, time_column, table.name)
    starts = start_moment.texts(body)
    ends = end_moment.texts(body) if end_moment else starts
    texts = starts + ends if end_moment else starts
    if body.rows and not any(texts):
        raise InputError(f"{table.name}: no row has a time.{TIME.hint}")
    times = read_times(
        texts, lambda text: table.place(body.numbers[texts.index(text) % len(starts)]), day_first, table.is_typed
    )
    spellings = set(activities) - {""}
    alike = len(spellings) - len({plain_name(unicodedata.normalize("NFKC", name)) for name in spellings})
    notes["activities that differ from another only in case or punctuation, kept apart"] += alike

    cases: dict[str, list[tuple[Step, str]]] = defaultdict(list)
    kinds: dict[str, str] = {}
    rows = zip(body.numbers, names, activities, starts, ends, _transitions(body, indices), strict=True)
    for number, name, activity, start_text, end_text, transition in rows:
        if not start_text and not end_text:
            notes["rows left out because they have no time"] += 1
            continue
        if transition == _OTHER:
            notes["rows left out because they neither start nor complete a step"] += 1
            continue
        if not name or not activity:
            raise InputError(f"{table.place(number)}: the {'activity' if name else 'case'} is empty.")
        start, end = times[start_text or end_text], times[end_text or start_text]
        kind = kinds.setdefault(name, start.kind)
        if start.kind != kind or end.kind != kind:
            raise InputError(
                f"{table.place(number)}: the time is {end.kind if start.kind == kind else start.kind}, but the case's "
                f"first is {kind}, so they cannot be put in order. Write a case's times in one way."
            )
        if end.value < start.value:
            notes["steps that end before they start, placed at their start"] += 1
            end = start
        cases[name].append((Step(start.value, end.value, activity), transition))
    for name, entries in cases.items():
        yield case_graph(name, _paired(entries), f"{table.name} (id {name!r})", name not in untimed)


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


def _paired(entries: Sequence[tuple[Step, str]]) -> list[Step]:
    """One step for a row that starts an activity and the next that ends it. A row without the other stands alone."""
    if all(transition == _END for _, transition in entries):
        return [step for step, _ in entries]
    steps: list[Step] = []
    running: dict[str, deque[int]] = defaultdict(deque)
    for step, transition in sorted(entries, key=lambda entry: (entry[0].end, entry[1] == _END)):
        if transition == _END and running[step.activity]:
            index = running[step.activity].popleft()
            steps[index] = steps[index]._replace(end=step.end)
            continue
        if transition == _START:
            running[step.activity].append(len(steps))
        steps.append(step)
    return steps
