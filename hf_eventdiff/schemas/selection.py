"""Choosing among candidate schemas, and showing what in the data supports one."""

from collections import Counter
from collections.abc import Sequence

import networkx as nx

from ..metrics.schema import f1_table, type_paths


def best_candidate(candidates: Sequence[nx.DiGraph], validation: Sequence[nx.DiGraph]) -> nx.DiGraph:
    """The paper's choice: the best event type F1 on validation graphs. The sequence scores break ties."""
    scores = f1_table([type_paths(graph) for graph in candidates], [type_paths(graph) for graph in validation]).mean(1)
    return candidates[max(range(len(candidates)), key=lambda n: (round(scores[n, 0], 9), scores[n, 1:].sum()))]


def with_support(schema: nx.DiGraph, graphs: Sequence[nx.DiGraph]) -> nx.DiGraph:
    """A copy, numbered in topological order, whose events and edges say how many of `graphs` have their types.

    `count` is that number, and `support` is its share of the graphs.
    """
    counts = Counter(path for graph in graphs for paths in type_paths(graph)[:2] for path in paths)
    types = dict(schema.nodes(data="type"))

    def support(*nodes: object) -> dict[str, float]:
        count = counts[tuple(types[node] for node in nodes)]
        return {"support": count / len(graphs), "count": count}

    order = nx.lexicographical_topological_sort(schema, key=lambda node: (-counts[types[node],], types[node]))
    index = {node: position for position, node in enumerate(order)}
    result = nx.DiGraph(id="schema", num_graphs=len(graphs))
    result.add_nodes_from((position, {"type": types[node], **support(node)}) for node, position in index.items())
    result.add_edges_from(sorted((index[a], index[b], support(a, b)) for a, b in schema.edges))
    return result
