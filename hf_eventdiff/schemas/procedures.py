"""The schema of an event log: its common steps, the order that its cases agree on, and the waits between them."""

import logging
from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Sequence
from statistics import median
from typing import NamedTuple

import networkx as nx
import numpy as np

from ..data.documents import is_finite
from ..errors import InputError
from .consensus import SchemaSize
from .precedence import REQUIRED_SHARE, Precedence

logger = logging.getLogger(__name__)

MAX_STEPS = 200
RARE_SHARE = 0.05
# From this many cases on, what only one of them shows is an accident.
FEWEST_TO_DOUBT_ONE = 5


class Step(NamedTuple):
    """An activity, and how often it has been done before in its case."""

    activity: str
    repeat: int


class Case:
    """A case's graph, with its events by step, in an order that its edges allow."""

    def __init__(self, graph: nx.DiGraph) -> None:
        self.graph = graph
        self.events: dict[Step, Hashable] = {}
        self._by_activity: dict[str, list[Hashable]] = defaultdict(list)
        for node in nx.topological_sort(graph):
            activity = graph.nodes[node]["type"]
            self.events[Step(activity, len(self._by_activity[activity]))] = node
            self._by_activity[activity].append(node)

    def orders(self, index: dict[Step, int]) -> np.ndarray:
        """The pairs of the steps in `index` that a path joins, as `Precedence` takes them."""
        numbers = {node: index[step] for step, node in self.events.items() if step in index}
        # For each event, the bit set of the steps from it on.
        onward: dict[Hashable, int] = {}
        pairs = []
        for node in reversed(self.events.values()):
            later = 0
            for successor in self.graph.succ[node]:
                later |= onward[successor]
            onward[node] = later
            if node in numbers:
                onward[node] |= 1 << numbers[node]
                pairs += [numbers[node] * len(index) + other for other in numbers.values() if later >> other & 1]
        return np.array(pairs, dtype=np.int64)

    def wait(self, source: Step, target: Step) -> float | None:
        """The time to the start of `target`, from when the activity of `source` last ended."""
        start = self.graph.nodes[self.events[target]].get("start")
        ends = [self.graph.nodes[node].get("end") for node in self._by_activity[source.activity]]
        if not all(map(is_finite, [start, *ends])):
            return None
        if source.activity == target.activity:
            ends = ends[: target.repeat]
        return min((start - end for end in ends if end <= start), default=None)


def is_event_log(graphs: Sequence[nx.DiGraph]) -> bool:
    return bool(graphs) and all(graph.graph.get("event_log") is True for graph in graphs)


def check_bounds(min_events: int | None, max_events: int | None, max_edges: int | None) -> None:
    fewest = 1 if min_events is None else min_events
    if fewest < 1 or (max_events is not None and max_events < fewest) or (max_edges or 0) < 0:
        raise InputError(
            "Expected 1 <= min_events <= max_events and max_edges >= 0, "
            f"got {min_events}, {max_events} and {max_edges}."
        )


