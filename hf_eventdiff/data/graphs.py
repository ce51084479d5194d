"""The Event graph record, and the `networkx.DiGraph` that stands for it in memory. A schema has the same shape."""

import logging
import math
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping
from typing import Any

import networkx as nx

from ..errors import InputError
from .documents import is_whole
from .limits import CYCLE_EVENTS, EVENTS, LINKS, TYPE_PATHS

logger = logging.getLogger(__name__)

GraphLike = nx.DiGraph | Mapping[str, Any]
_STRUCTURE_FIELDS = ("events", "edges", "edge_attributes")


def as_graph(source: Any, place: str = "graph", allow_untyped: bool = False) -> nx.DiGraph:
    """Check a record or a DiGraph, and return it as a new DAG whose nodes have a `type`.

    Self-loops are dropped, and each cycle loses its weakest edge. The nodes of a record are its events' indices.

    Args:
        place: How messages name the graph.
        allow_untyped: Accept events whose type is `None`.
    """
    if isinstance(source, nx.Graph):
        place = _with_id(place, source.graph)
        if not source.is_directed():
            raise InputError(f"{place} is undirected. Event graphs need edges with a direction.")
        EVENTS.check(len(source), place)
        LINKS.check(source.number_of_edges(), place)
        graph = nx.DiGraph(source)
        if source.is_multigraph():
            graph.clear_edges()
            for cause, effect, values in source.edges(data=True):
                _add_edge(graph, cause, effect, values)
    elif isinstance(source, Mapping):
        place = _with_id(place, source)
        graph = _from_record(source, place)
    else:
        raise InputError(
            f'{place}: expected a DiGraph or {{"events": ..., "edges": ...}}, got {type(source).__name__}.'
        )
    for node, attributes in graph.nodes(data=True):
        kind = attributes.get("type")
        is_placeholder = allow_untyped and "type" in attributes and kind is None
        if not is_placeholder and not (isinstance(kind, str) and kind.strip()):
            raise InputError(f'{place}: event {node!r} needs a "type" that is a non-empty string, got {kind!r}.')
    loops = list(nx.selfloop_edges(graph))
    graph.remove_edges_from(loops)
    if (cut := break_cycles(graph, place)) or loops:
        logger.warning("%s: dropped %d self-loops, and %d edges that closed cycles.", place, len(loops), cut)
    return graph


def as_graphs(sources: Iterable[Any], noun: str = "graph") -> list[nx.DiGraph]:
    """Check many graphs, and leave out those without events."""
    if isinstance(sources, nx.Graph | Mapping | str) or not isinstance(sources, Iterable):
        raise InputError(f"Expected a list or a dataset split of event graphs, got {type(sources).__name__}.")
    graphs = [as_graph(source, f"{noun} {number}") for number, source in enumerate(sources)]
    for number, graph in enumerate(graphs):
        check_type_paths(graph, f"{noun} {number}")
    if empty := [_with_id(f"{noun} {number}", graph.graph) for number, graph in enumerate(graphs) if not graph]:
        logger.warning("Left out %d graphs without events: %s.", len(empty), ", ".join(empty[:5]))
    return [graph for graph in graphs if graph]


def check_type_paths(graph: nx.DiGraph, place: str) -> None:
    """Refuse a graph that may have too many paths of three types, which scores and schemas are built from."""
    # A path is a pair of edges, so most graphs need no count.
    if graph.number_of_edges() ** 2 <= TYPE_PATHS.value:
        return
    types = dict(graph.nodes(data="type"))
    before: dict[str, set[str]] = defaultdict(set)
    after: dict[str, set[str]] = defaultdict(set)
    paths: Counter[str] = Counter()
    for node, kind in types.items():
        earlier, later = ({types[other] for other in side[node]} for side in (graph.pred, graph.succ))
        before[kind] |= earlier
        after[kind] |= later
        paths[kind] += len(earlier) * len(later)
    # Both are upper bounds, and both are exact for a type that occurs once.
    count = sum(min(paths[kind], len(before[kind]) * len(after[kind])) for kind in paths)
    TYPE_PATHS.check(count, _with_id(place, graph.graph), "possible paths of three event types")


def to_record(graph: nx.DiGraph) -> dict[str, Any]:
    """The JSON form of a graph. `edge_attributes`, if there are any, runs parallel to `edges`."""
    index = {node: position for position, node in enumerate(graph)}
    record = {
        **{key: value for key, value in graph.graph.items() if key not in _STRUCTURE_FIELDS},
        "events": [dict(attributes) for _, attributes in graph.nodes(data=True)],
        "edges": [[index[source], index[target]] for source, target in graph.edges],
    }
    attributes = [dict(attributes) for *_, attributes in graph.edges(data=True)]
    return record | {"edge_attributes": attributes} if any(attributes) else record


