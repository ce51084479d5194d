"""Parquet with a text column, or with whole Document records."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ...errors import InputError
from ...io.limits import RECORD_SIZE
from ..documents import Document
from ..limits import DOCUMENT_FIELDS
from .annotations import Notes
from .columns import ID, TEXT

_LIST_FIELDS = ("events", "relations", "sentences", "pairs")
_MOST_BATCH_ROWS = 256


def read_parquet(
    path: Path, notes: Notes, text_column: str | None, id_column: str | None
) -> Iterator[tuple[str, Document]]:
    # Imported here, because most runs read no Parquet.
    import pyarrow
    import pyarrow.parquet

    try:
        with pyarrow.parquet.ParquetFile(path) as file:
            schema = file.schema_arrow
            # A flat column such as a count of "events" is the user's own, not ours.
            fields = {
                name: name
                for name, kind in zip(schema.names, schema.types, strict=True)
                if name in _LIST_FIELDS and (pyarrow.types.is_nested(kind) or pyarrow.types.is_null(kind))
            }
            if "events" in fields:
                fields |= {field.name: field.name for field in schema if _is_same_or_root(field)}
            for column in (ID.named(id_column), TEXT.named(text_column)):
                if (index := column.find(schema.names, str(path))) is not None:
                    fields[column.role] = schema.names[index]
            batches = file.iter_batches(_batch_rows(file.metadata, path), columns=list(set(fields.values())))
            rows = (row for batch in batches for row in zip(*(batch[name] for name in fields.values()), strict=True))
            for number, row in enumerate(rows, 1):
                cells = dict(zip(fields, row, strict=True))
                for field, cell in cells.items():
                    # As Python objects, a list takes many times the room.
                    if field in DOCUMENT_FIELDS and isinstance(cell, pyarrow.ListScalar) and cell.is_valid:
                        DOCUMENT_FIELDS[field].check(len(cell), f"{path}, row {number}")
                document = {field: cell.as_py() for field, cell in cells.items()}
                if document["text"] is None and document.get("events"):
                    raise InputError(
                        f"{path}, row {number} has events but no text. If it is an export of the corpus incidents, "
                        "name the corpus instead, or export it with --with-text."
                    )
                if document["text"] is None:
                    notes["rows without text, read as empty documents"] += 1
                    document["text"] = ""
                if document.get("id") is not None:
                    document["id"] = str(document["id"])
                yield f"{path}, row {number}", document
    except InputError:
        raise
    # Python's own errors come from two columns of one name, or a cell that Python has no value for.
    except (pyarrow.ArrowException, OSError, ValueError, KeyError, OverflowError) as error:
        raise InputError(f"{path}: cannot be read as Parquet: {error}") from None


def _is_same_or_root(field: Any) -> bool:
    from pyarrow import types

    if field.name == "same":
        return types.is_nested(field.type)
    # pandas stores whole numbers as floats once one is missing.
    return field.name == "root" and any(
        test(field.type) for test in (types.is_integer, types.is_floating, types.is_null)
    )


def _batch_rows(metadata: Any, path: Path) -> int:
    """How many rows to unpack at once, by the sizes in the footer. A small file can unpack to any size."""
    first, largest = 1, 1
    # Whole groups only: pyarrow aborts the process when it is asked about a column whose entry is damaged.
    for group in map(metadata.row_group, range(metadata.num_row_groups)):
        place = f"{path}, rows {first} to {first + group.num_rows - 1}"
        RECORD_SIZE.check(group.total_byte_size // max(1, group.num_rows), place, "bytes in the average row")
        first, largest = first + group.num_rows, max(largest, group.total_byte_size)
    # A repeated text is stored once, so each row may be as large as its whole group.
    return max(1, min(_MOST_BATCH_ROWS, RECORD_SIZE.value // largest))
