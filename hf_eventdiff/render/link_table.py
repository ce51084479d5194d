"""CSV with one row for each link."""

import csv
import io
import json
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from tempfile import NamedTemporaryFile

from ..data.fields import field_text, free_names, page_at, users_fields
from ..data.graphs import GraphLike
from ..io.printable import one_line
from .document_view import Documents, DocumentView, views_of
from .graph import Edge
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
    "cause_phrase",
    "effect_phrase",
    "stated",
    *(
        f"{end}_{field}"
        for end in ("cause", "effect")
        for field in ("type", "is_root", "occurrence", "phrase_start", "phrase_end")
    ),
)
SCHEMA_COLUMNS = (
    *(f"{end}{field}" for end in ("source", "target") for field in ("", "_index", "_support")),
    *("support", "count", "document", "sentence"),
)
_PAGE_COLUMNS = ("cause_page", "effect_page")
_WAIT_COLUMNS = ("median_wait", "time_unit")
_NUMBER = re.compile(r"[-+]?\d+(?:[.,]\d+)?")


def links_csv(documents: Documents, scratch_dir: Path | None = None) -> Iterator[str]:
    """The documents' own fields follow ours. The last may bring a new one, so the rows wait in `scratch_dir`."""
    fields: dict[str, None] = {}
    has_pages = False
    with NamedTemporaryFile("w+", encoding="ascii", dir=scratch_dir, prefix=".", suffix=".tmp") as waiting:
        for view in views_of(documents):
            values = {name: field_cell(value) for name, value in users_fields(view.document).items()}
            fields.update(dict.fromkeys(values))
            for edge in view.graph.edges.values():
                pages = [page_at(view.document, view.heads[mention][0]) for mention in edge.mentions]
                has_pages = has_pages or any(pages)
                waiting.write(json.dumps([list(_link_cells(view, edge)), pages, values]) + "\n")
        names = free_names(map(_cell, fields), (*COLUMNS, *_PAGE_COLUMNS))
        yield header_line([*COLUMNS, *(_PAGE_COLUMNS if has_pages else ()), *names])
        waiting.seek(0)
        for cells, pages, values in map(json.loads, waiting):
            yield row_line([*cells, *(pages if has_pages else ()), *map(values.get, fields)])


def _link_cells(view: DocumentView, edge: Edge) -> Iterator[object]:
    cause, effect = edge.mentions
    yield from map(_cell, (view.graph.name, view.head(cause), view.head(effect)))
    yield from (edge.weight, _flag(edge.directed), *view.heads[cause], *view.heads[effect])
    yield _cell("".join(piece for piece, _ in view.evidence(edge)))
    yield from (_cell(view.graph.nodes[end].label) for end in (edge.source, edge.target))
    yield _flag(edge.stated)
    for end in (edge.source, edge.target):
        occurrence = view.occurrences[end]
        # The table can be read back as an edge list, in which every event needs a type.
        yield _cell(occurrence.type or view.head(end))
        yield _flag(occurrence.is_root if view.graph.root else None)
        yield from (end, *view.phrases[end])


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
    has_waits = view.has_waits
    yield header_line([*SCHEMA_COLUMNS, *(_WAIT_COLUMNS if has_waits else ())])
    for cells, element in rows:
        example = [text for source in element.sources(1) for text in (source.document, source.sentence)]
        wait = [element.median_wait, view.time_unit] if has_waits else []
        yield row_line([*cells, *map(_cell, example or ["", ""]), *wait])


def header_line(columns: Iterable[str]) -> str:
    # Without a byte order mark, Excel reads UTF-8 as the local code page.
    return "\ufeff" + row_line(columns)


def _cell(text: str) -> str:
    """A spreadsheet runs a cell that starts like a formula, even in quotes. An apostrophe keeps it text."""
    line = one_line(text).strip()
    return f"'{line}" if line.startswith(("=", "+", "-", "@")) else line


def field_cell(value: object) -> str:
    text = field_text(value)
    return text if _NUMBER.fullmatch(text) else _cell(text)


def _flag(value: bool | None) -> str:
    return "" if value is None else str(value).lower()


def row_line(cells: Iterable[object]) -> str:
    line = io.StringIO()
    csv.writer(line).writerow(cells)
    return line.getvalue()
