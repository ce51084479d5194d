"""A document's links or a schema, to be read in a terminal."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from ..data.fields import page_at
from ..data.graphs import GraphLike
from ..io.printable import one_line
from .document_view import DocumentView
from .graph import UNLINKED_ROOT
from .schema_view import SchemaView
from .text import counted, number

BOLD, FAINT, CAUSE, EFFECT = "1", "2", "1;33", "1;36"


def terminal_view(document: Mapping[str, Any], color: bool = False) -> str:
    """The document's id and root if it has them, then each link with its sentences. The last line has no line end.

    Example:
        >>> print(terminal_view(document))
        report-1
          root cause: The storm  (severe weather)
          The storm -> a flood  0.91  stated
            The storm caused a flood.
    """
    paint = partial(painted, color)
    view = DocumentView(document)
    graph = view.graph
    lines = [paint(one_line(graph.name), BOLD)] if "id" in view.document else []
    if graph.root:
        details = ", ".join(filter(None, [one_line(str(graph.root.attributes["type"] or "")), view.confidence]))
        note = "  " + paint(f"({details})", FAINT) if details else ""
        lines.append(f"  {graph.root.caption}: {paint(one_line(graph.root.label), BOLD)}{note}")
        if graph.edges and graph.has_unlinked_root:
            lines.append(f"    {UNLINKED_ROOT}")
    for edge in graph.edges.values():
        styles: dict[int | None, str] = {edge.source: CAUSE, edge.target: EFFECT if edge.directed else CAUSE}
        cause, effect = (paint(one_line(graph.nodes[end].label), styles[end]) for end in (edge.source, edge.target))
        score = "  " + paint(edge.label, FAINT) if edge.label else ""
        wording = "  " + paint(edge.wording, FAINT) if edge.wording else ""
        page = page_at(view.document, min(view.heads[mention][0] for mention in edge.mentions))
        where = "  " + paint(f"page {page}", FAINT) if page else ""
        lines.append(f"  {cause} {'->' if edge.directed else '--'} {effect}{score}{wording}{where}")
        lines.append("    " + "".join(paint(piece, styles.get(event)) for piece, event in view.evidence(edge)))
    if not graph.edges:
        lines.append(f"  No causal links ({counted(len(graph.nodes), 'event')}).")
    return "\n".join(lines)


def schema_terminal_view(schema: GraphLike, color: bool = False) -> str:
    """Each event with its support and words, and under it each link with its support and one source.

    Example:
        >>> print(schema_terminal_view(schema))
        schema: 2 events, 1 link, from 4 graphs
          1. storm  0.75  (storm, gale)
            -> 2. flood  0.50
               report-1: The storm caused a flood.
          2. flood  1.00
    """
    paint = partial(painted, color)
    view = SchemaView(schema)
    graph = view.graph

    def event(key: int, style: str, weight: float | None) -> str:
        # Numbered, because two events can have one type.
        name = f"{key + 1}. {paint(one_line(graph.nodes[key].label), style)}"
        return name if weight is None else f"{name}  {paint(number(weight), FAINT)}"

    blocks = {}
    for key, node in graph.nodes.items():
        words = view.events[key].words
        blocks[key] = [f"  {event(key, CAUSE, node.weight)}" + (f"  ({words})" if words else "")]
    styles = {"cause": CAUSE, "effect": EFFECT}
    for key, edge in graph.edges.items():
        wait = f"  {paint(edge.caption, FAINT)}" if edge.caption else ""
        blocks[edge.source].append(f"    -> {event(edge.target, EFFECT, edge.weight)}{wait}")
        for source in view.links[key].sources(1):
            sentence = "".join(paint(piece, styles.get(role or "")) for piece, role in source.pieces)
            blocks[edge.source].append(f"       {paint(source.document + ':', FAINT)} {sentence}")
    title = f"{paint(one_line(graph.name), BOLD)}: {view.summary}"
    return "\n".join([title, *(line for block in blocks.values() for line in block)])


def painted(color: bool, text: str, style: str | None) -> str:
    return f"\x1b[{style}m{text}\x1b[0m" if color and style else text
