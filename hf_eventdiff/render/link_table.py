"""CSV with one row for each link."""

import csv
import io
from collections.abc import Iterable, Iterator

from ..data.graphs import GraphLike
from ..io.printable import one_line
from .document_view import Documents, views_of
from .schema_view import SchemaView

COLUMNS = (
    "document",
    "cause",
    "effect",
    "score",
    "directed",
    "cause_start",
    "cause_end",
    "effect_start",
    "effect_end",
    "sentence",
)
SCHEMA_COLUMNS = (
    *(f"{end}{field}" for end in ("source", "target") for field in ("", "_index", "_support")),
    *("support", "count", "document", "sentence"),
)


def links_csv(documents: Documents) -> Iterator[str]:
    yield _header(COLUMNS)
    for view in views_of(documents):
        graph = view.graph
        for edge in graph.edges.values():
            names = (graph.name, graph.nodes[edge.source].label, graph.nodes[edge.target].label)
            offsets = (*view.events[edge.source], *view.events[edge.target])
            sentence = "".join(piece for piece, _ in view.evidence(edge))
            yield _row([*map(_cell, names), edge.weight, str(edge.directed).lower(), *offsets, _cell(sentence)])


def schema_csv(schema: GraphLike) -> Iterator[str]:
    """An event without any link gets a row of its own, with no target."""
    view = SchemaView(schema)
    graph = view.graph
    events = {key: [_cell(node.label), key, node.weight] for key, node in graph.nodes.items()}
    rows = [
        ([*events[edge.source], *events[edge.target], edge.weight, view.links[key].count], view.links[key])
        for key, edge in graph.edges.items()
    ]
    linked = graph.without_lone_nodes().nodes
    rows += [([*events[key], *[None] * 5], view.events[key]) for key in graph.nodes if key not in linked]
    yield _header(SCHEMA_COLUMNS)
    for cells, element in rows:
        example = [text for source in element.sources(1) for text in (source.document, source.sentence)]
        yield _row([*cells, *map(_cell, example or ["", ""])])


def _header(columns: Iterable[str]) -> str:
    # Without a byte order mark, Excel reads UTF-8 as the local code page.
    return "\ufeff" + _row(columns)


def _cell(text: str) -> str:
    """A spreadsheet runs a cell that starts like a formula, even in quotes. An apostrophe keeps it text."""
    line = one_line(text).strip()
    return f"'{line}" if line.startswith(("=", "+", "-", "@")) else line


def _row(cells: Iterable[object]) -> str:
    line = io.StringIO()
    csv.writer(line).writerow(cells)
    return line.getvalue()
