"""Node-link JSON, as networkx and D3 write it."""

from collections.abc import Mapping
from typing import Any

from ...errors import InputError
from ..documents import is_integer
from .annotations import Notes
from .edge_labels import directed_edges
from .labels import plain_name

TYPE_ATTRIBUTES = ("type", "event_type", "activity", "label", "name")


def is_node_link(record: Mapping[str, Any]) -> bool:
    return "nodes" in record and "events" not in record


def node_link_record(data: Mapping[str, Any], place: str, notes: Notes) -> dict[str, Any]:
    """The Event graph record of a node-link graph."""
    nodes, links = data["nodes"], data.get("links", data.get("edges"))
    if not all(isinstance(items, list) and all(isinstance(i, Mapping) for i in items) for items in (nodes, links)):
        raise InputError(f'{place}: a node-link graph needs "nodes" and "links" (or "edges"), as lists of objects.')
    if data.get("directed") is False:
        raise InputError(f"{place} is undirected. Event graphs need edges with a direction.")

    # Without ids, links give positions. As text, 1 and "1" are one id, and a list is an id too.
    index: dict[str, int] = {}
    for position, node in enumerate(nodes):
        if index.setdefault(str(node.get("id", position)), position) != position:
            raise InputError(f"{place}: two nodes have the id {node.get('id')!r}.")
    by_position = all(isinstance(node.get("id"), str) and not node["id"].isdecimal() for node in nodes)
    edges = []
    for number, link in enumerate(links):
        given: list[Any] = [link.get("source"), link.get("target")]
        ends = []
        for end in given:
            end = end["id"] if isinstance(end, Mapping) and "id" in end else end  # D3 puts the node itself here.
            if str(end) not in index and not (by_position and is_integer(end) and 0 <= end < len(nodes)):
                raise InputError(f"{place}: edge {number} refers to the unknown event {end!r}.")
            ends.append(index.get(str(end), end))
        edges.append(
            (ends[0], ends[1], {key: value for key, value in link.items() if key not in ("source", "target")})
        )
    kept = list(directed_edges(edges, notes))

    keys = {plain_name(key): key for node in nodes for key in node}
    key = next((keys[name] for name in map(plain_name, TYPE_ATTRIBUTES) if name in keys), "id")
    notes["graphs whose nodes have no type or label, so that their ids are the types"] += key == "id" and bool(nodes)
    return {
        **(data["graph"] if isinstance(data.get("graph"), Mapping) else {}),
        **({"id": data["id"]} if "id" in data else {}),
        "events": [{**node, "type": _type(node.get(key))} for node in nodes],
        "edges": [[source, target] for source, target, _ in kept],
        "edge_attributes": [attributes for *_, attributes in kept],
    }


def _type(name: Any) -> Any:
    return str(name) if is_integer(name) else name
