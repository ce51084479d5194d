"""A document as the formats see it: a name, a graph, and the sentences behind each link."""

from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from typing import Any

from ..data.documents import Span, spans_of, validate_document
from ..data.sentences import sentence_indices, sentences_of
from .graph import Edge, Graph, Node, checked_weight
from .text import CONTEXT_CHARACTERS, marked_pieces

Documents = Iterable[Mapping[str, Any]] | Mapping[str, Any]


class DocumentView:
    """A checked document. One without an id is named by its `position`, which counts from 1."""

    def __init__(self, record: Mapping[str, Any], position: int = 1) -> None:
        place = f"document {position}"
        self.document = validate_document(record, place)
        self.text: str = self.document["text"]
        self.events = spans_of(self.document.get("events", []))
        nodes = {
            index: Node(
                self.text[event["start"] : event["end"]],
                checked_weight(event, "score", f"{place}: event {index}"),
                {"start": event["start"], "end": event["end"]},
            )
            for index, event in enumerate(self.document.get("events", []))
        }
        edges = {
            index: Edge(
                link["cause"],
                link["effect"],
                checked_weight(link, "score", f"{place}: relation {index}"),
                bool(link.get("directed", True)),
            )
            for index, link in enumerate(self.document.get("relations", []))
        }
        self.graph = Graph(str(self.document.get("id", place)), nodes, edges)

    @cached_property
    def sentences(self) -> list[Span]:
        return sentences_of(self.document)

    @cached_property
    def _contexts(self) -> list[Span]:
        firsts = sentence_indices(self.sentences, self.events)
        lasts = sentence_indices(self.sentences, [(end - 1, end) for _, end in self.events])
        return [
            (
                max(self.sentences[first][0], start - CONTEXT_CHARACTERS),
                min(self.sentences[last][1], end + CONTEXT_CHARACTERS),
            )
            for (start, end), first, last in zip(self.events, firsts, lasts, strict=True)
        ]

    @cached_property
    def _sentence_edges(self) -> set[int]:
        return {offset for span in self.sentences for offset in span}

    def evidence(self, edge: Edge) -> list[tuple[str, int | None]]:
        """The sentences of a link's events as one line, in pieces, each with the event that it is part of, if any.

        Three dots stand for text that is left out.
        """
        first, second = sorted([self._contexts[edge.source], self._contexts[edge.target]])
        apart = bool(self.text[first[1] : second[0]].strip())
        start, end = first[0], max(first[1], second[1])
        pieces: list[tuple[str, int | None]] = [] if start in self._sentence_edges else [("... ", None)]
        if apart:
            pieces += [*self._pieces(*first, edge), (" ... ", None), *self._pieces(*second, edge)]
        else:
            pieces += self._pieces(start, end, edge)
        return pieces if end in self._sentence_edges else [*pieces, (" ...", None)]

    def _pieces(self, start: int, end: int, edge: Edge) -> Iterator[tuple[str, int | None]]:
        spans = {index: self.events[index] for index in (edge.source, edge.target)}
        return marked_pieces(self.text, start, end, spans)


def each_document(documents: Documents) -> Iterable[Mapping[str, Any]]:
    """The pipeline returns one document for one text, so one document is accepted wherever many are."""
    return [documents] if isinstance(documents, Mapping) else documents


def views_of(documents: Documents) -> Iterator[DocumentView]:
    return (DocumentView(document, position) for position, document in enumerate(each_document(documents), 1))
