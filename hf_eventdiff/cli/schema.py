"""Find the schema that event graphs share."""

import argparse
import sys

from ..data.files import json_line, refuse_to_overwrite, write_json
from ..data.graph_files import read_graphs
from ..data.graphs import to_record
from ..schemas.consensus import SchemaSize
from ..training.schema import induce_schema


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("inputs", nargs="+", metavar="INPUT", help="files or folders of event graphs")
    parser.add_argument("--validation", nargs="+", metavar="INPUT", help="default: hold some of the inputs out")
    parser.add_argument("--output", "-o", help="a JSON file (default: standard output)")
    parser.add_argument("--overwrite", action="store_true", help="replace the output if it exists")
    parser.add_argument("--model-dir", help="keep the trained model in this folder")
    parser.add_argument("--min-events", type=int, help=f"default: {SchemaSize.min_events}")
    parser.add_argument("--max-events", type=int, default=SchemaSize.max_events, help="default: %(default)s")
    parser.add_argument("--max-edges", type=int, default=SchemaSize.max_edges, help="default: %(default)s")
    parser.add_argument("--max-steps", type=int, help="training steps (default: by the number of graphs)")
    parser.add_argument("--seed", type=int, default=0)


def run(args: argparse.Namespace) -> None:
    if args.output:
        refuse_to_overwrite(args.output, args.overwrite)
    names = ("model_dir", "min_events", "max_events", "max_edges", "max_steps", "seed")
    validation = read_graphs(args.validation) if args.validation else None
    schema = induce_schema(read_graphs(args.inputs), validation, **{name: getattr(args, name) for name in names})
    if args.output:
        write_json(args.output, to_record(schema))
    else:
        sys.stdout.buffer.write(json_line(to_record(schema)).encode())
