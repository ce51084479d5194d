"""Give a model a random third of each passage's ordered pairs, and score it on the others. The events are given."""

import argparse
import random
from itertools import permutations
from pathlib import Path
from tempfile import TemporaryDirectory

from comparison import encode_only_once

from hf_eventdiff.cli.errors import plain_errors
from hf_eventdiff.cli.model_options import add_model_arguments, load_pipeline
from hf_eventdiff.data.documents import Document, known_of, spans_of
from hf_eventdiff.data.sources import load_labelled
from hf_eventdiff.io.writing import write_json
from hf_eventdiff.pipelines import EventCausalityPipeline
from hf_eventdiff.training.provenance import describe_environment

SEEDS = range(3)


def links_of(document: Document) -> set[tuple[int, int]]:
    return {(link["cause"], link["effect"]) for link in document["relations"]}


def bare(passage: Document) -> Document:
    return {"text": passage["text"], "events": [{"start": a, "end": b} for a, b in spans_of(passage["events"])]}


def with_known_third(passage: Document, rng: random.Random) -> Document:
    pairs, links = list(permutations(range(len(passage["events"])), 2)), links_of(passage)
    known = [{"cause": a, "effect": b, "linked": (a, b) in links} for a, b in rng.sample(pairs, len(pairs) // 3)]
    return bare(passage) | {"known": known}


def f1_on_the_rest(predictions: list[Document], passages: list[Document], inputs: list[Document]) -> float:
    """Over the ordered pairs of mentions that `inputs` do not give."""
    right = total = 0
    for prediction, passage, given in zip(predictions, passages, inputs, strict=True):
        predicted, labelled = (links_of(one) - known_of(given).keys() for one in (prediction, passage))
        right, total = right + len(predicted & labelled), total + len(predicted) + len(labelled)
    return 2 * right / total


def compare(pipe: EventCausalityPipeline, passages: list[Document]) -> list[dict[str, float]]:
    unaided, rows = pipe(list(map(bare, passages))), []
    for seed in SEEDS:
        rng = random.Random(seed)
        inputs = [with_known_third(passage, rng) for passage in passages]
        ways = {"unaided": unaided, "known": pipe(inputs)}
        rows.append({name: f1_on_the_rest(predictions, passages, inputs) for name, predictions in ways.items()})
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--output", default=Path(__file__).parent / "results/known-pairs.json")
    parser.add_argument("--split", default="test", help="validation, for choosing a recipe (%(default)s)")
    add_model_arguments(parser)
    args = parser.parse_args()
    pipe = load_pipeline(args)
    passages = [one for one in load_labelled("incidents", args.split) if one["domain"] != "written" and one["events"]]
    with TemporaryDirectory() as cache:
        encode_only_once(pipe, cache)
        results = {"environment": describe_environment(), "graph_denoiser": compare(pipe, passages)}
        pipe.model.graph_denoiser = None
        results["held_fixed_only"] = compare(pipe, passages)
    write_json(args.output, results)


if __name__ == "__main__":
    with plain_errors():
        main()
