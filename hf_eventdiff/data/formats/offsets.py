"""Offsets that another tool counted in its own way, turned into Python characters."""

import re
from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate, product

from ...errors import InputError
from ..documents import Span
from ..limits import check_event_text

_WIDTHS: tuple[Callable[[str], int], ...] = (
    lambda character: 1,
    lambda character: 2 if character > "\uffff" else 1,
    lambda character: len(character.encode("utf-8", "surrogatepass")),
)
# Label Studio stores a line break in a span's text as a backslash and an "n".
_LAYOUT = re.compile(r"\s|\\[nr]")


@dataclass
class StoredSpan:
    """A span as a file gives it: its pieces, the text that they should hold if that is stored, and its place."""

    pieces: Sequence[Span]
    text: str | None
    place: str


def locate(text: str, stored: Mapping[str, StoredSpan]) -> dict[str, Span]:
    """Count in the first way that makes every span match its stored text. A span with gaps comes to cover them."""
    length = 0
    for span in stored.values():
        # The pieces are compared with the stored text, and the event then covers the gaps between them too.
        cover = (min(start for start, _ in span.pieces), max(end for _, end in span.pieces))
        length += max(_length(span.pieces, text), _length([cover], text))
        if length > len(text):
            check_event_text(length, span.place)
    wanted = {offset for span in stored.values() for piece in span.pieces for offset in piece}
    best: list[StoredSpan] | None = None
    for positions in _countings(text, wanted):
        spans = {name: _find(text, span, positions) for name, span in stored.items()}
        missed = [stored[name] for name, span in spans.items() if span is None]
        if not missed:
            return {name: span for name, span in spans.items() if span}
        best = missed if best is None or len(missed) < len(best) else best
    span = (best or [])[0]
    start, end = span.pieces[0][0], span.pieces[-1][1]
    if not 0 <= start < end <= len(text):
        raise InputError(f"{span.place}: {start} to {end} is no span of a text of {len(text)} characters.")
    raise InputError(
        f"{span.place}: the span's text is {span.text!r:.200}, but characters {start} to {end} are "
        f"{text[start:end]!r:.200}. Was the text changed after it was annotated?"
    )


def _length(pieces: Sequence[Span], text: str) -> int:
    return sum(min(max(0, end - start), len(text)) for start, end in pieces)


def _countings(text: str, wanted: Container[int]) -> Iterator[Callable[[int], int | None]]:
    """Characters, UTF-16 units or bytes; line ends as they are or as LF or CRLF; with a byte order mark or not."""
    yield lambda offset: offset if 0 <= offset <= len(text) else None
    for mark, line_end, width in product(("", "\ufeff"), (None, 1, 2), _WIDTHS):
        widths = [width(character) for character in text]
        if line_end:
            for match in re.finditer("\r?\n", text):
                widths[match.start() : match.end()] = [line_end, 0][: len(match[0])]
        offsets = accumulate(widths, initial=width(mark) if mark else 0)
        yield {offset: position for position, offset in enumerate(offsets) if offset in wanted}.get


def _find(text: str, span: StoredSpan, positions: Callable[[int], int | None]) -> Span | None:
    pieces = []
    for offsets in span.pieces:
        start, end = map(positions, offsets)
        if start is None or end is None or start >= end:
            return None
        pieces.append((start, end))
    found = "".join(text[start:end] for start, end in pieces)
    if span.text is not None and _LAYOUT.sub("", found) != _LAYOUT.sub("", span.text):
        return None
    return min(start for start, _ in pieces), max(end for _, end in pieces)