def break_cycles(graph: nx.DiGraph, place: str = "graph") -> int:
    """Drop each edge that closes a cycle with stronger ones, by `score` or `weight`, then order. Returns how many."""
    components = [component for component in nx.strongly_connected_components(graph) if len(component) > 1]
    CYCLE_EVENTS.check(max(map(len, components), default=0), place)
    homes = {node: number for number, component in enumerate(components) for node in component}
    inner_edges: list[list[tuple[Hashable, Hashable, float]]] = [[] for _ in components]
    for source, target, values in graph.edges(data=True):
        if source in homes and homes[source] == homes.get(target):
            inner_edges[homes[source]].append((source, target, _strength(values)))
    dropped = []
    for component, edges in zip(components, inner_edges, strict=True):
        index = {node: position for position, node in enumerate(component)}
        # As bit sets, which keeps a dense graph of thousands of events quick.
        below = [1 << position for position in range(len(component))]
        above = list(below)
        for source, target, _ in sorted(edges, key=lambda edge: -edge[2]):
            u, v = index[source], index[target]
            if below[v] >> u & 1:
                dropped.append((source, target))
                continue
            # Only the sets that grow are touched, which bounds all the updates by the number of pairs.
            ancestors, descendants = above[u] & ~above[v], below[v] & ~below[u]
            for position in _members(ancestors):
                below[position] |= descendants
            for position in _members(descendants):
                above[position] |= ancestors
    graph.remove_edges_from(dropped)
    return len(dropped)


def _strength(attributes: Mapping[str, Any]) -> float:
    """An edge without a score is a label, and so is certain. GraphML may hold its numbers as text."""
    try:
        strength = float(attributes.get("score", attributes.get("weight", 1.0)))
    except (TypeError, ValueError, OverflowError):
        return 1.0
    return 1.0 if math.isnan(strength) else strength


def _add_edge(graph: nx.DiGraph, source: Hashable, target: Hashable, attributes: Mapping[str, Any]) -> None:
    """Of an edge that is given twice, keep the stronger."""
    if graph.has_edge(source, target):
        if _strength(attributes) <= _strength(graph[source][target]):
            return
        graph[source][target].clear()
    graph.add_edges_from([(source, target, attributes)])


def _members(bits: int) -> Iterator[int]:
    while bits:
        position = bits.bit_length() - 1
        yield position
        bits ^= 1 << position


def _with_id(place: str, fields: Mapping[str, Any]) -> str:
    return place if fields.get("id") in (None, place) else f"{place} (id {fields['id']!r})"


def _from_record(record: Mapping[str, Any], place: str) -> nx.DiGraph:
    events, edges = record.get("events"), record.get("edges")
    if not isinstance(events, list | tuple) or not isinstance(edges, list | tuple):
        raise InputError(
            f'{place}: an event graph needs the lists "events" and "edges". The fields are {list(record)}.'
        )
    EVENTS.check(len(events), place)
    LINKS.check(len(edges), place)
    attributes = record.get("edge_attributes") or [{}] * len(edges)
    if (
        not isinstance(attributes, list)
        or len(attributes) != len(edges)
        or not all(isinstance(a, dict) for a in attributes)
    ):
        raise InputError(f'{place}: "edge_attributes" must hold one object for each edge.')
    graph = nx.DiGraph()
    graph.graph.update({key: value for key, value in record.items() if key not in _STRUCTURE_FIELDS})
    names: dict[Hashable, int] = {}
    for index, event in enumerate(events):
        if not isinstance(event, Mapping):
            raise InputError(f'{place}: event {index} must be an object such as {{"type": "Attack"}}, got {event!r}.')
        graph.add_nodes_from([(index, dict(event))])
        if isinstance(event.get("id"), str) and names.setdefault(event["id"], index) != index:
            raise InputError(f"{place}: events {names[event['id']]} and {index} have the same id {event['id']!r}.")

    def find(end: Any, number: int) -> int:
        if isinstance(end, str) and end in names:
            return names[end]
        if is_whole(end) and 0 <= end < len(events):
            return int(end)
        raise InputError(
            f"{place}: edge {number} refers to the unknown event {end!r}. There are {len(events)}, from index 0."
        )

    for number, (edge, values) in enumerate(zip(edges, attributes, strict=True)):
        if not isinstance(edge, list | tuple) or len(edge) != 2:
            raise InputError(f"{place}: edge {number} must be a pair such as [0, 1], got {edge!r}.")
        _add_edge(graph, find(edge[0], number), find(edge[1], number), values)
    return graph
