"""Finding a column by the name that the user gave, or by its usual names."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from ...errors import InputError
from .labels import plain_name

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Column:
    """A column's purpose and its names, the likeliest first. `option` is how a user gives another name."""

    role: str
    names: tuple[str, ...]
    option: str | None = None
    required: bool = True

    def named(self, name: str | None) -> "Column":
        return self if name is None else replace(self, names=(name,), required=True)

    def matches(self, header: Sequence[str]) -> list[int]:
        plain = [plain_name(cell) for cell in header]
        found = [
            index
            for name, plain_wanted in zip(self.names, map(plain_name, self.names), strict=True)
            for index, cell in enumerate(header)
            if cell == name or plain[index] and plain[index] == plain_wanted
        ]
        # A name that the user spelled out tells "Text" from "text".
        return [index for index in found if (header[index],) == self.names] or list(dict.fromkeys(found))

    def find(self, header: Sequence[str], place: str) -> int | None:
        if not (found := self.matches(header)):
            if self.required:
                raise self.missing(header, place)
            return None
        first, *others = (header[index] for index in found)
        if others and plain_name(others[0]) == plain_name(first):
            raise InputError(f"{place}: two columns are named {first!r}. Rename one.")
        if others and self.required and plain_name(first) != self.role:
            logger.warning(
                "%s: the %s is read from %r, not from %r.%s", place, self.role, first, others[0], self._hint
            )
        return found[0]

    def missing(self, header: Sequence[str], place: str) -> InputError:
        shown = [cell[:40] for cell in header[:30]]
        return InputError(
            f"{place}: no {self.role} column. Looked for {', '.join(self.names)} among {shown}.{self._hint}"
        )

    @property
    def _hint(self) -> str:
        return f" Name the column with {self.option}." if self.option else ""


TEXT = Column("text", ("text", "body", "content", "narrative", "description", "report", "article"), "--text-column")
ID = Column("id", ("id", "document_id", "doc_id", "report_id"), "--id-column", required=False)


def document_fields(
    record: Mapping[str, Any], place: str, text_column: str | None, id_column: str | None
) -> dict[str, Any]:
    """The id and text of a record whose fields are not ours."""
    names = list(record)
    columns = (ID.named(id_column), TEXT.named(text_column))
    return {
        column.role: record[names[index]] for column in columns if (index := column.find(names, place)) is not None
    }
