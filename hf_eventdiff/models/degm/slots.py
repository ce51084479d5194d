"""Laying an event graph out on the model's m slots: topological sort, condensing and PAD."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass

import networkx as nx
import numpy as np
import torch

# What the model is told about a slot: nothing (a whole graph is generated), its type and edges, its edges only,
# or that it holds an event which the partial graph lacks.
FREE, KNOWN, UNTYPED, MISSING = range(4)
NUM_ROLES = 4


@dataclass
class IndexedGraph:
    """A DAG as arrays: each event's type index, and edges of shape `(edges, 2)`."""

    types: np.ndarray
    edges: np.ndarray

    @classmethod
    def from_networkx(cls, graph: nx.DiGraph, vocabulary: Mapping[str, int]) -> "IndexedGraph":
        """Types outside the vocabulary get the index of PAD."""
        index: dict[Hashable, int] = {node: position for position, node in enumerate(graph)}
        types = [vocabulary.get(kind, len(vocabulary)) for _, kind in graph.nodes(data="type")]
        edges = [(index[source], index[target]) for source, target in graph.edges]
        return cls(np.array(types, dtype=np.int64), np.array(edges, dtype=np.int64).reshape(-1, 2))

    def subgraph(self, nodes: np.ndarray) -> "IndexedGraph":
        position = np.full(len(self.types), -1)
        position[nodes] = np.arange(len(nodes))
        edges = position[self.edges]
        return IndexedGraph(self.types[nodes], edges[(edges >= 0).all(1)])


@dataclass
class Layout:
    """One graph on m slots. `nodes` has the event in each used slot, and `counts` how many events share a slot."""

    nodes: np.ndarray
    types: np.ndarray
    adjacency: np.ndarray
    roles: np.ndarray
    counts: np.ndarray


def topological_order(graph: IndexedGraph, rng: np.random.Generator) -> np.ndarray:
    """A random order that follows each chain as far as it can, so that linked events tend to be neighbours."""
    successors: list[list[int]] = [[] for _ in graph.types]
    for source, target in graph.edges[rng.permutation(len(graph.edges))].tolist():
        successors[source].append(target)
    waiting = np.bincount(graph.edges[:, 1], minlength=len(graph.types)).tolist()
    ready = [node for node in rng.permutation(len(graph.types)).tolist() if not waiting[node]]
    order = []
    while ready:
        order.append(ready.pop())
        for target in successors[order[-1]]:
            waiting[target] -= 1
            if not waiting[target]:
                ready.append(target)
    return np.array(order, dtype=np.int64)


def lay_out(
    graph: IndexedGraph, size: int, pad: int, rng: np.random.Generator, roles: np.ndarray | None = None
) -> Layout:
    """Put the events in a topological order. Those with the role MISSING come last, since their place is unknown."""
    whole = roles is None
    roles = np.full(len(graph.types), FREE) if roles is None else roles
    missing, present = np.flatnonzero(roles == MISSING), np.flatnonzero(roles != MISSING)
    order = present[topological_order(graph.subgraph(present), rng)]
    slot_of = np.full(len(graph.types), -1)
    kept, slot_of[order] = _condense(graph, order, roles, size - len(missing), rng)
    slot_of[missing] = len(kept) + np.arange(len(missing))
    nodes = np.concatenate([kept, missing])

    adjacency = np.zeros((size, size), dtype=np.float32)
    source, target = slot_of[graph.edges].T
    usable = (source >= 0) & (target >= 0) & ((source < target) | (source >= len(kept)))
    adjacency[source[usable], target[usable]] = 1
    padding = (0, size - len(nodes))
    return Layout(
        nodes,
        np.pad(graph.types[nodes], padding, constant_values=pad),
        adjacency,
        np.pad(roles[nodes], padding, constant_values=FREE if whole else KNOWN),
        np.bincount(slot_of[slot_of >= 0], minlength=size),
    )


def stack_layouts(layouts: Sequence[Layout]) -> dict[str, torch.Tensor]:
    fields = {"labels": "types", "adjacency": "adjacency", "roles": "roles", "counts": "counts"}
    return {
        name: torch.from_numpy(np.stack([getattr(one, field) for one in layouts])) for name, field in fields.items()
    }


def _condense(
    graph: IndexedGraph, order: np.ndarray, roles: np.ndarray, size: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Choose at most `size` events, with one of every type, and merge each other event into the nearest of its type.

    Returns:
        The chosen events, in order, and the slot of each event of `order` (-1 if its type has none).
    """
    if len(order) <= size:
        return order, np.arange(len(order))
    untyped = roles == UNTYPED
    # An untyped event is a type of its own: it must not be merged, and its true type must not show.
    types = np.where(untyped, -1 - np.arange(len(roles)), graph.types)[order]
    visible = graph.edges[(roles[graph.edges] != MISSING).all(1)]
    degree = np.bincount(visible.ravel(), minlength=len(roles))[order]
    near_untyped = np.isin(order, visible[untyped[visible].any(1)])
    priority = rng.random(len(order)) ** (1 / (1 + degree))  # A sample weighted by degree, from 0 to 1.
    ranked = np.argsort(-priority)
    priority[ranked[np.unique(types[ranked], return_index=True)[1]]] += 1
    chosen = np.sort(np.argsort(-(priority + 2 * near_untyped + 4 * untyped[order]))[:size])
    same_type = types[:, None] == types[chosen]
    distance = np.where(same_type, np.abs(np.arange(len(order))[:, None] - chosen), len(order))
    return order[chosen], np.where(same_type.any(1), distance.argmin(1), -1)
