"""CSV with one row for each link."""

import csv
import io
from collections.abc import Iterable, Iterator

from .document_view import Documents, views_of
from .text import one_line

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


def links_csv(documents: Documents) -> Iterator[str]:
    # Without a byte order mark, Excel reads UTF-8 as the local code page.
    yield "\ufeff" + _row(COLUMNS)
    for view in views_of(documents):
        graph = view.graph
        for edge in graph.edges.values():
            names = (graph.name, graph.nodes[edge.source].label, graph.nodes[edge.target].label)
            offsets = (*view.events[edge.source], *view.events[edge.target])
            sentence = "".join(piece for piece, _ in view.evidence(edge))
            yield _row([*map(_cell, names), edge.weight, str(edge.directed).lower(), *offsets, _cell(sentence)])


def _cell(text: str) -> str:
    """A spreadsheet runs a cell that starts like a formula, even in quotes. An apostrophe keeps it text."""
    line = one_line(text).strip()
    return f"'{line}" if line.startswith(("=", "+", "-", "@")) else line


def _row(cells: Iterable[object]) -> str:
    line = io.StringIO()
    csv.writer(line).writerow(cells)
    return line.getvalue()
