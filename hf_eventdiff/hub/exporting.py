"""Corpora and users' files as Parquet with a card, which `datasets.load_dataset` opens without this package."""

import hashlib
import logging
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from ..data.corpora import ALL_CORPORA, CORPORA, Incidents, load_corpus
from ..data.corpora.base import DOCUMENT_FEATURES
from ..data.corpora.event_graphs import GRAPH_FEATURES
from ..data.document_files import read_documents
from ..data.graph_files import read_graphs
from ..data.graphs import to_record
from ..data.input_kind import input_kind
from ..errors import InputError
from ..io.paths import Paths, each_path
from ..io.writing import atomic_folder, write_text
from .dataset_cards import ExportedConfig, dataset_card
from .folders import refuse_to_replace
from .templating import CARD_NAME

logger = logging.getLogger(__name__)

EXPORTED_FILES = (re.escape(CARD_NAME), r"[\w-]+/\w+-[0-9a-f]{16}\.parquet")
_DOCUMENT_COLUMNS = ("text_column", "id_column")
_ARROW_ERRORS = (pa.ArrowException, UnicodeEncodeError, OverflowError)


def export_corpora(
    names: Sequence[str],
    folder: str | os.PathLike,
    protocol: str | None = None,
    fold: int = 0,
    data_dir: str | os.PathLike | None = None,
    overwrite: bool = False,
    with_text: bool = False,
) -> list[ExportedConfig]:
    """Write each corpus as a config of its own name. `load_corpus` describes the other arguments.

    Args:
        with_text: Also write the text that `incidents` fetches, which makes the folder unfit to publish.
    """
    if with_text and "incidents" not in names:
        raise InputError("--with-text is for the corpus incidents. The others always have their text.")
    refuse_to_replace(Path(folder), overwrite, EXPORTED_FILES)
    names, configs = list(dict.fromkeys(names)), []
    with atomic_folder(folder) as staging:
        for name in names:
            if name == "incidents" and not with_text:
                logger.warning("incidents is written without the reports' text. For your own use, pass --with-text.")
                splits = Incidents.without_fetched_text(protocol, fold)
            else:
                splits = load_corpus(name, protocol, fold, data_dir)
            protocols = ALL_CORPORA[name][0].protocols
            chosen = protocol or next(iter(protocols))
            described = f"{chosen}, fold {fold}" if protocols[chosen] > 1 else chosen
            configs.append(ExportedConfig(name, "documents" if name in CORPORA else "graphs", described))
            for split, dataset in splits.items():
                _write_split(staging, configs[-1], str(split), dataset.with_format("arrow")[:])
        write_text(staging / CARD_NAME, dataset_card(names, configs, with_text))
    return configs


def export_files(
    splits: Mapping[str, Paths], folder: str | os.PathLike, overwrite: bool = False, **columns: Any
) -> list[ExportedConfig]:
    """Write documents or event graphs as the config `default`. Fields of the user's own are kept.

    Args:
        splits: The files and folders of each split, such as `{"train": "a.jsonl", "test": ["b", "c"]}`.
        columns: The options of `read_documents` or `read_graphs`.
    """
    refuse_to_replace(Path(folder), overwrite, EXPORTED_FILES)
    kind = input_kind([path for paths in splits.values() for path in each_path(paths)], **columns)
    records = {split: _read(kind, paths, columns) for split, paths in splits.items()}
    # The splits of a config must have the same columns.
    schema = _common_schema(kind, (record for some in records.values() for record in some))
    config = ExportedConfig("default", kind)
    with atomic_folder(folder) as staging:
        for split, some in records.items():
            try:
                _write_split(staging, config, split, pa.Table.from_pylist(some, schema))
            except _ARROW_ERRORS as error:
                raise InputError(f"{_named(splits[split])} cannot be written as Parquet: {error}") from error
        write_text(staging / CARD_NAME, dataset_card([], [config]))
    return [config]


def _read(kind: str, paths: Paths, columns: Mapping[str, Any]) -> list[dict[str, Any]]:
    options = {name: value for name, value in columns.items() if (name in _DOCUMENT_COLUMNS) == (kind == "documents")}
    options["sheet"] = columns.get("sheet")
    found = read_documents(paths, **options) if kind == "documents" else map(to_record, read_graphs(paths, **options))
    if not (records := [{**record, "id": str(record["id"])} for record in found]):
        raise InputError(f"{_named(paths)} holds no {kind}, and a split cannot be empty.")
    return records


def _common_schema(kind: str, records: Iterable[dict[str, Any]]) -> pa.Schema:
    """The corpora's columns, widened by whatever else the records hold."""
    schema = (DOCUMENT_FEATURES if kind == "documents" else GRAPH_FEATURES).arrow_schema.remove_metadata()
    for record in records:
        for name, value in record.items():
            try:
                column = pa.schema([(name, pa.array([value]).type)])
                schema = pa.unify_schemas([schema, column], promote_options="permissive")
            except _ARROW_ERRORS as error:
                raise InputError(
                    f"The record {record['id']!r}: the field {name!r} cannot be stored in Parquet, where a column "
                    f"holds one kind of value: {error}"
                ) from error
    return schema


def _write_split(folder: Path, config: ExportedConfig, split: str, table: pa.Table) -> None:
    file = folder / config.name / f"{split}.parquet"
    file.parent.mkdir(exist_ok=True)
    pq.write_table(table, file)
    # datasets keys its cache on the files' names, and would go on giving the rows of an earlier export.
    with file.open("rb") as stream:
        digest = hashlib.file_digest(stream, "sha256").hexdigest()[:16]
    file = file.rename(file.with_stem(f"{split}-{digest}"))
    config.data_files.append({"split": split, "path": file.relative_to(folder).as_posix()})
    events, links = (
        pc.sum(pc.list_value_length(table[column]), min_count=0).as_py()
        for column in ("events", "relations" if config.kind == "documents" else "edges")
    )
    config.counts[split] = (table.num_rows, events, links)


def _named(paths: Paths) -> str:
    return ", ".join(map(str, each_path(paths)))
