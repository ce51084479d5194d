"""Labelled documents by the name of a corpus, a file or a folder."""

import logging
from pathlib import Path

from ..errors import InputError
from .document_files import read_documents
from .documents import Document, validate_document

logger = logging.getLogger(__name__)


def load_labelled(
    source: str, split: str, protocol: str | None = None, fold: int = 0, data_dir: str | None = None
) -> list[Document]:
    """All documents of a file or folder, or one split of a corpus."""
    from .corpora import CORPORA, load_corpus

    if source in CORPORA and Path(source).exists():
        logger.warning("%s is read as the corpus. Write ./%s for the file or folder of that name.", source, source)
    if source not in CORPORA and (source == "-" or Path(source).exists()):
        documents = list(read_documents([source], labelled=True))
    elif source in CORPORA:
        splits = load_corpus(source, protocol, fold, data_dir)
        if split not in splits:
            raise InputError(f"{source} has no {split!r} split under this protocol. It has {list(splits)}.")
        documents = [validate_document(record) for record in splits[split]]
    else:
        raise InputError(f"{source} is neither a file, a folder nor one of the corpora {list(CORPORA)}.")
    if not documents:
        raise InputError(f"{source} holds no documents.")
    return documents
