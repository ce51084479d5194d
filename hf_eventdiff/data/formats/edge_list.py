"""Tables with an edge in each row."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from ...errors import InputError
from .annotations import Notes
from .columns import Column
from .edge_labels import LABEL_NAMES, RELATION_NAMES, directed_edges
from .event_log import CASE
from .table import Table, name_in, required_name

_ENDS = {"source": ("source", "cause", "from", "src"), "target": ("target", "effect", "to", "dst")}
GRAPH = Column(
    "graph",
    ("graph", "graph_id", "document", "document_id", "doc", "doc_id", "report", "report_id", *CASE.names),
    CASE.option,
    required=False,
)
_LABELS = [Column(name, (name,), required=False) for name in (*RELATION_NAMES, *LABEL_NAMES, "directed")]
# Our own table of links goes on with the user's columns, whose names mean nothing here.
OWN_COLUMNS = [Column(name, (name,)) for name in ("document", "cause", "effect", "score", "directed", "cause_start")]

Node = tuple[str, ...]


def edge_columns(case_column: str | None) -> list[Column]:
    columns = [Column(role, (*names, f"{role}_id")) for role, names in _ENDS.items()]
    for role, names in _ENDS.items():
        for detail in ("type", "start", "end", "occurrence"):
            columns.append(Column(f"{role} {detail}", tuple(f"{name}_{detail}" for name in names), required=False))
    return [*columns, Column("score", ("score", "weight"), required=False), *_LABELS, GRAPH.named(case_column)]


def read_edge_list(table: Table, notes: Notes, case_column: str | None) -> Iterator[tuple[str, dict[str, Any]]]:
    columns = edge_columns(case_column)
    if table.has(OWN_COLUMNS):
        columns = [own for column in columns if (own := _as_we_write_it(column))]
    types: dict[str, dict[Node, str]] = defaultdict(dict)
    edges: list[tuple[Node, Node, dict[str, Any]]] = []
    for place, cells in table.rows(columns):
        name = required_name(cells, "graph", place) if "graph" in cells else table.name
        source, target = (_add_event(types[name], cells, role, place) for role in _ENDS)
        attributes = {column.role: cells[column.role] for column in _LABELS if column.role in cells}
        edges.append((source, target, {**attributes, "graph": name, **_score(cells.get("score", "").strip(), place)}))

    indices = {name: {node: index for index, node in enumerate(nodes)} for name, nodes in types.items()}
    records: dict[str, dict[str, Any]] = {
        name: {"id": name, "events": [{"type": kind} for kind in nodes.values()], "edges": [], "edge_attributes": []}
        for name, nodes in types.items()
    }
    for source, target, values in directed_edges(edges, notes):
        record, index = records[values["graph"]], indices[values["graph"]]
        record["edges"].append([index[source], index[target]])
        record["edge_attributes"].append({"score": values["score"]} if "score" in values else {})
    for record in records.values():
        yield table.name, record


def _as_we_write_it(column: Column) -> Column | None:
    if column.role == "graph" and column.required:
        return column
    names = [name for name in column.names if name.startswith(("cause", "effect", "document", "score", "directed"))]
    return replace(column, names=(names[0],)) if names else None


def _add_event(types: dict[Node, str], cells: dict[str, str], role: str, place: str) -> Node:
    name = required_name(cells, role, place)
    # In our own table of links, mentions of one occurrence share a number, and offsets tell events of one name apart.
    occurrence, start, end = (cells.get(f"{role} {detail}", "").strip() for detail in ("occurrence", "start", "end"))
    node = (occurrence,) if occurrence and start else (name, start, end, occurrence)
    has_type = f"{role} type" in cells
    kind = required_name(cells, f"{role} type", place) if has_type else name
    if types.setdefault(node, kind) != kind and has_type:
        raise InputError(f"{place}: {name!r} has the type {kind!r} here, but {types[node]!r} above.")
    return node


def _score(cell: str, place: str) -> dict[str, float]:
    if cell.lower() in ("", "na", "n/a", "nan", "null"):
        return {}
    try:
        score = float(name_in(cell).replace(",", ".").removesuffix("%")) / (100 if cell.endswith("%") else 1)
    except ValueError:
        score = math.nan
    if not math.isfinite(score):
        raise InputError(f"{place}: the score {cell!r} is not a number.")
    return {"score": score}
