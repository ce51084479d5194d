"""Parquet with a text column or whole Document records, and Parquet as a plain table."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ...errors import InputError
from ...io.limits import EXPANSION, FILE_SIZE, RECORD_SIZE
from ..documents import Document
from ..fields import RESERVED_FIELDS, free_names
from ..limits import DOCUMENT_FIELDS
from .annotations import Notes
from .columns import ID, Column
from .document_table import NO_TEXT
from .table import HeadRow, Row, Table
from .text_columns import are_numbered, find_text, join_text

_LIST_FIELDS = ("events", "relations", "sentences", "pairs", "pages")
_MOST_BATCH_ROWS = 1024


class ParquetTable(Table):
    """The flat columns, as text."""

    def __init__(self, path: Path) -> None:
        self._path = path
        with _opened(path) as file:
            self._names = [field.name for field in file.schema_arrow if not field.type.num_fields and _is_plain(field)]
        super().__init__(str(path), [HeadRow(0, self._names)])

    def _below(self, header: HeadRow) -> tuple[Sequence[int], Sequence[Row]]:
        rows: list[Row] = []
        with _opened(self._path) as file:
            size = 0
            for batch in file.iter_batches(_batch_rows(file.metadata, self._path), columns=self._names):
                size += batch.nbytes
                FILE_SIZE.check(size, self._path, "bytes once unpacked", at_least=True)
                columns = [batch[name].cast("string").fill_null("").to_pylist() for name in self._names]
                rows += map(list, zip(*columns, strict=True))
        return range(1, len(rows) + 1), rows


def read_parquet(
    path: Path, notes: Notes, text_columns: Sequence[Column], id_column: str | None
) -> Iterator[tuple[str, Document]]:
    with _opened(path) as file:
        schema, name = file.schema_arrow, str(path)
        names = [field.name for field in schema if _is_plain(field)]
        size = _batch_rows(file.metadata, path)
        candidates = [names[index] for column in text_columns for index in column.matches(names)]
        head = next(file.iter_batches(min(size, 200), columns=candidates), None) if candidates else None
        sample = [[row.get(name) for name in names] for row in head.to_pylist()] if head else []
        texts = [names[index] for index in find_text(names, text_columns, sample, name, notes)]
        numbered = are_numbered(texts)
        id_index = ID.named(id_column).find(names, name)
        ids = [] if id_index is None else [names[id_index]]
        ours = _record_fields(schema)
        others = [name for name in names if name not in (*texts, *ids, *ours)]
        fields = [*ours, *free_names(others, RESERVED_FIELDS)]

        first = 1
        for batch in file.iter_batches(size, columns=names):
            _check_lists(batch, ours, name, first)
            row_ids = batch[ids[0]].to_pylist() if ids else [None] * len(batch)
            pieces = zip(*(batch[name].to_pylist() for name in texts), strict=True)
            columns = [_values(batch[name]) for name in (*ours, *others)]
            for number, (row_id, parts, *cells) in enumerate(zip(row_ids, pieces, *columns, strict=True), first):
                # An empty row of a spreadsheet. With a single column, it may as well be a missing text.
                if cells and parts[0] is None and all(cell is None for cell in (row_id, *parts, *cells)):
                    continue
                place = f"{name}, row {number}"
                text = parts[0] if len(parts) == 1 else join_text([str(part or "") for part in parts], numbered)
                document = {"id": place if row_id is None else str(row_id), "text": "" if text is None else text}
                for field, cell in zip(fields, cells, strict=True):
                    if cell is not None or field in ours:
                        document[field] = cell
                if text is None and document.get("events"):
                    raise InputError(
                        f"{place} has events but no text. If it is an export of the corpus incidents, "
                        "name the corpus instead, or export it with --with-text."
                    )
                if text is None:
                    notes[NO_TEXT] += 1
                yield place, document
            first += len(batch)


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    # Imported here, because most runs read no Parquet.
    import pyarrow
    import pyarrow.parquet

    try:
        with pyarrow.parquet.ParquetFile(path) as file:
            yield file
    except InputError:
        raise
    # Python's own errors come from two columns of one name, or a cell that Python has no value for.
    except (pyarrow.ArrowException, OSError, ValueError, KeyError, OverflowError) as error:
        raise InputError(f"{path}: cannot be read as Parquet: {error}") from None


def _is_plain(field: Any) -> bool:
    """Whether a column is more than bytes, such as pictures, or the index that pandas adds."""
    return "binary" not in str(field.type) and not field.name.startswith("__index_level_")


def _record_fields(schema: Any) -> list[str]:
    """The columns that are a Document's fields. A flat one, such as a count of "events", is the user's own."""
    from pyarrow import types

    lists = [field.name for field in schema if types.is_nested(field.type) or types.is_null(field.type)]
    names = [name for name in _LIST_FIELDS if name in lists]
    if "events" in names:
        names += ["same"] if "same" in lists else []
        # pandas stores whole numbers as floats once one is missing.
        tests = (types.is_integer, types.is_floating, types.is_null)
        names += [field.name for field in schema if field.name == "root" and any(test(field.type) for test in tests)]
    return names


def _check_lists(batch: Any, names: Sequence[str], name: str, first: int) -> None:
    """As Python objects, a list takes many times the room."""
    for field in DOCUMENT_FIELDS.keys() & names:
        if hasattr(batch[field], "value_lengths"):
            for number, length in enumerate(batch[field].value_lengths().to_pylist(), first):
                DOCUMENT_FIELDS[field].check(length or 0, f"{name}, row {number}")


def _values(column: Any) -> list[Any]:
    """A column's values, as JSON can hold them."""
    from pyarrow import types

    values = column.to_pylist()
    if types.is_temporal(column.type) or types.is_decimal(column.type):
        return [None if value is None else str(value) for value in values]
    if types.is_floating(column.type):
        return [value if value is not None and math.isfinite(value) else None for value in values]
    return values


def _batch_rows(metadata: Any, path: Path) -> int:
    """How many rows to unpack at once, by the sizes in the footer. A small file can unpack to any size."""
    first, largest = 1, 1
    # Whole groups only: pyarrow aborts the process when it is asked about a column whose entry is damaged.
    for group in map(metadata.row_group, range(metadata.num_row_groups)):
        place = f"{path}, rows {first} to {first + group.num_rows - 1}"
        RECORD_SIZE.check(group.total_byte_size // max(1, group.num_rows), place, "bytes in the average row")
        first, largest = first + group.num_rows, max(largest, group.total_byte_size)
    # A repeated text is stored once, so each row may be as large as its whole group. The room grows with the file,
    # or large files would be read row by row.
    room = max(RECORD_SIZE.value, EXPANSION.value * path.stat().st_size)
    return max(1, min(_MOST_BATCH_ROWS, room // largest))
