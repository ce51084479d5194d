"""The `eventdiff` command."""

import argparse
from collections.abc import Sequence

from ..version import __version__
from . import app, causality, evaluate, export_dataset, publish, schema, train
from .errors import plain_errors

COMMANDS = {
    "causality": causality,
    "schema": schema,
    "train": train,
    "evaluate": evaluate,
    "export-dataset": export_dataset,
    "publish": publish,
    "app": app,
}


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="eventdiff", description="Find the structure of events in text.")
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(dest="command", required=True)
    for name, module in COMMANDS.items():
        module.add_arguments(commands.add_parser(name, help=module.__doc__, description=module.__doc__))
    args = parser.parse_args(arguments)
    with plain_errors():
        COMMANDS[args.command].run(args)
