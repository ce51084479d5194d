"""The web page for a schema: its layered graph, beside the sentences behind the chosen event or link."""

from ..data.graphs import GraphLike
from ..io.printable import one_line
from .graph import LABEL_LIMIT
from .graph_pane import graph_pane
from .page import page, sandboxed_frame
from .schema_view import Element, SchemaView, Source
from .text import counted, duration, markup, number

TITLE = "Event schema"
LEGEND = "Support is the share of {}s that hold an event or a link. Thicker arrows have more."
WAIT_LEGEND = " A wait is the median time from the end of one step to the start of the other."
MAX_SOURCES, MAX_SOURCES_OF_ONE = 3000, 50
_CLASSES = {"cause": "cause", "effect": "effect", "event": "related"}


def schema_html(schema: GraphLike) -> str:
    """One self-contained page for a schema, given as a graph or as its JSON record."""
    view = SchemaView(schema)
    elements = [*view.events.values(), *view.links.values()]
    weights = [element.support for element in elements if element.support is not None]
    section = _section(view, sum(bool(element.evidence) for element in elements))
    legend = LEGEND.format(view.unit) + (WAIT_LEGEND if view.has_waits else "")
    return page(TITLE, legend, [section], weights, "support")


def schema_notebook_html(schema: GraphLike, height: int = 620) -> str:
    """The page in a sandboxed iframe, `height` pixels high, for a notebook's `_repr_html_`."""
    return sandboxed_frame(schema_html(schema), TITLE, height)


def _section(view: SchemaView, with_evidence: int) -> str:
    graph = view.graph
    limit = min(MAX_SOURCES_OF_ONE, max(1, MAX_SOURCES // max(1, with_evidence)))
    names = {key: f"<bdi>{_breakable(node.label)}</bdi>" for key, node in graph.nodes.items()}
    panels = [_panel(f"node {key}", names[key], event, view, limit) for key, event in view.events.items()]
    panels += [
        _panel(f"link {key}", f"{names[edge.source]} → {names[edge.target]}", view.links[key], view, limit)
        for key, edge in graph.edges.items()
    ]
    hint = "the sentences behind it." if with_evidence else "its support. This schema holds no source sentences."
    return f"""<section class="schema">
<h2><bdi>{markup(one_line(graph.name))}</bdi> <small>{view.summary}<span class="hidden-count"></span></small></h2>
<div class="graph">{graph_pane(graph)}</div>
<div class="sources" role="region" aria-label="Sources" aria-live="polite" tabindex="0">
<p class="note" data-about="nothing">Click an event or a link to see {hint}</p>
{"".join(panels)}</div>
</section>"""


def _panel(about: str, title: str, element: Element, view: SchemaView, limit: int) -> str:
    notes = []
    if element.support is not None:
        known = element.count is not None and view.num_graphs is not None
        share = f": in {element.count:,} of {counted(view.num_graphs or 0, view.unit)}" if known else ""
        notes.append(f"Support {number(element.support)}{share}.")
    if element.median_wait is not None:
        notes.append(f"Median wait: {duration(element.median_wait, view.time_unit == 'seconds')}.")
    if element.words:
        notes.append(f"Words: <bdi>{markup(element.words)}</bdi>")
    if len(element.evidence) > limit:
        notes.append(f"Showing {limit} of {len(element.evidence):,} sources. JSON output holds them all.")
    body = [*(f'<p class="note">{note}</p>' for note in notes), *map(_quotation, element.sources(limit))]
    return f'<article data-about="{about}" hidden><h3>{title}</h3>{"".join(body)}</article>\n'


def _quotation(source: Source) -> str:
    score = "" if source.score is None else f" <small>score {number(source.score)}</small>"
    text = "".join(
        f'<mark class="{_CLASSES[role]}">{markup(piece)}</mark>' if role else markup(piece)
        for piece, role in source.pieces
    )
    return (
        f"<figure><figcaption><bdi>{markup(source.document)}</bdi>{score}</figcaption>"
        f'<blockquote dir="auto" lang="">{text}</blockquote></figure>'
    )


def _breakable(name: str) -> str:
    return markup(one_line(name, LABEL_LIMIT)).replace(".", ".<wbr>")
