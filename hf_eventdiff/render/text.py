"""Users' text, made fit to show. Each format adds its own quoting."""

import html
import re
from collections.abc import Iterator, Mapping
from typing import TypeVar

Key = TypeVar("Key")

# Text without full stops is one long sentence, which must not be repeated for every link.
CONTEXT_CHARACTERS = 300
# What XML forbids, UTF-8 cannot hold, or a terminal would obey. Tabs and line ends stay.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")
# Left open, these reverse the rest of a line, and with it the direction of an arrow.
_DIRECTION_OVERRIDES = re.compile("[\u202a-\u202e\u2066-\u2069]")
_BLANKS = re.compile(r"\s+")


def printable(text: str) -> str:
    """The text with U+FFFD for each control character and lone surrogate. Offsets do not move."""
    return _UNPRINTABLE.sub("\ufffd", text)


def one_line(text: str, limit: int | None = None) -> str:
    """Printable text with one space for each run of blanks, in at most `limit` characters."""
    line = printable(_BLANKS.sub(" ", _DIRECTION_OVERRIDES.sub("", text)))
    return line if limit is None or len(line) <= limit else line[: limit - 1] + "…"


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
