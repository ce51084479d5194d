"""doccano's JSON Lines export of a project with relations."""

from collections.abc import Mapping
from typing import Any

from ...errors import InputError
from ..documents import Document, is_whole
from .annotations import Links, Notes
from .details import Details
from .offsets import StoredSpan, locate


def is_doccano(record: Mapping[str, Any], labelled: bool) -> bool:
    """Entities alone may be anything, so they count as events only where labels are wanted."""
    if record.get("events") is not None or not isinstance(record.get("text"), str):
        return False
    if labelled and isinstance(record.get("entities"), list) and record.get("relations") == []:
        return not record["entities"] or _has(record["entities"], "start_offset")
    return _has(record.get("relations"), "from_id")


def _has(items: Any, field: str) -> bool:
    return isinstance(items, list) and any(isinstance(item, Mapping) and field in item for item in items)


def read_doccano(record: Mapping[str, Any], place: str, notes: Notes) -> Document:
    stored: dict[str, StoredSpan] = {}
    span_labels: dict[str, list[str]] = {}
    for entity in _objects(record, "entities", place):
        name = str(entity.get("id"))
        if name in stored:
            raise InputError(f"{place}: two of doccano's entities have the id {name}.")
        if not all(is_whole(entity.get(end)) for end in ("start_offset", "end_offset")):
            raise InputError(f'{place}: doccano\'s entity {name} needs integer "start_offset" and "end_offset".')
        span = (int(entity["start_offset"]), int(entity["end_offset"]))
        stored[name] = StoredSpan([span], None, f"{place}, entity {name}")
        span_labels[name] = [str(entity.get("label"))]
    links = Links(locate(record["text"], stored), notes, span_labels)
    for relation in _objects(record, "relations", place):
        links.add(str(relation.get("type")), str(relation.get("from_id")), str(relation.get("to_id")), place)
    others = {field: value for field, value in record.items() if field != "entities"}
    return others | Details().document(record["text"], links, place)


def _objects(record: Mapping[str, Any], field: str, place: str) -> list[Mapping[str, Any]]:
    items = record.get(field)
    if not isinstance(items, list) or not all(isinstance(item, Mapping) for item in items):
        raise InputError(f'{place}: in doccano\'s format, "{field}" must be a list of objects.')
    return items


def refuse_spans_alone(record: Mapping[str, Any], place: str) -> None:
    """A sequence labelling project without relations exports `[start, end, label]` lists."""
    spans = record.get("label") or record.get("labels")
    if record.get("events") is not None or not isinstance(spans, list):
        return
    if all(isinstance(span, list) and len(span) == 3 for span in spans) and spans:
        raise InputError(
            f"{place}: this is doccano's format for spans alone, which has no links. Export a project that uses "
            "relation labelling."
        )
