"""The web page for documents: each text, with its events marked, beside its causal graph."""

from collections import defaultdict
from collections.abc import Iterator

from .document_view import Documents, DocumentView, views_of
from .graph import Graph, weights_of
from .page import page, sandboxed_frame
from .svg import draw, link_attributes
from .text import counted, markup, number, one_line

TITLE = "Causal links"
MAX_LISTED_LINKS = 2000


def document_html(documents: Documents) -> str:
    """One self-contained page for a document or for several."""
    views = list(views_of(documents))
    sections = [_section(view) for view in views] or ['<p class="note">No documents.</p>']
    return page(TITLE, sections, weights_of([view.graph for view in views]), "score")


def document_notebook_html(documents: Documents, height: int = 520) -> str:
    """The page in a sandboxed iframe, `height` pixels high, for a notebook's `_repr_html_`."""
    return sandboxed_frame(document_html(documents), TITLE, height)


def _section(view: DocumentView) -> str:
    graph = view.graph
    return f"""<section>
<h2><bdi>{markup(one_line(graph.name))}</bdi> <small>{counted(len(graph.nodes), "event")},
{counted(len(graph.edges), "link")}<span class="hidden-count"></span></small></h2>
<div class="text" dir="auto" lang="">{"".join(_marked_text(view))}</div>
<div class="graph">{_graph(graph) if graph.edges else '<p class="note">No causal links.</p>'}</div>
</section>"""


def _graph(graph: Graph) -> str:
    picture = draw(graph.without_lone_nodes())
    listed = graph.strongest(MAX_LISTED_LINKS)
    note = picture.note
    if len(listed.edges) < len(graph.edges):
        note += f" The list shows the {len(listed.edges):,} strongest. The other formats hold them all."
    buttons = "\n".join(_button(listed, key) for key in listed.edges)
    # A wide picture shrinks only as far as its labels stay legible, and then scrolls.
    return (
        f'<div class="picture" style="--least-width: {round(0.75 * picture.width)}px">{picture.element}</div>'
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


def _marked_text(view: DocumentView) -> Iterator[str]:
    """The text, cut wherever an event or a sentence starts or ends.

    Flat pieces let events overlap, and spare the script from offsets, which it would count in UTF-16 units.
    """
    toggled: defaultdict[int, set[int]] = defaultdict(set)
    for index, span in enumerate(view.events):
        for offset in span:
            toggled[offset].add(index)
    sentence_from: dict[int, int | None] = {end: None for _, end in view.sentences}
    sentence_from.update({start: index for index, (start, _) in enumerate(view.sentences)})
    cuts = sorted({0, len(view.text), *toggled, *sentence_from})
    events: set[int] = set()
    sentence = None
    for start, end in zip(cuts, cuts[1:], strict=False):
        events ^= toggled[start]
        sentence = sentence_from.get(start, sentence)
        piece = markup(view.text[start:end])
        if events:
            piece = f'<mark data-nodes="{" ".join(map(str, sorted(events)))}">{piece}</mark>'
        yield piece if sentence is None else f'<span data-sentence="{sentence}">{piece}</span>'
