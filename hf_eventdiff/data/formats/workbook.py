"""The sheets of an Excel workbook, as tables."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime, timedelta
from functools import cached_property
from pathlib import Path
from string import ascii_uppercase, digits
from typing import Any

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from ...errors import InputError
from ...io.archives import office_xml
from ...io.limits import CELLS
from .table import HEAD_ROWS, HeadRow, Row, Table

# A cell that has only a format closes itself.
_FILLED_CELL = re.compile(rb"""r=["']([A-Za-z]+\d{1,12})["'][^<>]*(?<!/)>""")

_FAR_CELL = re.compile(rb"""r=["'][A-Za-z](?:[A-Za-z]+\d|\d{7})""")
_NEAR_CELLS = 26 * 999_999


class Sheet(Table):
    """Cells that are merged down a column each have the value. Dates are in ISO 8601."""

    def __init__(self, name: str, sheet: CalamineSheet) -> None:
        self.name, self.title, self._sheet = name, sheet.name, sheet
        self._merges = [(top, bottom, left) for (top, left), (bottom, _) in sheet.merged_cell_ranges if bottom > top]
        height = sheet.end[0] + 1 if sheet.end else 0
        CELLS.check(
            sum(min(bottom, height) - min(top, height) for top, bottom, _ in self._merges), name, "merged cells"
        )
        # Leading empty rows do not count towards how far down the header is.
        first = sheet.start[0] if sheet.start else 0
        head = self._cells(first + HEAD_ROWS)[first:]
        super().__init__(name, [HeadRow(number, row) for number, row in enumerate(head, first)])

    def is_merged(self, number: int, column: int) -> bool:
        return (number - 1, column) in self._continued

    def _below(self, header: HeadRow) -> tuple[Sequence[int], Sequence[Row]]:
        rows = self._cells(None)
        return range(header.number + 2, len(rows) + 1), rows[header.number + 1 :]

    @cached_property
    def _continued(self) -> set[tuple[int, int]]:
        last = self._sheet.end[0] if self._sheet.end else 0
        return {(row, left) for top, bottom, left in self._merges for row in range(top + 1, min(bottom, last) + 1)}

    def _cells(self, count: int | None) -> list[Row]:
        with _refusing_damage(self.name):
            rows: list[list[Any]] = self._sheet.to_python(skip_empty_area=False, nrows=count)
        for index in range(len(rows[0]) if rows else 0):
            for row in rows:
                if type(row[index]) is not str:
                    row[index] = _text(row[index])
        for top, bottom, left in self._merges:
            for row in rows[top + 1 : bottom + 1]:
                if left < len(row):
                    row[left] = rows[top][left]
        return rows


def read_sheets(path: Path, name: str | None) -> list[Sheet]:
    """The sheet of a name or number, or without one, all that are visible."""
    if _may_be_too_large(path):
        _check_size(path)
    with _refusing_damage(path), path.open("rb") as file, CalamineWorkbook.from_filelike(file) as workbook:
        sheets = [sheet for sheet in workbook.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
        titles = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
        if name is not None:
            titles = [_title(str(name), [sheet.name for sheet in sheets], path)]
        return [
            Sheet(
                f"{path}, sheet {title}" if len(sheets) > 1 else str(path),
                workbook.get_sheet_by_name(title, load_merged_cells=True),
            )
            for title in titles
        ]


def _title(name: str, titles: list[str], path: Path) -> str:
    for title in titles:
        if title.strip().casefold() == name.strip().casefold():
            return title
    if name in map(str, range(1, len(titles) + 1)):
        return titles[int(name) - 1]
    raise InputError(f"{path} has no sheet {name!r}. Give --sheet one of {titles}, or its number from 1.")


def _may_be_too_large(path: Path) -> bool:
    """Most workbooks have a few sheets that end by Z999999, which is quicker to see than their size."""
    sheets = set()
    for part, piece in office_xml(path):
        if _FILLED_CELL.search(piece):
            sheets.add(part)
        if len(sheets) * _NEAR_CELLS > CELLS.value or _FAR_CELL.search(piece):
            return True
    return False


def _check_size(path: Path) -> None:
    """The library holds every cell up to the last filled one, so one cell in a far corner would take 500 GB."""
    import numpy as np

    sizes: dict[str, tuple[int, int]] = {}
    for part, piece in office_xml(path):
        cells = b" ".join(_FILLED_CELL.findall(piece)).upper()
        if cells:
            letters = set(cells.translate(None, digits.encode()).split())
            rows = np.fromstring(cells.translate(None, ascii_uppercase.encode()), np.int64, sep=" ")
            height, width = sizes.get(part, (0, 0))
            sizes[part] = max(height, int(rows.max())), max(width, *map(_column_number, letters))
            CELLS.check(sum(height * width for height, width in sizes.values()), path, at_least=True)


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**power for power, letter in enumerate(reversed(letters[:8])))


def _text(value: Any) -> str:
    if isinstance(value, datetime):
        return value.isoformat(" ")
    if isinstance(value, float):
        return f"{value:.0f}" if value.is_integer() and abs(value) < 1e18 else f"{value:.15g}"
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, timedelta):
        minutes, seconds = divmod(abs(round(value.total_seconds())), 60)
        return f"{'-' if value.days < 0 else ''}{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    return str(value)


@contextmanager
def _refusing_damage(place: object) -> Iterator[None]:
    try:
        yield
    except (InputError, OSError):
        raise
    except BaseException as error:
        # A panic of the Rust library is no Exception, and its class cannot be imported.
        if (
            not isinstance(error, CalamineError | ValueError | OverflowError)
            and type(error).__name__ != "PanicException"
        ):
            raise
        raise InputError(f"{place} is damaged, or is no Excel workbook: {error}") from None
