"""Event type F1 and event sequence F1: how well a schema matches event graphs."""

from collections.abc import Sequence
from typing import Any

import networkx as nx
import numpy as np

from ..data.graphs import as_graph
from ..errors import InputError

SCORE_NAMES = ("type_f1", "sequence_2_f1", "sequence_3_f1")
TypePath = tuple[str, ...]
# The distinct paths of one, two and three events, by their types.
PathSets = tuple[set[TypePath], ...]


def type_paths(graph: nx.DiGraph) -> PathSets:
    types = dict(graph.nodes(data="type"))
    singles: set[TypePath] = {(kind,) for kind in types.values()}
    pairs: set[TypePath] = {(types[source], types[target]) for source, target in graph.edges}
    neighbourhoods = {
        (
            frozenset(map(types.__getitem__, graph.pred[node])),
            kind,
            frozenset(map(types.__getitem__, graph.succ[node])),
        )
        for node, kind in types.items()
    }
    return singles, pairs, {(a, b, c) for before, b, after in neighbourhoods for a in before for c in after}


def f1_table(schemas: Sequence[PathSets], references: Sequence[PathSets]) -> np.ndarray:
    """The three scores of each schema against each reference, shape `(schemas, references, 3)`. Empty sets score 0."""
    scores = [
        2 * len(ours & theirs) / max(1, len(ours) + len(theirs))
        for schema in schemas
        for reference in references
        for ours, theirs in zip(schema, reference, strict=True)
    ]
    return np.array(scores).reshape(len(schemas), len(references), len(SCORE_NAMES))


def score_schemas(predictions: Sequence[Any], references: Sequence[Any]) -> dict[str, float]:
    """The mean scores of each prediction against the reference in the same place."""
    if len(predictions) != len(references) or not references:
        raise InputError(f"Expected one schema for each reference, got {len(predictions)} for {len(references)}.")
    rows = [
        f1_table([type_paths(as_graph(ours, f"prediction {n}"))], [type_paths(as_graph(theirs, f"reference {n}"))])
        for n, (ours, theirs) in enumerate(zip(predictions, references, strict=True))
    ]
    return dict(zip(SCORE_NAMES, np.mean(rows, axis=(0, 1, 2)).tolist(), strict=True))


def score_schema(schema: Any, graphs: Sequence[Any]) -> dict[str, float]:
    """`type_f1`, `sequence_2_f1` and `sequence_3_f1` of one schema: each the mean over `graphs`, from 0 to 1."""
    return score_schemas([schema] * len(graphs), graphs)
