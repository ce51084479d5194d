"""Phrases, types, repeated mentions and the root, as annotation tools hold them: beside named spans."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, field

from ...errors import InputError
from ..documents import Document, Span, phrase_of, same_of
from .annotations import Links, trimmed


class Heads:
    """Finds the event that a phrase belongs to, when nothing else says so."""

    def __init__(self, events: Sequence[Document]) -> None:
        self.starts = sorted((event["start"], index) for index, event in enumerate(events))

    def only_one_in(self, phrase: Span) -> int | None:
        first, end = (bisect_left(self.starts, (offset, -1)) for offset in phrase)
        return self.starts[first][1] if end - first == 1 else None


@dataclass
class Details:
    """What a file says of its spans, by their names. `owners` gives the event of a span that is a phrase."""

    owners: dict[str, str] = field(default_factory=dict)
    types: dict[str, str] = field(default_factory=dict)
    roots: set[str] = field(default_factory=set)

    def document(self, text: str, links: Links, place: str) -> Document:
        # Where no span is marked as an event, "Phrase" is just the project's name for its events.
        labelled = links.labelled({"phrase"}) - links.marked - links.linked() if links.marked else set()
        names = links.events(labelled)
        index = {name: position for position, name in enumerate(names)}
        document = links.document(text, names)
        self._add_phrases(document, [name for name in links.spans if name in labelled], index, links)
        for name, kind in self.types.items():
            if name in index and kind.strip():
                document["events"][index[name]]["type"] = " ".join(kind.split())

        pairs = [[index[first], index[second]] for first, second in links.same if first in index and second in index]
        links.notes["coreference links left out because they do not join two events"] += len(links.same) - len(pairs)
        roots = sorted(index[name] for name in self.roots if name in index)
        links.notes["roots left out because they are not events"] += len(self.roots) - len(roots)
        if len(roots) > 1:
            raise InputError(
                f"{place}: both {names[roots[0]]} and {names[roots[1]]} are marked as the root. Keep one."
            )
        # The tools cannot say "none". Whoever marks phrases follows the scheme, and would have marked these too.
        follows_scheme = any("phrase" in event for event in document["events"])
        if pairs or follows_scheme:
            document["same"] = same_of({**document, "same": pairs})
        if roots or follows_scheme:
            document["root"] = roots[0] if roots else None
        return document

    def _add_phrases(self, document: Document, phrases: list[str], index: dict[str, int], links: Links) -> None:
        events, heads = document["events"], Heads(document["events"])
        for name in sorted(phrases, key=lambda name: self.owners.get(name) not in index):
            phrase = trimmed(document["text"], *links.spans[name])
            owner = index.get(self.owners.get(name, ""), heads.only_one_in((phrase["start"], phrase["end"])))
            if owner is None or "phrase" in events[owner] or not phrase_of({**events[owner], "phrase": phrase}):
                links.notes["phrases left out because they do not belong to one event that lacks one"] += 1
            else:
                events[owner]["phrase"] = phrase
