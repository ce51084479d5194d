"""The `eventdiff` command."""

import argparse
import sys
from collections.abc import Sequence
from importlib import import_module

from ..version import __version__

# Each command is the module of its name. Only the one that runs is imported, and it imports torch where it
# needs it, so that `--help` and work on saved results start at once.
COMMANDS = {
    "causes": "Find each report's root causes, and rank the causes that recur.",
    "causality": "Find the events in text and the causal links between them.",
    "schema": "Find the schema that documents, event graphs or the cases of an event log share.",
    "train": "Fine-tune a causality model on your own labelled files.",
    "evaluate": "Score a causality model on labelled files or on a corpus.",
    "export-dataset": "Write corpora or your own files as Parquet with a card, for datasets.load_dataset.",
    "publish": "Turn a bundled or trained model into a Hub repository with a card.",
    "app": "Find causes, causal links and schemas in a web app on this computer.",
}


def main(arguments: Sequence[str] | None = None) -> None:
    arguments = sys.argv[1:] if arguments is None else arguments
    parser = argparse.ArgumentParser(prog="eventdiff", description="Find the structure of events in text.")
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(dest="command", required=True)
    for name, summary in COMMANDS.items():
        options = commands.add_parser(name, help=summary, description=summary)
        if name in arguments[:1]:
            command = import_module(f".{name.replace('-', '_')}", __name__)
            command.add_arguments(options)
    args = parser.parse_args(arguments)

    from .errors import plain_errors
    from .file_options import guarded_files

    with plain_errors(), guarded_files(args):
        command.run(args)
