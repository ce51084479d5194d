"""The web page for documents: each text, with its events marked, beside its causal graph."""

from collections import defaultdict
from collections.abc import Iterator

from ..io.printable import one_line
from .document_view import Documents, DocumentView, views_of
from .graph import weights_of
from .graph_pane import graph_pane
from .page import page, sandboxed_frame
from .text import counted, markup

TITLE = "Causal links"
LEGEND = """Point at a link to see its <span class="cause">cause</span> and <span class="effect">effect</span>.
Click to keep it lit."""


def document_html(documents: Documents) -> str:
    """One self-contained page for a document or for several."""
    views = list(views_of(documents))
    sections = [_section(view) for view in views] or ['<p class="note">No documents.</p>']
    return page(TITLE, LEGEND, sections, weights_of([view.graph for view in views]), "score")


def document_notebook_html(documents: Documents, height: int = 520) -> str:
    """The page in a sandboxed iframe, `height` pixels high, for a notebook's `_repr_html_`."""
    return sandboxed_frame(document_html(documents), TITLE, height)


def _section(view: DocumentView) -> str:
    graph = view.graph
    pane = graph_pane(graph.without_lone_nodes()) if graph.edges else '<p class="note">No causal links.</p>'
    return f"""<section>
<h2><bdi>{markup(one_line(graph.name))}</bdi> <small>{counted(len(graph.nodes), "event")},
{counted(len(graph.edges), "link")}<span class="hidden-count"></span></small></h2>
<div class="text" dir="auto" lang="">{"".join(_marked_text(view))}</div>
<div class="graph">{pane}</div>
</section>"""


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
