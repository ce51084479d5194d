"""Pre-annotations for brat."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import count
from pathlib import Path
from typing import Any

from ...errors import InputError
from ...io.writing import atomic_folder
from ..documents import Document, Span, phrase_of, root_of, same_of, spans_of, stated_of, type_of, validate_documents
from ..sentences import encodable
from .brat import CONFIGURATION_FILES
from .details import Heads

ANNOTATION_CONF = """\
[entities]
Event
Phrase

[relations]
Causes\tArg1:Event, Arg2:Event
Causes_stated\tArg1:Event, Arg2:Event
Causes_implied\tArg1:Event, Arg2:Event
Causally_related\tArg1:Event, Arg2:Event, <REL-TYPE>:symmetric
Causally_related_stated\tArg1:Event, Arg2:Event, <REL-TYPE>:symmetric
Causally_related_implied\tArg1:Event, Arg2:Event, <REL-TYPE>:symmetric
Same\tArg1:Event, Arg2:Event, <REL-TYPE>:symmetric-transitive
Phrase_of\tArg1:Phrase, Arg2:Event
<OVERLAP>\tArg1:<ENTITY>, Arg2:<ENTITY>, <OVL-TYPE>:<ANY>

[events]

[attributes]
Root\tArg:Event
"""
_ENDINGS = {None: "", True: "_stated", False: "_implied"}
_LINE_PIECE = re.compile(r"\S(?:[^\n\r\t\v\f\x1c-\x1e\x85\u2028\u2029]*\S)?")
_WINDOWS_DEVICE = re.compile(r"con|prn|aux|nul|(com|lpt)\d", re.IGNORECASE)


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
    notes = count(1)
    for number, span in enumerate(spans_of(events), 1):
        yield _span_line(number, "Event", span, text)
    for number, link in enumerate(relations, 1):
        label = "Causes" if link.get("directed", True) else "Causally_related"
        yield f"R{number}\t{label}{_ENDINGS[stated_of(link)]} Arg1:T{link['cause'] + 1} Arg2:T{link['effect'] + 1}\n"
        if "score" in link:
            yield f"#{next(notes)}\tAnnotatorNotes R{number}\tscore {link['score']:.2f}\n"

    heads = Heads(events)
    for index, event in enumerate(events):
        if phrase := phrase_of(event):
            number = len(events) + index + 1
            yield _span_line(number, "Phrase", phrase, text)
            # An arc for every phrase would bury the links.
            if heads.only_one_in(phrase) != index:
                yield f"R{len(relations) + index + 1}\tPhrase_of Arg1:T{number} Arg2:T{index + 1}\n"
        if name := type_of(event):
            name = " ".join(encodable(name).replace("\0", "\ufffd").split())
            yield f"#{next(notes)}\tAnnotatorNotes T{index + 1}\ttype: {name}\n"
    for group in same_of(document):
        yield f"*\tSame {' '.join(f'T{index + 1}' for index in group)}\n"
    root = root_of(document)
    if root is not None:
        yield f"A1\tRoot T{root + 1}\n"


def _span_line(number: int, label: str, span: Span, text: str) -> str:
    # An annotation is one line, so brat wants a span that crosses lines in pieces.
    pieces = list(_LINE_PIECE.finditer(text, *span))
    offsets = ";".join(f"{piece.start()} {piece.end()}" for piece in pieces)
    return f"T{number}\t{label} {offsets}\t{' '.join(piece[0] for piece in pieces)}\n"
