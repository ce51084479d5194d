"""brat's standoff format: a text file, and its annotations in an `.ann` file beside it."""

import re
from dataclasses import dataclass, field
from itertools import pairwise, product
from pathlib import Path

from ...errors import InputError
from ...io.limits import CHARACTERS
from ...io.text import read_text
from ..documents import Document, Span
from ..limits import LINKS
from . import labels
from .annotations import DENIED, Links, Notes
from .details import Details
from .labels import plain_name
from .offsets import StoredSpan, locate

CONFIGURATION_FILES = ("annotation.conf", "visual.conf", "tools.conf", "kb_shortcuts.conf")
_NEGATIVE_POLARITY = {("polarity", value) for value in labels.NEGATIONS}
_ROLES = ("cause", "effect")
# Editors turn tabs into spaces, so any blank separates fields.
_SPAN = re.compile(r"(\S+)\s+(\S+)\s+(\d{1,12} +\d{1,12}(?: *; *\d{1,12} +\d{1,12})*)(?:\s+(.*))?")
# Atomic groups, or each further colon would double the ways in which a broken line can fail to match.
_RELATION = re.compile(r"\S+\s+(\S+)\s+(?>(\S+):(\S+))\s+(?>(\S+):(\S+))")
_EVENT = re.compile(r"\S+(?>\s+\S+:\S+)+")
_ATTRIBUTE = re.compile(r"[AM]\d\S*\s+(\S+)\s+(\S+)(?:\s+(\S+))?")
_TYPE_NOTE = re.compile(r"#\S*\s+\S+\s+(\S+)\s+type:(.*)", re.IGNORECASE)
_STATED_ENDING = re.compile(r"(.+)_(stated|implied)", re.IGNORECASE)


def brat_pair(file: Path) -> tuple[Path, Path] | None:
    """The text file and the annotation file, if `file` is one of such a pair."""
    if file.suffix.lower() not in (".txt", ".ann"):
        return None
    text, annotations = (_beside(file, suffix) for suffix in (".txt", ".ann"))
    if annotations and not text:
        raise InputError(f"{file}: brat annotations need their text, but {file.stem}.txt is not beside them.")
    return (text, annotations) if text and annotations else None


def _beside(file: Path, suffix: str) -> Path | None:
    if file.suffix.lower() == suffix:
        return file
    return next(filter(Path.is_file, [file.with_suffix(suffix), file.with_suffix(suffix.upper())]), None)


@dataclass
class _Event:
    """An `E` line. `causes` and `effects` name spans or other `E` lines."""

    label: str
    trigger: str
    causes: list[str]
    effects: list[str]
    place: str


@dataclass
class _Lines:
    """An `.ann` file, line by line. `denied` names what has an attribute such as Negation."""

    spans: dict[str, StoredSpan] = field(default_factory=dict)
    span_labels: dict[str, list[str]] = field(default_factory=dict)
    events: dict[str, _Event] = field(default_factory=dict)
    relations: list[tuple[str, str, str, str, str]] = field(default_factory=list)
    equivalences: list[list[str]] = field(default_factory=list)
    owners: dict[str, str] = field(default_factory=dict)
    types: dict[str, str] = field(default_factory=dict)
    roots: set[str] = field(default_factory=set)
    denied: set[str] = field(default_factory=set)

    def add(self, line: str, place: str) -> None:
        name = line.split()[0]
        if name in self.spans or name in self.events:
            raise InputError(f"{place}: the id {name} is used twice.")
        if line[0] == "T" and (match := _SPAN.fullmatch(line)):
            pieces = [(int(start), int(end)) for start, end in map(str.split, match[3].split(";"))]
            self.spans[name], self.span_labels[name] = StoredSpan(pieces, match[4], place), [match[2]]
        elif line[0] == "R" and (match := _RELATION.fullmatch(line)):
            label, first, second = _relation(*match.groups())
            if plain_name(label) == "phraseof":
                self.owners[first] = second
            else:
                self.relations.append((name, label, first, second, place))
        elif line[0] == "E" and _EVENT.fullmatch(line):
            self.events[name] = _event(line, place)
        elif line[0] == "*":
            self.equivalences.append(line.split()[1:])
        elif match := _ATTRIBUTE.fullmatch(line):
            self._add_attribute(plain_name(match[1]), match[2], plain_name(match[3] or "true"))
        elif match := _TYPE_NOTE.fullmatch(line):
            self.types[match[1]] = match[2]
        elif not re.match(r"#|[AMN]\d", line):
            raise InputError(
                f"{place}: not a line of brat's format: {line[:60]!r}. Expected one such as "
                "'T1 Event 4 9 storm', 'E1 Event:T1' or 'R1 Causes Arg1:T1 Arg2:T2'."
            )

    def _add_attribute(self, label: str, target: str, value: str) -> None:
        if value in labels.FALSE_VALUES:
            return
        if label == "root":
            self.roots.add(target)
        elif label in labels.NEGATIONS or {label, value} & labels.DENIALS or (label, value) in _NEGATIVE_POLARITY:
            self.denied.add(target)

    def span_of(self, name: str) -> str:
        return self.events[name].trigger if name in self.events else name


