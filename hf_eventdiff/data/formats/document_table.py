"""CSV and TSV with a document in each row."""

from collections.abc import Iterator
from pathlib import Path

from ...errors import InputError
from ..documents import Document
from .annotations import Notes
from .columns import ID, TEXT
from .table import Table


def read_document_table(
    path: Path, notes: Notes, text_column: str | None, id_column: str | None
) -> Iterator[tuple[str, Document | InputError]]:
    for place, cells in Table(path).scan([TEXT.named(text_column), ID.named(id_column)]):
        if isinstance(cells, InputError):
            yield place, cells
            continue
        notes["rows without text, read as empty documents"] += not cells["text"].strip()
        yield place, {"id": cells.get("id", "").strip() or None, "text": cells["text"]}
