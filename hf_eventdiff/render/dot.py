"""Graphs in Graphviz's DOT language."""

from collections.abc import Iterator, Sequence

from ..io.printable import one_line
from .graph import LABEL_LIMIT, Edge, Graph, Node

# Graphviz expands backslash escapes such as \N, and HTML entities, even in plain quoted labels.
_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;"})


def to_dot(graphs: Sequence[Graph]) -> str:
    """One digraph, with a cluster for each graph if there are several."""
    lines = ["rankdir=LR;", 'node [shape=box, style=rounded, fontname="Helvetica"];', "edge [fontsize=10];"]
    for position, graph in enumerate(graphs):
        statements = _statements(graph, f"g{position}n")
        if len(graphs) == 1:
            lines += statements
        else:
            lines += [f"subgraph cluster_{position} {{", *(f"  {line}" for line in statements), "}"]
    return "digraph {\n" + "".join(f"  {line}\n" for line in lines) + "}\n"


def _statements(graph: Graph, prefix: str) -> Iterator[str]:
    yield f"label={_quoted(graph.name)};"
    for key, node in graph.nodes.items():
        yield f"{prefix}{key} [{', '.join(_node_attributes(node))}];"
    for edge in graph.edges.values():
        yield f"{prefix}{edge.source} -> {prefix}{edge.target} [{', '.join(_edge_attributes(graph, edge))}];"


def _node_attributes(node: Node) -> Iterator[str]:
    yield f"label={_quoted(node.label)}"
    if node.details:
        yield f"tooltip={_quoted('; '.join(node.details))}"
    if node.is_root:
        yield f"peripheries=2, xlabel={_quoted(node.caption)}"


def _edge_attributes(graph: Graph, edge: Edge) -> Iterator[str]:
    yield f"penwidth={graph.line_width(edge)}"
    if edge.label:
        yield f'label="{edge.label}"'
    if not edge.directed:
        yield "dir=none"
    if edge.wording:
        yield f"tooltip={edge.wording}"
    if edge.is_implied:
        yield "style=dashed"


def _quoted(text: str) -> str:
    return f'"{one_line(text, LABEL_LIMIT).translate(_ESCAPES)}"'
