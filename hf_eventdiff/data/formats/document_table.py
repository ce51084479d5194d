"""Tables with a document in each row."""

from collections.abc import Iterator, Sequence
from itertools import islice

from ...errors import InputError
from ..documents import Document
from ..fields import RESERVED_FIELDS, free_names
from .annotations import Notes
from .columns import ID, Column
from .table import Table
from .text_columns import are_numbered, cut_width, find_text, join_text

SAMPLE_ROWS = 200
NO_TEXT = "rows without text, read as empty documents"


def read_document_table(
    table: Table, notes: Notes, text_columns: Sequence[Column], id_column: str | None
) -> Iterator[tuple[str, Document | InputError]]:
    """Each row's text and id, and its other cells as fields."""
    if table.is_empty():
        return
    body = table.body([*text_columns, ID.named(id_column)])
    header = body.header
    texts = find_text(header, text_columns, list(islice(body.rows, SAMPLE_ROWS)), table.name, notes)
    id_index = ID.named(id_column).find(header, table.name)
    others = [
        index
        for index, name in enumerate(header)
        if index not in texts and index != id_index and (name or any(row[index].strip() for row in body.rows))
    ]
    names = free_names([" ".join(header[index].split()) or f"column_{index + 1}" for index in others], RESERVED_FIELDS)
    fields = list(zip(names, others, strict=True))
    numbered = are_numbered([header[index] for index in texts])
    width = cut_width([row[index] for index in texts] for row in body.rows) if len(texts) > 1 else None

    for number, row in zip(body.numbers, body.rows, strict=True):
        place = table.place(number)
        if number in body.faults:
            yield place, body.faults[number]
            continue
        if table.is_merged(number, texts[0]) and all(table.is_merged(number, index) for index in texts):
            notes["rows left out because their text is merged with the row above"] += 1
            continue
        text = row[texts[0]] if len(texts) == 1 else join_text([row[index] for index in texts], numbered, width)
        if not text or text.isspace():
            notes[NO_TEXT] += 1
        document = {"id": place if id_index is None else row[id_index].strip() or place, "text": text}
        for name, index in fields:
            document[name] = row[index].strip()
        yield place, document
