"""The two models joined: from a collection of documents to the schema that they share."""

import logging
from collections.abc import Iterable, Mapping
from typing import Any

import networkx as nx

from ..errors import InputError
from ..render import DrawnSchema
from ..schemas.consensus import SchemaSize
from ..schemas.selection import with_support
from .document_graphs import attach_evidence, event_graphs
from .event_types import DEFAULT_TYPE_DISTANCE, TypeList, check_typing
from .induction import induce_schema, induction_recipe
from .reading import Pipe, Reading, checked_documents
from .schema_links import with_common_links
from .trigger_vectors import Embedder, load_embedder

logger = logging.getLogger(__name__)


def schema_from_documents(
    documents: Iterable[str | Mapping[str, Any]],
    validation: Iterable[str | Mapping[str, Any]] | None = None,
    *,
    pipe: Pipe = None,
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
        pipe: The causality pipeline, or a function that loads it if it is needed. Defaults to a bundled one.
        threshold: The lowest score of a link, saved ones too. Defaults to the pipeline's.
        types: Type names, or a mapping from each name to a description or to example words. With none, events that
            mean the same are grouped and named.
        type_distance: How unlike the events of one group may be, from 0.
        embedder: The name of a sentence encoder, or a function from texts to vectors.
        language: The documents' language code, or `"mul"` for several. It picks the default pipeline and embedder.
            Defaults to the language of the model that reads or read each document.
        options: The arguments of `induce_schema`.

    Returns:
        The schema. Its events and edges also have `evidence`, and its events their trigger `words`.
    """
    # Reading the documents may take hours, so everything that can fail at once does so first.
    size = SchemaSize(**induction_recipe("", **options).size)
    check_typing(types, type_distance)
    main = checked_documents(documents)
    everything = main + checked_documents([] if validation is None else validation, "validation")
    reading = Reading(everything, pipe, threshold, language)
    embed = load_embedder(embedder, reading.english)
    reading.add_links()

    graphs = event_graphs(everything, reading.languages, types, embed, type_distance)
    graphs, held_graphs = graphs[: len(main)], graphs[len(main) :]
    if not any(graphs):
        raise InputError(
            f"None of the {len(main)} documents has a directed causal link between events of two different types, so "
            "there is no schema. A lower threshold finds more links."
        )
    if silent := sum(not graph for graph in graphs):
        logger.info("%d of the %d documents have no usable link.", silent, len(graphs))
    schema = induce_schema(filter(None, graphs), filter(None, held_graphs), **options)
    # Support is a share of all documents, also those without a link.
    schema = DrawnSchema(with_support(with_common_links(schema, graphs, size), graphs), unit="report")
    attach_evidence(schema, graphs)
    return schema
