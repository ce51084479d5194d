"""The blocks of a text: its paragraphs, headings, list items and timeline entries.

A line break inside a block only wraps the text.
"""

import regex

from .documents import Span

_LINE = regex.compile(r"\S(?:[^\n\r\v\f\x85\u2028\u2029]*\S)?")
_PARAGRAPH_BREAK = regex.compile(r"\u2029|(?>\r\n|[\n\r\v\x85\u2028])\s*?[\n\r\v\x85\u2028]")
_OWN_LINE = regex.compile(r"#{1,6}\s|\||[-=*_]{3,}$")
_ITEM = regex.compile(
    r"""
      (?:[-*+•◦▪–]|\(?(?:\d{1,2}(?:\.\d{1,2})*|\p{L})[.)]|\d{1,2}(?:\.\d{1,2})+)\s    # -  3.  (b)  2.1
    | \[?(?:\d{1,2}:\d\d|\d{4}-\d\d-\d\d)                                             # 09:54  2024-05-01
    """,
    regex.VERBOSE,
)
_FIRST_WORD = regex.compile(r"\S+")
# Nobody wraps narrower than the first, and a line that is longer than the second may always be a full one.
NARROWEST_WRAP, LONGEST_HEADING = 30, 50
# Proportional type fills its lines with unequal numbers of characters.
FULL_LINE = 0.7


def split_blocks(text: str) -> list[Span]:
    """The blocks of `text`, without blanks at their edges. Every other character is in exactly one."""
    paragraphs: list[list[Span]] = []
    for line in _LINE.finditer(text):
        if not paragraphs or _PARAGRAPH_BREAK.search(text, paragraphs[-1][-1][1], line.start()):
            paragraphs.append([])
        paragraphs[-1].append(line.span())

    blocks: list[Span] = []
    for lines in paragraphs:
        width = max(NARROWEST_WRAP, *(end - start for start, end in lines))
        blocks.append(lines[0])
        for above, below in zip(lines, lines[1:], strict=False):
            in_item = bool(_ITEM.match(text, pos=blocks[-1][0]))
            if _starts_block(text[slice(*above)], text[slice(*below)], width, in_item):
                blocks.append(below)
            else:
                blocks[-1] = (blocks[-1][0], below[1])
    return blocks


def _starts_block(above: str, line: str, width: int, in_item: bool) -> bool:
    if _OWN_LINE.match(above) or _OWN_LINE.match(line):
        return True
    filled = len(above) + 1 + _FIRST_WORD.match(line).end()
    ended_early, closed = filled < FULL_LINE * width, above[-1] in ".:!?"
    if _ITEM.match(line):
        return ended_early or closed or in_item
    if line[0].islower() or above[-1] in ",-\u00ad\u2010":
        return False
    return ended_early and (closed or filled < LONGEST_HEADING)
