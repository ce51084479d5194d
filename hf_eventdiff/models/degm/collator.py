"""Batches for DEGM."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch

from ...data.graphs import GraphLike, as_graph
from ...errors import InputError
from .configuration import DEGMConfig
from .slots import KNOWN, MISSING, UNTYPED, IndexedGraph, Layout, lay_out, stack_layouts, topological_order

MAX_HIDDEN_EVENTS = 6


@dataclass
class DEGMCollator:
    """Turns event graphs, or the results of `example`, into the arguments of the model's `forward`.

    Orders and hidden events are drawn from torch's global generator. With `transformers.Trainer`, set
    `remove_unused_columns=False`.
    """

    config: DEGMConfig

    def example(self, graph: GraphLike) -> IndexedGraph:
        """Check and index a graph once."""
        graph = as_graph(graph)
        vocabulary = {name: index for index, name in enumerate(self.config.event_types or ())}
        if unknown := sorted({kind for _, kind in graph.nodes(data="type")} - vocabulary.keys()):
            name = graph.graph.get("id", "without an id")
            raise InputError(f"The graph {name} has types that are not in the model's event_types: {unknown}.")
        return IndexedGraph.from_networkx(graph, vocabulary)

    def __call__(self, items: Sequence[IndexedGraph | GraphLike]) -> dict[str, torch.Tensor]:
        if any(item == {} for item in items):
            raise InputError("Got an empty record. With transformers.Trainer, set remove_unused_columns=False.")
        rng = np.random.default_rng(int(torch.randint(2**62, ())))
        graphs = [item if isinstance(item, IndexedGraph) else self.example(item) for item in items]
        return stack_layouts([self._layout(graph, rng) for graph in graphs])

    def _layout(self, graph: IndexedGraph, rng: np.random.Generator) -> Layout:
        size, pad = self.config.max_events, self.config.pad_index
        if len(graph.types) > 1 and rng.random() < self.config.inpainting_rate:
            if rng.random() < 0.5:
                graph = _fragment(graph, rng)
            return lay_out(graph, size, pad, rng, _hide_events(graph, size, rng))
        if self.config.num_orders:
            fingerprint = zlib.crc32(graph.types.tobytes() + graph.edges.tobytes())
            rng = np.random.default_rng([fingerprint, int(rng.integers(self.config.num_orders))])
        return lay_out(graph, size, pad, rng)


def _fragment(graph: IndexedGraph, rng: np.random.Generator) -> IndexedGraph:
    """A small connected part, because users complete graphs far smaller than those in the training data."""
    if not len(graph.edges):
        return graph
    inside = np.zeros(len(graph.types), dtype=bool)
    inside[rng.choice(graph.edges)] = True
    for _ in range(rng.integers(12)):
        crossing = graph.edges[inside[graph.edges].sum(1) == 1]
        if len(crossing):
            inside[rng.choice(crossing)] = True
    return graph.subgraph(np.flatnonzero(inside))


def _hide_events(graph: IndexedGraph, size: int, rng: np.random.Generator) -> np.ndarray:
    total = len(graph.types)
    count = rng.integers(1, 1 + max(1, min(MAX_HIDDEN_EVENTS, total // 4, size // 2)))
    # Mostly any events, and sometimes the last ones, as when a story is still going on.
    order = topological_order(graph, rng) if rng.random() < 0.15 else rng.permutation(total)
    roles = np.full(total, KNOWN)
    roles[order[-count:]] = rng.choice([UNTYPED, MISSING])
    return roles
