"""A schema as the formats see it: a graph, and the support and source sentences of each event and link."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import networkx as nx

from ..data.documents import Span
from ..data.graphs import GraphLike, as_graph
from ..errors import InputError
from ..io.printable import one_line
from .graph import LABEL_LIMIT, Edge, Graph, Node, checked_weight
from .text import CONTEXT_CHARACTERS, counted, duration, marked_pieces

Piece = tuple[str, str | None]
# More layers than this do not fit side by side on a screen.
MAX_COLUMNS = 4


@dataclass(frozen=True)
class Source:
    """One item of evidence. Each piece of its text has a role: `"cause"`, `"effect"`, `"event"` or `None`."""

    document: str
    score: float | None
    pieces: list[Piece]

    @property
    def sentence(self) -> str:
        return "".join(piece for piece, _ in self.pieces)


class Element:
    """An event or a link of a schema. Messages name it by `place`."""

    def __init__(self, fields: Mapping[str, Any], place: str) -> None:
        self.place = place
        self.support = checked_weight(fields, "support", place)
        self.count = _count(fields, "count", place)
        self.median_wait = checked_weight(fields, "median_wait", place)
        self.words = one_line(", ".join(map(str, _list(fields, "words", place))), LABEL_LIMIT)
        self.evidence = _list(fields, "evidence", place)

    def sources(self, limit: int) -> list[Source]:
        """At most `limit` items. Every document has its turn before any has a second."""
        try:
            seen: Counter[str] = Counter()
            turns = []
            for position, item in enumerate(self.evidence):
                seen[document := str(item["document"])] += 1
                turns.append((seen[document], position))
            return [self._source(self.evidence[position]) for _, position in sorted(turns)[:limit]]
        except (KeyError, TypeError, AttributeError) as error:
            cause = f"lacks {error}" if isinstance(error, KeyError) else f"has the wrong shape ({error})"
            raise InputError(f'{self.place}: an item of "evidence" {cause}.') from None

    def _source(self, item: Mapping[str, Any]) -> Source:
        if "sentences" in item:
            sentences = sorted((sentence["start"], sentence["text"]) for sentence in item["sentences"])
            triggers = {role: item[role] for role in ("cause", "effect")}
        else:
            sentences, triggers = [(item["sentence_start"], item["sentence"])], {"event": item}
        marked = {role: trigger.get("phrase", trigger) for role, trigger in triggers.items()}
        spans = {role: (span["start"], span["end"]) for role, span in marked.items()}
        document = one_line(str(item["document"]), LABEL_LIMIT)
        if pages := [trigger["page"] for trigger in triggers.values() if trigger.get("page")]:
            document += one_line(f", page {min(pages)}", LABEL_LIMIT)
        return Source(document, checked_weight(item, "score", self.place), list(_excerpt(sentences, spans)))


class SchemaView:
    """A checked schema. Its events and links are numbered as in its JSON record."""

    def __init__(self, schema: GraphLike) -> None:
        checked = as_graph(schema, "schema")
        numbered = nx.convert_node_labels_to_integers(checked)
        self.num_graphs = _count(checked.graph, "num_graphs", "schema")
        self.unit = checked.graph["unit"] if checked.graph.get("unit") in ("report", "case") else "graph"
        self.time_unit = "seconds" if checked.graph.get("time_unit") == "seconds" else None
        self.steps_left_out = _count(checked.graph, "steps_left_out", "schema")
        self.events: dict[int, Element] = {}
        self.links: dict[int, Element] = {}
        nodes, edges = {}, {}
        for key, fields in numbered.nodes(data=True):
            event = self.events[key] = Element(fields, f"schema: event {key}")
            attributes = {"type": fields["type"], "count": event.count, "words": event.words or None}
            caption = "" if event.support is None else f"{event.support:.0%}"
            nodes[key] = Node(fields["type"], event.support, attributes, caption)
        for key, (source, target, fields) in enumerate(numbered.edges(data=True)):
            link = self.links[key] = Element(fields, f"schema: edge {key}")
            attributes, caption = {"count": link.count}, ""
            if link.median_wait is not None:
                attributes |= {"median_wait": link.median_wait, "time_unit": self.time_unit}
                caption = f"wait {duration(link.median_wait, self.time_unit == 'seconds')}"
            edges[key] = Edge(source, target, link.support, attributes=attributes, caption=caption)
        layers = [len(layer) for layer in nx.topological_generations(numbered)]
        downward = len(layers) > max([MAX_COLUMNS, *layers])
        self.graph = Graph(str(checked.graph.get("id", "schema")), nodes, edges, "support", downward)

    @property
    def summary(self) -> str:
        origin = "" if self.num_graphs is None else f", from {counted(self.num_graphs, self.unit)}"
        left_out = f"; {counted(self.steps_left_out, 'step')} left out" if self.steps_left_out else ""
        return f"{counted(len(self.events), 'event')}, {counted(len(self.links), 'link')}{origin}{left_out}"

    @property
    def has_waits(self) -> bool:
        return any(link.median_wait is not None for link in self.links.values())


def _excerpt(sentences: Sequence[tuple[int, str]], spans: Mapping[str, Span]) -> Iterator[Piece]:
    """The sentences as one line, cut down to the context of the triggers. Three dots stand for what is left out."""
    previous_end = None
    for offset, text in sentences:
        if previous_end is not None:
            # The text between is not stored. Two characters are enough for a blank or a line end.
            yield (" " if offset - previous_end <= 2 else " ... "), None
        previous_end = offset + len(text)
        local = {role: (start - offset, end - offset) for role, (start, end) in spans.items()}
        pieces = list(marked_pieces(text, 0, len(text), local))
        for position, (piece, role) in enumerate(pieces):
            head = piece[:CONTEXT_CHARACTERS] if role or position > 0 else ""
            tail = piece[-CONTEXT_CHARACTERS:] if role or position < len(pieces) - 1 else ""
            is_long = len(piece) > max(CONTEXT_CHARACTERS, len(head) + len(tail))
            yield (f"{head} ... {tail}" if is_long else piece), role


def _count(fields: Mapping[str, Any], name: str, place: str) -> int | None:
    count = checked_weight(fields, name, place)
    return None if count is None else round(count)


def _list(fields: Mapping[str, Any], name: str, place: str) -> Sequence[Any]:
    items = fields.get(name) or []
    if not isinstance(items, list | tuple):
        raise InputError(f'{place}: "{name}" must be a list or be left out, got {type(items).__name__}.')
    return items
