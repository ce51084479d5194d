"""Causes as tables: CSV, and a workbook with a sheet for each table."""

from collections.abc import Iterator, Mapping
from io import BytesIO
from pathlib import Path
from typing import Any

from xlsxwriter import Workbook

from ..data.fields import field_text, free_names
from ..io.printable import one_line
from ..io.writing import atomic_path
from .causes_view import Causes, chain_note, chain_sentences, chain_text, name_of
from .link_table import field_cell, header_line, row_line

Rows = Iterator[list[Any]]

# The most that a spreadsheet holds.
CELL_CHARACTERS, SHEET_COLUMNS = 32767, 16384
QUOTES_SHOWN = 3
_WIDTHS = {"cause": 34, "phrase": 40, "quotes": 60, "chain": 70, "sentence": 90, "sentences": 90, "note": 36}
_STYLES = {"header": {"bold": True}, "share": {"num_format": "0.0%"}, "confidence": {"num_format": "0.00"}}


def cause_rows(result: Causes) -> Rows:
    """A row for each cause, with a column of counts for each group."""
    groups = result["groups"]
    yield ["cause", "reports", "share", *(f"{result['by']}: {group}" for group in groups), "quotes", "report_ids"]
    for cause in result["causes"]:
        quotes = list(dict.fromkeys(quote["phrase"] for quote in cause["evidence"]))[:QUOTES_SHOWN]
        ids = "; ".join(str(quote["id"]) for quote in cause["evidence"])
        counts = [cause["by"].get(group, 0) for group in groups]
        yield [name_of(cause), cause["reports"], cause["share"], *counts, "; ".join(quotes), ids]


def report_rows(result: Causes) -> Rows:
    """A row for each root cause, or one for a report that has none, with the report's own columns."""
    ours = ["id", "rank", "cause", "confidence", "phrase", "chain", "sentences", "note"]
    columns = list(dict.fromkeys(name for report in result["reports"] for name in report["columns"]))
    yield [*ours, *free_names(columns, ours)]
    for report in result["reports"]:
        name, cells = str(report["id"]), [field_text(report["columns"].get(column)) for column in columns]
        for rank, root in enumerate(report["root_causes"], 1):
            confidence = "" if root["confidence"] is None else round(root["confidence"], 4)
            words = root["phrase"], chain_text(root), " ".join(chain_sentences(root)), chain_note(root)
            yield [name, rank, name_of(root), confidence, *words, *cells]
        if not report["root_causes"]:
            yield [name, "", "", "", "", "", "", report["note"], *cells]


def evidence_rows(result: Causes) -> Rows:
    """A row for each report that a cause is counted in."""
    yield ["cause", "id", "group", "is_root", "phrase", "sentence", "page"]
    for cause in result["causes"]:
        for quote in cause["evidence"]:
            group = result["reports"][quote["report"]]["group"] or ""
            words = quote["phrase"], quote["sentence"], quote.get("page", "")
            yield [name_of(cause), str(quote["id"]), group, field_text(quote["is_root"]), *words]


def table_csv(rows: Rows) -> Iterator[str]:
    yield header_line(map(field_cell, next(rows)))
    for row in rows:
        yield row_line(field_cell(cell) if isinstance(cell, str) else cell for cell in row)


def write_workbook(result: Causes, path: Path) -> None:
    content = BytesIO()
    with Workbook(content, {"in_memory": True}) as workbook:
        styles = {name: workbook.add_format(style) for name, style in _STYLES.items()}
        for name, rows in (("Causes", cause_rows), ("Reports", report_rows), ("Evidence", evidence_rows)):
            _fill(workbook.add_worksheet(name), list(rows(result)), styles)
    with atomic_path(path) as temporary:
        temporary.write_bytes(content.getvalue())


def _fill(sheet: Any, rows: list[list[Any]], styles: Mapping[str, Any]) -> None:
    for column, name in enumerate(rows[0]):
        sheet.set_column(column, column, _WIDTHS.get(name, max(12, min(30, len(name) + 4))), None)
    for number, row in enumerate(rows):
        for column, cell in enumerate(row):
            if not isinstance(cell, str):
                sheet.write_number(number, column, cell, styles.get(rows[0][column]))
            elif cell:
                # `write` would take some strings for formulas or links.
                text = one_line(cell, CELL_CHARACTERS)
                sheet.write_string(number, column, text, None if number else styles["header"])
    sheet.freeze_panes(1, 0)
    sheet.autofilter(0, 0, len(rows) - 1, min(len(rows[0]), SHEET_COLUMNS) - 1)
