"""Rows with too many cells, from programs that put no quotes around a short cell such as `wind,hail`."""

import re
from collections.abc import Collection, Sequence

_LETTER = re.compile(r"[^\W\d_]")


def columns_without_words(rows: Sequence[Sequence[str]], width: int) -> set[int]:
    return {index for index in range(width) if not any(_LETTER.search(row[index]) for row in rows)}


def rejoined(
    row: Sequence[str], width: int, delimiter: str, wordless: Collection[int], needed: Collection[int]
) -> list[str] | None:
    """The row with one run of words joined, if only one leaves no word in the `wordless` columns.

    The `needed` columns are never guessed at.
    """
    surplus = len(row) - width
    has_words = [bool(_LETTER.search(cell)) for cell in row]
    # The run must hold or follow each word that is out of place from the left, and the same from the right.
    last = min([index for index in wordless if has_words[index]], default=width - 1)
    first = max([index for index in wordless if has_words[index + surplus]], default=0)
    starts = [start for start in range(first, last + 1) if all(has_words[start : start + surplus + 1])]
    starts = [start for start in starts if start not in wordless]
    if len(starts) != 1 or starts[0] in needed:
        return None
    start, end = starts[0], starts[0] + surplus + 1
    return [*row[:start], delimiter.join(row[start:end]), *row[end:]]
