"""The flags of the commands that give events a type."""

import argparse

from ..analysis.event_types import DEFAULT_TYPE_DISTANCE


def add_type_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("event types for documents")
    group.add_argument("--types", metavar="FILE", help="your own types, as YAML or JSON (default: group and name)")
    group.add_argument("--type-distance", type=float, help=f"higher merges more (default: {DEFAULT_TYPE_DISTANCE})")
    group.add_argument("--embedder", help="the sentence encoder (default: all-MiniLM-L6-v2, English)")
