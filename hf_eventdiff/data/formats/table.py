"""What all tables share: finding the header among the first rows, and the rows below it."""

import logging
import re
import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

from ...errors import InputError
from .columns import LONGEST_NAME, Column
from .split_cells import columns_without_words, rejoined

logger = logging.getLogger(__name__)

# How far down the header may be.
HEAD_ROWS = 30
_SAMPLE_ROWS = 2000
_LETTER = re.compile(r"[^\W\d_]")

Row = list[str]


class HeadRow(NamedTuple):
    """One of the first rows, counted from 0. A text file has one for each delimiter that it may be using."""

    number: int
    cells: Row
    delimiter: str = ""


@dataclass
class Body:
    """The rows below a header, without empty ones and repeated headers. None is shorter than the header.

    Attributes:
        numbers: Each row's line or row number, from 1.
        faults: The errors of rows that cannot be used, by their numbers.
    """

    header: Row
    numbers: list[int]
    rows: list[Row]
    faults: dict[int, InputError]

    def checked(self) -> "Body":
        for fault in self.faults.values():
            raise fault
        return self

    def column(self, index: int) -> list[str]:
        return [row[index] for row in self.rows]


class Table(ABC):
    """Cells of text. The columns that a reader asks for reveal which row is the header.

    Attributes:
        name: How messages name the table.
        unit: What they call a row.
        is_typed: Its numbers were stored as numbers, so that a point in them is a decimal point.
    """

    unit = "row"
    is_typed = True

    def __init__(self, name: str, head: Sequence[HeadRow]) -> None:
        self.name = name
        self._head = sorted((row._replace(cells=stripped(row.cells)) for row in head), key=lambda row: row.number)

    @abstractmethod
    def _below(self, header: HeadRow) -> tuple[Sequence[int], Sequence[Row]]:
        """The numbers and cells of all rows after the header."""

    def is_empty(self) -> bool:
        return not any(any(row.cells) for row in self._head)

    def is_merged(self, number: int, column: int) -> bool:
        """Whether a cell only goes on with the one above it."""
        return False

    def place(self, number: int) -> str:
        return f"{self.name}, {self.unit} {number}"

    def has(self, columns: Sequence[Column]) -> bool:
        return self._header(columns) is not None

    def likely_header(self) -> Row:
        """For messages: the first of the fullest rows that could be a header."""
        rows = [row.cells for row in self._head if any(row.cells)]
        return max([row for row in rows if _could_be_names(row)] or rows, key=_filled, default=[])

    def body(self, columns: Sequence[Column]) -> Body:
        found = self._header(columns)
        if found is None:
            heads = [self.likely_header(), *(row.cells for row in self._head if not _is_label(row.cells))]
            header = max(heads, key=lambda row: sum(bool(column.matches(row)) for column in columns))
            absent = (column for column in columns if column.required and not column.matches(header))
            raise next(absent, columns[0]).missing(header, self.name)
        header, width = found.cells, len(found.cells)
        numbers, rows = self._below(found)
        # In most tables, the rows' lengths and first cells show that all can stay as they are.
        if set(map(len, rows)) == {width} and {"", header[0]}.isdisjoint(stripped({row[0] for row in rows})):
            return Body(header, list(numbers), list(rows), {})
        body, too_long = Body(header, [], [], {}), []
        for number, row in zip(numbers, rows, strict=True):
            first = row[0].lstrip("\ufeff").strip() if row else ""
            if (not first and not "".join(row).strip()) or (first == header[0] and stripped(row) == header):
                continue
            if len(row) < width:
                row = row + [""] * (width - len(row))
            elif len(row) > width and "".join(row[width:]).strip():
                too_long.append(len(body.rows))
            body.numbers.append(number)
            body.rows.append(row)
        if too_long:
            self._mend(body, too_long, found.delimiter, columns)
        return body

    def _mend(self, body: Body, too_long: Sequence[int], delimiter: str, columns: Sequence[Column]) -> None:
        """Join the split cell of each row that is too long, where the other rows show which it is."""
        width = len(body.header)
        sound = list(islice((row for row in body.rows if len(row) == width), _SAMPLE_ROWS))
        wordless = columns_without_words(sound, width)
        needed = {index for column in columns for index in column.matches(body.header)}
        for position in too_long:
            number, row = body.numbers[position], body.rows[position]
            if mended := rejoined(row, width, delimiter, wordless, needed):
                body.rows[position] = mended
            else:
                body.faults[number] = InputError(
                    f"{self.place(number)}: the row has {len(row)} cells, but the header has {width}. "
                    f"A cell that holds {delimiter!r} needs double quotes around it."
                )
        if count := len(too_long) - len(body.faults):
            logger.warning("%s: joined a cell with %r but no quotes in %d rows.", self.name, delimiter, count)

    def rows(self, columns: Sequence[Column]) -> Iterator[tuple[str, dict[str, str]]]:
        """Each row's place, and its cells by their columns' roles."""
        body = self.body(columns).checked()
        found = {column.role: column.find(body.header, self.name) for column in columns}
        indices = {role: index for role, index in found.items() if index is not None}
        for number, row in zip(body.numbers, body.rows, strict=True):
            yield self.place(number), {role: row[index] for role, index in indices.items()}

    def _header(self, columns: Sequence[Column]) -> HeadRow | None:
        required = [column for column in columns if column.required]
        best = None
        for row in self._head:
            is_candidate = all(column.matches(row.cells) for column in required) and not _is_label(row.cells)
            if is_candidate and (best is None or self._is_title(best, row, columns)):
                best = row
        return best

    def _is_title(self, upper: HeadRow, lower: HeadRow, columns: Sequence[Column]) -> bool:
        """Whether `lower` is the header, although `upper` has the names too, as a title such as "Report" does."""
        if upper.number == lower.number:
            return _filled(lower.cells) > _filled(upper.cells)
        if lower.cells == upper.cells or not _could_be_names(lower.cells):
            return False
        near = {row.number: row.cells for row in self._head if row.delimiter == lower.delimiter}
        below = next((cells for number, cells in near.items() if number > lower.number and any(cells)), [])
        # Below the header of a single column, this may be a text with a comma in it.
        if _filled(upper.cells) == 1 and _filled(lower.cells) > 1 and len(below) != len(lower.cells):
            return False
        upper_matches, lower_matches = (sum(len(c.matches(row.cells)) for c in columns) for row in (upper, lower))
        stands_apart = not any(near.get(lower.number - 1, ["?"]))
        is_caption = _filled(upper.cells) <= min(2, _filled(lower.cells)) and 0 in columns[0].matches(upper.cells)
        is_fuller = _filled(lower.cells) > _filled(upper.cells) or lower_matches > upper_matches
        return is_fuller or (stands_apart and is_caption)


def name_in(cell: str) -> str:
    """A cell that names something, without stray blanks or the apostrophe that guards against formulas."""
    name = unicodedata.normalize("NFC", " ".join(cell.split()))
    return name[1:] if name.startswith(("'=", "'+", "'-", "'@")) else name


def required_name(cells: dict[str, str], role: str, place: str) -> str:
    if not (name := name_in(cells[role])):
        raise InputError(f"{place}: the {role} is empty.")
    return name


def stripped(row: Iterable[str]) -> Row:
    return [cell.lstrip("\ufeff").strip() for cell in row]


def _filled(row: Row) -> int:
    return sum(map(bool, row))


def _could_be_names(row: Row) -> bool:
    return all(len(cell) <= LONGEST_NAME and _LETTER.search(cell) for cell in row if cell not in ("", "#"))


def _is_label(row: Row) -> bool:
    """Whether the row is a line of a title block, such as "Report:" and "Monthly incidents"."""
    cells = list(filter(None, row))
    return len(cells) > 1 and cells[0].endswith(":") and not cells[-1].endswith(":")
