"""Score an English causality model on everything that docs/results.md reports."""

import argparse
from collections import defaultdict
from pathlib import Path
from typing import Any

from comparison import without_denoiser

from hf_eventdiff.cli.errors import plain_errors
from hf_eventdiff.cli.model_options import add_model_arguments, load_pipeline
from hf_eventdiff.data.documents import Document
from hf_eventdiff.data.sources import load_labelled
from hf_eventdiff.io.writing import write_json
from hf_eventdiff.metrics import score_causality
from hf_eventdiff.pipelines import EventCausalityPipeline
from hf_eventdiff.pipelines.evaluation import evaluate_causality, predict
from hf_eventdiff.training.provenance import describe_environment

RECIPES = Path(__file__).parent


def has_link(prediction: Document, cause: dict[str, int], effect: dict[str, int]) -> bool:
    """Whether some predicted link runs between spans that overlap these two."""

    def overlaps(index: int, gold: dict[str, int]) -> bool:
        event = prediction["events"][index]
        return event["start"] < gold["end"] and gold["start"] < event["end"]

    return any(overlaps(link["cause"], cause) and overlaps(link["effect"], effect) for link in prediction["relations"])


def score_sentences(pipe: EventCausalityPipeline, file: Path) -> dict[str, dict[str, int]]:
    """Counts for each category of model-labelled sentences, from raw text."""
    documents = load_labelled(str(file), "test")
    counts: dict[str, dict[str, int]] = defaultdict(lambda: defaultdict(int))
    for prediction, document in zip(predict(pipe, documents, raw_text=True), documents, strict=True):
        row = counts[document["category"]]
        row["texts"] += 1
        row["texts_given_a_link"] += bool(prediction["relations"])
        row["predicted_links"] += len(prediction["relations"])
        for link in document["relations"]:
            cause, effect = document["events"][link["cause"]], document["events"][link["effect"]]
            row["stated_links"] += 1
            row["right_direction"] += has_link(prediction, cause, effect)
            row["wrong_direction"] += has_link(prediction, effect, cause)
    return counts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--output", default=RECIPES / "results/causality-en.json")
    parser.add_argument("--validation-only", action="store_true", help="for choosing a recipe: read no test data")
    add_model_arguments(parser)
    args = parser.parse_args()
    pipe = load_pipeline(args)
    results: dict[str, Any] = {
        "environment": describe_environment(),
        "sentences_validation": score_sentences(pipe, RECIPES / "data/sentences_validation.jsonl"),
    }
    if not args.validation_only:
        results["sentences_check"] = score_sentences(pipe, RECIPES / "data/sentences_check.jsonl")
        results["meci_test_all_pairs"] = evaluate_causality(pipe, load_labelled("meci-en", "test"))
        results["meci_test_listed"] = evaluate_causality(pipe, load_labelled("meci-en", "test", "listed"))
        documents = load_labelled("meci-en", "test")
        with without_denoiser(pipe):
            results["meci_test_without_denoiser"] = score_causality(predict(pipe, documents), documents)
        results["esl_topics_37_41"] = evaluate_causality(pipe, load_labelled("esl", "validation"))
    write_json(args.output, results)


if __name__ == "__main__":
    with plain_errors():
        main()
