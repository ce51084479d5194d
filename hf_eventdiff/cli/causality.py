"""Find the events in text and the causal links between them."""

import argparse
import os
import sys
from pathlib import Path

from tqdm.auto import tqdm

from ..data.document_files import read_documents
from ..data.files import json_line, refuse_to_overwrite
from ..errors import InputError
from ..render import check_document_format, terminal_view, write_documents
from .file_options import DOCUMENT_COLUMNS, add_column_arguments, add_output_arguments, chosen
from .model_options import add_model_arguments, load_pipeline


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("inputs", nargs="*", metavar="INPUT", help="files, folders, or - for standard input (default)")
    add_output_arguments(parser)
    add_column_arguments(parser, DOCUMENT_COLUMNS)
    parser.add_argument(
        "--format", choices=["jsonl", "text"], help="of standard output (default: text on a terminal, else jsonl)"
    )
    add_model_arguments(parser)


def run(args: argparse.Namespace) -> None:
    if not args.inputs and sys.stdin.isatty():
        raise InputError("Name a file or a folder, or pipe text in.")
    if missing := [path for path in args.inputs if path != "-" and not Path(path).exists()]:
        raise InputError(f"{missing[0]}: no such file or folder.")
    if args.output:
        check_document_format(args.output)
        refuse_to_overwrite(args.output, args.overwrite)

    on_terminal = not args.output and sys.stdout.isatty()
    predictions = load_pipeline(args)(read_documents(args.inputs or ["-"], **chosen(args, DOCUMENT_COLUMNS)))
    results = tqdm(predictions, "Reading", unit="doc", delay=2, disable=True if on_terminal else None)
    if args.output:
        write_documents(results, args.output)
        return
    readable = args.format == "text" if args.format else on_terminal
    for result in results:
        if readable:
            print(terminal_view(result, color=on_terminal and not os.environ.get("NO_COLOR")), flush=True)
        else:
            # As bytes, because JSON is UTF-8 whatever the locale is.
            sys.stdout.buffer.write(json_line(result).encode())
            sys.stdout.buffer.flush()
