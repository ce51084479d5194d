"""The two models joined: from a collection of documents to the schema that they share."""

import logging
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import networkx as nx
from tqdm.auto import tqdm
from transformers import pipeline

from ..data.documents import Document, validate_document
from ..errors import InputError
from ..models.bundled import pretrained
from ..pipelines import EventCausalityPipeline
from ..render import DrawnSchema
from ..schemas.selection import with_support
from .document_graphs import attach_evidence, event_graphs
from .event_types import DEFAULT_TYPE_DISTANCE, TypeList, type_events
from .induction import induce_schema, induction_recipe
from .trigger_vectors import Embedder, SentenceEmbedder

logger = logging.getLogger(__name__)


def schema_from_documents(
    documents: Iterable[str | Mapping[str, Any]],
    validation: Iterable[str | Mapping[str, Any]] | None = None,
    *,
    pipe: EventCausalityPipeline | Callable[[], EventCausalityPipeline] | None = None,
    threshold: float | None = None,
    types: TypeList | None = None,
    type_distance: float = DEFAULT_TYPE_DISTANCE,
    embedder: Embedder | str | None = None,
    language: str | None = None,
    **options: Any,
) -> nx.DiGraph:
    """Find each document's causal links, type and merge its events, and induce the schema of the resulting graphs.

    Args:
        documents: Strings or documents. One that has `relations`, such as saved pipeline output, is not read again.
        validation: Documents that pick DEGM's checkpoint. With none, some are held out.
        pipe: The causality pipeline, or a function that loads it if it is needed. Defaults to the bundled one.
        threshold: The lowest score of a link, saved ones too. Defaults to the pipeline's.
        types: Type names, or a mapping from each name to a description or to example words. With none, triggers are
            clustered.
        type_distance: How unlike the triggers of one cluster may be, from 0.
        embedder: The name of a sentence encoder for triggers, or a function from texts to vectors.
        language: The documents' language code. Defaults to the pipeline's, or else to English.
        options: The arguments of `induce_schema`.

    Returns:
        The schema. Its events and edges also have `evidence`, and its events their trigger `words`.
    """
    # Reading the documents may take hours, so everything that can fail at once does so first.
    induction_recipe("", **options)
    type_events([], types, distance=type_distance)
    embed = embedder if callable(embedder) else SentenceEmbedder(embedder)
    main, held = _checked(documents, "document"), _checked([] if validation is None else validation, "validation")
    everything = main + held
    if unread := [document for document in everything if "relations" not in document]:
        if not isinstance(pipe, EventCausalityPipeline):
            pipe = pipe() if pipe else pipeline("event-causality", model=pretrained("causality-en"))
        language = language or pipe.language
        lowest: dict[str, Any] = {} if threshold is None else {"threshold": threshold}
        results = pipe(iter(unread), language=language, **lowest)
        for document, result in zip(unread, tqdm(results, "Reading", len(unread), unit="doc"), strict=True):
            document.update(result)
    for document in everything:
        document.setdefault("events", [])
        document["relations"] = [link for link in document["relations"] if link.get("score", 1) >= (threshold or 0)]

    graphs = event_graphs(everything, language or "en", types=types, embedder=embed, distance=type_distance)
    graphs, held_graphs = graphs[: len(main)], graphs[len(main) :]
    if not any(graphs):
        raise InputError(
            f"None of the {len(main)} documents has a directed causal link between events of two different types, so "
            "there is no schema. A lower threshold finds more links."
        )
    if silent := sum(not graph for graph in graphs):
        logger.info("%d of the %d documents have no usable link.", silent, len(graphs))
    schema = induce_schema(filter(None, graphs), filter(None, held_graphs), **options)
    schema = DrawnSchema(with_support(schema, graphs))  # As a share of all documents, also those without a link.
    attach_evidence(schema, graphs)
    return schema


def _checked(documents: Iterable[Any], noun: str) -> list[Document]:
    if isinstance(documents, str | Mapping) or not isinstance(documents, Iterable):
        raise InputError(
            f"Expected a list of texts or documents, got {type(documents).__name__}. Use read_documents for files."
        )
    records = ({"text": item} if isinstance(item, str) else item for item in documents)
    return [{"id": f"{noun} {n}", **validate_document(record, f"{noun} {n}")} for n, record in enumerate(records)]
