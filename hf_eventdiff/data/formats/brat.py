"""brat's standoff format: a text file, and its annotations in an `.ann` file beside it."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from ...errors import InputError
from ...io.limits import CHARACTERS
from ...io.text import read_text
from ...io.writing import atomic_folder
from ..documents import Document, spans_of, validate_documents
from ..limits import LINKS
from .annotations import Links, Notes, plain_name
from .offsets import StoredSpan, locate

CONFIGURATION_FILES = ("annotation.conf", "visual.conf", "tools.conf", "kb_shortcuts.conf")
ANNOTATION_CONF = """\
[entities]
Event

[relations]
Causes\tArg1:Event, Arg2:Event
Causally_related\tArg1:Event, Arg2:Event, <REL-TYPE>:symmetric
<OVERLAP>\tArg1:Event, Arg2:Event, <OVL-TYPE>:<ANY>

[events]

[attributes]
"""
_ROLES = ("cause", "effect")
# Editors turn tabs into spaces, so any blank separates fields.
_SPAN = re.compile(r"(\S+)\s+(\S+)\s+(\d{1,12} +\d{1,12}(?: *; *\d{1,12} +\d{1,12})*)(?:\s+(.*))?")
# Atomic groups, or each further colon would double the ways in which a broken line can fail to match.
_RELATION = re.compile(r"\S+\s+(\S+)\s+(?>(\S+):(\S+))\s+(?>(\S+):(\S+))")
_EVENT = re.compile(r"\S+(?>\s+\S+:\S+)+")
_LINE_PIECE = re.compile(r"\S(?:[^\n\r\t\v\f\x1c-\x1e\x85\u2028\u2029]*\S)?")
_WINDOWS_DEVICE = re.compile(r"con|prn|aux|nul|(com|lpt)\d", re.IGNORECASE)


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


def read_brat(text_file: Path, annotation_file: Path, notes: Notes) -> Document:
    text = read_text(text_file)
    CHARACTERS.check(len(text), text_file)
    stored: dict[str, StoredSpan] = {}
    labels: dict[str, str] = {}
    events: dict[str, tuple[str, str, list[tuple[str, str]]]] = {}
    relations: list[tuple[str, str, str, str]] = []
    for number, line in enumerate(re.split("\r\n|[\r\n]", read_text(annotation_file, bulk=True)), 1):
        line, place = line.lstrip("\ufeff").strip(), f"{annotation_file}, line {number}"
        # Attributes, modifications, normalisations and notes say nothing about events or causes.
        if not line or re.match(r"#|[AMN]\d", line):
            continue
        if (name := line.split()[0]) in stored or name in events:
            raise InputError(f"{place}: the id {name} is used twice.")
        if line[0] == "T" and (match := _SPAN.fullmatch(line)):
            pieces = [(int(start), int(end)) for start, end in map(str.split, match[3].split(";"))]
            stored[name], labels[name] = StoredSpan(pieces, match[4], place), match[2]
        elif line[0] == "R" and (match := _RELATION.fullmatch(line)):
            relations.append((*_relation(*match.groups()), place))
        elif line[0] == "E" and _EVENT.fullmatch(line):
            roles = [(plain_name(role), end) for role, end in (field.rsplit(":", 1) for field in line.split()[1:])]
            events[name] = (place, roles[0][1], roles[1:])
        elif line[0] == "*":
            notes["equivalence lines left out"] += 1
        else:
            raise InputError(
                f"{place}: not a line of brat's format: {line[:60]!r}. Expected one such as "
                "'T1 Event 4 9 storm', 'E1 Event:T1' or 'R1 Causes Arg1:T1 Arg2:T2'."
            )

    triggers = set()
    for name, (place, trigger, roles) in events.items():
        if trigger not in stored:
            raise InputError(f"{place}: the event refers to the unknown span {trigger!r}.")
        causes, effects = ([end for role, end in roles if role.rstrip("0123456789") == wanted] for wanted in _ROLES)
        if causes and effects:  # Then the trigger is a word such as "because", and no event.
            LINKS.check(len(relations) + len(causes) * len(effects), place, at_least=True)
            relations += [("causes", cause, effect, place) for cause in causes for effect in effects]
            continue
        triggers.add(trigger)
        relations += [("causes", cause, name, place) for cause in causes if cause in events]
        relations += [("causes", name, effect, place) for effect in effects if effect in events]

    links = Links(locate(text, stored), notes)
    for label, first, second, place in relations:
        first, second = (events[end][1] if end in events else end for end in (first, second))
        links.add(label, first, second, place)
    notes["spans with gaps, read from their first piece to their last"] += sum(
        any(text[left[1] : right[0]].strip() for left, right in zip(span.pieces, span.pieces[1:], strict=False))
        for span in stored.values()
    )
    notes["empty .ann files, read as documents without events"] += not stored
    return links.document(text, links.events_among(labels, triggers))


def _relation(label: str, role: str, first: str, other_role: str, second: str) -> tuple[str, str, str]:
    """The roles' names outrank their order, and where they are Cause and Effect, the label too."""
    roles = (plain_name(role), plain_name(other_role))
    if roles in (("arg2", "arg1"), ("effect", "cause")):
        first, second = second, first
    return "causes" if set(roles) == set(_ROLES) else label, first, second


