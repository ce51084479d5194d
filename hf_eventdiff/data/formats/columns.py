"""Finding a column by the name that the user gave, or by its usual names."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from string import digits
from typing import Any

from ...errors import InputError
from .labels import plain_name

logger = logging.getLogger(__name__)

LONGEST_NAME = 200
_cached_plain_name = lru_cache(maxsize=4096)(plain_name)


def column_key(name: str) -> str:
    """What is compared of a column's name. It is empty for a cell that is too long to be one."""
    return _cached_plain_name(name) if len(name) <= LONGEST_NAME else ""


@dataclass(frozen=True)
class Column:
    """A column's purpose and its names, the likeliest first.

    Attributes:
        option: How a user gives another name.
        in_parts: It may be spread over numbered columns, such as NARR1 and NARR2.
    """

    role: str
    names: tuple[str, ...]
    option: str | None = None
    required: bool = True
    in_parts: bool = False

    def named(self, name: str | None) -> "Column":
        return self if name is None else replace(self, names=(name,), required=True)

    def matches(self, header: Sequence[str]) -> list[int]:
        """The columns that have one of the names, the likeliest first. Of numbered ones, only the first."""
        # A name that the user spelled out tells "Text" from "text".
        if len(self.names) == 1 and self.names[0] in header:
            return [index for index, cell in enumerate(header) if cell == self.names[0]]
        keys = list(map(column_key, header))
        if self.in_parts:
            keys = [key[:-1] if self._is_first_part(key, keys) else key for key in keys]
        found = [index for index, key in enumerate(keys) if key in self._ranks]
        return sorted(found, key=lambda index: self._ranks[keys[index]])

    def parts(self, header: Sequence[str], index: int) -> list[int]:
        """A column that `matches` gave, with those that go on with it."""
        keys = list(map(column_key, header))
        if not self._is_first_part(keys[index], keys):
            return [index]
        stem, parts = keys[index][:-1], [index]
        while f"{stem}{len(parts) + 1}" in keys:
            parts.append(keys.index(f"{stem}{len(parts) + 1}"))
        return parts

    def find(self, header: Sequence[str], place: str) -> int | None:
        if not (found := self.matches(header)):
            if self.required:
                raise self.missing(header, place)
            return None
        refuse_twins(header, found, place)
        first, *others = (header[index] for index in found)
        if others and self.required and plain_name(first) != self.role:
            logger.warning("%s: the %s is read from %r, not from %r.%s", place, self.role, first, others[0], self.hint)
        return found[0]

    def missing(self, header: Sequence[str], place: str) -> InputError:
        shown = [cell[:40] for cell in header[:60]]
        names = ", ".join(self.names[:12])
        return InputError(f"{place}: no {self.role} column. Looked for {names} among {shown}.{self.hint}")

    @property
    def hint(self) -> str:
        return f" Name the column with {self.option}." if self.option else ""

    @cached_property
    def _ranks(self) -> dict[str, int]:
        keys = dict.fromkeys(filter(None, map(plain_name, self.names)))
        return {key: rank for rank, key in enumerate(keys)}

    def _is_first_part(self, key: str, keys: Sequence[str]) -> bool:
        stem = key.rstrip(digits)
        return key == f"{stem}1" and key not in self._ranks and stem in self._ranks and f"{stem}2" in keys


TEXT = Column(
    "text",
    ("text", "body", "content", "narrative", "description", "report", "article", "summary", "narr"),
    "--text-column",
    in_parts=True,
)
ID = Column("id", ("id", "document_id", "doc_id", "report_id"), "--id-column", required=False)


def refuse_twins(header: Sequence[str], found: Sequence[int], place: str) -> None:
    if len(found) > 1 and plain_name(header[found[0]]) == plain_name(header[found[1]]):
        raise InputError(f"{place}: two columns are named {header[found[0]]!r}. Rename one.")


def document_fields(
    record: Mapping[str, Any], place: str, text_column: str | None, id_column: str | None
) -> dict[str, Any]:
    """The id and text of a record whose fields are not ours."""
    names = list(record)
    columns = (ID.named(id_column), TEXT.named(text_column))
    return {
        column.role: record[names[index]] for column in columns if (index := column.find(names, place)) is not None
    }
