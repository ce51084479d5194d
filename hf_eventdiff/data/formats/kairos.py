"""The KAIROS schema format, in which the IED graphs and RESIN's schemas are written."""

from collections.abc import Iterator, Mapping
from itertools import product
from typing import Any

from ...errors import InputError
from ..limits import LINKS

_TYPE_PREFIX = "kairos:Primitives/Events/"


def kairos_graphs(record: Mapping[str, Any], place: str) -> Iterator[dict[str, Any]]:
    """An Event graph record for each of `record["schemas"]`. Events keep the ids of their `entities`."""
    for number, schema in enumerate(_objects(record, "schemas", place)):
        name = schema.get("name") or schema.get("@id") or number
        where = f"{place} (schema {name!r})"
        index: dict[str, int] = {}
        events: list[dict[str, Any]] = []
        for step in _objects(schema, "steps", where):
            if not isinstance(step.get("@id"), str) or not isinstance(step.get("@type"), str):
                raise InputError(f'{where}: step {len(events)} needs an "@id" and an "@type".')
            if index.setdefault(step["@id"], len(events)) != len(events):
                raise InputError(f"{where}: two steps have the id {step['@id']!r}.")
            values = [
                value for role in _objects(step, "participants", where) for value in _objects(role, "values", where)
            ]
            entities = sorted({str(value["entity"]) for value in values if "entity" in value})
            events.append({"type": step["@type"].removeprefix(_TYPE_PREFIX), "entities": entities})
        # Entries without these two, such as `overlaps`, give no order.
        orders = [
            (_listed(order.get("before", [])), _listed(order.get("after", [])))
            for order in _objects(schema, "order", where)
        ]
        LINKS.check(sum(len(before) * len(after) for before, after in orders), where)
        edges = []
        for before, after in orders:
            for ends in product(before, after):
                if unknown := [end for end in ends if not isinstance(end, str) or end not in index]:
                    raise InputError(f'{where}: "order" refers to the unknown step {unknown[0]!r}.')
                edges.append([index[end] for end in ends])
        yield {"id": str(name), "events": events, "edges": edges}


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _objects(parent: Mapping[str, Any], field: str, place: str) -> list[dict[str, Any]]:
    items = _listed(parent.get(field) or [])
    if not all(isinstance(item, dict) for item in items):
        raise InputError(f'{place}: "{field}" must be a list of objects.')
    return items
