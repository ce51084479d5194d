"""One document as a graph of its linked occurrences, each with the place where the text tells of it."""

from typing import Any

import networkx as nx

from ..data.documents import Document, phrase_of, spans_of
from ..data.fields import page_at
from ..data.limits import LINKS
from ..data.occurrences import occurrence_links, occurrences_of
from ..data.sentences import sentence_indices, sentences_of
from .languages import is_english
from .wordings import wording_of, words_of

# The tagger sometimes marks these as events, but they only say that two other events are linked.
# Only forms that cannot be nouns: a spark, or lead, may well be a cause.
CONNECTIVES = {
    *("cause", "causes", "caused", "causing", "led", "led to", "leading", "leading to", "resulted", "resulted in"),
    *("resulting", "triggered", "triggering", "sparked", "sparking", "prompted", "prompting", "due", "because"),
}
SENTENCE_REACH = 300  # Characters kept on each side of a trigger.


def linked_events(document: Document, language: str = "en") -> nx.DiGraph:
    """The root and the occurrences with a directed link, under the index of the event that names each.

    A node has the `place` and `wording` of that event, `is_root`, and the `places` of all its mentions. An edge has
    `score`, `stated`, and the places of the two mentions that it joins, as `cause` and `effect`.
    """
    places, occurrences, graph = places_of(document, language), occurrences_of(document), nx.DiGraph()
    for link in occurrence_links(document, occurrences):
        if link.directed:
            ends = {role: places[document["relations"][link.relation][role]] for role in ("cause", "effect")}
            score = 1.0 if link.score is None else link.score
            graph.add_edge(link.cause, link.effect, score=score, stated=link.stated, **ends)
    graph.add_nodes_from(key for key, occurrence in occurrences.items() if occurrence.is_root)
    bridges = 0
    for node in list(graph):
        words = words_of(places[node]["text"])
        if not words or (language == "en" and words in CONNECTIVES):
            bridges += len(graph.pred[node]) * len(graph.succ[node])
            LINKS.check(bridges, f"document {document['id']!r}", 'links through words like "caused"', at_least=True)
            _bridge(graph, node)
    for node, fields in graph.nodes(data=True):
        occurrence = occurrences[node]
        fields.update(
            place=places[node],
            places=[places[mention] for mention in occurrence.mentions],
            wording=wording_of(places[node], occurrence.type, document["text"], is_english(language)),
            is_root=occurrence.is_root,
        )
    return graph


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
        if page := page_at(document, start):
            place["page"] = page
        places.append(place | {"sentence": text[first:last], "sentence_start": first})
    return places


def _bridge(graph: nx.DiGraph, node: int) -> None:
    for cause, _, first in graph.in_edges(node, data=True):
        for _, effect, second in graph.out_edges(node, data=True):
            if cause != effect and not graph.has_edge(cause, effect):
                score = min(first["score"], second["score"])
                graph.add_edge(cause, effect, score=score, stated=True, cause=first["cause"], effect=second["effect"])
    graph.remove_node(node)
