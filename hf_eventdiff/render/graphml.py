"""Graphs as GraphML, for networkx, Gephi, yEd and Cytoscape."""

import io
from collections.abc import Mapping, Sequence
from typing import Any

import networkx as nx

from ..io.printable import printable
from .graph import Graph


def to_graphml(graphs: Sequence[Graph], name_attribute: str = "graph") -> str:
    """One GraphML graph, since readers stop at the first. Each node has its graph's name under `name_attribute`."""
    union = nx.DiGraph()
    for position, graph in enumerate(graphs):
        prefix, has_root = f"g{position}n", graph.root is not None
        for key, node in graph.nodes.items():
            values = {"label": node.label, name_attribute: graph.name, graph.weight_name: node.weight}
            values["root"] = node.is_root if has_root else None
            union.add_nodes_from([(f"{prefix}{key}", _writable({**node.attributes, **values}))])
        for edge in graph.edges.values():
            # As data, because networkx refuses a graph that mixes directed and undirected edges.
            flags = {"directed": edge.directed, "stated": edge.stated}
            attributes = _writable({**edge.attributes, graph.weight_name: edge.weight, **flags})
            union.add_edges_from([(f"{prefix}{edge.source}", f"{prefix}{edge.target}", attributes)])
    file = io.BytesIO()
    nx.write_graphml_xml(union, file)
    # XML parsers turn a bare carriage return into a line feed.
    return file.getvalue().decode().replace("\r", "&#13;")


def _writable(attributes: Mapping[str, Any]) -> dict[str, Any]:
    return {
        name: printable(value) if isinstance(value, str) else value
        for name, value in attributes.items()
        if value is not None
    }
