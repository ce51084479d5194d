"""Users' text, made safe to print on one line."""

import re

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
