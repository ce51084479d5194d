"""CSV and TSV as spreadsheets and people save them."""

import csv
import io
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import Any

from ...errors import InputError
from ...io.text import read_text
from .columns import Column

TABLE_SUFFIXES = (".csv", ".tsv")
# How far down the header may be.
HEAD_ROWS = 30
_NO_DELIMITER = "\x1f"


class Table:
    """A file of delimited text. The columns that a reader asks for reveal its header row and its delimiter."""

    def __init__(self, path: Path) -> None:
        self.path, self._text = path, read_text(path, bulk=True)
        self._head: list[tuple[str, int, list[str]]] = []
        with _long_cells():
            for delimiter in ",;\t|":
                with suppress(csv.Error):
                    for number, row in enumerate(islice(self._reader(delimiter), HEAD_ROWS)):
                        self._head.append((delimiter, number, _stripped(row)))
        self._head.sort(key=lambda entry: entry[1])

    def is_empty(self) -> bool:
        return not self._text.strip(' \t\r\n,;|"')

    def has(self, columns: Sequence[Column]) -> bool:
        return self._header(columns) is not None

    def likely_header(self) -> list[str]:
        """The first row that is more than a title, for messages."""
        rows = [row for *_, row in self._head if any(row)]
        return next((row for row in rows if _filled(row) > 1), rows[0] if rows else [])

    def rows(self, columns: Sequence[Column]) -> Iterator[tuple[str, dict[str, str]]]:
        """Each row's place and its cells by their columns' roles. Empty rows and repeated headers are left out."""
        for place, cells in self.scan(columns):
            if isinstance(cells, InputError):
                raise cells
            yield place, cells

    def scan(self, columns: Sequence[Column]) -> Iterator[tuple[str, dict[str, str] | InputError]]:
        """Like `rows`, but a row with too many cells gives its error, and reading goes on."""
        if self.is_empty():
            return
        if (found := self._header(columns)) is None:
            rows = [self.likely_header(), *(row for *_, row in self._head)]
            header = max(rows, key=lambda row: sum(bool(column.matches(row)) for column in columns))
            absent = next(column for column in columns if column.required and not column.matches(header))
            raise absent.missing(header, str(self.path))
        delimiter, number, header = found
        indices = {column.role: column.find(header, str(self.path)) for column in columns}
        # With one column, a comma is part of the text.
        for line, row in self._parse(delimiter if len(header) > 1 else _NO_DELIMITER)[number + 1 :]:
            place, cells = f"{self.path}, line {line}", _stripped(row)
            if not any(cells) or cells == header:
                continue
            if any(cells[len(header) :]):
                error = InputError(
                    f"{place}: the row has {len(row)} cells, but the header has {len(header)}. "
                    f"A cell that holds {delimiter!r} needs double quotes around it."
                )
                yield place, error
                continue
            yield place, {role: row[at] if at < len(row) else "" for role, at in indices.items() if at is not None}

    def _header(self, columns: Sequence[Column]) -> tuple[str, int, list[str]] | None:
        required = [column for column in columns if column.required]
        found = [entry for entry in self._head if all(column.matches(entry[2]) for column in required)]
        if not found:
            return None
        # A title such as "Report" can look like the header of a single column.
        return next((entry for entry in found if _filled(entry[2]) > 1 and self._fits(entry, found[0])), found[0])

    def _fits(self, entry: tuple[str, int, list[str]], first: tuple[str, int, list[str]]) -> bool:
        """Whether `entry` is a header, and not a text with a comma in it below the header `first`."""
        delimiter, number, header = entry
        below = [row for other, at, row in self._head if other == delimiter and at > number and any(row)]
        return _filled(first[2]) > 1 or bool(below) and len(below[0]) == len(header)

    def _reader(self, delimiter: str, quoted: bool = True, strict: bool = False) -> Any:
        quoting: Any = csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE
        lines = io.StringIO(self._text, newline="")
        return csv.reader(lines, delimiter=delimiter, quoting=quoting, strict=strict, skipinitialspace=True)

    def _parse(self, delimiter: str) -> list[tuple[int, list[str]]]:
        """Each row with the line on which it starts."""
        reader, rows, line = self._reader(delimiter, strict=True), [], 1
        with _long_cells():
            try:
                for row in reader:
                    rows.append((line, row))
                    line = reader.line_num + 1
            except csv.Error as error:
                # Many programs write TSV without quoting, so that a quote is just a character.
                plain = list(self._reader(delimiter, quoted=False)) if delimiter == "\t" else []
                if len({len(row) for row in plain if row}) == 1:
                    return list(enumerate(plain, 1))
                raise InputError(
                    f"{self.path}, line {line}: a quoted cell is not closed, or goes on after its closing quote "
                    f'({error}). Write a quote within a quoted cell as "".'
                ) from None
        return rows


def name_in(cell: str) -> str:
    """A cell that names something, without stray blanks or the apostrophe that guards against formulas."""
    name = unicodedata.normalize("NFC", " ".join(cell.split()))
    return name[1:] if name.startswith(("'=", "'+", "'-", "'@")) else name


def required_name(cells: dict[str, str], role: str, place: str) -> str:
    if not (name := name_in(cells[role])):
        raise InputError(f"{place}: the {role} is empty.")
    return name


def _stripped(row: list[str]) -> list[str]:
    return [cell.lstrip("\ufeff").strip() for cell in row]


def _filled(row: list[str]) -> int:
    return sum(map(bool, row))


@contextmanager
def _long_cells() -> Iterator[None]:
    """A report can be longer than the csv module's limit, which is a setting of the whole process."""
    limit = csv.field_size_limit(2**31 - 1)
    try:
        yield
    finally:
        csv.field_size_limit(limit)
