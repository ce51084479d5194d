"""Score the schemas of event logs against the task graphs of recorded recipes, beside a counting rule.

The folder holds NAME.csv (case, activity, start_time, end_time) and NAME.truth.json (an event graph) for each recipe,
converted from the annotations of CaptainCook4D.
"""

import argparse
import json
import time
from collections import Counter
from itertools import permutations
from pathlib import Path

import networkx as nx
import numpy as np

from hf_eventdiff.analysis.induction import induce_schema
from hf_eventdiff.cli.errors import plain_errors
from hf_eventdiff.data.graph_files import read_graphs
from hf_eventdiff.data.graphs import as_graph
from hf_eventdiff.errors import InputError
from hf_eventdiff.io.writing import write_json
from hf_eventdiff.schemas.precedence import REQUIRED_SHARE
from hf_eventdiff.schemas.procedures import procedure_schema

SCORES = ("direct_f1", "closure_f1")
RULE_SHARE = 0.8
SHARES = (0.8, 0.85, 0.875, 0.9, 0.925, 0.95, 0.975)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--output", default=Path(__file__).parent / "results/procedures.json")
    args = parser.parse_args()
    logs = sorted(args.folder.glob("*.csv"))
    if len(logs) < 2:
        raise InputError(f"{args.folder} needs at least two logs, as NAME.csv with NAME.truth.json.")

    recipes, ours, rule, by_share = {}, [], [], []
    for log in logs:
        truth = as_graph(json.loads(log.with_suffix(".truth.json").read_text("utf-8")))
        start = time.perf_counter()
        cases = list(read_graphs(log))
        schema = induce_schema(cases)
        seconds = round(time.perf_counter() - start, 3)
        ours.append(score(schema, truth))
        rule.append(score(counting_rule(cases), truth))
        by_share.append([score(procedure_schema(cases, required_share=share), truth) for share in SHARES])
        recipes[log.stem] = {"cases": len(cases), "seconds": seconds, "ours": mean(ours[-1:]), "rule": mean(rule[-1:])}

    # Each recipe is scored with the share that is best on the others.
    table = np.array(by_share)
    picks = [np.delete(table, number, axis=0).sum((0, 2)).argmax() for number in range(len(logs))]
    results = {
        "ours": mean(ours),
        "rule": mean(rule),
        "ours_leaving_one_out": mean([row[pick] for row, pick in zip(by_share, picks, strict=True)]),
        "required_share": REQUIRED_SHARE,
        "shares_picked": [SHARES[pick] for pick in picks],
        "by_share": {str(share): mean([row[number] for row in by_share]) for number, share in enumerate(SHARES)},
        "recipes": recipes,
    }
    write_json(args.output, results)


def counting_rule(cases: list[nx.DiGraph]) -> nx.DiGraph:
    """A precedes B if it first starts before B in 80% of the cases that have both."""
    before: Counter[tuple[str, str]] = Counter()
    both: Counter[tuple[str, str]] = Counter()
    for case in cases:
        starts = {event["type"]: event["start"] for event in reversed(list(case.nodes.values()))}
        for a, b in permutations(starts, 2):
            both[a, b] += 1
            before[a, b] += starts[a] < starts[b]
    graph = nx.transitive_reduction(nx.DiGraph(pair for pair in both if before[pair] / both[pair] >= RULE_SHARE))
    nx.set_node_attributes(graph, {node: node for node in graph}, "type")
    return graph


def score(schema: nx.DiGraph, truth: nx.DiGraph) -> tuple[float, float]:
    return edge_f1(schema, truth), edge_f1(nx.transitive_closure_dag(schema), nx.transitive_closure_dag(truth))


def edge_f1(*graphs: nx.DiGraph) -> float:
    ours, theirs = ({(graph.nodes[a]["type"], graph.nodes[b]["type"]) for a, b in graph.edges} for graph in graphs)
    return 2 * len(ours & theirs) / max(1, len(ours) + len(theirs))


def mean(rows: list[tuple[float, float]]) -> dict[str, float]:
    return dict(zip(SCORES, np.mean(rows, axis=0).round(4).tolist(), strict=True))


if __name__ == "__main__":
    with plain_errors():
        main()
