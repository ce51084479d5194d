"""From a user's texts and saved links to documents that all have links."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

from tqdm.auto import tqdm

from ..data.documents import Document, validate_document
from ..errors import InputError
from ..models.bundled import pretrained
from .languages import default_model, is_english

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


class Reading:
    """Loads the pipeline if some documents have no `relations`. What follows in `add_links` may take hours.

    Attributes:
        languages: For each document, `language` if it is given, or else that of the model which reads or read it.
        english: Whether all of those are English.
    """

    def __init__(
        self, documents: Sequence[Document], pipe: Pipe, threshold: float | None, language: str | None
    ) -> None:
        if threshold is not None and not 0 <= threshold <= 1:
            raise InputError(f"threshold must be a number from 0 to 1, got {threshold!r}.")
        self.documents, self.threshold, self.language = documents, threshold, language
        self.unread = [document for document in documents if "relations" not in document]
        self.pipe = _loaded(pipe, language) if self.unread else None
        self.languages = [language or self._model_language(document) for document in documents]
        self.english = is_english(*set(self.languages))

    def add_links(self) -> None:
        """Read the documents that have no `relations`, and drop the links below the threshold."""
        if self.pipe is not None:
            lowest: dict[str, Any] = {} if self.threshold is None else {"threshold": self.threshold}
            results = self.pipe(iter(self.unread), language=self.language or self.pipe.language, **lowest)
            bar = tqdm(results, "Reading", len(self.unread), unit="doc")
            for document, result in zip(self.unread, bar, strict=True):
                document.update(result)
        for document in self.documents:
            document.setdefault("events", [])
            links = document["relations"]
            document["relations"] = [link for link in links if link.get("score", 1) >= (self.threshold or 0)]

    def _model_language(self, document: Document) -> str:
        if self.pipe is not None and "relations" not in document:
            return self.pipe.language
        return str(document.get("model_language") or "en")


def _loaded(pipe: Pipe, language: str | None) -> "EventCausalityPipeline":
    # Imported late, because saved links need no torch.
    from transformers import pipeline

    from ..pipelines import EventCausalityPipeline

    if isinstance(pipe, EventCausalityPipeline):
        return pipe
    return pipe() if pipe else pipeline("event-causality", model=pretrained(default_model(language)))
