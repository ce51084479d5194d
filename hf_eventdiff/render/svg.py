"""Graphs as SVG, for a file of their own or for the web page."""

import logging
import math
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

from ..io.printable import one_line
from .graph import LABEL_LIMIT, Edge, Graph, Node
from .layout import Arrow, Point, lay_out
from .text import markup, number

logger = logging.getLogger(__name__)

# Keeps the layout to seconds. A picture with more edges could not be read anyway.
MAX_DRAWN_EDGES = 300
BOX_LIMIT = 90
IMPLIED_NOTE = "A dashed link is implied: the text does not state it."
FONT_SIZE, LINE_HEIGHT, MARGIN = 14, 17, 10
CAPTION_SIZE = 12
_FONT = f'font-family="Helvetica, Arial, sans-serif" font-size="{FONT_SIZE}"'
# A line of a label ends at the best place in reach: the end, a space, the dot of Conflict.Attack, a CamelCase joint.
_LINE = re.compile(r" ?(.{1,24}$|.{1,24}(?= )|.{1,23}[./_]|.{0,23}[a-z](?=[A-Z])|.{24})")


@dataclass(frozen=True)
class Picture:
    """An `<svg>` element, its size, and a note on what it leaves out, if anything."""

    element: str
    width: int
    height: int
    note: str


def to_svg(graphs: Sequence[Graph]) -> str:
    """A file with the graphs one below another, each under its name."""
    parts, width, height = [], 2 * MARGIN, MARGIN
    for graph in graphs:
        picture = draw(graph)
        if len(graph.edges) > MAX_DRAWN_EDGES:
            logger.warning("%s: %s", one_line(graph.name), picture.note)
        for caption, weight in ((one_line(graph.name, LABEL_LIMIT), "bold"), (picture.note, "normal")):
            if caption:
                height += LINE_HEIGHT
                width = max(width, math.ceil(1.1 * _text_width(caption)) + 2 * MARGIN)
                parts.append(f'<text x="{MARGIN}" y="{height}" font-weight="{weight}">{markup(caption)}</text>')
        parts.append(f'<g transform="translate(0 {height})">{picture.element}</g>')
        width, height = max(width, picture.width), height + picture.height + MARGIN
    if any(edge.is_implied for graph in graphs for edge in graph.edges.values()):
        parts.append(f'<text x="{MARGIN}" y="{height + FONT_SIZE}" fill="#5d6a7c">{IMPLIED_NOTE}</text>')
        width, height = max(width, math.ceil(_text_width(IMPLIED_NOTE)) + 2 * MARGIN), height + LINE_HEIGHT + MARGIN
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" {_size(width, height)} {_FONT}>',
            '<rect width="100%" height="100%" fill="white"/>',
            *parts,
            "</svg>\n",
        ]
    )


def draw(graph: Graph) -> Picture:
    """Draw a graph. The `data-` attributes carry the numbers of nodes and edges, for the page's script."""
    drawn = graph.strongest(MAX_DRAWN_EDGES)
    labels = {key: _LINE.findall(one_line(node.label, BOX_LIMIT).strip()) or [""] for key, node in drawn.nodes.items()}
    sizes = {key: _box(node, labels[key]) for key, node in drawn.nodes.items()}
    captions = {key: _caption_box(edge.caption) for key, edge in drawn.edges.items() if edge.caption}
    layout = lay_out(drawn, sizes, captions)
    parts = [_edge(drawn, key, layout.arrows[key]) for key in drawn.edges]
    parts += [_node(drawn, key, labels[key], layout.centres[key], sizes[key]) for key in drawn.nodes]
    width, height = (math.ceil(side) + 2 * MARGIN for side in (layout.width, layout.height))
    element = "\n".join(
        [f'<svg {_size(width, height)} {_FONT}><g transform="translate({MARGIN} {MARGIN})">', *parts, "</g></svg>"]
    )
    note = "" if graph.edges else "No links."
    if len(drawn.edges) < len(graph.edges):
        note = f"The picture shows the {len(drawn.edges)} strongest of {len(graph.edges):,} links."
    return Picture(element, width, height, note)


def link_attributes(key: int, edge: Edge) -> str:
    """What the page's script needs to know about any element that stands for a link."""
    weight = _weight_attribute(edge.weight)
    undirected = "" if edge.directed else " data-undirected=''"
    ends = f'data-source="{edge.source}" data-target="{edge.target}"'
    mentions = f' data-mentions="{" ".join(map(str, edge.mentions))}"' if edge.mentions else ""
    return f'data-link="{key}" {ends}{weight}{undirected}{mentions}'


