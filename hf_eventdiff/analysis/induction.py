"""From event graphs to the schema that they share, in one call."""

import logging
import os
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

import networkx as nx

from ..data.graphs import GraphLike, as_graphs
from ..render.notebook import DrawnSchema
from ..schemas.consensus import SchemaSize
from ..schemas.procedures import check_bounds, is_event_log, kept_orders, procedure_schema

# Training is imported where it is used, so that the schema of a log does not wait for torch.
if TYPE_CHECKING:
    from ..training.schema_recipe import SchemaRecipe

logger = logging.getLogger(__name__)


def induce_schema(
    graphs: Iterable[GraphLike],
    validation: Iterable[GraphLike] | None = None,
    *,
    seed: int = 0,
    min_events: int | None = None,
    max_events: int | None = None,
    max_edges: int | None = None,
    model_dir: str | os.PathLike | None = None,
    **settings: Any,
) -> nx.DiGraph:
    """Train DEGM on event graphs, and return the schema that they share.

    The schema of an event log's cases is counted instead. DEGM is then trained only if `model_dir` or `settings` ask
    for it, and with `decoding` it chooses the steps, but never their order.

    Args:
        graphs: DiGraphs whose nodes have a `type`, or Event graph records.
        validation: Graphs that pick the checkpoint. With none, some of `graphs` are held out. A log's edges
            are checked against them.
        seed: The seed of training, sampling and search.
        min_events: The fewest events of the schema. Defaults to 10, or to `max_events` if that is lower. For a
            log, to its common steps.
        max_events: The most events of the schema. Defaults to 25, or for a log to 200.
        max_edges: The most edges of the schema. Defaults to 60, or for a log to all.
        model_dir: A folder to keep the model in, for `pipeline("event-schema", model=model_dir)`.
        settings: Other fields of `SchemaRecipe`, such as `max_steps`.

    Returns:
        A DAG. Its nodes have `type`, and its nodes and edges have `support`: the share of `graphs` that hold them.
        The edges of a log with times also have `median_wait`.
    """
    bounds = min_events, max_events, max_edges
    check_bounds(*bounds)
    asks_for_degm = bool(model_dir or settings.keys() - {"use_cpu"})
    with TemporaryDirectory() as scratch:
        if asks_for_degm:
            # Bad options are refused before any graph is read.
            induction_recipe(scratch, model_dir, seed=seed, **settings)
        graphs = as_graphs(graphs)
        validation = as_graphs([] if validation is None else validation, "validation graph")
        if not is_event_log(graphs):
            recipe = induction_recipe(scratch, model_dir, *bounds, seed=seed, **settings)
            schema = _train(recipe, graphs, validation)
            _report_cut(schema, graphs, SchemaSize(**recipe.size))
            return DrawnSchema(schema)

        def count(decoded_types: set[str]) -> nx.DiGraph:
            return procedure_schema(graphs, *bounds, decoded_types if "decoding" in settings else None)

        if asks_for_degm:
            logger.info("Training DEGM as asked. The order of a log's steps is counted, and does not depend on it.")
            most = max_events or max(SchemaSize.max_events, min_events or 0, *map(len, graphs))
            recipe = induction_recipe(scratch, model_dir, min_events, most, max_edges, seed=seed, **settings)
            schema = _train(recipe, graphs, validation, count=count)
        else:
            schema = procedure_schema(graphs, *bounds)
    if validation:
        logger.info("The validation cases keep an edge's order %d times out of %d.", *kept_orders(schema, validation))
    return DrawnSchema(schema)


def induction_recipe(
    scratch: str,
    model_dir: str | os.PathLike | None = None,
    min_events: int | None = None,
    max_events: int | None = None,
    max_edges: int | None = None,
    **settings: Any,
) -> "SchemaRecipe":
    """Check the options of `induce_schema`, before any work is done."""
    from ..training.loop import refuse_finished_run
    from ..training.schema_recipe import SchemaRecipe

    if model_dir:
        refuse_finished_run(Path(model_dir))
    max_events = SchemaSize.max_events if max_events is None else max_events
    max_edges = SchemaSize.max_edges if max_edges is None else max_edges
    fewest = min(SchemaSize.min_events, max_events) if min_events is None else min_events
    size = {"min_events": fewest, "max_events": max_events, "max_edges": max_edges}
    return SchemaRecipe.from_dict({"output_dir": model_dir or scratch, "size": size, **settings}, "schema options")


def _train(
    recipe: "SchemaRecipe", graphs: list[nx.DiGraph], validation: list[nx.DiGraph], **options: Any
) -> nx.DiGraph:
    from ..training.schema import run_schema_recipe

    return run_schema_recipe(recipe, graphs, validation, **options).schema


def _report_cut(schema: nx.DiGraph, graphs: list[nx.DiGraph], size: SchemaSize) -> None:
    counts = Counter(kind for graph in graphs for kind in {kind for _, kind in graph.nodes(data="type")})
    drawn = {kind for _, kind in schema.nodes(data="type")}
    missing = sum(2 * count > len(graphs) for kind, count in counts.items() if kind not in drawn)
    if missing and len(schema) >= size.max_events:
        logger.warning("Left out %d event types that most graphs have. Raise max_events to draw more.", missing)
