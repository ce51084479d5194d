"""Whether files hold event graphs or documents."""

import logging
from collections.abc import Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import Literal

from ..errors import InputError
from ..io.json_records import read_json_records
from ..io.paths import Paths, each_path, has_suffix
from ..io.text import open_text
from .document_files import DOCUMENT_SUFFIXES, JSON_SUFFIXES
from .folders import input_files
from .formats.brat import CONFIGURATION_FILES
from .formats.columns import TEXT, Column
from .formats.delimited import DelimitedTable, looks_delimited
from .formats.edge_list import OWN_COLUMNS
from .formats.event_log import ACTIVITY, CASE
from .formats.safe_xml import local_name, read_xml
from .formats.table import Table
from .formats.tables import TABLE_SUFFIXES, open_table
from .formats.text_columns import TextColumns, text_columns
from .formats.xes import XES_SUFFIXES
from .graph_files import GRAPH_SUFFIXES, GraphColumns

logger = logging.getLogger(__name__)

Kind = Literal["graphs", "documents"]


def input_kind(
    paths: Paths,
    *,
    text_column: TextColumns = None,
    id_column: str | None = None,
    case_column: str | None = None,
    activity_column: str | None = None,
    time_column: str | None = None,
    day_first: bool | None = None,
    sheet: str | None = None,
) -> Kind:
    """Whether `paths` are for `read_graphs` or for `read_documents`, by suffix, header or first record.

    It takes the options of both readers. Standard input and pipes can be read only once, so they count as documents.
    """
    texts, columns = text_columns(text_column), GraphColumns(case_column, activity_column, time_column)
    examples: dict[Kind, object] = {}
    errors = []
    for path in each_path(paths):
        if path == "-":
            examples.setdefault("documents", "standard input")
            continue
        for file in input_files(Path(path), {*DOCUMENT_SUFFIXES, *GRAPH_SUFFIXES}, warn=False):
            is_named = file == Path(path)
            try:
                kind = _file_kind(file, texts, columns, sheet, is_named)
            except (InputError, OSError) as error:
                if is_named:
                    raise
                # The folder's other files decide, and the reader reports this one.
                errors.append(error)
                continue
            if kind:
                examples.setdefault(kind, file)
    if errors and not examples:
        raise errors[0]
    if len(examples) == 2:
        raise InputError(
            f"The input is mixed: {examples['graphs']} holds event graphs, but {examples['documents']} holds "
            "documents. Give one kind at a time."
        )
    return next(iter(examples), "documents")


def _file_kind(
    file: Path, texts: Sequence[Column], columns: GraphColumns, sheet: str | None, is_named: bool
) -> Kind | None:
    """`None` for a file without records."""
    suffix = file.suffix.lower()
    if file.name in CONFIGURATION_FILES:
        return None
    if suffix in TABLE_SUFFIXES:

        def is_wanted(table: Table) -> bool:
            return table.has(texts) and not columns.are_given or columns.fit(table) and texts[0] is TEXT

        return _table_kind(open_table(file, sheet, is_wanted, warn=False), texts, columns)
    if not file.is_file():
        return "documents"
    if suffix == ".txt" and is_named and looks_delimited(file):
        table = DelimitedTable(file)
        return _table_kind(table, texts, columns) if columns.fit(table) else "documents"
    if has_suffix(file, (".graphml", *XES_SUFFIXES)) or suffix == ".xml" and local_name(read_xml(file)) == "graphml":
        return "graphs"
    if suffix in JSON_SUFFIXES or (suffix not in DOCUMENT_SUFFIXES and _starts_as_json(file)):
        return _json_kind(file, texts)
    return "documents"


def _starts_as_json(file: Path) -> bool:
    with file.open("rb") as stream, open_text(stream, str(file)) as text:
        return "".join(text.read(4096).split()).startswith(('{"', '[{"'))


def _json_kind(file: Path, texts: Sequence[Column]) -> Kind | None:
    with closing(read_json_records(file)) as records:
        if (first := next(records, None)) is None:
            return None
    record = first[1]
    if not isinstance(record, Mapping) or texts[0].names[0] in record or "tokens" in record:
        return "documents"
    return "graphs" if record.keys() & {"events", "edges", "nodes", "schemas"} else "documents"


def _table_kind(table: Table, texts: Sequence[Column], columns: GraphColumns) -> Kind | None:
    if table.is_empty():
        return None
    names_text, has_text, has_graphs = texts[0] is not TEXT, table.has(texts), columns.fit(table)
    if has_text and has_graphs and not names_text and not columns.are_given and not table.has(OWN_COLUMNS):
        logger.warning("%s is read as event graphs. To read its text instead, pass --text-column.", table.name)
    # Where a named column is missing, the reader says which.
    if (has_text and names_text) or (not columns.are_given and (names_text or (has_text and not has_graphs))):
        return "documents"
    if has_graphs or columns.are_given or table.has([CASE, ACTIVITY]):
        return "graphs"
    raise InputError(
        f"{table.name}: cannot tell what the table holds from its columns {table.likely_header()[:60]}. Documents "
        "need a text column (--text-column), an edge list needs source and target, and an event log needs a case, an "
        "activity and a time (--case-column, --activity-column, --time-column)."
    )