def _weight_attribute(weight: float | None) -> str:
    return "" if weight is None else f' data-weight="{weight}"'


def _box(node: Node, lines: list[str]) -> Point:
    rows = [*lines, node.caption] if node.caption else lines
    return max(20, *map(_text_width, rows)) + 22, len(rows) * LINE_HEIGHT + 12


def _edge(graph: Graph, key: int, arrow: Arrow) -> str:
    edge = graph.edges[key]
    source, target = (one_line(graph.nodes[end].label, LABEL_LIMIT) for end in (edge.source, edge.target))
    title = f"{source} {'→' if edge.directed else '—'} {target}{_weight(graph, edge.weight)}"
    if edge.wording:
        title += f", {edge.wording}"
    if edge.caption:
        title += f", {edge.caption}"
    dashes = ' stroke-dasharray="6 4"' if edge.is_implied else ""
    path = f"M{_points(arrow.curve[:1])}C{_points(arrow.curve[1:])}"
    head = f'<polygon points="{_points(arrow.head)}" fill="currentColor"/>' if arrow.head else ""
    return (
        f'<g class="edge" {link_attributes(key, edge)} color="#66758a"><title>{markup(title)}</title>'
        # A wide, unseen line that is easy to point at.
        f'<path d="{path}" fill="none" stroke-width="12" pointer-events="stroke"/>'
        f'<path d="{path}" fill="none" stroke="currentColor" stroke-width="{graph.line_width(edge)}"{dashes}/>'
        f"{head}{_edge_caption(edge.caption, arrow.caption_centre)}</g>"
    )


def _caption_box(caption: str) -> Point:
    return _text_width(caption) * CAPTION_SIZE / FONT_SIZE + 8, LINE_HEIGHT


def _edge_caption(caption: str, centre: Point | None) -> str:
    if centre is None:
        return ""
    x, y = centre
    return (
        f'<text x="{x:.1f}" y="{y + CAPTION_SIZE / 3:.1f}" text-anchor="middle" '
        f'font-size="{CAPTION_SIZE}" fill="currentColor">{markup(caption)}</text>'
    )


def _node(graph: Graph, key: int, lines: list[str], centre: Point, size: Point) -> str:
    node, (x, y), (width, height) = graph.nodes[key], centre, size
    baseline = y - (len(lines) + bool(node.caption) - 1) * LINE_HEIGHT / 2 + FONT_SIZE / 3
    texts = "".join(
        f'<text x="{x:.1f}" y="{baseline + row * LINE_HEIGHT:.1f}" text-anchor="middle">{markup(line)}</text>'
        for row, line in enumerate(lines)
    )
    if node.caption:
        texts += (
            f'<text class="caption" x="{x:.1f}" y="{baseline + len(lines) * LINE_HEIGHT:.1f}" text-anchor="middle" '
            f'font-size="{FONT_SIZE - 2}" fill="#5d6a7c">{markup(node.caption)}</text>'
        )
    name = one_line(node.label, LABEL_LIMIT) + _weight(graph, node.weight)
    title = "\n".join([name, *(one_line(detail, LABEL_LIMIT) for detail in node.details)])
    root = " data-root=''" if node.is_root else ""
    border = 'stroke="#1c2430" stroke-width="2.5"' if node.is_root else 'stroke="#aab4c3"'
    return (
        f'<g class="node" data-nodes="{key}"{_weight_attribute(node.weight)}{root}><title>{markup(title)}</title>'
        f'<rect x="{x - width / 2:.1f}" y="{y - height / 2:.1f}" width="{width:.1f}" height="{height:.1f}" rx="6" '
        f'fill="#eef1f6" {border}/>{texts}</g>'
    )


def _weight(graph: Graph, weight: float | None) -> str:
    return "" if weight is None else f" ({graph.weight_name} {number(weight)})"


def _points(points: Sequence[Point]) -> str:
    return " ".join(f"{x:.1f},{y:.1f}" for x, y in points)


def _size(width: int, height: int) -> str:
    return f'width="{width}" height="{height}" viewBox="0 0 {width} {height}"'


def _text_width(text: str) -> float:
    """A generous estimate. The reader's fonts decide the real width, so measuring with ours would be no better."""
    return FONT_SIZE * sum(map(_ems, text))


def _ems(character: str) -> float:
    if unicodedata.category(character) in ("Mn", "Me", "Cf"):
        return 0
    if unicodedata.east_asian_width(character) in "WF":
        return 1.05 if character.isalpha() else 1.3
    if character in "mwMW@%…\ufffd":
        return 0.95
    if character in " fijlrt.,:;'!":
        return 0.33
    return 0.75 if character.isupper() else 0.57 if character.isascii() else 0.68