def procedure_schema(
    graphs: Sequence[nx.DiGraph],
    min_events: int | None = None,
    max_events: int | None = None,
    max_edges: int | None = None,
    activities: Collection[str] | None = None,
    required_share: float = REQUIRED_SHARE,
) -> nx.DiGraph:
    """Count the schema of a log's cases. An edge's `count` is the number of cases that have its steps in that order.

    Args:
        min_events: Rare steps are added, the commonest first, until there are this many.
        max_events: Defaults to `MAX_STEPS`.
        max_edges: By default there is no bound.
        activities: Draw no others.
        required_share: The share of the weighted votes that an order needs.
    """
    check_bounds(min_events, max_events, max_edges)
    cases = [Case(graph) for graph in graphs]
    fewest_cases = 2 if len(cases) >= FEWEST_TO_DOUBT_ONE else 1
    counts = _step_counts(cases)
    ranked = [step for step in counts if activities is None or step.activity in activities]
    common = sum(counts[step] >= max(fewest_cases, RARE_SHARE * len(cases)) for step in ranked)
    wanted = max(common, min_events or 0) or SchemaSize.min_events
    # Repeats are cut first, so that one busy activity cannot crowd the others out.
    steps = sorted(ranked[:wanted], key=lambda step: step.repeat)[: max_events or max(MAX_STEPS, min_events or 0)]
    index = {step: number for number, step in enumerate(steps)}
    left_out = [step for step in counts if step not in index]
    if left_out:
        logger.warning(
            "Left out %d of %d steps: %s%s. Raise %s to draw more.",
            len(left_out),
            len(counts),
            ", ".join(f"{step.activity!r} (in {counts[step]} of {len(cases)} cases)" for step in left_out[:3]),
            f" and {len(left_out) - 3} more" if left_out[3:] else "",
            "max_events" if len(steps) < min(wanted, len(ranked)) else "min_events",
        )

    orders = [case.orders(index) for case in cases]
    holds = np.array([[step in case.events for step in steps] for case in cases], dtype=bool)
    precedence = Precedence(holds, orders)
    edges = precedence.agreed(fewest_cases, required_share)
    if max_edges is not None and len(edges) > max_edges:
        logger.warning("Left out %d of %d edges. Raise max_edges to draw more.", len(edges) - max_edges, len(edges))
        edges = edges[:max_edges]

    def support(count: int) -> dict[str, float]:
        return {"support": count / len(cases), "count": count}

    draft = nx.DiGraph(edges)
    draft.add_nodes_from(range(len(steps)))
    position = {number: place for place, number in enumerate(nx.lexicographical_topological_sort(draft))}
    schema = nx.DiGraph(id="schema", num_graphs=len(cases), unit="case", steps_left_out=len(left_out))
    for number, place in position.items():
        schema.add_node(place, type=steps[number].activity, **support(counts[steps[number]]))
    waits, time_unit = _median_waits(cases, orders, steps, edges)
    for a, b in sorted(edges, key=lambda edge: (position[edge[0]], position[edge[1]])):
        schema.add_edge(position[a], position[b], **support(int(precedence.before[a, b])))
        if (a, b) in waits:
            schema.edges[position[a], position[b]]["median_wait"] = waits[a, b]
    if time_unit:
        schema.graph["time_unit"] = time_unit
    return schema


def kept_orders(schema: nx.DiGraph, graphs: Sequence[nx.DiGraph]) -> tuple[int, int]:
    """How often other cases have an edge's steps in its order, and how often they have both steps."""
    index = {step: node for step, node in Case(schema).events.items() if isinstance(node, int)}
    kept = tested = 0
    for case in map(Case, graphs):
        held, orders = {index[step] for step in case.events if step in index}, set(case.orders(index).tolist())
        tested += sum(a in held and b in held for a, b in schema.edges)
        kept += sum(a * len(index) + b in orders for a, b in schema.edges)
    return kept, tested


def _step_counts(cases: Sequence[Case]) -> dict[Step, int]:
    """The commonest first, then the earliest. A repeat is a step if most cases with its activity have it."""
    counts: Counter[Step] = Counter()
    places: Counter[Step] = Counter()
    for case in cases:
        counts.update(case.events.keys())
        places.update({step: place for place, step in enumerate(case.events)})
    steps = [step for step, count in counts.items() if 2 * count > counts[Step(step.activity, 0)]]
    return {step: counts[step] for step in sorted(steps, key=lambda step: (-counts[step], places[step], step))}


def _median_waits(
    cases: Sequence[Case], orders: Sequence[np.ndarray], steps: Sequence[Step], edges: Sequence[tuple[int, int]]
) -> tuple[dict[tuple[int, int], float], str | None]:
    """Plain numbers have no unit, so they are not mixed with the seconds of other cases."""
    unit = "seconds" if any(case.graph.graph.get("time_unit") == "seconds" for case in cases) else None
    drawn = {a * len(steps) + b: (a, b) for a, b in edges}
    waits = defaultdict(list)
    for case, pairs in zip(cases, orders, strict=True):
        if case.graph.graph.get("time_unit") == unit:
            for a, b in map(drawn.__getitem__, drawn.keys() & pairs.tolist()):
                wait = case.wait(steps[a], steps[b])
                if wait is not None:
                    waits[a, b].append(wait)
    return {edge: round(float(median(some)), 6) for edge, some in waits.items()}, unit
