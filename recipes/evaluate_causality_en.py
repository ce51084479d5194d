"""Score an English causality model on everything that docs/results.md reports."""

import argparse
from pathlib import Path
from statistics import mean

from hf_eventdiff.cli.errors import plain_errors
from hf_eventdiff.cli.model_options import add_model_arguments, load_pipeline
from hf_eventdiff.data.documents import Document, root_score_of
from hf_eventdiff.data.sources import load_labelled
from hf_eventdiff.io.writing import write_json
from hf_eventdiff.metrics.incidents import common_types, score_incidents
from hf_eventdiff.pipelines.evaluation import evaluate_causality, predict
from hf_eventdiff.training.augmentation import joined
from hf_eventdiff.training.provenance import describe_environment

JOINED_PASSAGES = 10


def in_capitals(document: Document) -> Document:
    # A letter whose capital is two letters would move the offsets.
    letters = (letter.upper() if len(letter.upper()) == 1 else letter for letter in document["text"])
    events = [{**event, "text": None, "phrase": {**event["phrase"], "text": None}} for event in document["events"]]
    return {**document, "text": "".join(letters), "events": events}


def roots_by_confidence(predictions: list[Document], passages: list[Document]) -> dict[str, float]:
    """How often the root is right in the surer half of the passages. A root is wrong where the labels have none."""
    order = sorted(range(len(passages)), key=lambda index: -(root_score_of(predictions[index]) or 0))
    right = [score_incidents([predictions[index]], [passages[index]])["root"] for index in order]
    half = len(order) // 2
    causeless = [one for one, passage in zip(predictions, passages, strict=True) if passage["root"] is None]
    return {
        "surest_half": mean(right[:half]),
        "lowest_score_of_surest_half": root_score_of(predictions[order[half - 1]]) or 0,
        "passages_without_root": len(causeless),
        "of_those_given_one": sum(one["root"] is not None for one in causeless),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--output", default=Path(__file__).parent / "results/causality-en.json")
    parser.add_argument("--split", default="test", help="validation, for choosing a recipe (%(default)s)")
    add_model_arguments(parser)
    args = parser.parse_args()
    pipe = load_pipeline(args)
    passages = [one for one in load_labelled("incidents", args.split) if one["domain"] != "written"]
    types = common_types(load_labelled("incidents", "train"))

    def score(documents: list[Document], **options: bool) -> dict[str, float]:
        return score_incidents(predict(pipe, documents, raw_text=True, **options), documents, types)

    predictions = predict(pipe, passages, raw_text=True)
    domains = {}
    for domain in sorted({passage["domain"] for passage in passages}):
        chosen = [index for index, passage in enumerate(passages) if passage["domain"] == domain]
        domains[domain] = score_incidents([predictions[i] for i in chosen], [passages[i] for i in chosen], types)
    starts = range(0, len(passages), JOINED_PASSAGES)
    results = {
        "environment": describe_environment(),
        "incidents": {
            "raw_text": score_incidents(predictions, passages, types),
            "no_denoiser": score(passages, denoise=False),
            "capitals": score([in_capitals(passage) for passage in passages]),
            "joined": score([joined(passages[start : start + JOINED_PASSAGES]) for start in starts]),
            "further_reports": score(load_labelled("incidents", "validation", "further-reports")),
        },
        "roots": roots_by_confidence(predictions, passages),
        "domains": domains,
        "meci_all_pairs": evaluate_causality(pipe, load_labelled("meci-en", args.split)),
        "esl_topics_37_41": evaluate_causality(pipe, load_labelled("esl", "validation")),
    }
    write_json(args.output, results)


if __name__ == "__main__":
    with plain_errors():
        main()
