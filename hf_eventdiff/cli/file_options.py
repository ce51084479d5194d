"""The flags that say how files are read and written, and the guards on those files that every command gets."""

import argparse
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from ..data.document_files import DOCUMENT_SUFFIXES
from ..data.folders import input_files
from ..data.graph_files import GRAPH_SUFFIXES
from ..errors import InputError
from ..io.paths import is_same_file
from ..io.skipping import skipping_bad_files
from ..io.writing import refuse_to_overwrite, sole_writer

DOCUMENT_COLUMNS = ("text_column", "id_column", "sheet")
LOG_COLUMNS = ("case_column", "activity_column", "time_column", "sheet")

_COLUMN_FLAGS: dict[str, dict[str, Any]] = {
    "text_column": {"action": "append", "help": "repeat it for a text that is spread over several"},
    "sheet": {"help": "a workbook's sheet, by name or number (default: the first with the columns)"},
}
_INPUT_FLAGS = ("inputs", "sources", "validation", "test", "types")
_RANK_VARIABLES = ("RANK", "PMI_RANK", "OMPI_COMM_WORLD_RANK", "MV2_COMM_WORLD_RANK")


def add_output_arguments(
    parser: argparse.ArgumentParser, description: str = "its suffix picks the format (default: standard output)"
) -> None:
    parser.add_argument("--output", "-o", metavar="FILE", help=description)
    parser.add_argument("--overwrite", action="store_true", help="replace the output if it exists")


def add_column_arguments(parser: argparse.ArgumentParser, columns: Iterable[str], dates: bool = True) -> None:
    group = parser.add_argument_group("tables", "Columns with a usual name are found without these.")
    for column in dict.fromkeys(columns):
        group.add_argument(f"--{column.replace('_', '-')}", metavar="NAME", **_COLUMN_FLAGS.get(column, {}))
    if dates:
        group.add_argument("--day-first", action="store_const", const=True, help="01/02 is the 1st of February")
        group.add_argument("--month-first", action="store_const", const=False, dest="day_first", help="or January 2nd")


def chosen(args: argparse.Namespace, names: Iterable[str]) -> dict[str, Any]:
    """The named flags that were given."""
    return {name: value for name in names if (value := getattr(args, name)) is not None}


def check_paths(args: argparse.Namespace, check_format: Callable[[str], object]) -> None:
    """Refuse, before any work, inputs that are not there and an output that could not be written."""
    if not args.inputs and sys.stdin.isatty():
        raise InputError("Name a file or a folder, or pipe text in.")
    if missing := [path for path in args.inputs if path != "-" and not Path(path).exists()]:
        raise InputError(f"{missing[0]}: no such file or folder.")
    if args.output:
        check_format(args.output)
        refuse_to_overwrite(args.output, args.overwrite)


def use_color() -> bool:
    return sys.stdout.isatty() and not os.environ.get("NO_COLOR")


@contextmanager
def guarded_files(args: argparse.Namespace) -> Iterator[None]:
    """Keep a command's output from its inputs and from other runs, and end with an error if files were skipped."""
    with ExitStack() as stack:
        # Under a launcher, only the first process writes.
        if all(os.environ.get(name, "0") == "0" for name in _RANK_VARIABLES):
            _refuse_to_destroy_inputs(args)
            outputs = [getattr(args, name, None) for name in ("output", "model_dir")]
            for output in {Path(output).resolve() for output in outputs if output}:
                stack.enter_context(sole_writer(output))
        skipped = stack.enter_context(skipping_bad_files())
        yield
    if skipped:
        raise InputError(f"Bad documents or files: {len(skipped)} skipped, as named above. The rest were read.")


def _refuse_to_destroy_inputs(args: argparse.Namespace) -> None:
    inputs: list[str] = []
    for flag in _INPUT_FLAGS:
        value = getattr(args, flag, None) or []
        inputs += [value] if isinstance(value, str) else value
    if getattr(args, "inputs", None) == []:
        inputs.append("-")
    for name in inputs:
        if name != "-" and is_same_file(Path(name), sys.stdout):
            raise InputError(f"{name} is both an input and the standard output. Write to another file.")
    # Training adds to its folder, where the other commands replace their output.
    if not getattr(args, "output", None) or args.command == "train":
        return
    output = Path(args.output)
    for name in inputs if output.exists() else ():
        if is_same_file(output, sys.stdin) if name == "-" else _would_replace(output, Path(name)):
            source = "standard input" if name == "-" else name
            raise InputError(f"The output {output} would replace input ({source}). Choose another name.")


def _would_replace(output: Path, source: Path) -> bool:
    if not source.exists():
        return False
    if output.samefile(source) or source.resolve().is_relative_to(output.resolve()):
        return True
    # A folder without readable files gets its message from the reader.
    with suppress(InputError):
        files = input_files(source, {*DOCUMENT_SUFFIXES, *GRAPH_SUFFIXES}, warn=False)
        return any(output.samefile(file) or output.resolve() in file.resolve().parents for file in files)
    return False
