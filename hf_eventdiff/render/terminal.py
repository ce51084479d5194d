"""A document's links, to be read in a terminal."""

from collections.abc import Mapping
from typing import Any

from .document_view import DocumentView
from .text import counted, number, one_line

_BOLD, _FAINT, _CAUSE, _EFFECT = "1", "2", "1;33", "1;36"


def terminal_view(document: Mapping[str, Any], color: bool = False) -> str:
    """The document's id if it has one, then each link with its sentences. There is no line end after the last line.

    Example:
        >>> print(terminal_view(document))
        report-1
          storm -> flood  0.91
            The storm caused a flood.
    """

    def paint(text: str, style: str | None) -> str:
        return f"\x1b[{style}m{text}\x1b[0m" if color and style else text

    view = DocumentView(document)
    graph = view.graph
    lines = [paint(one_line(graph.name), _BOLD)] if "id" in view.document else []
    for edge in graph.edges.values():
        styles: dict[int | None, str] = {edge.source: _CAUSE, edge.target: _EFFECT if edge.directed else _CAUSE}
        cause, effect = (paint(one_line(graph.nodes[end].label), styles[end]) for end in (edge.source, edge.target))
        score = "" if edge.weight is None else "  " + paint(number(edge.weight), _FAINT)
        lines.append(f"  {cause} {'->' if edge.directed else '--'} {effect}{score}")
        lines.append("    " + "".join(paint(piece, styles.get(event)) for piece, event in view.evidence(edge)))
    if not graph.edges:
        lines.append(f"  No causal links ({counted(len(graph.nodes), 'event')}).")
    return "\n".join(lines)