def read_brat(text_file: Path, annotation_file: Path, notes: Notes) -> Document:
    text = read_text(text_file)
    CHARACTERS.check(len(text), text_file)
    lines = _Lines()
    for number, line in enumerate(re.split("\r\n|[\r\n]", read_text(annotation_file, bulk=True)), 1):
        if line := line.lstrip("\ufeff").strip():
            lines.add(line, f"{annotation_file}, line {number}")
    for event in lines.events.values():
        if event.trigger not in lines.spans:
            raise InputError(f"{event.place}: the event refers to the unknown span {event.trigger!r}.")

    links = _LinkReader(lines, locate(text, lines.spans), notes).read()
    notes["spans with gaps, read from their first piece to their last"] += sum(
        any(text[left[1] : right[0]].strip() for left, right in pairwise(span.pieces)) for span in lines.spans.values()
    )
    notes["empty .ann files, read as documents without events"] += not lines.spans
    owners = {phrase: lines.span_of(event) for phrase, event in lines.owners.items()}
    types = {lines.span_of(name): kind for name, kind in lines.types.items()}
    details = Details(owners, types, set(map(lines.span_of, lines.roots)))
    return details.document(text, links, str(annotation_file))


class _LinkReader:
    """Finds the links in `R` and `E` lines. An `E` line is an event, or a construction such as "A caused B"."""

    def __init__(self, lines: _Lines, spans: dict[str, Span], notes: Notes) -> None:
        self.lines, self.notes, self.pairs = lines, notes, 0
        self.constructions = {
            name: event
            for name, event in lines.events.items()
            if (event.causes and event.effects) or plain_name(event.label) in labels.CONSTRUCTIONS
        }
        triggers = {event.trigger for name, event in lines.events.items() if name not in self.constructions}
        connectives = {event.trigger for event in self.constructions.values()}
        self.links = Links(spans, notes, lines.span_labels, triggers, connectives)

    def read(self) -> Links:
        for name, event in self.lines.events.items():
            self._add_roles(name, event)
        for name, label, first, second, place in self.lines.relations:
            if name in self.lines.denied:
                self.notes[DENIED] += 1
            else:
                self._add(label, [first], [second], place)
        for label, *names in filter(None, self.lines.equivalences):
            if plain_name(label) in labels.SAME:
                self.links.same += pairwise(map(self.lines.span_of, names))
            else:
                self.notes["equivalence lines left out"] += 1
        return self.links

    def _add_roles(self, name: str, event: _Event) -> None:
        if not event.causes and not event.effects:
            return
        if self._is_denied(name):
            self.notes[DENIED] += 1
        elif name not in self.constructions:
            arguments = event.causes or event.effects
            ends = [end for end in arguments if end not in self.links.entities]
            self.notes["causes and effects left out because they are not events"] += len(arguments) - len(ends)
            causes, effects = (ends, [name]) if event.causes else ([name], ends)
            self._add("causes", causes, effects, event.place)
        elif event.causes and event.effects:
            self._add("causes", event.causes, event.effects, event.place)
        else:
            self.notes["connectives that lack a cause or an effect"] += 1

    def _is_denied(self, name: str) -> bool:
        event = self.lines.events[name]
        if name in self.lines.denied or plain_name(event.label) in labels.DENIALS:
            return True
        return name in self.constructions and event.trigger in self.lines.denied

    def _add(self, label: str, firsts: list[str], seconds: list[str], place: str) -> None:
        stated = None
        if match := _STATED_ENDING.fullmatch(label):
            label, stated = match[1], match[2].lower() == "stated"
        firsts, seconds = self._spans(firsts, place), self._spans(seconds, place)
        self._count(len(firsts) * len(seconds), place)
        for first, second in product(firsts, seconds):
            self.links.add(label, first, second, place, stated=stated)

    def _spans(self, names: list[str], place: str) -> list[str]:
        """A construction stands for its effects: "A caused B, which led to C" links B to C."""
        spans, waiting, seen = [], names[::-1], set()
        while waiting:
            name = waiting.pop()
            if name in seen:
                continue
            seen.add(name)
            if name not in self.constructions:
                spans.append(self.lines.span_of(name))
            elif self._is_denied(name) or not self.constructions[name].effects:
                self.notes["relations left out because they end at a connective"] += 1
            else:
                self._count(len(self.constructions[name].effects), place)
                waiting += reversed(self.constructions[name].effects)
        return spans

    def _count(self, pairs: int, place: str) -> None:
        self.pairs += pairs
        LINKS.check(self.pairs, place, at_least=True)


def _event(line: str, place: str) -> _Event:
    (label, trigger), *arguments = (argument.rsplit(":", 1) for argument in line.split()[1:])
    causes, effects = (
        [end for role, end in arguments if plain_name(role).rstrip("0123456789") == wanted] for wanted in _ROLES
    )
    return _Event(label, trigger, causes, effects, place)


def _relation(label: str, role: str, first: str, other_role: str, second: str) -> tuple[str, str, str]:
    """The roles' names outrank their order, and where they are Cause and Effect, any label that is no denial."""
    roles = (plain_name(role), plain_name(other_role))
    if roles in (("arg2", "arg1"), ("effect", "cause")):
        first, second = second, first
    by_roles = set(roles) == set(_ROLES) and plain_name(label) not in labels.DENIALS
    return "causes" if by_roles else label, first, second
