"""From a user's texts and saved links to documents that all have links."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

from tqdm.auto import tqdm

from ..data.documents import Document, validate_document
from ..errors import InputError
from ..models.bundled import pretrained

if TYPE_CHECKING:
    from ..pipelines import EventCausalityPipeline

Pipe: TypeAlias = "EventCausalityPipeline | Callable[[], EventCausalityPipeline] | None"


def checked_documents(documents: Iterable[Any], noun: str = "document") -> list[Document]:
    """Valid copies, each with an id."""
    if isinstance(documents, str | Mapping) or not isinstance(documents, Iterable):
        raise InputError(
            f"Expected a list of texts or documents, got {type(documents).__name__}. Use read_documents for files."
        )
    records = ({"text": item} if isinstance(item, str) else item for item in documents)
    return [{"id": f"{noun} {n}", **validate_document(record, f"{noun} {n}")} for n, record in enumerate(records)]


def add_links(documents: Sequence[Document], pipe: Pipe, threshold: float | None, language: str | None) -> str:
    """Read the documents that have no `relations`, and drop the links below `threshold`. Returns the language."""
    if threshold is not None and not 0 <= threshold <= 1:
        raise InputError(f"threshold must be a number from 0 to 1, got {threshold!r}.")
    unread = [document for document in documents if "relations" not in document]
    if unread:
        loaded = _loaded(pipe)
        language = language or loaded.language
        lowest: dict[str, Any] = {} if threshold is None else {"threshold": threshold}
        results = loaded(iter(unread), language=language, **lowest)
        for document, result in zip(unread, tqdm(results, "Reading", len(unread), unit="doc"), strict=True):
            document.update(result)
    for document in documents:
        document.setdefault("events", [])
        document["relations"] = [link for link in document["relations"] if link.get("score", 1) >= (threshold or 0)]
    return language or "en"


def _loaded(pipe: Pipe) -> "EventCausalityPipeline":
    # Imported late, because saved links need no torch.
    from transformers import pipeline

    from ..pipelines import EventCausalityPipeline

    if isinstance(pipe, EventCausalityPipeline):
        return pipe
    return pipe() if pipe else pipeline("event-causality", model=pretrained("causality-en"))
