"""Event graphs from files and folders."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import networkx as nx

from ..errors import InputError
from ..io.json_records import read_json_records
from ..io.paths import Paths, each_path, find_files
from .document_files import JSON_SUFFIXES
from .formats.annotations import Notes, log_notes
from .formats.edge_list import edge_columns, read_edge_list
from .formats.event_log import ACTIVITY, CASE, TIME, read_event_log
from .formats.graphml import read_graphml
from .formats.kairos import kairos_graphs
from .formats.node_link import is_node_link, node_link_record
from .formats.table import TABLE_SUFFIXES, Table
from .graphs import as_graph

GRAPH_SUFFIXES = (*JSON_SUFFIXES, ".graphml", *TABLE_SUFFIXES)


def read_graphs(
    paths: Paths,
    case_column: str | None = None,
    activity_column: str | None = None,
    time_column: str | None = None,
    day_first: bool | None = None,
) -> Iterator[nx.DiGraph]:
    """Read event graphs lazily, from any format in `docs/files.md`. One without an id is named after its place.

    Args:
        paths: Files and folders.
        case_column: The column that tells the graphs of an event log or an edge list apart, if it has none of the
            usual names.
        activity_column: The same for an event log's event types.
        time_column: The same for its times.
        day_first: Whether 01/02/2024 is in February. By default the file's other dates must show it.
    """
    for path in each_path(paths):
        notes = Notes()
        for file in find_files([path], GRAPH_SUFFIXES):
            if file.suffix.lower() in TABLE_SUFFIXES:
                records = _table_records(Table(file), notes, case_column, activity_column, time_column, day_first)
            elif file.suffix.lower() in (".graphml", ".xml"):
                records = read_graphml(file, notes)
            else:
                records = _json_records(file, notes)
            for place, record in records:
                graph = as_graph(record, place)
                graph.graph.setdefault("id", place)
                yield graph
        log_notes(notes, path)


def _json_records(file: Path, notes: Notes) -> Iterator[tuple[str, Any]]:
    for place, record in read_json_records(file):
        if isinstance(record, Mapping) and "schemas" in record:
            yield from ((place, item) for item in kairos_graphs(record, place))
        elif isinstance(record, Mapping) and is_node_link(record):
            yield place, node_link_record(record, place, notes)
        else:
            yield place, record


def _table_records(
    table: Table, notes: Notes, case: str | None, activity: str | None, time: str | None, day_first: bool | None
) -> Iterator[tuple[str, Any]]:
    # A log may have columns "from" and "to" of its own.
    is_log = activity or time or table.has([CASE.named(case), ACTIVITY, TIME])
    if not is_log and table.has(edge_columns(None)):
        return read_edge_list(table, notes, case)
    if table.is_empty() or case or activity or time or table.has([CASE]) or table.has([ACTIVITY]):
        return read_event_log(table, notes, case, activity, time, day_first)
    raise InputError(
        f"{table.path} is neither an edge list (source, target) nor an event log (case, activity, time). Its columns "
        f"are {table.likely_header()[:30]}. Name a log's with --case-column, --activity-column and --time-column."
    )
