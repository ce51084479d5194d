"""The app's jobs, apart from Gradio: reading uploads, and results that can be shown and saved at any lowest weight."""

import logging
import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import networkx as nx
import numpy as np
from torch.nn.modules.module import register_module_forward_pre_hook

from ..analysis.trigger_vectors import Embedder
from ..data.document_files import read_documents
from ..data.documents import Document
from ..errors import InputError
from ..render import causes_html, document_html, schema_html, write_causes, write_documents, write_schema
from .app_corrections import Corrections

logger = logging.getLogger(__name__)

# The app has a slider of its own, which the downloads can follow.
_NO_SLIDER = "<style>.threshold { display: none; }</style>"
_APPS_WORDS = {
    "--text-column": "“Text column”",
    "--id-column": "“Id column”",
    "--case-column": "“Case column”",
    "--activity-column": "“Activity column”",
    "--time-column": "“Time column”",
    "--sheet": "“Sheet”",
    "Pass --day-first or --month-first": "Choose a “Date order”",
    "Too few graphs": "Too few linked reports",
    "most graphs have. Raise max_events to draw more.": "most reports have.",
}


class Stopped(Exception):
    """The user pressed Stop."""


@dataclass(frozen=True)
class Result:
    """What a job found.

    Attributes:
        at: The content without the links that show less than a given weight.
        weights: Those of all the links.
        corrections: The documents behind it, if a person can correct their links.
    """

    at: Callable[[float], Any]
    to_html: Callable[[Any], str]
    write: Callable[[Any, Path], None]
    weights: Sequence[float] = ()
    corrections: Corrections | None = None

    def page(self, content: Any) -> str:
        return self.to_html(content).replace("</head>", f"{_NO_SLIDER}</head>", 1)


def causes_result(causes: Mapping[str, Any]) -> Result:
    return Result(lambda _: causes, causes_html, write_causes)


def links_result(corrections: Corrections) -> Result:
    documents = corrections.documents

    def at(lowest: float) -> list[Document]:
        return [
            {**document, "relations": [link for link in document["relations"] if _passes(link.get("score"), lowest)]}
            for document in documents
        ]

    weights = [link["score"] for document in documents for link in document["relations"] if "score" in link]
    return Result(at, document_html, write_documents, weights, corrections)


def schema_result(schema: nx.DiGraph) -> Result:
    def at(lowest: float) -> nx.DiGraph:
        kept = schema.copy()
        kept.remove_edges_from([ends for *ends, share in schema.edges(data="support") if not _passes(share, lowest)])
        return kept

    return Result(at, schema_html, write_schema, [share for *_, share in schema.edges(data="support")])


def _passes(weight: float | None, lowest: float) -> bool:
    """A weight counts as it is shown, to two places."""
    return weight is None or round(weight, 2) >= round(lowest, 2)


def read_uploads(uploads: Sequence[str], **columns: Any) -> list[Document]:
    """The documents of uploaded files, each with its `file`, and without the empty ones, which would lower shares.

    Ids and messages have the files' own names, not Gradio's temporary paths.
    """
    documents, empty = [], []
    seen: Counter[str] = Counter()
    for path in map(Path, uploads):
        seen[path.name] += 1
        name = path.name if seen[path.name] == 1 else f"{path.name} ({seen[path.name]})"
        try:
            found = list(read_documents([path], **columns)) if path.stat().st_size else []
        except InputError as error:
            raise InputError(str(error).replace(str(path), name)) from None
        if not found:
            empty.append(name)
        for document in found:
            if isinstance(document["id"], str):
                document["id"] = document["id"].replace(str(path), name)
            if document["text"].strip():
                documents.append({**document, "file": document.get("file", name)})
            else:
                empty.append(str(document["id"]))
    if not documents:
        raise InputError("The uploads hold no text.")
    if empty:
        logger.warning(
            "Left out as empty: %s%s.", ", ".join(empty[:5]), f" and {len(empty) - 5} more" if empty[5:] else ""
        )
    return documents


def in_apps_words(message: str, paths: Sequence[str]) -> str:
    """A message for the command, with the app's controls for its flags, and file names for temporary paths."""
    for path in paths:
        message = message.replace(path, Path(path).name)
    return re.sub("|".join(map(re.escape, _APPS_WORDS)), lambda words: _APPS_WORDS[words[0]], message)


@contextmanager
def collected_warnings() -> Iterator[list[str]]:
    """What the package logs as a warning within the block. The user of a browser does not see the log."""
    messages: list[str] = []

    class Collector(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            messages.append(record.getMessage())

    package, handler = logging.getLogger("hf_eventdiff"), Collector(logging.WARNING)
    package.addHandler(handler)
    try:
        yield messages
    finally:
        package.removeHandler(handler)


@contextmanager
def stoppable(check: Callable[[], None]) -> Iterator[None]:
    """Call `check`, which may raise `Stopped`, before each step of any model, and at the end of the block."""
    with register_module_forward_pre_hook(lambda *_: check()):
        yield
    check()


def stoppable_embedder(embed: Embedder, check: Callable[[], None]) -> Embedder:
    def checked(texts: Sequence[str]) -> np.ndarray:
        check()
        return embed(texts)

    return checked
