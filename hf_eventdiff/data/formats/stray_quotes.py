"""CSV from programs that put quotes around a cell, but do not double the quotes within it."""

import csv
import io
import re
from itertools import accumulate, islice

# These bound the search in a file that is simply broken.
_LONGEST_ROW = 200_000
_MOST_READINGS = 50
_MOST_SURPLUS_CELLS = 8


def rows_with_stray_quotes(
    text: str, delimiter: str, header_number: int, width: int
) -> tuple[list[int], list[list[str]]] | None:
    """The rows with their first lines, or `None` unless every row below the header has `width` cells or more."""
    lines = io.StringIO(text, newline="").readlines()
    offsets = [0, *accumulate(map(len, lines))]
    numbers: list[int] = []
    rows: list[list[str]] = []
    line = 0
    while line < len(lines):
        row, length = _strict_row(lines, line, delimiter)
        if len(rows) > header_number and (row is None or (any(row) and len(row) != width)):
            loose, lines_taken = _loose_row(text[offsets[line] : offsets[line] + _LONGEST_ROW], delimiter, width)
            # A cell that was never closed would swallow the rows that follow it.
            inner = (_strict_row(lines, at, delimiter)[0] for at in range(line + 1, line + lines_taken - 1))
            if any(len(cells or ()) == width for cells in inner):
                return None
            if loose or len(row or ()) < width:
                row, length = loose, lines_taken
        if row is None:
            return None
        numbers.append(line + 1)
        rows.append(row)
        line += length
    return numbers, rows


def _strict_row(lines: list[str], first: int, delimiter: str) -> tuple[list[str] | None, int]:
    """The row that starts on a line, and its number of lines."""
    following = (lines[line] for line in range(first, len(lines)))
    reader = csv.reader(following, delimiter=delimiter, strict=True, skipinitialspace=True)
    try:
        return next(reader), reader.line_num
    except csv.Error:
        return None, 0


def _loose_row(text: str, delimiter: str, width: int) -> tuple[list[str] | None, int]:
    """The shortest start of `text` that is a row, if any quote before a delimiter may close a cell."""
    mark = re.escape(delimiter)
    plain = re.compile(rf'[^"\r\n{mark}]*(?=[\r\n{mark}]|\Z)')
    closing, opening = re.compile(rf'"(?=[\r\n{mark}]|\Z)'), re.compile(rf'{mark}"\w')
    # The ways to read the cells so far, by the position of the delimiter or line end after them.
    readings: dict[int, list[str]] = {-1: []}
    for count in range(1, width + _MOST_SURPLUS_CELLS + 1):
        longer: dict[int, list[str]] = {}
        for position, cells in readings.items():
            start = position + 1
            if position >= 0 and not text.startswith(delimiter, position):
                continue
            if text.startswith('"', start):
                next_cell = opening.search(text, start)
                ends = closing.finditer(text, start + 1, next_cell.start() + 1 if next_cell else len(text))
                for end in islice(ends, _MOST_READINGS):
                    longer.setdefault(end.end(), [*cells, text[start + 1 : end.start()]])
            elif cell := plain.match(text, start):
                longer.setdefault(cell.end(), [*cells, cell[0].lstrip(" ")])
        readings = dict(sorted(longer.items())[:_MOST_READINGS])
        for position, cells in readings.items() if count >= width else ():
            if not text.startswith(delimiter, position) and position < _LONGEST_ROW:
                return cells, len(io.StringIO(text[:position], newline="").readlines())
    return None, 0
