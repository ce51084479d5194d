"""Documents from files, folders and standard input."""

import logging
import shutil
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any

from ..errors import InputError
from ..io.json_records import parse_json_records
from ..io.paths import Paths, each_path
from ..io.skipping import may_skip, skip
from ..io.text import check_decoded, check_text_size, open_text, read_text
from .documents import Document, cuts_words, validate_document
from .folders import input_files
from .formats.annotations import Notes, log_notes
from .formats.brat import CONFIGURATION_FILES, brat_pair, read_brat
from .formats.cat import read_cat
from .formats.columns import TEXT, Column
from .formats.delimited import DelimitedTable, looks_delimited
from .formats.doccano import is_doccano, read_doccano, refuse_spans_alone
from .formats.document_table import read_document_table
from .formats.json_documents import as_document, wrapped_records
from .formats.label_studio import is_task, read_task
from .formats.maven_ere import is_maven, read_maven
from .formats.parquet import read_parquet
from .formats.pdf import read_pdf
from .formats.safe_xml import local_name, read_xml
from .formats.tables import TABLE_SUFFIXES, open_table
from .formats.text_columns import TextColumns, text_columns
from .formats.timeml import read_timeml
from .formats.web_page import read_web_page
from .formats.word import read_word
from .limits import DOCUMENT_FIELDS

logger = logging.getLogger(__name__)

TEXT_SUFFIXES = (".txt", ".text", ".md", ".markdown")
JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
XML_SUFFIXES = (".tml", ".xml")
_TEXT_READERS = {".docx": read_word, ".html": read_web_page, ".htm": read_web_page}
DOCUMENT_SUFFIXES = (*TEXT_SUFFIXES, ".pdf", *_TEXT_READERS, *JSON_SUFFIXES, *TABLE_SUFFIXES, ".ann", *XML_SUFFIXES)
_ANNOTATION_FIELDS = frozenset({"events", "relations", "sentences", "pairs"})


def read_documents(
    paths: Paths,
    labelled: bool = False,
    text_column: TextColumns = None,
    id_column: str | None = None,
    sheet: str | None = None,
) -> Iterator[Document]:
    """Read documents lazily, from any format in `docs/files.md`. `"-"` stands for standard input.

    Args:
        paths: Files and folders.
        labelled: Refuse documents without `events` and `relations`.
        text_column: The column or JSON field that holds the text, if it has none of the usual names, or a list of
            several to join. A table's other columns become the documents' fields.
        id_column: The same for the documents' names.
        sheet: A workbook's sheet, by name or number. By default the first that has the text's column.
    """
    reader = _Reader(labelled, text_columns(text_column), id_column, sheet)
    for path in each_path(paths):
        # Scores and models must not rest on part of the data.
        reader.goes_on = may_skip() and not labelled and Path(path).is_dir()
        for _, document in reader.documents([path]):
            if not isinstance(document, InputError):
                yield document
            elif reader.goes_on:
                skip(document)
            else:
                raise document


def scan_documents(
    paths: Paths, text_column: TextColumns = None, id_column: str | None = None, sheet: str | None = None
) -> Iterator[tuple[str, Document | InputError]]:
    """Like `read_documents`, with each document's place. A bad record or file gives its error, and reading goes on."""
    return _Reader(False, text_columns(text_column), id_column, sheet, goes_on=True).documents(paths)


