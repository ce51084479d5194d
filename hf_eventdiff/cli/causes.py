"""Find each report's root causes, and rank the causes that recur."""

import argparse
import sys
from functools import partial

from ..analysis.causes import find_causes
from ..analysis.event_types import read_types
from ..data.document_files import read_documents
from ..errors import InputError
from ..render import causes_terminal_view, check_causes_format, write_causes
from ..render.causes_formats import causes_json
from .file_options import DOCUMENT_COLUMNS, add_column_arguments, add_output_arguments, check_paths, chosen, use_color
from .model_options import add_model_arguments, add_type_arguments, load_pipeline


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "inputs", nargs="*", metavar="INPUT", help="reports or saved links: files, folders, or - (default)"
    )
    parser.add_argument("--of", metavar="TEXT", help='count all that leads to an outcome, such as "the pump failed"')
    parser.add_argument("--by", metavar="COLUMN", help="split the counts; dates may take COLUMN:year or COLUMN:month")
    add_output_arguments(parser, ".html, .xlsx, .csv, .reports.csv or .json (default: standard output)")
    parser.add_argument(
        "--format", choices=["text", "json"], help="of standard output (default: text on a terminal, else json)"
    )
    parser.add_argument("--top", type=int, default=10, help="causes and reports in the text (default: %(default)s)")
    add_type_arguments(parser)
    add_column_arguments(parser, DOCUMENT_COLUMNS)
    add_model_arguments(parser)


def run(args: argparse.Namespace) -> None:
    check_paths(args, check_causes_format)
    if args.top < 1:
        raise InputError(f"--top must be at least 1, got {args.top}.")
    result = find_causes(
        read_documents(args.inputs or ["-"], **chosen(args, DOCUMENT_COLUMNS)),
        types=read_types(args.types) if args.types else None,
        pipe=partial(load_pipeline, args),
        **chosen(args, ("of", "by", "day_first", "threshold", "type_distance", "embedder", "language")),
    )
    if args.output:
        write_causes(result, args.output)
    elif args.format == "text" or (sys.stdout.isatty() and not args.format):
        print(causes_terminal_view(result, args.top, color=use_color()))
    else:
        sys.stdout.write(causes_json(result))
