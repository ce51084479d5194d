"""Hide events of IED graphs one at a time, and rank their types with DEGM and with counting baselines."""

import argparse
import random
from collections import defaultdict
from collections.abc import Hashable, Iterator
from pathlib import Path
from typing import Any

import networkx as nx
import numpy as np
from tqdm.auto import tqdm
from transformers import pipeline

from hf_eventdiff.cli.errors import plain_errors
from hf_eventdiff.io.writing import write_json
from hf_eventdiff.models.bundled import resolve_model
from hf_eventdiff.schemas.baselines import CountingCompleter
from hf_eventdiff.training.provenance import describe_environment
from hf_eventdiff.training.schema_recipe import SchemaRecipe

RECIPES = Path(__file__).parent
HIDDEN_PER_GRAPH = 20
BASELINES = ("type_frequency", "frequency_in_graph", "neighbour_bigram")


def questions(graph: nx.DiGraph, rng: random.Random) -> Iterator[tuple[str, Hashable, nx.DiGraph]]:
    """Each hidden event twice: `removed` with its edges, and left in place `untyped`."""
    linked = [node for node in graph if graph.degree[node]]
    for node in rng.sample(linked, min(HIDDEN_PER_GRAPH, len(linked))):
        removed, untyped = graph.copy(), graph.copy()
        removed.remove_node(node)
        untyped.nodes[node]["type"] = None
        yield from (("removed", node, removed), ("untyped", node, untyped))


def rank_of(kind: str, scores: dict[str, float]) -> float:
    """Ties count against the method, and a type that it does not know is never found."""
    return sum(score >= scores[kind] for score in scores.values()) if kind in scores else np.inf


def summarise(ranks: dict[str, list[list[float]]]) -> dict[str, Any]:
    """Scores over all questions, and DEGM's lead in MRR with a 95% bootstrap interval over graphs."""
    sizes = np.array([len(row) for row in ranks["degm"]])
    sums = {method: np.array([sum(1 / rank for rank in row) for row in rows]) for method, rows in ranks.items()}
    draws = np.random.default_rng(0).integers(len(sizes), size=(2000, len(sizes)))
    summary: dict[str, Any] = {"questions": int(sizes.sum())}
    for method, rows in ranks.items():
        flat = np.concatenate(rows)
        summary[method] = {"mrr": np.mean(1 / flat), "hits_at_1": np.mean(flat <= 1), "hits_at_3": np.mean(flat <= 3)}
        if method != "degm":
            leads = (sums["degm"] - sums[method])[draws].sum(1) / sizes[draws].sum(1)
            summary[method]["degm_lead_interval"] = np.quantile(leads, [0.025, 0.975]).tolist()
    return summary


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="schema-ied")
    parser.add_argument("--split", default="test", choices=["validation", "test"])
    parser.add_argument("--output", default=RECIPES / "results/completion.json")
    args = parser.parse_args()
    pipe = pipeline("event-schema", model=resolve_model(args.model), top_k=1000)

    results: dict[str, Any] = {"environment": describe_environment(), "split": args.split}
    for protocol in ("paper", "full"):
        data = SchemaRecipe.from_file(
            RECIPES / "configs/schema-ied.yaml", protocol=protocol, test=["ied-general", "ied-car", "ied-suicide"]
        )
        counting, rng = CountingCompleter(data.load("train")), random.Random(0)
        ranks: dict[str, dict[str, list[list[float]]]] = defaultdict(lambda: defaultdict(list))
        attached = []
        for graph in tqdm(data.load(args.split), protocol, disable=None):
            found: dict[tuple[str, str], list[float]] = defaultdict(list)
            for task, node, partial in questions(graph, rng):
                kind = graph.nodes[node]["type"]
                scores = {
                    name: getattr(counting, name)(partial, node if task == "untyped" else None) for name in BASELINES
                }
                scores["degm"] = {row["type"]: row["score"] for row in pipe(partial, attach=False)}
                for method, values in scores.items():
                    found[task, method].append(rank_of(kind, values))
                if task == "removed" and found[task, "degm"][-1] == 1:
                    attached.append(attachment_hits(graph, node, partial, pipe(partial, top_k=1)[0]))
            for (task, method), row in found.items():
                ranks[task][method].append(row)
        results[protocol] = {task: summarise(rows) for task, rows in ranks.items()}
        degm, hub = np.mean(attached, axis=0)
        results[protocol]["attachment"] = {"questions": len(attached), "degm": degm, "busiest_event": hub}
    write_json(args.output, results)


def attachment_hits(graph: nx.DiGraph, node: Hashable, partial: nx.DiGraph, suggestion: dict) -> tuple[bool, bool]:
    """Whether the likeliest suggested edge is real, and whether "after the event with most successors" is."""
    edges = [(link["score"], (link["event"], node)) for link in suggestion["after"]]
    edges += [(link["score"], (node, link["event"])) for link in suggestion["before"]]
    return graph.has_edge(*max(edges)[1]), graph.has_edge(max(partial, key=partial.out_degree), node)


if __name__ == "__main__":
    with plain_errors():
        main()
