"""Documents from files, folders and standard input."""

import logging
import shutil
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any

from ..errors import InputError
from .documents import Document, validate_document
from .files import Paths, each_path, find_files, is_readme, open_text, parse_json_records, read_json_records, read_text
from .formats.annotations import Notes, log_notes
from .formats.brat import CONFIGURATION_FILES, brat_pair, read_brat
from .formats.cat import read_cat
from .formats.columns import ID, TEXT
from .formats.document_table import read_document_table
from .formats.label_studio import is_task, read_task
from .formats.maven_ere import is_maven, read_maven
from .formats.parquet import read_parquet
from .formats.safe_xml import local_name, read_xml
from .formats.table import TABLE_SUFFIXES
from .formats.timeml import read_timeml

logger = logging.getLogger(__name__)

TEXT_SUFFIXES = (".txt", ".text", ".md", ".markdown")
JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
XML_SUFFIXES = (".tml", ".xml")
DOCUMENT_SUFFIXES = (*TEXT_SUFFIXES, *JSON_SUFFIXES, *TABLE_SUFFIXES, ".parquet", ".ann", *XML_SUFFIXES)


def read_documents(
    paths: Paths, labelled: bool = False, text_column: str | None = None, id_column: str | None = None
) -> Iterator[Document]:
    """Read documents lazily, from any format in `docs/files.md`. `"-"` stands for standard input.

    Args:
        paths: Files and folders.
        labelled: Refuse documents without `events` and `relations`.
        text_column: The column or JSON field that holds the text, if it has none of the usual names.
        id_column: The same for the documents' names.
    """
    reader = _Reader(labelled, text_column, id_column)
    for path in each_path(paths):
        records = reader.json(_text_or_json(sys.stdin.buffer, "stdin")) if path == "-" else reader.path(Path(path))
        for place, record in records:
            yield {"id": place, **validate_document(record, place, labelled)}
        log_notes(reader.notes, "stdin" if path == "-" else path)
        reader.notes.clear()


@dataclass
class _Reader:
    """Turns each format into records of our own, each with its place for messages."""

    labelled: bool
    text_column: str | None
    id_column: str | None
    notes: Notes = field(default_factory=Notes)
    # A folder, or a shell's `*`, names both files of a brat pair.
    brat_texts: set[Path] = field(default_factory=set)

    def path(self, path: Path) -> Iterator[tuple[str, Any]]:
        for file in find_files([path], DOCUMENT_SUFFIXES):
            if self.labelled and file != path and is_readme(file) and not brat_pair(file):
                self.notes["README files left out"] += 1
            else:
                yield from self.file(file)

    def file(self, file: Path) -> Iterator[tuple[str, Any]]:
        suffix = file.suffix.lower()
        if file.is_file() and not file.stat().st_size and suffix != ".ann":
            logger.warning("%s is empty.", file)
        if pair := brat_pair(file):
            if pair[0].absolute() not in self.brat_texts:
                self.brat_texts.add(pair[0].absolute())
                yield str(pair[0]), read_brat(*pair, self.notes)
        elif suffix in TEXT_SUFFIXES:
            yield str(file), {"text": read_text(file)}
        elif suffix in JSON_SUFFIXES:
            yield from self.json(read_json_records(file))
        elif suffix in TABLE_SUFFIXES:
            yield from read_document_table(file, self.notes, self.text_column, self.id_column)
        elif suffix == ".parquet":
            yield from read_parquet(file, self.notes, self.text_column, self.id_column)
        elif suffix in XML_SUFFIXES:
            yield str(file), self._xml(file)
        elif not suffix:
            with file.open("rb") as stream:
                yield from self.json(_text_or_json(stream, str(file)), str(file))
        elif file.name not in CONFIGURATION_FILES:
            known = ", ".join(DOCUMENT_SUFFIXES)
            raise InputError(f"{file}: cannot read {file.suffix} files. The known kinds are {known}.")

    def json(self, records: Iterator[tuple[str, Any]], whole: str = "stdin") -> Iterator[tuple[str, Any]]:
        """A record whose place is the `whole` stream is plain text, which has no columns to name."""
        for place, record in records:
            if not isinstance(record, Mapping) or place == whole:
                yield place, record
            elif is_task(record) and self.text_column not in record:
                if task := read_task(record, place, self.notes, self.labelled, self.text_column, self.id_column):
                    yield place, task
            elif is_maven(record):
                yield place, read_maven(record, place, self.notes)
            else:
                yield place, self._renamed(dict(record), place)

    def _renamed(self, record: dict[str, Any], place: str) -> dict[str, Any]:
        names = list(record)
        chosen = {
            column.role: names[index]
            for column, name in ((TEXT, self.text_column), (ID, self.id_column))
            if name is not None and (index := column.named(name).find(names, place)) is not None
        }
        others = {name: value for name, value in record.items() if name not in chosen.values()}
        return others | {role: record[name] for role, name in chosen.items()}

    def _xml(self, file: Path) -> Document:
        root = read_xml(file)
        if local_name(root) == "TimeML":
            return read_timeml(root, str(file), self.notes)
        if root.find("token") is not None:
            return read_cat(root, str(file), self.notes)
        raise InputError(f"{file} is neither TimeML nor CAT XML: it starts with <{local_name(root)}>.")


def _text_or_json(stream: IO[bytes], place: str) -> Iterator[tuple[str, Any]]:
    """Records from a stream that has no suffix to go by."""
    # Finding the encoding takes a pass of its own, and a pipe cannot be rewound.
    with TemporaryFile() as copy:
        shutil.copyfileobj(stream, copy)
        copy.seek(0)
        with open_text(copy, place) as lines:
            start = "".join(lines.read(4096).split())
            lines.seek(0)
            if start.startswith(('{"', '[{"')) or start == "[]":
                yield from parse_json_records(lines, place)
            else:
                yield place, {"text": lines.read()}
