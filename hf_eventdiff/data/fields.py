"""The fields that a document brings along: a table's other columns, and the pages of a PDF file."""

import json
from collections.abc import Collection, Iterable, Mapping
from typing import Any

from .documents import has_known, has_root, is_span, is_whole

RESERVED_FIELDS = frozenset({"id", "text", "events", "relations", "sentences", "pairs", "same", "root", "pages"})


def users_fields(document: Mapping[str, Any]) -> dict[str, Any]:
    """The fields that mean nothing to this package."""
    ours = RESERVED_FIELDS.union(["known"] * has_known(document), ["root_score"] * has_root(document))
    return {str(name): value for name, value in document.items() if name not in ours}


def field_text(value: Any) -> str:
    """A field's value for a format that holds only text."""
    if isinstance(value, Mapping | list | tuple | bool):
        return json.dumps(value, ensure_ascii=False, default=str)
    return "" if value is None else str(value)


def free_names(names: Iterable[str], taken: Collection[str]) -> list[str]:
    """The names, with `_column` added to each that is `taken` or repeats an earlier one."""
    used, free = set(taken), []
    for name in names:
        while name in used:
            name += "_column"
        used.add(name)
        free.append(name)
    return free


def page_at(document: Mapping[str, Any], offset: int) -> int | None:
    """The number of the page that holds a character, if the document has `pages`."""
    pages = document.get("pages")
    for page in pages if isinstance(pages, list | tuple) else ():
        if is_span(page) and page["start"] <= offset < page["end"] and is_whole(page.get("page")):
            return int(page["page"])
    return None
