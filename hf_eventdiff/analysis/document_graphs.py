"""From documents with causal links to typed event graphs, and from a schema back to the sentences behind it."""

import logging
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

import networkx as nx

from ..data.documents import Document, has_same
from ..data.graphs import break_cycles
from .event_types import DEFAULT_TYPE_DISTANCE, TypeList, type_events
from .languages import is_english
from .linked_events import linked_events
from .own_types import name_groups
from .taxonomy import Taxonomy
from .trigger_vectors import Embedder, TextVectors
from .wordings import words_of

logger = logging.getLogger(__name__)

WORDS_PER_TYPE = 12


def event_graphs(
    documents: Sequence[Document],
    languages: Sequence[str] | None = None,
    types: TypeList | None = None,
    embedder: Embedder | str | None = None,
    distance: float = DEFAULT_TYPE_DISTANCE,
) -> list[nx.DiGraph]:
    """One DAG for each document, whose events and edges carry `evidence`. It is empty if the document has no links.

    Each occurrence is one event. In a document without `same`, the mentions of one type are. Events without a link
    are left out, and cycles lose their weakest links. `languages` has a code for each document, by default English.
    """
    languages = languages or ["en"] * len(documents)
    linked = list(map(linked_events, documents, languages))
    nodes = [fields for graph in linked for _, fields in graph.nodes(data=True)]
    kinds = iter(_types_of(nodes, types, embedder, distance, languages))
    graphs, cut = [], 0
    for document, events in zip(documents, linked, strict=True):
        graph = _typed(events, {node: next(kinds) for node in events}, document)
        cut += break_cycles(graph, f"document {document['id']!r}")
        graph.remove_nodes_from(list(nx.isolates(graph)))
        graphs.append(graph)
    if cut:
        logger.info("Dropped %d weak links that closed cycles.", cut)
    return graphs


def attach_evidence(schema: nx.DiGraph, graphs: Sequence[nx.DiGraph]) -> None:
    """Give each event and edge of a schema the evidence of its types in `graphs`, the strongest links first."""
    found: dict[tuple[str, ...], list[dict[str, Any]]] = defaultdict(list)
    for graph in graphs:
        kinds = dict(graph.nodes(data="type"))
        for node, evidence in graph.nodes(data="evidence"):
            found[kinds[node],] += evidence
        for source, target, evidence in graph.edges(data="evidence"):
            found[kinds[source], kinds[target]] += evidence
    for _, event in schema.nodes(data=True):
        event["evidence"] = found[event["type"],]
        spellings = Counter(words_of(place["text"]) for place in event["evidence"])
        event["words"] = [words for words, _ in spellings.most_common(WORDS_PER_TYPE)]
    for source, target, edge in schema.edges(data=True):
        evidence = found[schema.nodes[source]["type"], schema.nodes[target]["type"]]
        edge["evidence"] = sorted(evidence, key=lambda link: -link["score"])


def _types_of(
    nodes: Sequence[dict[str, Any]],
    types: TypeList | None,
    embedder: Embedder | str | None,
    distance: float,
    languages: Sequence[str],
) -> Sequence[str | None]:
    if not any("phrase" in node["place"] for node in nodes):
        language = languages[0] if len(set(languages)) == 1 else "mul"
        return type_events([node["place"]["text"] for node in nodes], types, embedder, distance, language)
    wordings, vectors = [node["wording"] for node in nodes], TextVectors(embedder, is_english(*languages))
    if types is None:
        return name_groups(wordings, vectors, distance)
    kinds = Taxonomy(types, vectors).match(wordings)
    unmatched = Counter(wording.gist for wording, kind in zip(wordings, kinds, strict=True) if kind is None)
    if unmatched:
        examples = [gist for gist, _ in unmatched.most_common(8)]
        logger.warning("%d events match no type and are left out, such as %s.", unmatched.total(), examples)
    return kinds


def _trigger(place: dict[str, Any]) -> dict[str, Any]:
    return {key: place[key] for key in ("start", "end", "text", "phrase", "page") if key in place}


def _typed(events: nx.DiGraph, kinds: dict[int, str | None], document: Document) -> nx.DiGraph:
    graph, keeps_apart = nx.DiGraph(id=document["id"]), has_same(document)
    keys = {node: node if keeps_apart else kind for node, kind in sorted(kinds.items()) if kind is not None}
    for node, key in keys.items():
        graph.add_node(key, type=kinds[node])
        graph.nodes[key].setdefault("evidence", []).extend(events.nodes[node]["places"])
    for cause, effect, link in events.edges(data=True):
        if cause not in keys or effect not in keys or keys[cause] == keys[effect]:
            continue
        graph.add_edge(keys[cause], keys[effect])
        edge, pair = graph.edges[keys[cause], keys[effect]], {role: link[role] for role in ("cause", "effect")}
        edge["score"] = max(link["score"], edge.get("score", 0))
        sentences = sorted({(place["sentence_start"], place["sentence"]) for place in pair.values()})
        edge.setdefault("evidence", []).append(
            {
                "document": document["id"],
                "score": link["score"],
                **{role: _trigger(place) for role, place in pair.items()},
                "sentences": [{"start": start, "text": text} for start, text in sentences],
            }
        )
    return graph
