"""A document as the formats see it: a name, a graph, and the sentences behind each link."""

import json
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from typing import Any

from ..data.documents import Span, known_of, phrase_of, root_score_of, spans_of, validate_document
from ..data.occurrences import Occurrence, OccurrenceLink, occurrence_links, occurrences_of
from ..data.sentences import sentence_indices, sentences_of
from .graph import ROOT_CAPTION, Edge, Graph, Node, checked_weight
from .text import CONTEXT_CHARACTERS, compounds_in, confidence_text, marked_pieces, unwrapped

Documents = Iterable[Mapping[str, Any]] | Mapping[str, Any]


class DocumentView:
    """A checked document. One without an id is named by its `position`, which counts from 1.

    Attributes:
        heads: The offsets of each event's head word.
        phrases: The offsets of each event's phrase, or of its head word if it has none.
        confidence: How sure the model is of the root, in words. Empty if it does not say.
        graph: A node for each of `occurrences`, under the same number.
    """

    def __init__(self, record: Mapping[str, Any], position: int = 1) -> None:
        self._place = f"document {position}"
        self.document = validate_document(record, self._place)
        self.text: str = self.document["text"]
        self._events = self.document.get("events", [])
        self.heads = spans_of(self._events)
        self._given_phrases = [phrase_of(event) for event in self._events]
        self.phrases = [phrase or head for phrase, head in zip(self._given_phrases, self.heads, strict=True)]
        self.occurrences = occurrences_of(self.document)
        self.confidence = confidence_text(root_score_of(self.document))
        self._known = known_of(self.document)
        nodes = {key: self._node(occurrence) for key, occurrence in self.occurrences.items()}
        edges = {link.relation: self._edge(link) for link in occurrence_links(self.document, self.occurrences)}
        self.graph = Graph(str(self.document.get("id", self._place)), nodes, edges)

    def head(self, event: int) -> str:
        start, end = self.heads[event]
        return self.text[start:end]

    def _label(self, event: int) -> str:
        if self._given_phrases[event] is None:
            return self.head(event)
        start, end = self.phrases[event]
        return unwrapped(self.text[start:end], self._compounds)

    def _node(self, occurrence: Occurrence) -> Node:
        event = occurrence.event
        label = self._label(event)
        start, end = self.heads[event]
        attributes: dict[str, Any] = {"start": start, "end": end, "type": occurrence.type}
        if self._given_phrases[event] is not None:
            start, end = self.phrases[event]
            attributes.update(head=self.head(event), phrase=self.text[start:end], phrase_start=start, phrase_end=end)
        details = [f"type: {occurrence.type}"] if occurrence.type else []
        if occurrence.is_root and self.confidence:
            details.append(self.confidence)
        others = [mention for mention in occurrence.mentions if mention != event]
        if others:
            attributes["same"] = json.dumps(list(map(self._mention_record, others)), ensure_ascii=False)
            wordings = dict.fromkeys(map(self._label, others))
            details.append("also: " + "; ".join(wordings))
        score = checked_weight(self._events[event], "score", f"{self._place}: event {event}")
        return Node(label, score, attributes, ROOT_CAPTION if occurrence.is_root else "", details, occurrence.is_root)

    def _mention_record(self, event: int) -> dict[str, Any]:
        start, end = self.heads[event]
        return {"label": self._label(event), "start": start, "end": end}

    def _edge(self, link: OccurrenceLink) -> Edge:
        relation = self.document["relations"][link.relation]
        score = checked_weight({"score": link.score}, "score", f"{self._place}: relation {link.relation}")
        mentions = relation["cause"], relation["effect"]
        caption = "confirmed" if self._known.get(mentions) else ""
        return Edge(
            link.cause, link.effect, score, link.directed, stated=link.stated, mentions=mentions, caption=caption
        )

    @cached_property
    def _compounds(self) -> set[tuple[str, str]]:
        return compounds_in(self.text)

    @cached_property
    def sentences(self) -> list[Span]:
        return sentences_of(self.document)

    @cached_property
    def _contexts(self) -> list[Span]:
        firsts = sentence_indices(self.sentences, self.phrases)
        lasts = sentence_indices(self.sentences, [(end - 1, end) for _, end in self.phrases])
        return [
            (
                max(self.sentences[first][0], start - CONTEXT_CHARACTERS),
                min(self.sentences[last][1], end + CONTEXT_CHARACTERS),
            )
            for (start, end), first, last in zip(self.phrases, firsts, lasts, strict=True)
        ]

    @cached_property
    def _sentence_edges(self) -> set[int]:
        return {offset for span in self.sentences for offset in span}

    def evidence(self, edge: Edge) -> list[tuple[str, int | None]]:
        """The sentences of a link's events as one line, in pieces, each with the node that it mentions, if any.

        Three dots stand for text that is left out.
        """
        first, second = sorted(self._contexts[mention] for mention in edge.mentions)
        apart = bool(self.text[first[1] : second[0]].strip())
        start, end = first[0], max(first[1], second[1])
        pieces: list[tuple[str, int | None]] = [] if start in self._sentence_edges else [("... ", None)]
        if apart:
            pieces += [*self._pieces(*first, edge), (" ... ", None), *self._pieces(*second, edge)]
        else:
            pieces += self._pieces(start, end, edge)
        return pieces if end in self._sentence_edges else [*pieces, (" ...", None)]

    def _pieces(self, start: int, end: int, edge: Edge) -> Iterator[tuple[str, int | None]]:
        cause, effect = edge.mentions
        spans = {edge.source: self.phrases[cause], edge.target: self.phrases[effect]}
        return marked_pieces(self.text, start, end, spans)


def each_document(documents: Documents) -> Iterable[Mapping[str, Any]]:
    """The pipeline returns one document for one text, so one document is accepted wherever many are."""
    return [documents] if isinstance(documents, Mapping) else documents


def views_of(documents: Documents) -> Iterator[DocumentView]:
    return (DocumentView(document, position) for position, document in enumerate(each_document(documents), 1))
