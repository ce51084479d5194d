"""Making a schema of reports show their commonest links."""

from collections import Counter
from collections.abc import Hashable, Sequence
from itertools import combinations, product

import networkx as nx

from ..schemas.consensus import SchemaSize

# To fill a small schema, a link must recur.
FEWEST_REPORTS = 2


def with_common_links(schema: nx.DiGraph, graphs: Sequence[nx.DiGraph], size: SchemaSize) -> nx.DiGraph:
    """The schema, with every link that more of `graphs` hold than one that it draws, unless that closes a cycle.

    DEGM draws what a typical report holds. But each report has one of many causes, so that alone would draw none.
    Links go in from the commonest, until `size.min_events` events have one, and the weakest give way if room runs out.
    """
    schema = _without_twins(schema)
    counts = Counter(pair for graph in graphs for pair in set(_typed_links(graph)))
    drawn = dict(zip(_typed_links(schema), schema.edges, strict=True))
    weakest = min((counts[pair] for pair in drawn), default=max(counts.values(), default=0))
    result = nx.DiGraph()
    result.add_nodes_from((node, {"type": kind}) for node, kind in schema.nodes(data="type"))
    linked: set[Hashable] = set()
    repeated = {
        kind for graph in graphs for kind, n in Counter(dict(graph.nodes(data="type")).values()).items() if n > 1
    }
    full_at = 0
    for pair in sorted(counts, key=lambda pair: (-counts[pair], pair not in drawn, pair)):
        is_filler = len(linked) < size.min_events and counts[pair] >= FEWEST_REPORTS
        if counts[pair] < full_at or not (pair in drawn or counts[pair] > weakest or is_filler):
            continue
        ends = _place(result, pair, drawn.get(pair), repeated)
        if ends is None:
            continue
        if len(linked.union(ends)) > size.max_events or result.number_of_edges() >= size.max_edges:
            full_at = counts[pair]
            continue
        result.add_nodes_from((node, {"type": kind}) for node, kind in zip(ends, pair, strict=True))
        result.add_edge(*ends)
        linked.update(ends)
    shown = {result.nodes[node]["type"] for node in linked}
    lone = [node for node, kind in result.nodes(data="type") if node not in linked and kind not in shown]
    room = max(0, min(max(size.min_events, len(schema)), size.max_events) - len(linked))
    return nx.convert_node_labels_to_integers(result.subgraph([*linked, *lone[:room]]))


def _without_twins(schema: nx.DiGraph) -> nx.DiGraph:
    """Two events of one type are one, unless the first leads to the second."""
    for first, second in combinations(list(schema), 2):
        if first in schema and second in schema and schema.nodes[first]["type"] == schema.nodes[second]["type"]:
            are_ordered = nx.has_path(schema, first, second) or nx.has_path(schema, second, first)
            schema = schema if are_ordered else nx.relabel_nodes(schema, {second: first})
    return schema


def _typed_links(graph: nx.DiGraph) -> list[tuple[str, str]]:
    return [(graph.nodes[cause]["type"], graph.nodes[effect]["type"]) for cause, effect in graph.edges]


def _place(
    schema: nx.DiGraph, pair: tuple[str, str], drawn: tuple[Hashable, Hashable] | None, repeated: set[str]
) -> tuple[Hashable, Hashable] | None:
    """Two events for a link that closes no cycle. A type gets a second event only if some report has two."""
    sides = []
    for role, kind in enumerate(pair):
        nodes = sorted((n for n, other in schema.nodes(data="type") if other == kind), key=schema.degree, reverse=True)
        sides.append([*nodes, ("new", len(schema), role)] if not nodes or kind in repeated else nodes)
    choices = sorted(product(*sides), key=lambda ends: sum(end not in schema for end in ends))
    for cause, effect in [drawn, *choices] if drawn else choices:
        if cause not in schema or effect not in schema or not nx.has_path(schema, effect, cause):
            return cause, effect
    return None
