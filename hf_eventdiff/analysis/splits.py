"""Splitting reports by one of their columns."""

import re
from collections.abc import Sequence
from typing import Any

from ..data.documents import Document
from ..data.fields import users_fields
from ..data.formats.labels import plain_name
from ..data.formats.times import read_times
from ..errors import InputError

BLANK = "(blank)"
PERIODS = {"year": "%Y", "month": "%Y-%m"}
MOST_DAYS_BY_MONTH = 731
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE = re.compile(
    rf"(?:[a-z]+,? )?(?:\d{{4}}([-/.])\d\d?\1\d\d?|\d\d?([-/.]) ?\d\d?\2 ?(?:\d\d){{1,2}}"
    rf"|(?:\d\d?\w*[ -]{_MONTH}|{_MONTH} \d\d?\w*),?[ -](?:\d\d){{1,2}})(?:$|[ T,])",
    re.IGNORECASE,
)
_DAY_FIRST = re.compile(r"(?:1[3-9]|[23]\d)[-/.]")


def split_reports(documents: Sequence[Document], by: str, day_first: bool | None = None) -> list[str]:
    """Each document's group. `by` is a column's name, and for dates it may end in `:year` or `:month`."""
    rows = [users_fields(document) for document in documents]
    column, period = _find_column(by, list(dict.fromkeys(name for row in rows for name in row)))
    cells = [_cell(row.get(column)) for row in rows]
    dates = [cell for cell in cells if _DATE.match(cell)]
    if len(dates) <= sum(map(bool, cells)) / 2:
        if period:
            raise InputError(f"Cannot split by {period}: {column!r} does not hold dates. Split by {column} alone.")
        return [cell or BLANK for cell in cells]

    if period == "year" and day_first is None:
        # Where nothing shows the order of day and month, either gives the right year.
        day_first = any(_DAY_FIRST.match(cell) for cell in dates)
    times = read_times(dates, lambda cell: f"report {documents[cells.index(cell)]['id']!r}, {column}", day_first)
    days = {cell: time.value.date() for cell, time in times.items()}
    period = period or ("month" if (max(days.values()) - min(days.values())).days <= MOST_DAYS_BY_MONTH else "year")
    names = {cell: day.strftime(PERIODS[period]) for cell, day in days.items()}
    # A cell such as "unknown" is a group of its own.
    return [names.get(cell, cell) or BLANK for cell in cells]


def _find_column(by: str, columns: Sequence[str]) -> tuple[str, str | None]:
    name, _, period = by.rpartition(":")
    if by in columns or period not in PERIODS:
        name, period = by, ""
    found = [column for column in columns if column == name]
    found = found or [column for column in columns if plain_name(str(column)) == plain_name(name)]
    if found:
        return found[0], period or None
    if columns:
        raise InputError(f"Cannot split by {name!r}: there is no such column. Choose one of {list(columns)[:40]}.")
    raise InputError(
        f"Cannot split by {name!r}: the reports have no columns but their id and text. Give a table that has the "
        "column, or links that were saved from one."
    )


def _cell(value: Any) -> str:
    if isinstance(value, float):
        # Spreadsheets and pandas hold 7 as 7.0, and a gap as NaN.
        return "" if value != value else str(value).removesuffix(".0")
    return "" if value is None else " ".join(str(value).split())
