"""What the annotation formats share: named spans, labelled links, and the Document that they make."""

import logging
import re
from collections import Counter
from collections.abc import Collection, Mapping
from typing import Any

from ...errors import InputError
from ..documents import Document, Span

logger = logging.getLogger(__name__)

# How often a reader met each thing that it had to leave out or decide on. One warning then covers a whole folder.
Notes = Counter[str]

CAUSE_TO_EFFECT = (
    "cause",
    "causes",
    "caused",
    "causal",
    "cause_effect",
    "cause_of",
    "leads_to",
    "results_in",
    "triggers",
    "precondition",
    "clink",
)
EFFECT_TO_CAUSE = (
    "caused_by",
    "effect_cause",
    "effect_of",
    "result_of",
    "results_from",
    "triggered_by",
    "due_to",
    "because_of",
    "falling_action",
)
NO_DIRECTION = ("causally_related",)
EVENT_LABELS = ("event", "trigger")
ENTITY_LABELS = (
    "person",
    "per",
    "organization",
    "organisation",
    "org",
    "location",
    "loc",
    "gpe",
    "date",
    "time",
    "entity",
    "signal",
)


def plain_name(name: str) -> str:
    """A label or column name without the case, spaces and punctuation in which people's spellings differ."""
    return re.sub(r"[\W_]+", "", name).casefold()


_DIRECTIONS = {
    plain_name(label): direction
    for direction, labels in enumerate((EFFECT_TO_CAUSE, NO_DIRECTION, CAUSE_TO_EFFECT), -1)
    for label in labels
}


def log_notes(notes: Notes, place: object) -> None:
    if counts := [f"{note}: {count}" for note, count in notes.items() if count]:
        logger.warning("%s: %s.", place, "; ".join(counts))


class Links:
    """The causal links between named spans."""

    def __init__(self, spans: Mapping[str, Span], notes: Notes) -> None:
        self.spans, self.notes = spans, notes
        self.links: list[tuple[str, str, bool]] = []

    def add(self, label: str, first: str, second: str, place: str, directed: bool = True) -> None:
        """Add the link that reads "`first` `label` `second`", if the label is a causal one."""
        direction = _DIRECTIONS.get(plain_name(label))
        if direction is None:
            self.notes[f"relations left out because {label!r} is not a causal label"] += 1
            return
        for end in (first, second):
            if end not in self.spans:
                raise InputError(f"{place}: the link refers to the unknown event {end!r}.")
        cause, effect = (second, first) if direction < 0 else (first, second)
        self.links.append((cause, effect, directed and direction != 0))

    def events_among(self, labels: Mapping[str, str], triggers: Collection[str] = ()) -> list[str]:
        """The spans that are events, in a format whose spans may also be people, places or anything else."""
        marked = {name for name, label in labels.items() if plain_name(label) in EVENT_LABELS} | set(triggers)
        chosen = marked or {name for name, label in labels.items() if plain_name(label) not in ENTITY_LABELS}
        chosen |= {end for link in self.links for end in link[:2]}
        self.notes.update(
            f"spans left out because {label!r} is not an event label"
            for name, label in labels.items()
            if name not in chosen
        )
        return [name for name in self.spans if name in chosen]

    def document(self, text: str, events: Collection[str] | None = None) -> Document:
        index = {name: position for position, name in enumerate(self.spans if events is None else events)}
        relations: list[dict[str, Any]] = [
            {"cause": index[cause], "effect": index[effect], **({} if directed else {"directed": False})}
            for cause, effect, directed in self.links
        ]
        return {"text": text, "events": [_trimmed(text, *self.spans[name]) for name in index], "relations": relations}


def _trimmed(text: str, start: int, end: int) -> dict[str, int]:
    """A selection with the mouse often takes a space along."""
    piece = text[start:end]
    if piece.strip():
        start, end = end - len(piece.lstrip()), start + len(piece.rstrip())
    return {"start": start, "end": end}
