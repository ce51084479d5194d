"""From lines on pages to running text, without headers, footers and page numbers."""

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise
from statistics import median_low
from typing import NamedTuple

from ..documents import Document

# Shares of the page's height. A whole sentence counts as a header only where no body text would stand.
MARGIN, OUTER_MARGIN, SAME_PLACE = 0.16, 0.085, 0.01
MOST_MARGIN_LINES = 4
# Gaps between lines: in heights of a line, and in the usual gap.
APART, WIDEST_SPACING, PARAGRAPH_GAP = 1.6, 2.2, 1.3

_NUMBER = re.compile(r"\d+")
_PAGE_NUMBER = re.compile(
    r"\W*(?:(?i:page|p\.|seite|página)\s*)?(?:\d{1,4}|[ivx]{1,5})(?:\s*(?:/|of|von|de)\s*\d+)?[^\w.]*"
)
_PAGE_OF_PAGES = re.compile(r"\b[Pp]age \d+ of \d+\b")
_SENTENCE_END = re.compile(r"[.!?。][\"'”’)]?$")
_SPLIT_WORD = re.compile(r"(?<=[^\W\d])[-\xad]$")


class Line(NamedTuple):
    """`down` is the distance of its baseline from the top, and `size` its height, as shares of the page's."""

    text: str
    down: float
    size: float


def running_text(pages: Sequence[Sequence[Line]]) -> Document:
    """The `text` of all pages, in which a sentence goes on over a page break, and the offsets of its `pages`."""
    bodies = _without_margins(pages)
    gaps = [below.down - above.down for lines in bodies for above, below in pairwise(lines)]
    gaps = sorted(gap for gap in gaps if gap > 0)
    # Not the median, since every other gap may be one between paragraphs.
    spacing = gaps[len(gaps) // 4] if gaps else 1.0
    words = {
        word.strip(".,;:()")
        for lines in bodies
        for line in lines
        if "-" in line.text
        for word in line.text.lower().split()
    }

    pieces: list[str] = []
    spans: list[dict[str, int]] = []
    length, above, joint = 0, None, "\n\n"
    for number, lines in enumerate(bodies, 1):
        start = length
        for index, line in enumerate(lines):
            text = line.text
            if above is not None:
                # A footer that no other page repeats may be drawn before the body.
                is_footer = index > 0 and joint == "\n\n" and above.down > max(1 - OUTER_MARGIN, line.down)
                if not is_footer or line.text[0].islower():
                    joint = _joint(above, line, spacing, is_new_page=index == 0)
                if not joint and _is_one_word(above.text, line.text, words):
                    pieces[-1] = pieces[-1][:-1]
                    length -= 1
                if not joint:
                    # The line ends after the word instead, or all others would look too short to be wrapped.
                    text = text.replace(" ", "\n", 1)
                pieces.append(joint)
                length += len(joint)
            if index == 0:
                start = length
            pieces.append(text)
            length, above = length + len(line.text), line
        if lines:
            if spans:
                spans[-1]["end"] = min(spans[-1]["end"], start)
            spans.append({"page": number, "start": start, "end": length})
    return {"text": "".join(pieces), "pages": spans}


def _joint(above: Line, line: Line, spacing: float, is_new_page: bool) -> str:
    if above.text[-1] in "-\xad" and _SPLIT_WORD.search(above.text[-2:]):
        return ""
    is_closed = bool(_SENTENCE_END.search(above.text[-2:]))
    if line.text[0].islower() and not is_closed:
        return "\n"
    size = min(above.size, line.size)
    if max(above.size, line.size) > 1.2 * size:
        return "\n\n"
    if is_new_page:
        return "\n\n" if is_closed else "\n"
    return "\n\n" if line.down - above.down > min(PARAGRAPH_GAP * spacing, WIDEST_SPACING * size) else "\n"


def _is_one_word(above: str, below: str, words: set[str]) -> bool:
    """Whether the hyphen at the end of a line only splits a word. A compound may stand whole elsewhere."""
    first, second = above.split()[-1], below.split()[0].strip(".,;:()")
    same_case = second[:1].isalpha() and first[-2].isupper() == second[0].isupper()
    return same_case and (first + second).lower() not in words


def _without_margins(pages: Sequence[Sequence[Line]]) -> list[list[Line]]:
    places: dict[str, list[tuple[int, float]]] = defaultdict(list)
    for number, lines in enumerate(pages):
        for line in lines:
            if _from_edge(line) < MARGIN:
                places[_pattern(line)].append((number, line.down))
    # Left and right pages may differ, and so may chapters.
    enough = 2 if len(pages) < 8 else 3

    def is_running(line: Line) -> bool:
        if _from_edge(line) >= MARGIN:
            return False
        if (_is_page_number(line) or _PAGE_OF_PAGES.search(line.text)) and _from_edge(line) < OUTER_MARGIN:
            return True
        if _SENTENCE_END.search(line.text) and _from_edge(line) >= OUTER_MARGIN:
            return False
        found = set()
        for number, down in places[_pattern(line)]:
            # On a page that lies on its side, the shares differ.
            if abs(down - line.down) < SAME_PLACE or _from_edge(line) < OUTER_MARGIN:
                found.add(number)
            if len(found) >= enough:
                return True
        return False

    bodies = []
    for lines in pages:
        ordered = sorted(lines, key=lambda line: line.down)
        margins = set()
        for inward in (ordered, ordered[::-1]):
            count = 0
            while count < min(len(inward), MOST_MARGIN_LINES) and is_running(inward[count]):
                count += 1
            # The first lines of the body may repeat too, but they do not stand apart from the rest.
            while count and not _is_page_number(inward[count - 1]) and not _stands_apart(inward, count):
                count -= 1
            margins.update(inward[:count])
        bodies.append([line for line in lines if line not in margins])
    return bodies


def _stands_apart(inward: Sequence[Line], count: int) -> bool:
    last = inward[count - 1]
    gaps = (abs(line.down - last.down) for line in inward[count:])
    gap = next((gap for gap in gaps if gap > last.size / 2), 1.0)
    return gap > APART * last.size or last.size < 0.9 * median_low(line.size for line in inward)


def _is_page_number(line: Line) -> bool:
    return bool(_PAGE_NUMBER.fullmatch(line.text))


def _from_edge(line: Line) -> float:
    return min(line.down, 1 - line.down)


def _pattern(line: Line) -> str:
    return _NUMBER.sub("0", line.text)
