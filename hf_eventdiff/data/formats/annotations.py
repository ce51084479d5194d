"""What the annotation formats share: named spans, labelled links, and the Document that they make."""

import logging
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from ...errors import InputError
from ..documents import Document, Span
from . import labels
from .labels import plain_name

logger = logging.getLogger(__name__)

# How often a reader met each thing that it had to leave out or decide on. One warning then covers a whole folder.
Notes = Counter[str]
DENIED = "links left out because they are negated or say that something was prevented"


def log_notes(notes: Notes, place: object) -> None:
    if counts := [f"{note}: {count}" for note, count in notes.items() if count]:
        logger.warning("%s: %s.", place, "; ".join(counts))


class Links:
    """The causal links between named spans, and the pairs of spans that are one occurrence.

    Args:
        span_labels: Each span's labels, in a format whose spans may also be people, places or anything else.
        triggers: The spans that the format itself marks as events.
        connectives: The spans that it marks as words such as "because".
    """

    def __init__(
        self,
        spans: Mapping[str, Span],
        notes: Notes,
        span_labels: Mapping[str, Sequence[str]] | None = None,
        triggers: Collection[str] = (),
        connectives: Collection[str] = (),
    ) -> None:
        self.spans, self.notes, self.span_labels = spans, notes, span_labels or {}
        self.links: list[tuple[str, str, dict[str, Any]]] = []
        self.same: list[tuple[str, str]] = []
        self.marked = (self.labelled(labels.EVENTS) - set(connectives)) | set(triggers)
        self.connectives = (self.labelled(labels.CONNECTIVES) | set(connectives)) - self.marked
        self.entities = self.labelled(labels.ENTITIES) - self.marked
        self._events_by_label = self.marked or spans.keys() - self.entities - self.connectives
        self._causes, self._effects = self.labelled({"cause"}), self.labelled({"effect"})

    def labelled(self, wanted: Collection[str]) -> set[str]:
        """The spans that have one of some plain labels."""
        return {name for name, own in self.span_labels.items() if any(plain_name(label) in wanted for label in own)}

    def add(self, label: str, first: str, second: str, place: str, directed: bool = True, **fields: Any) -> None:
        """Add the link that reads "`first` `label` `second`", if the label is a causal one. Null fields are absent."""
        name = plain_name(label)
        if name in labels.SAME:
            self.same.append((first, second))
            return
        if name not in labels.CAUSE_TO_EFFECT and name not in labels.EFFECT_TO_CAUSE | labels.NO_DIRECTION:
            self.notes[f"relations left out because {label!r} is not a causal label"] += 1
            return
        self._check_ends(first, second, place)
        if first in self.connectives or second in self.connectives:
            self.notes["relations left out because they end at a connective"] += 1
            return
        cause, effect = (second, first) if name in labels.EFFECT_TO_CAUSE else (first, second)
        fields = {field: value for field, value in fields.items() if value is not None}
        if not directed or name in labels.NO_DIRECTION:
            fields["directed"] = False
        elif self._runs_against_roles(cause, effect):
            self.notes["links that run from a span labelled Effect to one labelled Cause, read as drawn"] += 1
        self.links.append((cause, effect, fields))

    def add_arrow(self, first: str, second: str, place: str, directed: bool = True, **fields: Any) -> None:
        """Add an arrow without a label. Many projects define none, so between two events it is a causal link."""
        self._check_ends(first, second, place)
        if all(end in self._events_by_label or end in self._causes or end in self._effects for end in (first, second)):
            self.add("causes", first, second, place, directed, **fields)
        else:
            self.notes["arrows without a label left out because they do not join two events"] += 1

    def linked(self) -> set[str]:
        return {end for cause, effect, _ in self.links for end in (cause, effect)}

    def events(self, phrases: Collection[str] = ()) -> list[str]:
        """The spans that are events, in their order. The others are counted, except `phrases`."""
        chosen = self._events_by_label | self.linked()
        for name, own in self.span_labels.items():
            if name in chosen or name in phrases:
                continue
            reason = "they are connectives" if name in self.connectives else f"{own[0]!r} is not an event label"
            self.notes[f"spans left out because {reason}"] += 1
        if self._causes and self._effects and not self.links:
            self.notes["documents with Cause and Effect spans but no link between them"] += 1
        return [name for name in self.spans if name in chosen]

    def document(self, text: str, events: Collection[str] | None = None) -> Document:
        index = {name: position for position, name in enumerate(self.spans if events is None else events)}
        relations = [
            {"cause": index[cause], "effect": index[effect], **fields} for cause, effect, fields in self.links
        ]
        return {"text": text, "events": [trimmed(text, *self.spans[name]) for name in index], "relations": relations}

    def _check_ends(self, first: str, second: str, place: str) -> None:
        for end in (first, second):
            if end not in self.spans:
                raise InputError(f"{place}: the link refers to the unknown event {end!r}.")

    def _runs_against_roles(self, cause: str, effect: str) -> bool:
        only_effect = cause in self._effects and cause not in self._causes
        return only_effect and effect in self._causes and effect not in self._effects


def trimmed(text: str, start: int, end: int) -> dict[str, int]:
    """A selection with the mouse often takes a space along."""
    piece = text[start:end]
    if piece.strip():
        start, end = end - len(piece.lstrip()), start + len(piece.rstrip())
    return {"start": start, "end": end}
