"""Users' text, made fit to show. Each format adds its own quoting."""

import html
from collections.abc import Iterator, Mapping
from typing import TypeVar

from ..io.printable import one_line, printable

Key = TypeVar("Key")

# Text without full stops is one long sentence, which must not be repeated for every link.
CONTEXT_CHARACTERS = 300


def marked_pieces(
    text: str, start: int, end: int, spans: Mapping[Key, tuple[int, int]]
) -> Iterator[tuple[str, Key | None]]:
    """`text[start:end]` as one line, in pieces, each with the key of the first span that it is part of, if any."""
    cuts = sorted({start, end, *(offset for span in spans.values() for offset in span if start < offset < end)})
    for left, right in zip(cuts, cuts[1:], strict=False):
        yield one_line(text[left:right]), next((key for key, span in spans.items() if span[0] <= left < span[1]), None)


def markup(text: str) -> str:
    """The text as the content of an HTML or XML element, or of a quoted attribute."""
    return html.escape(printable(text))


def number(value: float) -> str:
    """A count in full, a score to two places."""
    return str(value) if isinstance(value, int) else f"{value:.2f}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
