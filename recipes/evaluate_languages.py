"""Score a model on model-translated incident passages beside their English originals, and group their root causes."""

import argparse
import json
from itertools import product
from pathlib import Path
from statistics import mean
from typing import Any

from hf_eventdiff.analysis.causes import find_causes
from hf_eventdiff.cli.errors import plain_errors
from hf_eventdiff.cli.model_options import add_model_arguments, load_pipeline
from hf_eventdiff.data.documents import Document
from hf_eventdiff.data.sources import load_labelled
from hf_eventdiff.io.writing import write_json
from hf_eventdiff.metrics.incidents import common_types, score_incidents
from hf_eventdiff.pipelines.evaluation import predict
from hf_eventdiff.training.provenance import describe_environment

# Documents with links, by their language and then by the id of the English passage.
Versions = dict[str, dict[str, Document]]


def grouping(versions: Versions, **options: Any) -> dict[str, float]:
    """How often a translation's first root cause is in one group with its original's, if both have one.

    All the versions form one collection. `different_passages` is the same share for a translation and each other
    original, which shows a method that merges everything.
    """
    keys = [(language, name) for language, documents in versions.items() for name in documents]
    reports = find_causes([versions[language][name] for language, name in keys], **options)["reports"]
    groups = {key: one["root_causes"][0]["type"] for key, one in zip(keys, reports, strict=True) if one["root_causes"]}
    originals = {name: group for (language, name), group in groups.items() if language == "en"}
    hits: dict[str, list[bool]] = {key: [] for key in [*versions, "all", "different_passages"] if key != "en"}
    for (language, name), original in product(groups, originals):
        if language != "en":
            for key in (language, "all") if name == original else ("different_passages",):
                hits[key].append(groups[language, name] == originals[original])
    return {key: mean(some or [0]) for key, some in hits.items()} | {"pairs": len(hits["all"])}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path(__file__).parent / "data/translated_test.jsonl")
    parser.add_argument("--split", default="test", help="the split that holds the originals (%(default)s)")
    parser.add_argument("--output", default=Path(__file__).parent / "results/languages.json")
    add_model_arguments(parser)
    parser.set_defaults(model="causality-multilingual")
    args = parser.parse_args()
    passages = {passage["id"]: passage for passage in load_labelled("incidents", args.split)}
    labelled: Versions = {"en": {}}
    for document in map(json.loads, args.data.read_bytes().splitlines()):
        if document["id"] not in passages:
            parser.error(f"{args.data}: {document['id']!r} is not in the corpus's {args.split} split.")
        labelled["en"][document["id"]] = passages[document["id"]]
        labelled.setdefault(document["language"], {})[document["id"]] = document
    types, originals = common_types(load_labelled("incidents", "train")), list(labelled["en"].values())

    pipe, predicted = load_pipeline(args), {}
    for language, documents in labelled.items():
        found = predict(pipe, list(documents.values()), raw_text=True, language=language)
        predicted[language] = dict(zip(documents, found, strict=True))
    english_pipe = load_pipeline(argparse.Namespace(**vars(args) | {"model": "causality-en"}))

    def score(language: str, names: list[str]) -> dict[str, float]:
        predictions, references = ([side[language][name] for name in names] for side in (predicted, labelled))
        return score_incidents(predictions, references, types)

    languages = {}
    for language, documents in labelled.items():
        if language != "en":
            scores, english_f1 = score(language, list(documents)), score("en", list(documents))["f1"]
            share = scores["f1"] / english_f1 if english_f1 else 0.0
            languages[language] = scores | {"passages": len(documents), "share_of_english_f1": share}
    results = {
        "environment": describe_environment(),
        "model": Path(args.model).name,
        "english_model": score_incidents(predict(english_pipe, originals, raw_text=True), originals, types),
        "english": score("en", list(labelled["en"])),
        "languages": languages,
        # A labelled root has the very type of its original, so the predicted ones are what a user meets.
        "grouping": {
            roots: {"english": grouping(versions, language="en"), "multilingual": grouping(versions, language="mul")}
            for roots, versions in {"predicted": predicted, "labelled": labelled}.items()
        },
    }
    write_json(args.output, results)


if __name__ == "__main__":
    with plain_errors():
        main()
