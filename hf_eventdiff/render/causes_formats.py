"""The table of formats for the result of `find_causes`, and the function that writes a file in one of them."""

import json
import os
from pathlib import Path

from .causes_page import causes_html
from .causes_tables import cause_rows, report_rows, table_csv, write_workbook
from .causes_view import Causes
from .formats import Format, find_format, text_file


def causes_json(result: Causes) -> str:
    # A user's columns may hold dates and decimals.
    return json.dumps(result, default=str) + "\n"


CAUSES_FORMATS: dict[str, Format[Causes]] = {
    ".json": Format(text_file(causes_json)),
    ".csv": Format(text_file(lambda result: table_csv(cause_rows(result)))),
    ".reports.csv": Format(text_file(lambda result: table_csv(report_rows(result)))),
    ".xlsx": Format(write_workbook),
    ".html": Format(text_file(causes_html)),
}


def check_causes_format(path: str | os.PathLike) -> Format[Causes]:
    """Raise `InputError` now if `write_causes` could not write this kind of file."""
    return find_format(path, CAUSES_FORMATS)


def write_causes(result: Causes, path: str | os.PathLike) -> None:
    """Write causes in the format that the suffix of `path` names. After an error, `path` is as it was before.

    Example:
        >>> write_causes(find_causes(reports), "causes.xlsx")
    """
    check_causes_format(path).write(result, Path(path))
