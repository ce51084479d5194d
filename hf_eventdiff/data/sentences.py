"""Sentence boundaries, as character offsets."""

import re
from bisect import bisect_right
from collections.abc import Mapping, Sequence
from typing import Any

import sentencex

from .documents import Span, spans_of

_SURROGATE = re.compile("[\ud800-\udfff]")


def encodable(text: str) -> str:
    """The text with each lone surrogate, which Rust libraries refuse, replaced by one character."""
    return _SURROGATE.sub("\ufffd", text)


def split_sentences(text: str, language: str = "en") -> list[Span]:
    """The sentences of `text`, without blanks at their edges. Every other character is in exactly one."""
    boundaries = sentencex.get_sentence_boundaries(language, encodable(text))
    return _cut(text, [boundary["start_index"] for boundary in boundaries])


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
