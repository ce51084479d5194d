"""Event graphs from files and folders."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import networkx as nx

from ..errors import InputError
from ..io.json_records import read_json_records
from ..io.paths import Paths, each_path, has_suffix
from ..io.skipping import may_skip, skip
from .document_files import JSON_SUFFIXES
from .folders import input_files
from .formats.annotations import Notes, log_notes
from .formats.edge_list import OWN_COLUMNS, edge_columns, read_edge_list
from .formats.event_log import ACTIVITY, CASE, read_event_log
from .formats.graphml import read_graphml
from .formats.kairos import kairos_graphs
from .formats.node_link import is_node_link, node_link_record
from .formats.table import Table
from .formats.tables import TABLE_SUFFIXES, open_table
from .formats.time_columns import TIME
from .formats.xes import XES_SUFFIXES, XesTable
from .graphs import as_graph

GRAPH_SUFFIXES = (*JSON_SUFFIXES, ".graphml", *TABLE_SUFFIXES, *XES_SUFFIXES)


def read_graphs(
    paths: Paths,
    case_column: str | None = None,
    activity_column: str | None = None,
    time_column: str | None = None,
    day_first: bool | None = None,
    sheet: str | None = None,
) -> Iterator[nx.DiGraph]:
    """Read event graphs lazily, from any format in `docs/files.md`. One without an id is named after its place.

    Args:
        paths: Files and folders.
        case_column: The column that tells the graphs of an event log or an edge list apart, if it has none of the
            usual names.
        activity_column: The same for an event log's event types.
        time_column: The same for its times.
        day_first: Whether 01/02/2024 is in February. By default the file's other dates must show it.
        sheet: A workbook's sheet, by name or number. By default the first that has the columns.
    """
    columns = GraphColumns(case_column, activity_column, time_column)
    for path in map(Path, each_path(paths)):
        notes = Notes()
        for file in input_files(path, GRAPH_SUFFIXES):
            graphs = _file_graphs(file, notes, columns, day_first, sheet)
            if file == path or not may_skip():
                yield from graphs
                continue
            try:
                yield from list(graphs)
            except (InputError, OSError) as error:
                skip(error)
        log_notes(notes, path)


@dataclass(frozen=True)
class GraphColumns:
    """The columns that the user named."""

    case: str | None
    activity: str | None
    time: str | None

    @property
    def are_given(self) -> bool:
        return bool(self.case or self.activity or self.time)

    def fit_log(self, table: Table) -> bool:
        return table.has([CASE.named(self.case), ACTIVITY.named(self.activity), TIME.named(self.time)])

    def fit(self, table: Table) -> bool:
        return self.fit_log(table) or table.has(edge_columns(None))


def _file_graphs(
    file: Path, notes: Notes, columns: GraphColumns, day_first: bool | None, sheet: str | None
) -> Iterator[nx.DiGraph]:
    if has_suffix(file, XES_SUFFIXES):
        table = XesTable(file, columns.case, columns.activity, columns.time)
        yield from read_event_log(table, notes, None, None, None, day_first, table.untimed)
    elif has_suffix(file, (*TABLE_SUFFIXES, ".txt")) and not _is_json(file):
        yield from _table_graphs(open_table(file, sheet, columns.fit), notes, columns, day_first)
    elif has_suffix(file, (".graphml", ".xml")):
        yield from _checked(read_graphml(file, notes))
    else:
        yield from _checked(_json_records(file, notes))


def _is_json(file: Path) -> bool:
    if file.suffix.lower() != ".txt":
        return False
    with file.open("rb") as stream:
        return stream.read(100).lstrip(b"\xef\xbb\xbf \t\r\n").startswith((b"{", b"["))


def _checked(records: Iterator[tuple[str, Any]]) -> Iterator[nx.DiGraph]:
    for place, record in records:
        graph = as_graph(record, place)
        graph.graph.setdefault("id", place)
        yield graph


def _json_records(file: Path, notes: Notes) -> Iterator[tuple[str, Any]]:
    for place, record in read_json_records(file):
        if isinstance(record, Mapping) and "schemas" in record:
            yield from ((place, item) for item in kairos_graphs(record, place))
        elif isinstance(record, Mapping) and is_node_link(record):
            yield place, node_link_record(record, place, notes)
        else:
            yield place, record


def _table_graphs(table: Table, notes: Notes, columns: GraphColumns, day_first: bool | None) -> Iterator[nx.DiGraph]:
    # A log may have columns "from" and "to" of its own.
    is_log = columns.activity or columns.time or (columns.fit_log(table) and not table.has(OWN_COLUMNS))
    if not is_log and table.has(edge_columns(None)):
        return _checked(read_edge_list(table, notes, columns.case))
    if table.is_empty() or columns.are_given or table.has([CASE]) or table.has([ACTIVITY]):
        return read_event_log(table, notes, columns.case, columns.activity, columns.time, day_first)
    raise InputError(
        f"{table.name} is neither an edge list (source, target) nor an event log (case, activity, time). Its columns "
        f"are {table.likely_header()[:30]}. Name a log's with --case-column, --activity-column and --time-column."
    )
