"""The part of a web page that shows a graph: its picture, and a button for each link."""

from ..io.printable import one_line
from .graph import Graph
from .svg import draw, link_attributes
from .text import markup, number

MAX_LISTED_LINKS = 2000


def graph_pane(graph: Graph) -> str:
    picture = draw(graph)
    listed = graph.strongest(MAX_LISTED_LINKS)
    note = picture.note
    if len(listed.edges) < len(graph.edges):
        note += f" The list shows the {len(listed.edges):,} strongest. The other formats hold them all."
    buttons = "\n".join(_button(listed, key) for key in listed.edges)
    # A large picture shrinks only as far as its labels stay legible, and then scrolls.
    least = f"--least-width: {round(0.75 * picture.width)}px; --least-height: {round(0.75 * picture.height)}px"
    return (
        f'<div class="picture" style="{least}">{picture.element}</div>'
        + (f'<p class="note">{note}</p>' if note else "")
        + f'<div class="links">{buttons}</div>'
    )


def _button(graph: Graph, key: int) -> str:
    edge = graph.edges[key]
    cause, effect = (markup(one_line(graph.nodes[end].label, 40)) for end in (edge.source, edge.target))
    score = "" if edge.weight is None else f" <small>{number(edge.weight)}</small>"
    return (
        f'<button type="button" aria-pressed="false" {link_attributes(key, edge)}>'
        f"<bdi>{cause}</bdi> {'→' if edge.directed else '—'} <bdi>{effect}</bdi>{score}</button>"
    )
