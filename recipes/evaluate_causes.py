"""Try `eventdiff causes` and `eventdiff schema` on real reports, and time the first."""

import argparse
import json
import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from cause_samples import fall_reports, railway_reports

from hf_eventdiff.analysis.causes import find_causes
from hf_eventdiff.analysis.event_types import read_types
from hf_eventdiff.analysis.minilm import MiniLM
from hf_eventdiff.analysis.taxonomy import Taxonomy
from hf_eventdiff.analysis.trigger_vectors import TextVectors
from hf_eventdiff.analysis.wordings import words_of
from hf_eventdiff.data.documents import Document
from hf_eventdiff.data.graph_files import read_graphs
from hf_eventdiff.data.sources import load_labelled
from hf_eventdiff.io.json_records import json_line
from hf_eventdiff.io.writing import write_json, write_text
from hf_eventdiff.training.provenance import describe_environment

RAILWAY_TYPES = Path(__file__).parent / "data/railway_causes.yaml"
# The weights in `analysis/taxonomy.py` were chosen on the first 200 and the last 300, and on training passages.
DESIGN_REPORTS = 200
OUTCOME = "the worker fell"


def eventdiff(*arguments: object) -> float:
    """Run the command as a user would. Returns its seconds, start-up included."""
    start = time.perf_counter()
    subprocess.run([sys.executable, "-m", "hf_eventdiff", *map(str, arguments)], check=True)
    return time.perf_counter() - start


def read_and_rank(
    reports: list[Document], folder: Path, model_flags: list[str], *flags: object
) -> tuple[dict[str, Any], dict[str, float]]:
    texts, links, causes = folder / "reports.jsonl", folder / "links.jsonl", folder / "causes.json"
    write_text(texts, map(json_line, reports))
    reading = eventdiff("causality", texts, *model_flags, "--output", links)
    ranking = eventdiff("causes", links, *flags, "--output", causes)
    return json.loads(causes.read_text()), {
        "reading": reading,
        "from_saved_links": ranking,
        "ratio": ranking / reading,
    }


def railway(reports: list[Document], folder: Path, model_flags: list[str]) -> dict[str, Any]:
    """Agreement with the filed cause. A report that gets no type counts as a miss."""
    result, seconds = read_and_rank(reports, folder, model_flags, "--types", RAILWAY_TYPES)
    typed = [[root["type"] for root in report["root_causes"] if root["type"]] for report in result["reports"]]
    filed = np.array([report["filed"] for report in reports])
    vectors = TextVectors()
    taxonomy = Taxonomy(read_types(RAILWAY_TYPES), vectors)
    texts, names = [words_of(report["text"]) for report in reports], np.array(taxonomy.names)
    likeness = taxonomy.scores(vectors(texts))
    agrees = {
        "root_cause": np.array([types[:1] == [cause] for types, cause in zip(typed, filed, strict=True)]),
        "whole_text": names[likeness.argmax(1)] == filed,
        "whole_text_and_words": names[(likeness + taxonomy.shared_words(texts)).argmax(1)] == filed,
    }
    is_typed = np.array([bool(types) for types in typed])
    return {
        "reports": len(reports),
        "with_typed_root_cause": int(is_typed.sum()),
        "agreement": {method: float(hits.mean()) for method, hits in agrees.items()},
        "agreement_where_typed": {method: float(hits[is_typed].mean()) for method, hits in agrees.items()},
        "gain_in_points": float(100 * (agrees["root_cause"].mean() - agrees["whole_text"].mean())),
        "seconds": seconds,
    }


def falls(reports: list[Document], folder: Path, model_flags: list[str], steps: int) -> dict[str, Any]:
    result, seconds = read_and_rank(reports, folder, model_flags, "--of", OUTCOME)
    eventdiff("schema", folder / "links.jsonl", "--max-steps", steps, "--output", folder / "schema.json")
    (schema,) = read_graphs([folder / "schema.json"])
    kinds = dict(schema.nodes(data="type"))
    candidates = [node for node, words in schema.nodes(data="words") if "fell" in words]
    fall = kinds[max(candidates, key=lambda node: schema.nodes[node]["count"])] if candidates else None
    into_fall = {kinds[a]: count for a, b, count in schema.edges(data="count") if kinds[b] == fall != kinds[a]}
    return {
        "reports": len(reports),
        "of": OUTCOME,
        "with_a_cause": sum(bool(report["root_causes"]) for report in result["reports"]),
        "top_ten": [{"type": cause["type"], "reports": cause["reports"]} for cause in result["causes"][:10]],
        "schema": {"steps": steps, "events": len(schema), "fall": fall, "leading_to_fall": into_fall},
        "seconds": seconds,
    }


def scaling(data_dir: str, count: int) -> dict[str, Any]:
    """On labelled passages, which all differ, since a repeated text is encoded only once."""
    passages, embedder = load_labelled("incidents", "train", data_dir=data_dir)[: 10 * count], MiniLM()
    find_causes(passages[:10], embedder=embedder)  # The first call also imports and loads.
    seconds = []
    for some in (passages[::10], passages):
        start = time.perf_counter()
        find_causes(some, embedder=embedder)
        seconds.append(time.perf_counter() - start)
    return {"reports": [len(passages[::10]), len(passages)], "seconds": seconds, "ratio": seconds[1] / seconds[0]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--data-dir", default=os.environ.get("EVENTDIFF_DATA_DIR"), required="EVENTDIFF_DATA_DIR" not in os.environ
    )
    parser.add_argument("--model", default="causality-en")
    parser.add_argument("--trigger-threshold", help="default: the model's")
    parser.add_argument("--railway-reports", type=int, default=600)
    parser.add_argument("--fall-reports", type=int, default=120)
    parser.add_argument("--scaling-reports", type=int, default=100, help="compared with ten times as many")
    parser.add_argument("--schema-steps", type=int, default=200)
    parser.add_argument("--output", default=Path(__file__).parent / "results/causes.json")
    args = parser.parse_args()
    flags = [
        "--model",
        args.model,
        *(["--trigger-threshold", args.trigger_threshold] if args.trigger_threshold else []),
    ]
    trains = railway_reports(Path(args.data_dir))[DESIGN_REPORTS:][: args.railway_reports]
    sites = fall_reports(Path(args.data_dir))[: args.fall_reports]
    with TemporaryDirectory() as folder:
        results = {
            "environment": describe_environment(),
            "model": Path(args.model).name,
            "railway": railway(trains, Path(folder, "railway"), flags),
            "falls": falls(sites, Path(folder, "falls"), flags, args.schema_steps),
            "scaling": scaling(args.data_dir, args.scaling_reports),
        }
    write_json(args.output, results)


if __name__ == "__main__":
    main()
