"""The small DAG that agrees best with a set of graphs."""

import math
import random
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import accumulate

import networkx as nx
import numpy as np

from ..errors import InputError
from ..metrics.schema import PathSets, TypePath, type_paths

SEARCH_STEPS = 60_000
FIRST_TEMPERATURE, LAST_TEMPERATURE = 0.01, 0.0003
# In units of F1. An event must earn its place, and one without any edge must earn more.
EVENT_COST, ISOLATED_EVENT_COST = 0.002, 0.01


@dataclass(frozen=True)
class SchemaSize:
    """Bounds on a schema. It has fewer than `min_events` events only if the data has fewer types."""

    min_events: int = 10
    max_events: int = 25
    max_edges: int = 60

    def __post_init__(self) -> None:
        if not (1 <= self.min_events <= self.max_events and self.max_edges >= 0):
            raise InputError(f"Expected 1 <= min_events <= max_events and max_edges >= 0, got {self}.")


def consensus(
    graphs: Sequence[nx.DiGraph],
    size: SchemaSize | None = None,
    seed: int = 0,
    attested_in: Sequence[nx.DiGraph] | None = None,
) -> nx.DiGraph:
    """Search, by simulated annealing, for the DAG with the best sum of the three mean F1 scores against `graphs`.

    No edge between the same two types is drawn twice, so no substructure is repeated. If no graph holds a type
    twice, neither does the schema, and its parts are joined by their commonest edges.

    Args:
        attested_in: Use only the types and typed edges that occur in these graphs. Defaults to `graphs`.
    """
    sources = graphs if attested_in is None else attested_in
    paths, attested = ([type_paths(graph) for graph in some] for some in (graphs, sources))
    types_repeat = any(len(sets[0]) < len(graph) for sets, graph in zip(attested, sources, strict=True))
    return _Search(paths, attested, size or SchemaSize(), types_repeat, random.Random(seed)).run()


class _Agreement:
    """The score of a changing set of type paths against fixed graphs."""

    def __init__(self, references: Sequence[PathSets]) -> None:
        self.holders: dict[TypePath, list[int]] = {}
        for number, sets in enumerate(references):
            for path in set().union(*sets):
                self.holders.setdefault(path, []).append(number)
        self.sizes = np.array([[len(paths) for paths in sets] for sets in references], dtype=np.float64).T
        self.overlaps = np.zeros_like(self.sizes)
        self.uses: Counter[TypePath] = Counter()
        self.distinct = [0, 0, 0]
        self._columns: dict[TypePath, np.ndarray] = {}
        self._weights: dict[tuple[int, int], np.ndarray] = {}

    def change(self, path: TypePath, step: int) -> None:
        self.uses[path] += step
        if self.uses[path] != max(step, 0):
            return
        self.distinct[len(path) - 1] += step
        if path in self.holders:
            if path not in self._columns:
                self._columns[path] = np.bincount(self.holders[path], minlength=self.sizes.shape[1]).astype(float)
            row = self.overlaps[len(path) - 1]
            (np.add if step > 0 else np.subtract)(row, self._columns[path], out=row)

    def score(self) -> float:
        total = 0.0
        for key in enumerate(self.distinct):
            if key not in self._weights:
                self._weights[key] = 2 / np.maximum(1, self.sizes[key[0]] + key[1]) / self.sizes.shape[1]
            total += self.overlaps[key[0]].dot(self._weights[key])
        return total


