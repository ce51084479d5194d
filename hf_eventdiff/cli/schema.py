"""Find the schema that documents, event graphs or the cases of an event log share."""

import argparse
import sys
from functools import partial

import networkx as nx

from ..analysis.event_types import read_types
from ..analysis.induction import induce_schema
from ..analysis.reports import schema_from_documents
from ..data.document_files import read_documents
from ..data.graph_files import read_graphs
from ..data.graphs import to_record
from ..data.input_kind import input_kind
from ..errors import InputError
from ..io.json_records import json_line
from ..render import check_schema_format, schema_terminal_view, write_schema
from ..schemas.consensus import SchemaSize
from ..schemas.procedures import MAX_STEPS
from .file_options import (
    DOCUMENT_COLUMNS,
    LOG_COLUMNS,
    add_column_arguments,
    add_output_arguments,
    check_paths,
    chosen,
    use_color,
)
from .model_options import add_model_arguments, add_type_arguments, load_pipeline


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("inputs", nargs="+", metavar="INPUT", help="files or folders, all of one kind")
    parser.add_argument("--validation", nargs="+", metavar="INPUT", help="default: hold some of the inputs out")
    add_output_arguments(parser)
    parser.add_argument("--model-dir", help="keep the trained DEGM model in this folder")
    parser.add_argument(
        "--min-events", type=int, help=f"default: {SchemaSize.min_events}; for a log, its common steps"
    )
    parser.add_argument("--max-events", type=int, help=f"default: {SchemaSize.max_events}; for a log, {MAX_STEPS}")
    parser.add_argument("--max-edges", type=int, help=f"default: {SchemaSize.max_edges}; for a log, all")
    parser.add_argument("--max-steps", type=int, help="training steps (default: by the number of graphs)")
    add_type_arguments(parser)
    add_column_arguments(parser, DOCUMENT_COLUMNS + LOG_COLUMNS)
    add_model_arguments(parser)


def run(args: argparse.Namespace) -> None:
    check_paths(args, check_schema_format)
    schema = _induce(args)
    if args.output:
        write_schema(schema, args.output)
    elif sys.stdout.isatty():
        print(schema_terminal_view(schema, color=use_color()))
    else:
        sys.stdout.buffer.write(json_line(to_record(schema)).encode())


def _induce(args: argparse.Namespace) -> nx.DiGraph:
    options = chosen(args, ("model_dir", "min_events", "max_events", "max_edges", "max_steps", "seed"))
    if args.device == "cpu":
        options["use_cpu"] = True
    held = args.validation or []
    if input_kind(args.inputs + held, **chosen(args, DOCUMENT_COLUMNS + LOG_COLUMNS)) == "graphs":
        if unused := chosen(args, ("types", "type_distance", "embedder", "threshold")):
            flag = next(iter(unused)).replace("_", "-")
            raise InputError(f"--{flag} is for documents, but the input is event graphs.")
        columns = chosen(args, (*LOG_COLUMNS, "day_first"))
        return induce_schema(read_graphs(args.inputs, **columns), read_graphs(held, **columns), **options)
    columns = chosen(args, DOCUMENT_COLUMNS)
    return schema_from_documents(
        read_documents(args.inputs, **columns),
        read_documents(held, **columns),
        pipe=partial(load_pipeline, args),
        types=read_types(args.types) if args.types else None,
        **chosen(args, ("threshold", "type_distance", "embedder", "language")),
        **options,
    )
