"""The flags that say how files are read and written."""

import argparse
from collections.abc import Iterable
from typing import Any

DOCUMENT_COLUMNS = ("text_column", "id_column")
LOG_COLUMNS = ("case_column", "activity_column", "time_column")


def add_output_arguments(
    parser: argparse.ArgumentParser, description: str = "its suffix picks the format (default: standard output)"
) -> None:
    parser.add_argument("--output", "-o", metavar="FILE", help=description)
    parser.add_argument("--overwrite", action="store_true", help="replace the output if it exists")


def add_column_arguments(parser: argparse.ArgumentParser, columns: Iterable[str]) -> None:
    group = parser.add_argument_group("tables", "Columns with a usual name are found without these.")
    for column in columns:
        group.add_argument(f"--{column.replace('_', '-')}", metavar="NAME")
    if "time_column" in columns:
        group.add_argument("--day-first", action="store_const", const=True, help="01/02 is the 1st of February")
        group.add_argument("--month-first", action="store_const", const=False, dest="day_first", help="or January 2nd")


def chosen(args: argparse.Namespace, names: Iterable[str]) -> dict[str, Any]:
    """The named flags that were given."""
    return {name: value for name in names if (value := getattr(args, name)) is not None}
