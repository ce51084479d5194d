"""CSV with an edge in each row."""

import math
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import networkx as nx

from ...errors import InputError
from ..graphs import to_record
from .annotations import Notes
from .columns import Column
from .event_log import CASE
from .table import Table, name_in, required_name

_ENDS = {"source": ("source", "cause", "from", "src"), "target": ("target", "effect", "to", "dst")}
GRAPH = Column("graph", ("graph", "graph_id", "document", "document_id", *CASE.names), CASE.option, required=False)


def edge_columns(case_column: str | None) -> list[Column]:
    columns = [Column(role, (*names, f"{role}_id")) for role, names in _ENDS.items()]
    for role, names in _ENDS.items():
        for detail in ("type", "start", "end"):
            columns.append(Column(f"{role} {detail}", tuple(f"{name}_{detail}" for name in names), required=False))
    optional = [
        Column("score", ("score", "weight"), required=False),
        Column("directed", ("directed",), required=False),
    ]
    return [*columns, *optional, GRAPH.named(case_column)]


def read_edge_list(table: Table, notes: Notes, case_column: str | None) -> Iterator[tuple[str, dict[str, Any]]]:
    graphs: dict[str, nx.DiGraph] = defaultdict(nx.DiGraph)
    for place, cells in table.rows(edge_columns(case_column)):
        graph = graphs[required_name(cells, "graph", place) if "graph" in cells else str(table.path)]
        source, target = (_add_event(graph, cells, role, place) for role in _ENDS)
        if cells.get("directed", "").strip().lower() in ("false", "no", "0"):
            notes["edges without direction left out"] += 1
        else:
            graph.add_edge(source, target, **_score(cells.get("score", "").strip(), place))
    for name, graph in graphs.items():
        yield str(table.path), {"id": name, **to_record(graph)}


def _add_event(graph: nx.DiGraph, cells: dict[str, str], role: str, place: str) -> tuple[str, ...]:
    name = required_name(cells, role, place)
    # In our own table of links, offsets tell two events of one name apart.
    node = (name, *(name_in(cells.get(f"{role} {detail}", "")) for detail in ("start", "end")))
    kind = required_name(cells, f"{role} type", place) if f"{role} type" in cells else name
    if node in graph and graph.nodes[node]["type"] != kind:
        raise InputError(f"{place}: {name!r} has the type {kind!r} here, but {graph.nodes[node]['type']!r} above.")
    graph.add_node(node, type=kind)
    return node


def _score(cell: str, place: str) -> dict[str, float]:
    if cell.lower() in ("", "na", "n/a", "nan", "null"):
        return {}
    try:
        score = float(cell.replace(",", ".").removesuffix("%")) / (100 if cell.endswith("%") else 1)
    except ValueError:
        score = math.nan
    if not math.isfinite(score):
        raise InputError(f"{place}: the score {cell!r} is not a number.")
    return {"score": score}
