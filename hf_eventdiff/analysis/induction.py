"""From event graphs to the schema that they share, in one call."""

import os
from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import networkx as nx

from ..data.graphs import GraphLike, as_graphs
from ..render.notebook import DrawnSchema
from ..schemas.consensus import SchemaSize
from ..training.loop import refuse_finished_run
from ..training.schema import run_schema_recipe
from ..training.schema_recipe import SchemaRecipe


def induce_schema(
    graphs: Iterable[GraphLike],
    validation: Iterable[GraphLike] | None = None,
    *,
    seed: int = 0,
    min_events: int | None = None,
    max_events: int = SchemaSize.max_events,
    max_edges: int = SchemaSize.max_edges,
    model_dir: str | os.PathLike | None = None,
    **settings: Any,
) -> nx.DiGraph:
    """Train DEGM on event graphs, and return the schema that they share.

    Args:
        graphs: DiGraphs whose nodes have a `type`, or Event graph records.
        validation: Graphs that pick the checkpoint. With none, some of `graphs` are held out.
        seed: The seed of training, sampling and search.
        min_events: The fewest events of the schema. Defaults to 10, or to `max_events` if that is lower.
        max_events: The most events of the schema.
        max_edges: The most edges of the schema.
        model_dir: A folder to keep the model in, for `pipeline("event-schema", model=model_dir)`.
        settings: Other fields of `SchemaRecipe`, such as `max_steps`.

    Returns:
        A DAG. Its nodes have `type`, and its nodes and edges have `support`: the share of `graphs` that hold them.
    """
    with TemporaryDirectory() as scratch:
        recipe = induction_recipe(scratch, model_dir, min_events, max_events, max_edges, seed=seed, **settings)
        checked = as_graphs(graphs), as_graphs([] if validation is None else validation, "validation graph")
        return DrawnSchema(run_schema_recipe(recipe, *checked).schema)


def induction_recipe(
    scratch: str,
    model_dir: str | os.PathLike | None = None,
    min_events: int | None = None,
    max_events: int = SchemaSize.max_events,
    max_edges: int = SchemaSize.max_edges,
    **settings: Any,
) -> SchemaRecipe:
    """Check the options of `induce_schema`, before any work is done."""
    if model_dir:
        refuse_finished_run(Path(model_dir))
    fewest = min(SchemaSize.min_events, max_events) if min_events is None else min_events
    size = {"min_events": fewest, "max_events": max_events, "max_edges": max_edges}
    return SchemaRecipe.from_dict({"output_dir": model_dir or scratch, "size": size, **settings}, "schema options")
