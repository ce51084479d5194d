"""The order that the times of a case's steps show, and no more."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from typing import Any, NamedTuple

import networkx as nx

from ..limits import EVENTS, LINKS


class Step(NamedTuple):
    """A step that takes no time has its `start` as its `end`."""

    start: Any
    end: Any
    activity: str


def case_graph(name: str, steps: Sequence[Step], place: str) -> nx.DiGraph:
    """An edge from each step to those that start once it has ended, unless a third step lies between them.

    So steps at one time, or that overlap, stand side by side. Events are numbered in the order of their times.
    """
    EVENTS.check(len(steps), place)
    steps = sorted(steps, key=lambda step: step[:2])
    spans = [step[:2] for step in steps]
    successors: dict[int, range] = {}
    targets = []
    for span in spans:
        first = (bisect_right if span[0] == span[1] else bisect_left)(spans, (span[1], span[1]))
        if first not in successors:
            successors[first] = range(first, _end_of_first_steps(spans, first))
        targets.append(successors[first])
    LINKS.check(sum(map(len, targets)), place)
    graph = nx.DiGraph(id=name)
    graph.add_nodes_from((index, {"type": step.activity}) for index, step in enumerate(steps))
    graph.add_edges_from((source, target) for source, some in enumerate(targets) for target in some)
    return graph


def _end_of_first_steps(spans: Sequence[tuple[Any, ...]], first: int) -> int:
    """The first index from `first` on whose step comes after another of those steps."""
    soonest = first
    for index in range(first + 1, len(spans)):
        if spans[soonest][1] <= spans[index][0] and spans[soonest] != spans[index]:
            return index
        if spans[index][1] < spans[soonest][1]:
            soonest = index
    return len(spans)
