"""Ways to get a schema, or to complete a graph, that only count."""

import random
from collections import Counter
from collections.abc import Hashable, Sequence

import networkx as nx
import numpy as np

from ..metrics.schema import PathSets


def frequency_based_sampling(graphs: Sequence[nx.DiGraph], seed: int = 0) -> nx.DiGraph:
    """FBS (Jin et al. 2022): one event a type, and edges drawn by their frequency until one would close a cycle."""
    counts = Counter(_typed_edges(graphs))
    rng, schema = random.Random(seed), nx.DiGraph()
    # Sorting by these keys draws without replacement. An edge within one type cannot join two events here.
    keys = {pair: rng.random() ** (1 / counts[pair]) for pair in sorted(counts) if pair[0] != pair[1]}
    for source, target in sorted(keys, key=keys.__getitem__, reverse=True):
        if source in schema and target in schema and nx.has_path(schema, target, source):
            break
        schema.add_edge(source, target)
    nx.set_node_attributes(schema, {node: node for node in schema}, "type")
    return schema


def frequent_paths(references: Sequence[PathSets]) -> PathSets:
    """For each length, as many of the most frequent type paths as give the best mean F1: sets, not a graph."""
    chosen = []
    for length in range(3):
        sets = [paths[length] for paths in references]
        counts = Counter(path for paths in sets for path in paths)
        ranked = sorted(counts, key=lambda path: (-counts[path], path))[: 2 * max(map(len, sets))]
        hits = np.array([[path in paths for path in ranked] for paths in sets]).reshape(len(sets), -1).cumsum(1)
        scores = (hits / (np.arange(1, len(ranked) + 1) + np.array([[len(paths)] for paths in sets]))).mean(0)
        chosen.append(set(ranked[: scores.argmax() + 1]) if ranked else set())
    return tuple(chosen)


class CountingCompleter:
    """Scores for the type of a hidden event, from counts over training graphs."""

    def __init__(self, graphs: Sequence[nx.DiGraph]) -> None:
        counts = Counter(kind for graph in graphs for _, kind in graph.nodes(data="type"))
        self.types = sorted(counts)
        self.index = {kind: position for position, kind in enumerate(self.types)}
        self.prior = np.array([counts[kind] for kind in self.types]) / counts.total()
        bigrams = np.zeros((len(self.types), len(self.types)))
        for source, target in _typed_edges(graphs):
            bigrams[self.index[source], self.index[target]] += 1
        # Row t: the distribution of the types after t, and before t, smoothed towards the prior.
        self.after, self.before = (
            (table + self.prior) / (table.sum(1, keepdims=True) + 1) for table in (bigrams, bigrams.T)
        )

    def type_frequency(self, graph: nx.DiGraph, untyped: Hashable | None = None) -> dict[str, float]:
        return self._named(self.prior)

    def frequency_in_graph(self, graph: nx.DiGraph, untyped: Hashable | None = None) -> dict[str, float]:
        """The partial graph's own type counts, with the prior as five more events."""
        return self._named(np.bincount(self._indices(graph, list(graph)), minlength=len(self.types)) + 5 * self.prior)

    def neighbour_bigram(self, graph: nx.DiGraph, untyped: Hashable | None = None) -> dict[str, float]:
        """The types that tend to stand next to the hidden event's neighbours or, if they are unknown, to any event."""
        earlier, later = (graph, graph) if untyped is None else (graph.pred[untyped], graph.succ[untyped])
        votes = [*self.after[self._indices(graph, list(earlier))], *self.before[self._indices(graph, list(later))]]
        if not votes:
            return self._named(self.prior)
        return self._named(np.mean(votes if untyped is None else np.log(votes), axis=0))

    def _indices(self, graph: nx.DiGraph, nodes: list[Hashable]) -> np.ndarray:
        kinds = [graph.nodes[node]["type"] for node in nodes]
        return np.array([self.index[kind] for kind in kinds if kind in self.index], dtype=np.int64)

    def _named(self, scores: np.ndarray) -> dict[str, float]:
        return dict(zip(self.types, scores.tolist(), strict=True))


def _typed_edges(graphs: Sequence[nx.DiGraph]) -> list[tuple[str, str]]:
    return [(graph.nodes[a]["type"], graph.nodes[b]["type"]) for graph in graphs for a, b in graph.edges]
