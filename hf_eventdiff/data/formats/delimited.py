"""CSV and TSV as spreadsheets, databases and people save them."""

import csv
import io
import logging
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import Any

from ...errors import InputError
from ...io.limits import FILE_SIZE
from ...io.text import check_file_size, open_text, read_text
from .stray_quotes import rows_with_stray_quotes
from .table import HEAD_ROWS, HeadRow, Row, Table

logger = logging.getLogger(__name__)

_DELIMITERS = ",;\t|"
_NO_DELIMITER = "\x1f"
_HEAD_CHARACTERS = 1 << 18
_LONGEST_PLAIN_NAME = 40
_DIGITS = re.compile(r"\d+")

NumberedRows = tuple[Sequence[int], Sequence[Row]]


class DelimitedTable(Table):
    unit = "line"
    is_typed = False

    def __init__(self, path: Path) -> None:
        check_file_size(path)
        self._path, start = path, _start(path)
        self._is_blank = len(start) < _HEAD_CHARACTERS and not start.strip(f' \r\n"{_DELIMITERS}')
        heads = {delimiter: _head(start, delimiter) for delimiter in _DELIMITERS}
        super().__init__(str(path), [HeadRow(n, row, mark) for mark in heads for n, row in enumerate(heads[mark])])

    def is_empty(self) -> bool:
        return self._is_blank

    def _below(self, header: HeadRow) -> NumberedRows:
        # With one column, a comma is part of the text.
        delimiter = header.delimiter if len(header.cells) > 1 else _NO_DELIMITER
        with _long_cells():
            numbers, rows = self._parse(read_text(self._path, bulk=True), delimiter, header)
        return numbers[header.number + 1 :], rows[header.number + 1 :]

    def _parse(self, text: str, delimiter: str, header: HeadRow) -> NumberedRows:
        """Each row with the line on which it starts."""
        reader, rows, numbers = _reader(text, delimiter, strict=True), [], [1]
        try:
            # Only a quoted cell goes on over several lines.
            if '"' not in text:
                rows = list(reader)
                return range(1, len(rows) + 1), rows
            for row in reader:
                rows.append(row)
                numbers.append(reader.line_num + 1)
        except csv.Error as error:
            parsed = _unquoted(text, delimiter, header)
            parsed = parsed or rows_with_stray_quotes(text, delimiter, header.number, len(header.cells))
            if not parsed:
                raise InputError(
                    f"{self.place(numbers[-1])}: a quoted cell is not closed, or goes on after its closing quote "
                    f'({error}). Write a quote within a quoted cell as "".'
                ) from None
            if delimiter != "\t":
                logger.warning("%s: quotes that are not doubled are read as text.", self.place(numbers[-1]))
            return parsed
        # Two stray quotes make one cell of all the rows between them.
        has_swallowed = reader.line_num > len(rows) and any(_swallows_rows(row, delimiter) for row in rows)
        return (has_swallowed and _unquoted(text, delimiter, header)) or (numbers[:-1], rows)


def looks_delimited(path: Path) -> bool:
    """Whether a text file starts with a row of names, and goes on with rows of as many cells."""
    if path.stat().st_size > FILE_SIZE.value:
        return False
    try:
        start = _start(path)
    except InputError:
        return False
    first_line = start.lstrip().partition("\n")[0]
    for delimiter in filter(first_line.__contains__, _DELIMITERS):
        header, *rows = [row for row in _head(start, delimiter)[:6] if row] or [[]]
        are_names = all(len(name) <= _LONGEST_PLAIN_NAME and not name.endswith(".") for name in header)
        # Prose has a blank after its commas, and a Markdown table has them around its bars.
        if are_names and rows and len(header) > 1 and f"{delimiter} " not in first_line:
            width = len(header)
            if all(len(row) >= width and not any(row[width:]) for row in rows):
                return True
    return False


def _start(path: Path) -> str:
    with path.open("rb") as stream, open_text(stream, str(path), warn=False) as text:
        return text.read(_HEAD_CHARACTERS)


def _head(start: str, delimiter: str) -> list[Row]:
    rows: list[Row] = []
    with _long_cells(), suppress(csv.Error):
        rows.extend(islice(_reader(start, delimiter), HEAD_ROWS))
    return rows


def _reader(text: str, delimiter: str, **options: Any) -> Any:
    return csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True, **options)


def _unquoted(text: str, delimiter: str, header: HeadRow) -> NumberedRows | None:
    """The lines as rows in which a quote is just a character, as many programs write them, if that fits."""
    rows = list(_reader(text, delimiter, quoting=csv.QUOTE_NONE))
    filled = [row for row in rows[header.number :] if row]
    if {len(row) for row in filled} != {len(header.cells)}:
        return None
    # Prose has commas of its own, so each line must also start as the others do: 1, 2, 3 or.
    if delimiter != "\t":
        starts = {_DIGITS.sub("0", row[0]) for row in filled[1:]}
        if len(starts) > 1 or not any("0" in start for start in starts) or text.count('"') < 2:
            return None
    return range(1, len(rows) + 1), rows


def _swallows_rows(row: Row, delimiter: str) -> bool:
    return any(delimiter in cell and ("\n" in cell or "\r" in cell) for cell in row)


@contextmanager
def _long_cells() -> Iterator[None]:
    """A report can be longer than the csv module's limit, which is a setting of the whole process."""
    limit = csv.field_size_limit(2**31 - 1)
    try:
        yield
    finally:
        csv.field_size_limit(limit)
