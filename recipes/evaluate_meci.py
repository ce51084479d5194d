"""Score a model on the test split of each MECI language, over all pairs and over the listed rows.

A stopped run goes on from the languages that are in its output.
"""

import argparse
import json
import tempfile
from pathlib import Path
from typing import Any

from comparison import above, compare, encode_only_once, f1_interval, fit_thresholds, predict_each_way

from hf_eventdiff.cli.errors import plain_errors
from hf_eventdiff.cli.model_options import add_model_arguments, load_pipeline
from hf_eventdiff.data.corpora.meci import MECI
from hf_eventdiff.data.sources import load_labelled
from hf_eventdiff.io.writing import write_json
from hf_eventdiff.metrics import score_causality
from hf_eventdiff.pipelines import EventCausalityPipeline
from hf_eventdiff.pipelines.evaluation import predict
from hf_eventdiff.training.provenance import describe_environment


def score_language(pipe: EventCausalityPipeline, language: str, split: str) -> dict[str, Any]:
    corpus = f"meci-{language}"
    # The two protocols hold the same documents, and the pipeline is never shown which rows are listed.
    predictions = {name: predict_each_way(pipe, load_labelled(corpus, name)) for name in {"validation", split}}
    results = {}
    for protocol in MECI.protocols:
        references = load_labelled(corpus, split, protocol)
        if protocol == "listed":
            validation = load_labelled(corpus, "validation", protocol)
            thresholds = fit_thresholds(predictions["validation"], validation, listed=True)
        else:
            thresholds = dict.fromkeys(predictions[split], pipe.model.config.threshold)
        results[protocol] = compare(predictions[split], references, thresholds)
        reported = above(thresholds["given_events"], predictions[split]["given_events"])
        results[protocol]["given_events"]["interval"] = f1_interval(reported, references)
    references = load_labelled(corpus, split)
    found = predict(pipe, references, raw_text=True, language=language)
    results["all-pairs"]["raw_text"] = score_causality(found, references) | {
        "interval": f1_interval(found, references)
    }
    return results


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--languages", nargs="+", choices=MECI.subsets, default=MECI.subsets)
    parser.add_argument("--split", default="test", choices=["validation", "test"])
    parser.add_argument("--cache-dir", help="a recipe's cache_dir (default: a temporary folder)")
    parser.add_argument("--output", type=Path, help="default: recipes/results/meci-MODEL.json")
    add_model_arguments(parser)
    parser.set_defaults(model="causality-multilingual")
    args = parser.parse_args()
    output = args.output or Path(__file__).parent / f"results/meci-{Path(args.model).name}.json"
    results: dict[str, Any] = {"environment": describe_environment(), "split": args.split, "languages": {}}
    if output.exists():
        results = json.loads(output.read_text("utf-8"))
        if results["split"] != args.split:
            parser.error(f"{output} holds scores on the {results['split']} split. Choose another --output.")
    pipe = load_pipeline(args)
    with tempfile.TemporaryDirectory() as scratch:
        encode_only_once(pipe, args.cache_dir or scratch)
        for language in args.languages:
            if language not in results["languages"]:
                results["languages"][language] = score_language(pipe, language, args.split)
                write_json(output, results)
    print(f"{output} holds {', '.join(results['languages'])}. To score them again, delete it.")


if __name__ == "__main__":
    with plain_errors():
        main()
