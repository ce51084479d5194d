"""JSON from other programs, in which the records are wrapped, or the text has another name or lies deeper."""

from collections.abc import Mapping, Sequence
from typing import Any

from ..fields import RESERVED_FIELDS, free_names
from .annotations import Notes
from .columns import ID, TEXT, Column, column_key
from .text_columns import are_numbered, find_text, join_text

_WRAPPERS = ("data", "records", "results", "items", "rows", "value", "documents", "reports", "incidents")
_MESSAGE = Column("text", (*TEXT.names, "message"))


def wrapped_records(record: Mapping[str, Any], text_columns: Sequence[Column]) -> tuple[str, list[Any]] | None:
    """The name and items of the list in an answer such as `{"count": 2, "data": [...]}`."""
    if "text" in record or "id" in record:
        return None
    lists = [name for name, value in record.items() if isinstance(value, list) and all(map(_is_object, value))]
    wrappers = [name for name in lists if name in _WRAPPERS or (len(record) == 1 and record[name])]
    strings = [name for name, value in record.items() if isinstance(value, str)]
    if len(wrappers) != 1 or any(column.matches(strings) for column in text_columns):
        return None
    return wrappers[0], record[wrappers[0]]


def as_document(
    record: Mapping[str, Any], place: str, notes: Notes, text_columns: Sequence[Column], id_column: str | None
) -> dict[str, Any]:
    """The record with its text under `text`, and with the field `id_column` under `id`."""
    chosen: dict[str, Any] = {}
    used = set()
    if text_columns[0] is not TEXT or "text" not in record:
        values = _with_inner_fields(record, text_columns)
        names = list(values)
        found = [names[index] for index in find_text(names, text_columns, [list(values.values())], place, notes)]
        pieces = [values[name] or "" for name in found]
        not_text = next((piece for piece in pieces if not isinstance(piece, str)), None)
        if not_text is not None or len(pieces) == 1:
            chosen["text"] = not_text or pieces[0]
        else:
            chosen["text"] = join_text(pieces, are_numbered(found))
        used.update(found)
    if id_column is not None:
        name = list(record)[ID.named(id_column).find(list(record), place) or 0]
        chosen["id"] = record[name]
        used.add(name)
    others = {name: value for name, value in record.items() if name not in used}
    displaced = [name for name in others if name in chosen]
    new_names = dict(zip(displaced, free_names(displaced, {*RESERVED_FIELDS, *others}), strict=True))
    return {new_names.get(name, name): value for name, value in others.items()} | chosen


def _with_inner_fields(record: Mapping[str, Any], text_columns: Sequence[Column]) -> dict[str, Any]:
    """The record's fields, and those one level down, such as `updates.message`. A list's texts are paragraphs."""
    values = dict(record)
    for outer, value in record.items():
        items = value if isinstance(value, list) else [value]
        if items and all(isinstance(item, str) for item in items):
            values[outer] = "\n\n".join(items)
        elif items and all(map(_is_object, items)) and outer not in RESERVED_FIELDS:
            inner = list(dict.fromkeys(name for item in items for name in item if isinstance(item[name], str)))
            for name in inner:
                texts = (item[name] for item in items if isinstance(item.get(name), str))
                values[f"{outer}.{name}"] = "\n\n".join(texts)
            if messages := _MESSAGE.matches(inner):
                values[outer] = values[f"{outer}.{inner[messages[0]]}"]
    for column in text_columns:
        if column is TEXT or column.matches(list(values)):
            continue
        # Half of a path is enough, and a record whose list is empty has no text.
        wanted = column.names[0]
        outer, _, name = wanted.rpartition(".")
        ends = [path for path in values if column_key(path.rpartition(".")[2]) == column_key(name)]
        if len(ends) == 1:
            values[wanted] = values[ends[0]]
        elif record.get(outer) == []:
            values[wanted] = ""
    return values


def _is_object(value: Any) -> bool:
    return isinstance(value, Mapping)
