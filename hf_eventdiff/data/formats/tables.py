"""Opening a table of any kind."""

import logging
from collections.abc import Callable
from pathlib import Path

from ...errors import InputError
from .delimited import DelimitedTable
from .parquet import ParquetTable
from .table import Table
from .workbook import read_sheets

logger = logging.getLogger(__name__)

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm")
TABLE_SUFFIXES = (".csv", ".tsv", *WORKBOOK_SUFFIXES, ".parquet")


def open_table(path: Path, sheet: str | None, is_wanted: Callable[[Table], bool], warn: bool = True) -> Table:
    """The table in a file. Of a workbook, it is the named `sheet`, or else the first that `is_wanted`."""
    suffix = path.suffix.lower()
    if suffix == ".parquet":
        return ParquetTable(path)
    if suffix not in WORKBOOK_SUFFIXES:
        return DelimitedTable(path)
    sheets = read_sheets(path, sheet)
    if not sheets:
        raise InputError(f"{path} has no visible sheet. Name one with --sheet.")
    wanted = list(filter(is_wanted, sheets))
    if warn and len(wanted) > 1:
        others = [other.title for other in wanted[1:]]
        logger.warning("%s is read, but not %s, with the same columns. Choose with --sheet.", wanted[0].name, others)
    # The reader will say which column is missing, and a cover sheet has none to show.
    return wanted[0] if wanted else max(sheets, key=lambda table: min(3, sum(map(bool, table.likely_header()))))
