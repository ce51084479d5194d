"""From documents with causal links to typed event graphs, and from a schema back to the sentences behind it."""

import logging
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

import networkx as nx

from ..data.documents import Document, phrase_of, spans_of
from ..data.graphs import break_cycles
from ..data.limits import LINKS
from ..data.sentences import sentence_indices, sentences_of
from .event_types import type_events, words_of

logger = logging.getLogger(__name__)

# The tagger sometimes marks these as events, but they only say that two other events are linked.
# Only forms that cannot be nouns: a spark, or lead, may well be a cause.
CONNECTIVES = {
    *("cause", "causes", "caused", "causing", "led", "led to", "leading", "leading to", "resulted", "resulted in"),
    *("resulting", "triggered", "triggering", "sparked", "sparking", "prompted", "prompting", "due", "because"),
}
SENTENCE_REACH = 300  # Characters kept on each side of a trigger.
WORDS_PER_TYPE = 12


def event_graphs(documents: Sequence[Document], language: str = "en", **typing: Any) -> list[nx.DiGraph]:
    """One DAG for each document, whose events and edges carry `evidence`. It is empty if the document has no links.

    A document's mentions of one type become one event. Events without a link are left out, and cycles lose their
    weakest links. `typing` holds the arguments of `type_events`.
    """
    linked = [_linked_mentions(document, language) for document in documents]
    places = [place for graph in linked for _, place in graph.nodes(data="place")]
    kinds = iter(type_events([place["text"] for place in places], language=language, **typing))
    graphs, cut = [], 0
    for document, mentions in zip(documents, linked, strict=True):
        graph = _merged(mentions, {node: next(kinds) for node in mentions}, document["id"])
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
        for kind, evidence in graph.nodes(data="evidence"):
            found[kind,] += evidence
        for source, target, evidence in graph.edges(data="evidence"):
            found[source, target] += evidence
    for _, event in schema.nodes(data=True):
        event["evidence"] = found[event["type"],]
        spellings = Counter(words_of(place["text"]) for place in event["evidence"])
        event["words"] = [words for words, _ in spellings.most_common(WORDS_PER_TYPE)]
    for source, target, edge in schema.edges(data=True):
        evidence = found[schema.nodes[source]["type"], schema.nodes[target]["type"]]
        edge["evidence"] = sorted(evidence, key=lambda link: -link["score"])


def places_of(document: Document, language: str = "en") -> list[dict[str, Any]]:
    """The evidence for each event of a document: where it and its phrase are, and the sentence around it."""
    text, events, sentences = document["text"], spans_of(document["events"]), sentences_of(document, language)
    places = []
    for event, home in zip(document["events"], sentence_indices(sentences, events), strict=True):
        start, end = event["start"], event["end"]
        first = min(start, max(sentences[home][0], start - SENTENCE_REACH))
        last = max(end, min(sentences[home][1], end + SENTENCE_REACH))
        place = {"document": document["id"], "start": start, "end": end, "text": text[start:end]}
        phrase = phrase_of(event)
        if phrase:
            place["phrase"] = {"start": phrase[0], "end": phrase[1], "text": text[phrase[0] : phrase[1]]}
            first, last = min(first, phrase[0]), max(last, phrase[1])
        places.append(place | {"sentence": text[first:last], "sentence_start": first})
    return places


def _linked_mentions(document: Document, language: str) -> nx.DiGraph:
    places, graph = places_of(document, language), nx.DiGraph()
    for link in document["relations"]:
        if link.get("directed", True):
            graph.add_edge(link["cause"], link["effect"], score=link.get("score", 1.0))
    bridges = 0
    for node in list(graph):
        words = words_of(places[node]["text"])
        if not words or (language == "en" and words in CONNECTIVES):
            bridges += len(graph.pred[node]) * len(graph.succ[node])
            LINKS.check(bridges, f"document {document['id']!r}", 'links through words like "caused"', at_least=True)
            for cause, _, first in graph.in_edges(node, data="score"):
                for _, effect, second in graph.out_edges(node, data="score"):
                    if cause != effect and not graph.has_edge(cause, effect):
                        graph.add_edge(cause, effect, score=min(first, second))
            graph.remove_node(node)
    nx.set_node_attributes(graph, {node: places[node] for node in graph}, "place")
    return graph


def _trigger(place: dict[str, Any]) -> dict[str, Any]:
    return {key: place[key] for key in ("start", "end", "text", "phrase") if key in place}


def _merged(mentions: nx.DiGraph, kinds: dict[int, str | None], name: Any) -> nx.DiGraph:
    graph, places = nx.DiGraph(id=name), dict(mentions.nodes(data="place"))
    for node in sorted(mentions):
        if kinds[node] is not None:
            graph.add_node(kinds[node], type=kinds[node])
            graph.nodes[kinds[node]].setdefault("evidence", []).append(places[node])
    for cause, effect, score in mentions.edges(data="score"):
        ends = kinds[cause], kinds[effect]
        if None in ends or ends[0] == ends[1]:
            continue
        graph.add_edge(*ends)
        edge, pair = graph.edges[ends], {"cause": places[cause], "effect": places[effect]}
        edge["score"] = max(score, edge.get("score", 0))
        sentences = sorted({(place["sentence_start"], place["sentence"]) for place in pair.values()})
        edge.setdefault("evidence", []).append(
            {
                "document": name,
                "score": score,
                **{role: _trigger(place) for role, place in pair.items()},
                "sentences": [{"start": start, "text": text} for start, text in sentences],
            }
        )
    return graph
