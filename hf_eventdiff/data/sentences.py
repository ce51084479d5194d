"""Sentence boundaries, as character offsets."""

import re
from bisect import bisect_right
from collections.abc import Mapping, Sequence
from typing import Any

import sentencex

from .documents import Span, spans_of

_SURROGATE = re.compile("[\ud800-\udfff]")
_LAYOUT = re.compile(r"\s{2,}|[^\S ]")
_LINE_BREAK = re.compile("\r\n|[\n\r\v\x85\u2028]")
# The splitter ends no sentence between two quotation marks, and would take two signs for inches as such.
_QUOTED_OR_INCHES = re.compile(r'((?<!\w)"(?=\S)[^"\n]*")|(?<=\d)"')
_LIST_MARKER = re.compile(r"(?:[-*+•◦▪–]|\(?(?:\d{1,2}|[a-z])[.)])\s")


def encodable(text: str) -> str:
    """The text with each lone surrogate, which Rust libraries refuse, replaced by one character."""
    return _SURROGATE.sub("\ufffd", text)


def base_language(code: str) -> str:
    """The language of a code such as `es-MX` or `ES`."""
    return re.split("[-_]", code)[0].lower()


def split_sentences(text: str, language: str = "en") -> list[Span]:
    """The sentences of `text`, without blanks at their edges. Every other character is in exactly one."""
    # The splitter reads some line ends as part of the sentence and others as its end, so it gets one layout.
    pieces, plain_starts, starts = [], [0], [0]
    for blank in _LAYOUT.finditer(text):
        pieces.append(text[starts[-1] : blank.start()] + _plain_blank(blank))
        plain_starts.append(plain_starts[-1] + len(pieces[-1]))
        starts.append(blank.end())
    plain = _QUOTED_OR_INCHES.sub(lambda match: match[1] or "″", "".join(pieces) + text[starts[-1] :])
    language = base_language(language)

    offsets = []
    for boundary in sentencex.get_sentence_boundaries(language, encodable(plain)):
        piece = bisect_right(plain_starts, boundary["start_index"]) - 1
        offsets.append(starts[piece] + boundary["start_index"] - plain_starts[piece])
    return _cut(text, offsets)


def _plain_blank(blank: re.Match) -> str:
    """A paragraph break, a line break before what may be a list item, or a space."""
    line_breaks = len(_LINE_BREAK.findall(blank[0]))
    if line_breaks > 1 or "\u2029" in blank[0]:
        return "\n\n"
    return "\n" if line_breaks and _LIST_MARKER.match(blank.string, blank.end()) else " "


def sentences_of(document: Mapping[str, Any], language: str = "en") -> list[Span]:
    """The document's own sentences if it has some, else the splitter's. Text between given sentences is kept."""
    if document.get("sentences"):
        return _cut(document["text"], [offset for span in spans_of(document["sentences"]) for offset in span])
    return split_sentences(document["text"], language)


def sentence_indices(sentences: Sequence[Span], events: Sequence[Span]) -> list[int]:
    """The sentence in which each event starts. An event that starts on a blank belongs to the next sentence."""
    ends = [end for _, end in sentences]
    return [min(bisect_right(ends, start), len(ends) - 1) for start, _ in events]


def _cut(text: str, offsets: Sequence[int]) -> list[Span]:
    cuts = sorted({0, len(text), *offsets})
    spans = []
    for start, end in zip(cuts, cuts[1:], strict=False):
        piece = text[start:end]
        if piece.strip():
            spans.append((end - len(piece.lstrip()), start + len(piece.rstrip())))
    return spans
