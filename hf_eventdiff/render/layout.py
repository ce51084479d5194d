"""Where Graphviz puts the boxes and arrows. It sees sizes and numbers only, so no font or text can affect it."""

import json
import threading
from collections.abc import Mapping
from dataclasses import dataclass
from types import ModuleType
from typing import Any

from ..errors import InputError
from .graph import Graph

Point = tuple[float, float]

POINTS_PER_INCH = 72
# The time that dot takes grows much faster than the number of edges. Above this, its search is cut short.
MAX_CAREFUL_EDGES = 120
_HASTY = "nslimit=2; nslimit1=2; mclimit=0.2; splines=line;"
# An empty table is the only label whose size no font decides.
_ROOM = ', label=<<table border="0" width="{:.0f}" height="{:.0f}"><tr><td></td></tr></table>>'
# Graphviz keeps global state.
_LOCK = threading.Lock()


@dataclass(frozen=True)
class Arrow:
    """`curve` is a start and then three points for each cubic Bézier piece. `head` is a polygon, or empty."""

    curve: list[Point]
    head: list[Point]
    caption_centre: Point | None = None


@dataclass(frozen=True)
class Layout:
    """Positions in points from the top left, under the numbers of the graph's nodes and edges."""

    width: float
    height: float
    centres: dict[int, Point]
    arrows: dict[int, Arrow]


def load_graphviz() -> ModuleType:
    try:
        import pygraphviz
    except ImportError as error:
        raise InputError(
            'SVG and HTML output need pygraphviz, from the "pictures" extra. Run: pip install "pygraphviz>=2"'
        ) from error
    return pygraphviz


def lay_out(graph: Graph, sizes: Mapping[int, Point], caption_sizes: Mapping[int, Point]) -> Layout:
    """Lay out a graph in layers, given the width and height of each node, and of each edge's caption."""
    lines = [
        f"rankdir={'TB' if graph.downward else 'LR'};",
        f"nodesep=0.2; ranksep=0.5; {_HASTY if len(graph.edges) > MAX_CAREFUL_EDGES else ''}",
        'node [shape=box, fixedsize=true, label=""];',
    ]
    for key, (width, height) in sizes.items():
        lines.append(f"{key} [width={width / POINTS_PER_INCH:.3f}, height={height / POINTS_PER_INCH:.3f}];")
    for key, edge in graph.edges.items():
        room = _ROOM.format(*caption_sizes[key]) if key in caption_sizes else ""
        direction = "forward" if edge.directed else "none"
        lines.append(f"{edge.source} -> {edge.target} [id={key}, dir={direction}{room}];")
    with _LOCK:
        drawing = json.loads(
            load_graphviz().AGraph(string="\n".join(["digraph {", *lines, "}"])).draw(format="json", prog="dot")
        )
    width, height = map(float, drawing["bb"].split(",")[2:])

    def points(operations: list[dict[str, Any]]) -> list[Point]:
        return [(x, height - y) for operation in operations for x, y in operation.get("points", [])]

    def point(text: str) -> Point:
        x, y = map(float, text.split(","))
        return x, height - y

    centres = {int(item["name"]): point(item["pos"]) for item in drawing.get("objects", [])}
    arrows = {
        int(item["id"]): Arrow(
            points(item.get("_draw_", [])),
            points(item.get("_hdraw_", [])),
            point(item["lp"]) if item.get("lp") else None,
        )
        for item in drawing.get("edges", [])
    }
    return Layout(width, height, centres, arrows)
