"""One report's root causes, and the chain from each to the outcome."""

from collections.abc import Collection

import networkx as nx


def leading_to(graph: nx.DiGraph, outcomes: Collection[int]) -> nx.DiGraph:
    """The part of a DAG that leads to some outcomes. Each path ends at the first one that it meets."""
    part = nx.DiGraph()
    waiting = sorted(outcomes)
    while waiting:
        effect = waiting.pop()
        for cause, link in graph.pred[effect].items():
            if cause not in outcomes:
                if cause not in part:
                    waiting.append(cause)
                part.add_edge(cause, effect, **link)
    part.add_nodes_from([(node, graph.nodes[node]) for node in part])
    return part


def root_chains(graph: nx.DiGraph) -> list[list[int]]:
    """A path through a DAG from each root cause, the likeliest first.

    The node marked `is_root` comes first, alone if none of its links is sure enough. The others are the graph's
    sources: those whose path meets the first one's, and then the rest, each in the order of their summed scores.
    """
    strength: dict[int, float] = {}
    next_step: dict[int, int | None] = {}
    for node in reversed(list(nx.topological_sort(graph))):
        onward = {effect: link["score"] + strength[effect] for effect, link in graph.succ[node].items()}
        next_step[node] = max(onward, key=onward.__getitem__, default=None)
        strength[node] = max(onward.values(), default=0.0)

    def chain_from(root: int) -> list[int]:
        chain = [root]
        while (following := next_step[chain[-1]]) is not None:
            chain.append(following)
        return chain

    marked = [node for node, is_root in graph.nodes(data="is_root") if is_root]
    sources = [node for node in graph if graph.succ[node] and not graph.pred[node] and node not in marked]
    chains = [chain_from(root) for root in marked + sorted(sources, key=lambda node: (-strength[node], node))]
    main = set(chains[0]) if chains else set()
    return sorted(chains, key=main.isdisjoint)
