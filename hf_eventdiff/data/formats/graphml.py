"""GraphML, as networkx, Gephi, yEd and this package write it."""

import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError, tostring

import networkx as nx
from networkx.readwrite.graphml import GraphMLReader

from ...errors import InputError
from .annotations import Notes
from .node_link import node_link_record
from .safe_xml import local_name, read_xml


def read_graphml(path: Path, notes: Notes) -> Iterator[tuple[str, dict[str, Any]]]:
    root = read_xml(path)
    if local_name(root) != "graphml":
        raise InputError(f"{path} is not GraphML: it starts with <{local_name(root)}>.")
    if root.tag == "graphml":
        root.set("xmlns", GraphMLReader.NS_GRAPHML)
    # networkx would add such a node without a word.
    known = {node.get("id") for node in root.iterfind(".//{*}node")}
    for edge in root.iterfind(".//{*}edge"):
        if unknown := [end for end in (edge.get("source"), edge.get("target")) if end not in known]:
            raise InputError(f"{path}: an edge refers to the unknown event {unknown[0]!r}.")
    try:
        with warnings.catch_warnings(action="ignore"):
            # The parser of networkx expands entities, so it gets only what the defused one has passed.
            graphs = list(GraphMLReader()(string=tostring(root)))
    except (nx.NetworkXError, ParseError, KeyError, ValueError, TypeError, AttributeError, RecursionError) as error:
        raise InputError(f"{path}: cannot be read as GraphML: {error}.") from None

    for number, graph in enumerate(graphs, 1):
        place = f"{path}, graph {number}" if len(graphs) > 1 else str(path)
        defaults = graph.graph.pop("node_default", {})
        graph.graph.pop("edge_default", None)
        for part in _documents(graph):
            data = {
                "directed": graph.is_directed(),
                "graph": part.graph,
                "nodes": [{**defaults, **values, "id": node} for node, values in part.nodes(data=True)],
                "links": [{**values, "source": u, "target": v} for u, v, values in part.edges(data=True)],
            }
            yield place, node_link_record(data, place, notes)


def _documents(graph: nx.Graph) -> list[nx.Graph]:
    """Our own files hold many graphs in one, with the `document` on each node."""
    names = dict(graph.nodes(data="document"))
    if not names or None in names.values() or any(names[u] != names[v] for u, v in graph.edges()):
        return [graph]
    parts = {name: nx.DiGraph(id=name) for name in dict.fromkeys(names.values())}
    for node, values in graph.nodes(data=True):
        parts[names[node]].add_nodes_from([(node, values)])
    for edge in graph.edges(data=True):
        parts[names[edge[0]]].add_edges_from([edge])
    return list(parts.values())
