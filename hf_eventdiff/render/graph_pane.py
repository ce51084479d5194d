"""The part of a web page that shows a graph: its picture, and a button for each link."""

from dataclasses import replace

from ..io.printable import one_line
from .graph import Graph
from .layout import MAX_CAREFUL_EDGES
from .svg import BOX_LIMIT, Picture, draw, link_attributes
from .text import markup

MAX_LISTED_LINKS = 2000
# About the width of the pane on a laptop, in pixels.
PANE_WIDTH = 800


def graph_pane(graph: Graph) -> str:
    picture = _narrow_picture(graph)
    listed = graph.strongest(MAX_LISTED_LINKS)
    note = picture.note
    if len(listed.edges) < len(graph.edges):
        note += f" The list shows the {len(listed.edges):,} strongest. The other formats hold them all."
    buttons = "\n".join(_button(listed, key) for key in listed.edges)
    # A tall picture shrinks only as far as its labels stay legible, and then scrolls.
    least = f"--least-height: {round(0.75 * picture.height)}px"
    return (
        f'<div class="picture" style="{least}">{picture.element}</div>'
        + (f'<p class="note">{note}</p>' if note else "")
        + f'<div class="links">{buttons}</div>'
    )


def _narrow_picture(graph: Graph) -> Picture:
    """A long chain fits the pane better from top to bottom. A crowded graph is too slow to lay out twice."""
    picture = draw(graph)
    if graph.downward or picture.width <= PANE_WIDTH or len(graph.edges) > MAX_CAREFUL_EDGES:
        return picture
    return min(picture, draw(replace(graph, downward=True)), key=lambda candidate: candidate.width)


def _button(graph: Graph, key: int) -> str:
    edge = graph.edges[key]
    cause, effect = (markup(one_line(graph.nodes[end].label, BOX_LIMIT)) for end in (edge.source, edge.target))
    score = f" <small>{markup(edge.label)}</small>" if edge.label else ""
    implied = ' <small class="implied">implied</small>' if edge.is_implied else ""
    return (
        f'<button type="button" aria-pressed="false" {link_attributes(key, edge)}>'
        f"<bdi>{cause}</bdi> {'→' if edge.directed else '—'} <bdi>{effect}</bdi>{score}{implied}</button>"
    )
