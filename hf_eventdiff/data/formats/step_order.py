"""The order that the times of a case's steps show, and no more."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime, timedelta
from decimal import Decimal
from itertools import pairwise
from operator import itemgetter, lt
from typing import Any

import networkx as nx

from ..limits import LINKS

# Its start, end and activity. A step that takes no time has its start as its end.
Step = tuple[Any, Any, str]
_SPAN = itemgetter(0, 1)


def case_graph(name: str, steps: Sequence[Step], place: str, is_timed: bool = True) -> nx.DiGraph:
    """An edge from each step to those that start once it has ended, unless a third step lies between them.

    So steps at one time, or that overlap, stand side by side. Events are numbered in the order of their times, and
    have their `start` and `end` since the case began, unless the times only give an order.
    """
    starts, ends, _ = zip(*steps, strict=True)
    # Most cases are chains in the order of their rows, and need no search.
    if all(map(lt, ends, starts[1:])):
        edges: Iterable[tuple[int, int]] = pairwise(range(len(steps)))
    else:
        steps = sorted(steps, key=_SPAN)
        edges = _edges(list(map(_SPAN, steps)), place)
    origin = steps[0][0] if is_timed else None
    graph = _new_graph(_events(steps, origin), edges)
    graph.graph.update(id=name, event_log=True)
    if isinstance(origin, datetime):
        graph.graph["time_unit"] = "seconds"
    return graph


def _new_graph(events: Sequence[dict[str, Any]], edges: Iterable[tuple[int, int]]) -> nx.DiGraph:
    """`add_nodes_from` and `add_edges_from` check and copy each item, which takes longer than reading the file."""
    graph = nx.DiGraph()
    nodes, successors, predecessors = graph._node, graph._succ, graph._pred
    for index, event in enumerate(events):
        nodes[index], successors[index], predecessors[index] = event, {}, {}
    for source, target in edges:
        successors[source][target] = predecessors[target][source] = {}
    return graph


def _events(steps: Sequence[Step], origin: Any) -> list[dict[str, Any]]:
    # Times may give only an order, as a day and a time without a common unit do.
    if not isinstance(origin, (datetime, Decimal)):
        return [{"type": activity} for _, _, activity in steps]
    number: Callable[[Any], float] = timedelta.total_seconds if isinstance(origin, datetime) else float
    events = []
    for start, end, activity in steps:
        first = number(start - origin)
        last = first if end is start else number(end - origin)
        events.append({"type": activity, "start": first, "end": last} if last < math.inf else {"type": activity})
    return events


def _edges(spans: Sequence[tuple[Any, Any]], place: str) -> Iterable[tuple[int, int]]:
    if all(first[1] < second[0] for first, second in pairwise(spans)):
        return pairwise(range(len(spans)))
    successors: dict[int, range] = {}
    targets = []
    for span in spans:
        first = (bisect_right if span[0] == span[1] else bisect_left)(spans, (span[1], span[1]))
        if first not in successors:
            successors[first] = range(first, _end_of_first_steps(spans, first))
        targets.append(successors[first])
    LINKS.check(sum(map(len, targets)), place)
    return ((source, target) for source, some in enumerate(targets) for target in some)


def _end_of_first_steps(spans: Sequence[tuple[Any, ...]], first: int) -> int:
    """The first index from `first` on whose step comes after another of those steps."""
    soonest = first
    for index in range(first + 1, len(spans)):
        if spans[soonest][1] <= spans[index][0] and spans[soonest] != spans[index]:
            return index
        if spans[index][1] < spans[soonest][1]:
            soonest = index
    return len(spans)
