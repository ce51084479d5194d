"""Labelled documents and event graphs by the name of a corpus, a file or a folder."""

import logging
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Any

import networkx as nx

from ..errors import InputError
from .document_files import read_documents
from .documents import Document, validate_document
from .graph_files import read_graphs
from .graphs import as_graph

logger = logging.getLogger(__name__)


def load_labelled(
    source: str, split: str, protocol: str | None = None, fold: int = 0, data_dir: str | None = None
) -> list[Document]:
    """All documents of a file or folder, or one split of a corpus."""
    from .corpora import CORPORA

    if _names_corpus(source, CORPORA):
        return [validate_document(record) for record in _split(source, split, protocol, fold, data_dir)]
    if not (documents := list(read_documents([source], labelled=True))):
        raise InputError(f"{source} holds no documents.")
    return documents


def load_graphs(source: str, split: str, protocol: str | None = None, data_dir: str | None = None) -> list[nx.DiGraph]:
    """All event graphs of a file or folder, or one split of a corpus."""
    from .corpora import GRAPH_CORPORA

    if _names_corpus(source, GRAPH_CORPORA):
        return [as_graph(record, source) for record in _split(source, split, protocol, 0, data_dir)]
    if not (graphs := list(read_graphs([source]))):
        raise InputError(f"{source} holds no event graphs.")
    return graphs


def _names_corpus(source: str, corpora: Collection[str]) -> bool:
    if source in corpora and Path(source).exists():
        logger.warning("%s is read as the corpus. Write ./%s for the file or folder of that name.", source, source)
    if source not in corpora and source != "-" and not Path(source).exists():
        raise InputError(f"{source} is neither a file, a folder nor one of the corpora {list(corpora)}.")
    return source in corpora


def _split(name: str, split: str, protocol: str | None, fold: int, data_dir: str | None) -> Iterable[Any]:
    from .corpora import load_corpus

    splits = load_corpus(name, protocol, fold, data_dir)
    if split not in splits:
        raise InputError(f"{name} has no {split!r} split under this protocol. It has {list(splits)}.")
    return splits[split]
