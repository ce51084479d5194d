"""The graph that the DOT, Mermaid, GraphML and SVG writers read. It knows nothing of documents or schemas."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from ..data.documents import is_finite
from ..errors import InputError
from .text import number

LABEL_LIMIT = 200
ROOT_CAPTION = "root cause"
UNLINKED_ROOT = "No effect of the root cause was found."
Attributes = Mapping[str, str | int | float | bool | None]


@dataclass(frozen=True)
class Node:
    """A picture sets `caption` under the label, and `details` in its tooltip. Only GraphML keeps `attributes`."""

    label: str
    weight: float | None = None
    attributes: Attributes = field(default_factory=dict)
    caption: str = ""
    details: Sequence[str] = ()
    is_root: bool = False


@dataclass(frozen=True)
class Edge:
    """`stated` is `None` where it is not known. `mentions` numbers the marks in a page's text that it rests on.

    A picture sets `caption` beside the arrow.
    """

    source: int
    target: int
    weight: float | None = None
    directed: bool = True
    attributes: Attributes = field(default_factory=dict)
    stated: bool | None = None
    mentions: Sequence[int] = ()
    caption: str = ""

    @property
    def is_implied(self) -> bool:
        return self.stated is False

    @property
    def wording(self) -> str:
        return {True: "stated", False: "implied", None: ""}[self.stated]

    @property
    def label(self) -> str:
        """The weight and the caption, as far as there are any."""
        weight = "" if self.weight is None else number(self.weight)
        return ", ".join(filter(None, [weight, self.caption]))


@dataclass(frozen=True)
class Graph:
    """Nodes and edges by number. A part of a graph keeps the numbers, so a picture can refer to the whole.

    Attributes:
        name: The title, which tells apart the graphs of one file.
        weight_name: What the weights measure, such as `"score"` or `"support"`.
        downward: A picture runs from top to bottom, not from left to right.
    """

    name: str
    nodes: Mapping[int, Node]
    edges: Mapping[int, Edge]
    weight_name: str = "score"
    downward: bool = False

    @cached_property
    def root(self) -> Node | None:
        return next((node for node in self.nodes.values() if node.is_root), None)

    @property
    def has_unlinked_root(self) -> bool:
        """Whether there is a root that leads nowhere, as when all its links are below the threshold."""
        causes = (self.nodes[edge.source] for edge in self.edges.values())
        return self.root is not None and not any(cause.is_root for cause in causes)

    def without_lone_nodes(self) -> "Graph":
        """The graph with only its root and the nodes that have an edge."""
        linked = {end for edge in self.edges.values() for end in (edge.source, edge.target)}
        return replace(self, nodes={key: node for key, node in self.nodes.items() if key in linked or node.is_root})

    def strongest(self, count: int) -> "Graph":
        """The graph with only its `count` strongest edges, and without the nodes that lose all of theirs."""
        if len(self.edges) <= count:
            return self
        kept = sorted(self.edges, key=lambda key: -self.strength(self.edges[key]))[:count]
        return replace(self, edges={key: self.edges[key] for key in sorted(kept)}).without_lone_nodes()

    def strength(self, edge: Edge) -> float:
        """An edge's weight, from 0 to 1. An edge without one is a label, and so is certain."""
        return 1.0 if edge.weight is None else max(edge.weight, 0) / self._full_weight

    def line_width(self, edge: Edge) -> float:
        return 1.5 if edge.weight is None else round(0.8 + 2.2 * self.strength(edge), 2)

    @cached_property
    def _full_weight(self) -> float:
        return max([1, *weights_of([self])])


def weights_of(graphs: Sequence[Graph]) -> list[float]:
    return [edge.weight for graph in graphs for edge in graph.edges.values() if edge.weight is not None]


def checked_weight(item: Mapping[str, Any], name: str, place: str) -> float | None:
    weight = item.get(name)
    if weight is None:
        return None
    # The page's slider counts in hundredths, which must be finite too.
    if isinstance(weight, bool) or not is_finite(weight) or not is_finite(float(weight) * 100):
        raise InputError(f'{place}: "{name}" must be a finite number or be left out, got {weight!r:.80}.')
    return float(weight)
