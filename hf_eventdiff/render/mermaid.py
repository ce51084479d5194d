"""Graphs as a Mermaid flowchart."""

import re
from collections.abc import Iterator, Sequence

from ..io.printable import one_line
from .graph import LABEL_LIMIT, Edge, Graph

# Labels are read as HTML, Markdown, maths and icons, so only letters, digits and spaces are written as they are.
# Mermaid takes any line that holds "direction LR" for that statement, even inside quotes.
_SYNTAX = re.compile(r"[^\w ]|_|(?<=direction) ")


def to_mermaid(graphs: Sequence[Graph]) -> str:
    """One flowchart, with a subgraph for each graph if there are several."""
    lines: list[str] = []
    for position, graph in enumerate(graphs):
        statements = _statements(graph, f"g{position}n")
        if len(graphs) == 1:
            lines += statements
        else:
            title = f'subgraph g{position} ["{_escaped(graph.name)}"]'
            lines += [title, "  direction LR", *(f"  {line}" for line in statements), "end"]
    return "flowchart LR\n" + "".join(f"  {line}\n" for line in lines)


def _statements(graph: Graph, prefix: str) -> Iterator[str]:
    for key, node in graph.nodes.items():
        if node.is_root:
            yield f'{prefix}{key}("{_escaped(node.label)}<br>{_escaped(f"({node.caption})")}")'
            yield f"style {prefix}{key} stroke-width:3px"
        else:
            yield f'{prefix}{key}("{_escaped(node.label)}")'
    for edge in graph.edges.values():
        label = f'|"{edge.label}"|' if edge.label else ""
        yield f"{prefix}{edge.source} {_arrow(edge)}{label} {prefix}{edge.target}"


def _arrow(edge: Edge) -> str:
    if edge.is_implied:
        return "-.->" if edge.directed else "-.-"
    return "-->" if edge.directed else "---"


def _escaped(text: str) -> str:
    # An empty label is a syntax error.
    line = one_line(text, LABEL_LIMIT).strip() or "\xa0"
    return _SYNTAX.sub(lambda match: f"#{ord(match[0])};", line)
