"""GraphML, as networkx, Gephi, yEd and this package write it."""

import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, ParseError, tostring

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
    group_labels: dict[str | None, str] = {}
    for element in root.iterfind("{*}graph"):
        _flatten(element, group_labels)
        _drop_undirected(element, notes)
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
        for node in graph.nodes.keys() & group_labels.keys():
            graph.nodes[node].setdefault("label", group_labels[node])
        for part in _documents(graph):
            data = {
                "directed": graph.is_directed(),
                "graph": part.graph,
                "nodes": [{**defaults, **values, "id": node} for node, values in part.nodes(data=True)],
                "links": [{**values, "source": u, "target": v} for u, v, values in part.edges(data=True)],
            }
            yield place, node_link_record(data, place, notes)


def _flatten(graph: Element, group_labels: dict[str | None, str]) -> None:
    """Lift the nodes and edges of nested graphs, which networkx would lose. A mere frame around them is no event."""
    nodes, edges = graph.findall(".//{*}node"), graph.findall(".//{*}edge")
    linked = {edge.get(end) for edge in edges for end in ("source", "target")}
    for inner in graph.iterfind(".//{*}graph"):
        if inner.get("edgedefault") == "undirected":
            for edge in inner.iterfind("{*}edge"):
                edge.set("directed", edge.get("directed", "false"))
    graph[:] = [child for child in graph if local_name(child) not in ("node", "edge")]
    for node in nodes:
        is_group = node.attrib.pop("yfiles.foldertype", None) is not None
        is_parent = node.find("{*}graph") is not None
        node[:] = [child for child in node if local_name(child) != "graph"]
        if (is_group or (is_parent and not len(node))) and node.get("id") not in linked:
            continue
        if is_group and (label := node.findtext(".//{*}NodeLabel")):
            group_labels[node.get("id")] = label
        graph.append(node)
    graph.extend(edges)


def _drop_undirected(graph: Element, notes: Notes) -> None:
    """networkx refuses a graph that has edges of both kinds."""
    default = "true" if graph.get("edgedefault") == "directed" else "false"
    edges = graph.findall("{*}edge")
    undirected = {edge for edge in edges if edge.attrib.pop("directed", default) not in ("true", "1")}
    if default == "true" or len(undirected) < len(edges):
        graph.set("edgedefault", "directed")
        graph[:] = [child for child in graph if child not in undirected]
        notes["edges without direction left out"] += len(undirected)


def _documents(graph: nx.Graph) -> list[nx.Graph]:
    """Our own files hold many graphs in one, with the `document` on each node."""
    names = dict(graph.nodes(data="document"))
    if not names or None in names.values() or any(names[u] != names[v] for u, v in graph.edges()):
        return [graph]
    parts = {name: nx.MultiDiGraph(id=name) for name in dict.fromkeys(names.values())}
    for node, values in graph.nodes(data=True):
        parts[names[node]].add_nodes_from([(node, values)])
    for edge in graph.edges(data=True):
        parts[names[edge[0]]].add_edges_from([edge])
    return list(parts.values())
