"""The web page for documents: each text, with its events marked, beside its causal graph."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from ..data.fields import field_text, page_at, users_fields
from ..io.printable import one_line
from .document_view import Documents, DocumentView, views_of
from .graph import LABEL_LIMIT, ROOT_CAPTION, UNLINKED_ROOT, Graph, weights_of
from .graph_pane import graph_pane
from .page import page, sandboxed_frame
from .text import counted, markup

TITLE = "Causal links"
LEGEND = """Point at a link to see its <span class="cause">cause</span> and <span class="effect">effect</span>.
Click to keep it lit."""
MIN_INDEXED_DOCUMENTS = 3


def document_html(documents: Documents) -> str:
    """One self-contained page for a document or for several."""
    views = list(views_of(documents))
    graphs = [view.graph for view in views]
    sections = [_section(view, position) for position, view in enumerate(views, 1)]
    index = _index(graphs) if len(graphs) >= MIN_INDEXED_DOCUMENTS else ""
    legend = f'{LEGEND} <span class="keys">{" ".join(_keys(graphs))}</span>'
    return page(TITLE, legend, sections or ['<p class="note">No documents.</p>'], weights_of(graphs), "score", index)


def document_notebook_html(documents: Documents, height: int = 520) -> str:
    """The page in a sandboxed iframe, `height` pixels high, for a notebook's `_repr_html_`."""
    return sandboxed_frame(document_html(documents), TITLE, height)


def _keys(graphs: Sequence[Graph]) -> Iterator[str]:
    """The legend's samples, for only those styles that the page has."""
    if any(graph.root for graph in graphs):
        yield f'<span class="key root">{ROOT_CAPTION}</span>'
    if any(edge.wording for graph in graphs for edge in graph.edges.values()):
        yield '<span class="key line">stated</span> <span class="key line dashed">implied</span>'


def _index(graphs: Sequence[Graph]) -> str:
    entries = []
    for position, graph in enumerate(graphs, 1):
        summary = counted(len(graph.edges), "link")
        if graph.root:
            summary += f", {ROOT_CAPTION}: <bdi>{markup(one_line(graph.root.label, LABEL_LIMIT))}</bdi>"
        name = markup(one_line(graph.name, LABEL_LIMIT))
        entries.append(f'<a href="#document-{position}"><bdi>{name}</bdi> <small>{summary}</small></a>\n')
    return f"""<input class="search" type="search" autocomplete="off" placeholder="Search" aria-label="Search">
<details class="index"><summary><span class="found" aria-live="polite"></span>{counted(len(graphs), "document")}
</summary><nav aria-label="Documents">{"".join(entries)}</nav></details>"""


def _section(view: DocumentView, position: int) -> str:
    graph = view.graph
    pane = graph_pane(graph.without_lone_nodes()) if graph.edges else '<p class="note">No causal links.</p>'
    pane += _root_note(view)
    return f"""<section id="document-{position}">
<h2><bdi>{markup(one_line(graph.name))}</bdi> <small>{counted(len(graph.nodes), "event")},
{counted(len(graph.edges), "link")}<span class="hidden-count"></span></small>{_fields(view)}</h2>
<div class="text" dir="auto" lang="">{"".join(_marked_text(view))}</div>
<div class="graph">{pane}</div>
</section>"""


def _root_note(view: DocumentView) -> str:
    """What the picture does not say of the root."""
    root, is_unlinked = view.graph.root, view.graph.has_unlinked_root
    if root is None or not (view.confidence or is_unlinked):
        return ""
    name = f"<bdi>{markup(one_line(root.label, LABEL_LIMIT))}</bdi>"
    confidence = f" ({view.confidence})" if view.confidence else ""
    return f'<p class="note">Root cause: {name}{confidence}. {UNLINKED_ROOT if is_unlinked else ""}</p>'


def _fields(view: DocumentView) -> str:
    """The document's own fields, such as a table's other columns."""
    texts = ((name, field_text(value)) for name, value in users_fields(view.document).items())
    items = [f"<bdi>{markup(one_line(f'{name}: {text}', LABEL_LIMIT))}</bdi>" for name, text in texts if text]
    return f'<br><small class="fields">{" · ".join(items)}</small>' if items else ""


def _marked_text(view: DocumentView) -> Iterator[str]:
    """The text, cut wherever an event's phrase or a sentence starts or ends.

    Flat pieces let events overlap, and spare the script from offsets, which it would count in UTF-16 units.
    """
    toggled: defaultdict[int, set[int]] = defaultdict(set)
    for index, span in enumerate(view.phrases):
        for offset in span:
            toggled[offset].add(index)
    sentence_from: dict[int, int | None] = {end: None for _, end in view.sentences}
    sentence_from.update({start: index for index, (start, _) in enumerate(view.sentences)})
    cuts = sorted({0, len(view.text), *toggled, *sentence_from})
    owners = {event: key for key, occurrence in view.occurrences.items() for event in occurrence.mentions}
    events: set[int] = set()
    sentence = None
    for start, end in zip(cuts, cuts[1:], strict=False):
        events ^= toggled[start]
        sentence = sentence_from.get(start, sentence)
        piece = markup(view.text[start:end])
        if events:
            piece = f"<mark {_mark_attributes(view, sorted(events), owners)}>{piece}</mark>"
        yield piece if sentence is None else f'<span data-sentence="{sentence}">{piece}</span>'


def _mark_attributes(view: DocumentView, events: Sequence[int], owners: Mapping[int, int]) -> str:
    occurrences = [view.occurrences[owners[event]] for event in events]
    nodes = " ".join(str(occurrence.event) for occurrence in occurrences)
    attributes = f'data-nodes="{nodes}" data-mentions="{" ".join(map(str, events))}"'
    notes = [occurrence.type for occurrence in occurrences if occurrence.type]
    if any(occurrence.is_root for occurrence in occurrences):
        attributes += " data-root"
        notes.append(ROOT_CAPTION)
    if page := page_at(view.document, view.heads[events[0]][0]):
        notes.append(f"page {page}")
    if notes:
        attributes += f' title="{markup(one_line(", ".join(notes), LABEL_LIMIT))}"'
    return attributes
