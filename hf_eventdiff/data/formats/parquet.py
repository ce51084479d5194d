"""Parquet with a text column, or with whole Document records."""

from collections.abc import Iterator
from pathlib import Path

from ...errors import InputError
from ..documents import Document
from .annotations import Notes
from .columns import ID, TEXT

_LIST_FIELDS = ("events", "relations", "sentences", "pairs")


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
            for column in (ID.named(id_column), TEXT.named(text_column)):
                if (index := column.find(schema.names, str(path))) is not None:
                    fields[column.role] = schema.names[index]
            batches = file.iter_batches(batch_size=256, columns=list(set(fields.values())))
            for number, row in enumerate((row for batch in batches for row in batch.to_pylist()), 1):
                document = {field: row[name] for field, name in fields.items()}
                if document["text"] is None:
                    notes["rows without text, read as empty documents"] += 1
                    document["text"] = ""
                if document.get("id") is not None:
                    document["id"] = str(document["id"])
                yield f"{path}, row {number}", document
    except (pyarrow.ArrowException, OSError, UnicodeDecodeError) as error:
        raise InputError(f"{path}: cannot be read as Parquet: {error}") from None
