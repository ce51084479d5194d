"""Event graphs from files and folders."""

import os
from collections.abc import Iterable, Iterator, Mapping

import networkx as nx

from .document_files import JSON_SUFFIXES
from .files import find_files, read_json_records
from .graphs import as_graph
from .kairos import kairos_graphs


def read_graphs(paths: Iterable[str | os.PathLike]) -> Iterator[nx.DiGraph]:
    """Read Event graph records and KAIROS JSON lazily. A graph without an id is named after its place."""
    for file in find_files(paths, JSON_SUFFIXES):
        for place, record in read_json_records(file):
            is_kairos = isinstance(record, Mapping) and "schemas" in record
            for item in kairos_graphs(record, place) if is_kairos else [record]:
                graph = as_graph(item, place)
                graph.graph.setdefault("id", place)
                yield graph
