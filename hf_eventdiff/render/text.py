"""Users' text, made fit to show. Each format adds its own quoting."""

import html
import re
from collections.abc import Container, Iterator, Mapping
from typing import TypeVar

from ..io.printable import one_line, printable

Key = TypeVar("Key")

# Text without full stops is one long sentence, which must not be repeated for every link.
CONTEXT_CHARACTERS = 300
_SPLIT_WORD = re.compile(r"\b(\w+)[-\u2010\xad][ \t]*[\r\n]\s*(?=(\w+))")
_COMPOUND = re.compile(r"\b(\w+)[-\u2010](?=(\w+))")


def compounds_in(text: str) -> set[tuple[str, str]]:
    """The pairs of words, in lower case, that the text joins with a hyphen within a line."""
    return set(_COMPOUND.findall(text.lower()))


def unwrapped(text: str, compounds: Container[tuple[str, str]]) -> str:
    """The text on one line. A word that a line end split keeps its hyphen only if it looks like a compound."""

    def joined(match: re.Match) -> str:
        first, second = match.groups()
        is_one_word = (first + second).isalpha() and first[-1].isupper() == second[0].isupper()
        return first if is_one_word and (first.lower(), second.lower()) not in compounds else f"{first}-"

    return " ".join(_SPLIT_WORD.sub(joined, text).split())


def marked_pieces(
    text: str, start: int, end: int, spans: Mapping[Key, tuple[int, int]]
) -> Iterator[tuple[str, Key | None]]:
    """`text[start:end]` as one line, in pieces, each with the key of the shortest span that holds it, if any."""
    keys = sorted(spans, key=lambda key: spans[key][1] - spans[key][0])
    cuts = sorted({start, end, *(offset for span in spans.values() for offset in span if start < offset < end)})
    for left, right in zip(cuts, cuts[1:], strict=False):
        yield one_line(text[left:right]), next((key for key in keys if spans[key][0] <= left < spans[key][1]), None)


def markup(text: str) -> str:
    """The text as the content of an HTML or XML element, or of a quoted attribute."""
    return html.escape(printable(text))


def number(value: float) -> str:
    """A count in full, a score to two places."""
    return str(value) if isinstance(value, int) else f"{value:.2f}"


def confidence_text(confidence: float | None) -> str:
    return "" if confidence is None else f"confidence {confidence:.2f}"


def duration(value: float, in_seconds: bool) -> str:
    """Seconds in the largest unit that they fill, or a number of no known unit as it is."""
    if not in_seconds:
        return f"{value:.0f}" if value >= 100 else f"{value:.3g}"
    for unit, seconds in (("d", 86400), ("h", 3600), ("min", 60)):
        if value >= seconds:
            return f"{round(value / seconds, 1):g} {unit}"
    return f"{value:.3g} s"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
