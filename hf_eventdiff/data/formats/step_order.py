"""The order that the times of a case's steps show, and no more."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from datetime import datetime
from decimal import Decimal
from itertools import pairwise
from operator import attrgetter
from typing import Any, NamedTuple

import networkx as nx

from ..limits import EVENTS, LINKS


class Step(NamedTuple):
    """A step that takes no time has its `start` as its `end`."""

    start: Any
    end: Any
    activity: str


def case_graph(name: str, steps: Sequence[Step], place: str, is_timed: bool = True) -> nx.DiGraph:
    """An edge from each step to those that start once it has ended, unless a third step lies between them.

    So steps at one time, or that overlap, stand side by side. Events are numbered in the order of their times, and
    have their `start` and `end` since the case began, unless the times only give an order.
    """
    EVENTS.check(len(steps), place)
    steps = sorted(steps, key=attrgetter("start", "end"))
    graph = nx.DiGraph(id=name, event_log=True)
    events: list[dict[str, Any]] = [{"type": step.activity} for step in steps]
    if is_timed and steps:
        origin = steps[0].start
        if isinstance(origin, datetime):
            graph.graph["time_unit"] = "seconds"
        for event, step in zip(events, steps, strict=True):
            start = _elapsed(origin, step.start)
            end = start if step.end is step.start else _elapsed(origin, step.end)
            if math.isfinite(end):
                event["start"], event["end"] = start, end
    graph.add_nodes_from(enumerate(events))
    graph.add_edges_from(_edges(steps, place))
    return graph


def _edges(steps: Sequence[Step], place: str) -> Iterable[tuple[int, int]]:
    # Most cases are chains, and need no search.
    if all(first.end < second.start for first, second in pairwise(steps)):
        LINKS.check(len(steps) - 1, place)
        return pairwise(range(len(steps)))
    spans = [step[:2] for step in steps]
    successors: dict[int, range] = {}
    targets = []
    for span in spans:
        first = (bisect_right if span[0] == span[1] else bisect_left)(spans, (span[1], span[1]))
        if first not in successors:
            successors[first] = range(first, _end_of_first_steps(spans, first))
        targets.append(successors[first])
    LINKS.check(sum(map(len, targets)), place)
    return ((source, target) for source, some in enumerate(targets) for target in some)


def _elapsed(origin: Any, moment: Any) -> float:
    """Not a number for a day and a time that have no common unit."""
    if isinstance(moment, datetime):
        # Within one zone, Python subtracts what the clocks show, and so misses a change to summer time.
        if moment.tzinfo and moment.tzinfo is origin.tzinfo:
            return round(moment.timestamp() - origin.timestamp(), 6)
        return (moment - origin).total_seconds()
    return float(moment - origin) if isinstance(moment, Decimal) else math.nan


def _end_of_first_steps(spans: Sequence[tuple[Any, ...]], first: int) -> int:
    """The first index from `first` on whose step comes after another of those steps."""
    soonest = first
    for index in range(first + 1, len(spans)):
        if spans[soonest][1] <= spans[index][0] and spans[soonest] != spans[index]:
            return index
        if spans[index][1] < spans[soonest][1]:
            soonest = index
    return len(spans)