def write_brat(documents: Iterable[Mapping[str, Any]] | Mapping[str, Any], path: str | os.PathLike) -> None:
    """Write a folder that brat opens as a collection. An older collection of that name is replaced."""
    for file in Path(path).iterdir() if Path(path).is_dir() else ():
        known = file.suffix == ".ann" or file.name in (*CONFIGURATION_FILES, ".stats_cache", ".DS_Store")
        if file.is_dir() or not (known or file.suffix == ".txt" and file.with_suffix(".ann").exists()):
            raise InputError(f"{path} is not replaced: it holds {file.name}, which is no part of a brat collection.")
    taken: dict[str, int] = {}
    with atomic_folder(path) as folder:
        (folder / "annotation.conf").write_bytes(ANNOTATION_CONF.encode())
        for document in validate_documents(documents):
            name = _file_name(str(document["id"]), taken)
            # One character for one, so that the offsets hold.
            text = re.sub("[\0\ud800-\udfff]", "\ufffd", document["text"])
            (folder / f"{name}.txt").write_bytes(text.encode())
            (folder / f"{name}.ann").write_bytes("".join(_lines(text, document)).encode())


def _file_name(document_id: str, taken: dict[str, int]) -> str:
    """A name that is safe on every system, and unique even where case is ignored."""
    stem = re.sub(r"\.(txt|text|md|markdown)$", "", document_id, flags=re.IGNORECASE)
    # The end of a path tells documents apart. 60 characters stay under 255 bytes.
    stem = re.sub(r"[^\w-]+", "_", stem)[-60:].strip("_-") or "document"
    name = stem = f"{stem}_" if _WINDOWS_DEVICE.fullmatch(stem) else stem
    while name.casefold() in taken:
        taken[stem.casefold()] += 1
        name = f"{stem}-{taken[stem.casefold()]}"
    taken[name.casefold()] = 1
    return name


def _lines(text: str, document: Document) -> Iterator[str]:
    events, relations = document.get("events", []), document.get("relations", [])
    for number, (start, end) in enumerate(spans_of(events), 1):
        # An annotation is one line, so brat wants a span that crosses lines in pieces.
        pieces = list(_LINE_PIECE.finditer(text, start, end))
        offsets = ";".join(f"{piece.start()} {piece.end()}" for piece in pieces)
        yield f"T{number}\tEvent {offsets}\t{' '.join(piece[0] for piece in pieces)}\n"
    for number, link in enumerate(relations, 1):
        label = "Causes" if link.get("directed", True) else "Causally_related"
        yield f"R{number}\t{label} Arg1:T{link['cause'] + 1} Arg2:T{link['effect'] + 1}\n"
        if "score" in link:
            yield f"#{number}\tAnnotatorNotes R{number}\tscore {link['score']:.2f}\n"