@dataclass
class _Reader:
    """Turns each format into records of our own, each with its place for messages. A record may be an error."""

    labelled: bool
    texts: Sequence[Column]
    id_column: str | None
    sheet: str | None
    goes_on: bool = False
    notes: Notes = field(default_factory=Notes)
    first_cut: str = ""
    # A folder, or a shell's `*`, names both files of a brat pair.
    brat_texts: set[Path] = field(default_factory=set)

    def documents(self, paths: Paths) -> Iterator[tuple[str, Document | InputError]]:
        limits = {name: limit.value for name, limit in DOCUMENT_FIELDS.items()}
        for path in each_path(paths):
            name = "stdin" if path == "-" else str(path)
            records = self.stream(sys.stdin.buffer, name) if path == "-" else self.path(Path(path))
            for place, record in self._guarded(records, name):
                # A text without annotations has nothing to check, and checking costs more than reading it.
                if not self.labelled and _is_bare_text(record, limits["text"]):
                    yield place, {"id": place, **record}
                else:
                    yield place, self._checked(record, place)
            log_notes(self.notes, name)
            self.notes.clear()
            self.first_cut = ""

    def _checked(self, record: Any, place: str) -> Document | InputError:
        if isinstance(record, InputError):
            return record
        try:
            document = {"id": place, **validate_document(record, place, self.labelled)}
        except InputError as error:
            return error
        if cuts_words(document):
            self.first_cut = self.first_cut or place
            self.notes[
                f"documents whose events cut words (offsets must count characters), such as {self.first_cut}"
            ] += 1
        return document

    def _guarded(self, records: Iterator[tuple[str, Any]], name: str) -> Iterator[tuple[str, Any]]:
        """When going on, an error that ends the reading of a file becomes its last record."""
        extent = "Nothing was read from it."
        try:
            for record in records:
                extent = "The rest of it was not read."
                yield record
        except (InputError, OSError) as error:
            if not self.goes_on:
                raise
            cause = f"{name}: {error.strerror or error}." if isinstance(error, OSError) else error
            yield name, InputError(f"{cause} {extent}")

    def path(self, path: Path) -> Iterator[tuple[str, Any]]:
        for file in input_files(path, DOCUMENT_SUFFIXES, self.labelled):
            yield from self._guarded(self.file(file), str(file))

    def file(self, file: Path) -> Iterator[tuple[str, Any]]:
        suffix = file.suffix.lower()
        if file.is_file() and not file.stat().st_size and suffix != ".ann":
            logger.warning("%s is empty.", file)
        if pair := brat_pair(file):
            if pair[0].absolute() not in self.brat_texts:
                self.brat_texts.add(pair[0].absolute())
                yield str(pair[0]), read_brat(*pair, self.notes)
        elif suffix in TEXT_SUFFIXES:
            yield from self._text(file)
        elif suffix == ".pdf":
            yield str(file), read_pdf(file, self.notes)
        elif suffix in _TEXT_READERS:
            content = _TEXT_READERS[suffix](file)
            self.notes["files without text, read as empty documents"] += not content
            yield str(file), {"text": content}
        elif suffix in JSON_SUFFIXES:
            with file.open("rb") as stream, open_text(stream, str(file)) as text:
                yield from self.json(text, str(file))
        elif suffix == ".parquet":
            yield from read_parquet(file, self.notes, self.texts, self.id_column)
        elif suffix in TABLE_SUFFIXES:
            table = open_table(file, self.sheet, lambda table: table.has(self.texts))
            yield from read_document_table(table, self.notes, self.texts, self.id_column)
        elif suffix in XML_SUFFIXES:
            yield str(file), self._xml(file)
        elif not suffix:
            with file.open("rb") as stream:
                yield from self.stream(stream, str(file))
        elif file.name not in CONFIGURATION_FILES:
            known = ", ".join(DOCUMENT_SUFFIXES)
            raise InputError(f"{file}: cannot read {file.suffix} files. The known kinds are {known}.")

    def _text(self, file: Path) -> Iterator[tuple[str, Any]]:
        """Databases and spreadsheets save tables as .txt too."""
        if file.suffix.lower() == ".txt" and file.is_file() and looks_delimited(file):
            table = DelimitedTable(file)
            if table.has(self.texts):
                return read_document_table(table, self.notes, self.texts, self.id_column)
            self.notes["text files that look like tables, each read as one text (see --text-column)"] += 1
        return iter([(str(file), {"text": read_text(file)})])

    def stream(self, stream: IO[bytes], name: str) -> Iterator[tuple[str, Any]]:
        """Records from a stream that has no suffix to go by."""
        # Finding the encoding takes a pass of its own, and a pipe cannot be rewound.
        with TemporaryFile() as copy:
            shutil.copyfileobj(stream, copy)
            size = copy.tell()
            copy.seek(0)
            with open_text(copy, name) as text:
                start = "".join(text.read(4096).split())
                text.seek(0)
                if start.startswith(('{"', '[{"')) or start == "[]":
                    yield from self.json(text, name)
                else:
                    check_text_size(size, name)
                    yield name, {"text": check_decoded(text.read(), name)}

    def json(self, text: IO[str], name: str) -> Iterator[tuple[str, Any]]:
        for outer_place, outer in parse_json_records(text, name, self.goes_on):
            records = [(outer_place, outer)]
            if isinstance(outer, dict) and (wrapped := wrapped_records(outer, self.texts)):
                key, items = wrapped
                records = [(f"{outer_place}, {key} {number}", item) for number, item in enumerate(items, 1)]
            for place, record in records:
                try:
                    if isinstance(record, dict) and (record := self._converted(record, place)) is None:
                        continue
                except InputError as error:
                    record = error
                yield place, record

    def _converted(self, record: dict[str, Any], place: str) -> Document | None:
        text_column = None if self.texts[0] is TEXT else self.texts[0].names[0]
        if is_task(record) and text_column not in record:
            return read_task(record, place, self.notes, self.labelled, text_column, self.id_column)
        if is_maven(record):
            return read_maven(record, place, self.notes)
        if text_column or self.id_column or "text" not in record:
            record = as_document(record, place, self.notes, self.texts, self.id_column)
        if is_doccano(record, self.labelled):
            return read_doccano(record, place, self.notes)
        if self.labelled:
            refuse_spans_alone(record, place)
        return record

    def _xml(self, file: Path) -> Document:
        root = read_xml(file)
        if local_name(root) == "TimeML":
            return read_timeml(root, str(file), self.notes)
        if root.find("token") is not None:
            return read_cat(root, str(file), self.notes)
        raise InputError(f"{file} is neither TimeML nor CAT XML: it starts with <{local_name(root)}>.")


def _is_bare_text(record: Any, longest: int) -> bool:
    return (
        isinstance(record, dict)
        and isinstance(record.get("text"), str)
        and len(record["text"]) <= longest
        and _ANNOTATION_FIELDS.isdisjoint(record)
        and None not in record.values()
    )