class _Search:
    def __init__(
        self,
        references: Sequence[PathSets],
        attested: Sequence[PathSets],
        size: SchemaSize,
        types_repeat: bool,
        rng: random.Random,
    ) -> None:
        self.agreement, self.size, self.rng = _Agreement(references), size, rng
        singles, pairs = (Counter(path for sets in attested for path in sets[length]) for length in (0, 1))
        self.types_repeat, self.pair_counts = types_repeat, pairs
        self.pairs = sorted(pairs)
        self.pair_weights = list(accumulate(pairs[pair] for pair in self.pairs))
        self.allowed = set(pairs)
        self.kinds = [path[0] for path in sorted(singles, key=lambda path: (-singles[path], path))]
        self.fewest = min(size.min_events, len(self.kinds))
        self.types: dict[int, str] = {}
        # Dictionaries as ordered sets, so that a seed always gives the same search.
        self.successors: dict[int, dict[int, None]] = {}
        self.predecessors: dict[int, dict[int, None]] = {}
        self.edges: dict[tuple[int, int], None] = {}
        self.undo: list[Callable[[], object]] = []
        self.next_node = 0
        for kind in self.kinds[: self.fewest]:
            self._add_node(kind)

    def run(self) -> nx.DiGraph:
        moves = [self._link] * 4 + [self._unlink, self._move_edge, self._move_edge, self._insert, self._delete]
        moves += [self._replace, self._split]
        current = best = self._objective()
        best_state = dict(self.types), list(self.edges)
        steps = min(SEARCH_STEPS, 1000 * (len(self.pairs) + len(self.kinds)))
        for step in range(steps):
            temperature = FIRST_TEMPERATURE * (LAST_TEMPERATURE / FIRST_TEMPERATURE) ** (step / steps)
            self.undo = []
            self.rng.choice(moves)()
            if not self.undo:
                continue
            proposed = self._objective()
            if proposed >= current + temperature * math.log(1 - self.rng.random()):
                current = proposed
                if current > best + 1e-12:
                    best, best_state = current, (dict(self.types), list(self.edges))
            else:
                for action in self.undo[::-1]:
                    action()
        graph = nx.DiGraph(best_state[1])
        graph.add_nodes_from((node, {"type": kind}) for node, kind in best_state[0].items())
        if not self.types_repeat:
            self._join_parts(graph)
        return graph

    def _join_parts(self, graph: nx.DiGraph) -> None:
        """Add the edges that F1 leaves out and a reader needs: between separate parts, and into an uncaused event."""
        nodes = {kind: node for node, kind in graph.nodes(data="type")}
        drawn = [self.pair_counts[graph.nodes[a]["type"], graph.nodes[b]["type"]] for a, b in graph.edges]
        for pair in sorted(self.pairs, key=lambda pair: -self.pair_counts[pair]):
            if set(pair) <= nodes.keys() and graph.number_of_edges() < self.size.max_edges:
                source, target = (nodes[kind] for kind in pair)
                apart = not nx.has_path(graph.to_undirected(as_view=True), source, target)
                explains = not graph.pred[target] and self.pair_counts[pair] > min(drawn, default=0)
                if apart or (explains and not nx.has_path(graph, target, source)):
                    graph.add_edge(source, target)

    def _objective(self) -> float:
        if not self.fewest <= len(self.types) <= self.size.max_events or len(self.edges) > self.size.max_edges:
            return -math.inf
        if not self.types_repeat and self.agreement.distinct[0] < len(self.types):
            return -math.inf
        isolated = [kind for n, kind in self.types.items() if not (self.successors[n] or self.predecessors[n])]
        if any(self.agreement.uses[kind,] > 1 for kind in isolated):
            return -math.inf
        return self.agreement.score() - EVENT_COST * len(self.types) - ISOLATED_EVENT_COST * len(isolated)

    # The moves. Each records how to undo itself, and one that records nothing has changed nothing.

    def _link(self) -> None:
        pair = self.pairs and self.rng.choices(self.pairs, cum_weights=self.pair_weights)[0]
        if pair and not self.agreement.uses[pair]:
            self._add_edge(*map(self._node_of_type, pair))
            if len(self.edges) > self.size.max_edges:
                self._unlink()

    def _unlink(self) -> None:
        if self.edges:
            self._remove_edge(*self.rng.choice(list(self.edges)))

    def _move_edge(self) -> None:
        if self.edges:
            edge = self.rng.choice(list(self.edges))
            moved = [self._node_of_type(self.types[end]) for end in edge]
            if tuple(moved) != edge:
                self._remove_edge(*edge)
                self._add_edge(*moved)

    def _insert(self) -> None:
        """Add an event, more often of a frequent type, and try some edges for it."""
        node = self._add_node(self.kinds[int(len(self.kinds) * self.rng.random() ** 2)])
        for other in self.rng.sample(list(self.types), min(3, len(self.types))):
            self._add_edge(*self.rng.sample([node, other], 2))

    def _delete(self) -> None:
        if self.types:
            self._remove_node(self.rng.choice(list(self.types)))

    def _replace(self) -> None:
        self._delete()
        self._link()

    def _split(self) -> None:
        """Move some of an event's edges to another event of its type, or all of them, which merges the two."""
        node = self.rng.choice(list(self.types))
        other = self._node_of_type(self.types[node], 0.5)
        share = self.rng.choice([0.5, 1.0])
        if other != node:
            for edge in [edge for edge in self.edges if node in edge and self.rng.random() < share]:
                self._remove_edge(*edge)
                self._add_edge(*(other if end == node else end for end in edge))
            if share == 1:
                self._remove_node(node)

    def _node_of_type(self, kind: str, chance_of_new: float = 0.15) -> int:
        existing = [node for node, other in self.types.items() if other == kind]
        return self.rng.choice(existing) if existing and self.rng.random() >= chance_of_new else self._add_node(kind)

    def _add_node(self, kind: str, node: int | None = None) -> int:
        if node is None:
            node = self.next_node = self.next_node + 1
        self.types[node], self.successors[node], self.predecessors[node] = kind, {}, {}
        self.agreement.change((kind,), 1)
        self.undo.append(partial(self._remove_node, node))
        return node

    def _remove_node(self, node: int) -> None:
        for edge in [*((node, n) for n in self.successors[node]), *((n, node) for n in self.predecessors[node])]:
            self._remove_edge(*edge)
        del self.successors[node], self.predecessors[node]
        kind = self.types.pop(node)
        self.agreement.change((kind,), -1)
        self.undo.append(partial(self._add_node, kind, node))

    def _add_edge(self, source: int, target: int) -> None:
        pair = (self.types[source], self.types[target])
        if pair not in self.allowed or self.agreement.uses[pair] or self._reaches(target, source):
            return
        self.edges[source, target] = self.successors[source][target] = self.predecessors[target][source] = None
        for path in self._paths_through(source, target):
            self.agreement.change(path, 1)
        self.undo.append(partial(self._remove_edge, source, target))

    def _remove_edge(self, source: int, target: int) -> None:
        del self.edges[source, target], self.successors[source][target], self.predecessors[target][source]
        for path in self._paths_through(source, target):
            self.agreement.change(path, -1)
        self.undo.append(partial(self._add_edge, source, target))

    def _paths_through(self, source: int, target: int) -> Iterator[TypePath]:
        pair = (self.types[source], self.types[target])
        yield pair
        yield from ((self.types[node], *pair) for node in self.predecessors[source])
        yield from ((*pair, self.types[node]) for node in self.successors[target])

    def _reaches(self, start: int, goal: int) -> bool:
        seen, stack = {start}, [start]
        while stack and goal not in seen:
            new = self.successors[stack.pop()].keys() - seen
            seen |= new
            stack += new
        return goal in seen
