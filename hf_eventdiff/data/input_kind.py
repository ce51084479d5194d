"""Whether files hold event graphs or documents."""

import logging
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path
from typing import Literal

from ..errors import InputError
from ..io.json_records import read_json_records
from ..io.paths import Paths, each_path, find_files, is_readme
from ..io.text import open_text
from .document_files import DOCUMENT_SUFFIXES, JSON_SUFFIXES
from .formats.brat import CONFIGURATION_FILES
from .formats.columns import TEXT
from .formats.edge_list import edge_columns
from .formats.event_log import ACTIVITY, CASE, TIME
from .formats.safe_xml import local_name, read_xml
from .formats.table import TABLE_SUFFIXES, Table
from .graph_files import GRAPH_SUFFIXES

logger = logging.getLogger(__name__)

Kind = Literal["graphs", "documents"]


def input_kind(
    paths: Paths,
    *,
    text_column: str | None = None,
    id_column: str | None = None,
    case_column: str | None = None,
    activity_column: str | None = None,
    time_column: str | None = None,
    day_first: bool | None = None,
) -> Kind:
    """Whether `paths` are for `read_graphs` or for `read_documents`, by suffix, header or first record.

    It takes the options of both readers. Standard input and pipes can be read only once, so they count as documents.
    """
    examples: dict[Kind, object] = {}
    for path in each_path(paths):
        if path == "-":
            examples.setdefault("documents", "standard input")
            continue
        for file in find_files([path], {*DOCUMENT_SUFFIXES, *GRAPH_SUFFIXES}, warn=False):
            # A folder of graphs may explain itself.
            if file.name in CONFIGURATION_FILES or file != Path(path) and is_readme(file):
                continue
            if file.suffix.lower() in TABLE_SUFFIXES:
                kind = _table_kind(Table(file), text_column, case_column, activity_column, time_column)
            else:
                kind = _file_kind(file, text_column)
            if kind:
                examples.setdefault(kind, file)
    if len(examples) == 2:
        raise InputError(
            f"The input is mixed: {examples['graphs']} holds event graphs, but {examples['documents']} holds "
            "documents. Give one kind at a time."
        )
    return next(iter(examples), "documents")


def _file_kind(file: Path, text_column: str | None) -> Kind | None:
    """`None` for a file without records."""
    suffix = file.suffix.lower()
    if not file.is_file():
        return "documents"
    if suffix == ".graphml" or suffix == ".xml" and local_name(read_xml(file)) == "graphml":
        return "graphs"
    if suffix not in JSON_SUFFIXES:
        if suffix in DOCUMENT_SUFFIXES:
            return "documents"
        with file.open("rb") as stream, open_text(stream, str(file)) as text:
            start = "".join(text.read(4096).split())
        if not start.startswith(('{"', '[{"')):
            return "documents"
    with closing(read_json_records(file)) as records:
        if (first := next(records, None)) is None:
            return None
    record = first[1]
    if not isinstance(record, Mapping) or (text_column or "text") in record or "tokens" in record:
        return "documents"
    return "graphs" if record.keys() & {"events", "edges", "nodes", "schemas"} else "documents"


def _table_kind(
    table: Table, text: str | None, case: str | None, activity: str | None, time: str | None
) -> Kind | None:
    if table.is_empty():
        return None
    log = [CASE.named(case), ACTIVITY.named(activity)]
    has_text = table.has([TEXT.named(text)])
    has_graphs = table.has([*log, TIME.named(time)]) or table.has(edge_columns(None))
    wants_graphs = bool(case or activity or time)
    if has_text and has_graphs and not text and not wants_graphs:
        logger.warning("%s is read as event graphs. To read its text instead, pass --text-column.", table.path)
    # Where a named column is missing, the reader says which.
    if (has_text and text) or (not wants_graphs and (text or (has_text and not has_graphs))):
        return "documents"
    if has_graphs or wants_graphs or table.has(log):
        return "graphs"
    raise InputError(
        f"{table.path}: cannot tell what the table holds from its columns {table.likely_header()[:30]}. Documents "
        "need a text column (--text-column), an edge list needs source and target, and an event log needs a case, an "
        "activity and a time (--case-column, --activity-column, --time-column)."
    )
