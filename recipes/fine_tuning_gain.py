"""Fine-tune the bundled model on 50 Causal-TimeBank documents with `eventdiff train`, and score both on the rest."""

import argparse
import json
from pathlib import Path
from typing import Any

from comparison import above
from transformers import pipeline

from hf_eventdiff import cli, pretrained
from hf_eventdiff.data.documents import spans_of
from hf_eventdiff.data.sources import load_labelled
from hf_eventdiff.io.json_records import json_line
from hf_eventdiff.io.writing import write_json, write_text
from hf_eventdiff.metrics import fit_threshold, same_sentence_rule, score_causality
from hf_eventdiff.metrics.incidents import common_types, score_incidents
from hf_eventdiff.pipelines.evaluation import predict
from hf_eventdiff.training.causality import LOWEST_RANKED_SCORE
from hf_eventdiff.training.provenance import describe_environment, hash_records

NUM_DOCUMENTS = 50
NUM_PASSAGES = 100


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work-dir", type=Path, default="outputs/fine-tuning")
    parser.add_argument("--output", default=Path(__file__).parent / "results/fine-tuning.json")
    args = parser.parse_args()
    documents = [document for split in ("train", "validation", "test") for document in load_labelled("ctb", split)]
    documents.sort(key=lambda document: hash_records(document["id"]))
    own, test = documents[:NUM_DOCUMENTS], documents[NUM_DOCUMENTS:]
    labels, tuned = args.work_dir / "labels.jsonl", args.work_dir / "model"
    if not (tuned / "results.json").exists():
        write_text(labels, map(json_line, own))
        cli.main(["train", str(labels), "--output", str(tuned)])

    scores: dict[str, Any] = {}
    scores["same_sentence_rule"] = score_causality([same_sentence_rule(document) for document in test], test)
    passages = [one for one in load_labelled("incidents", "validation") if one["domain"] != "written"][:NUM_PASSAGES]
    types = common_types(load_labelled("incidents", "train"))
    for name, model in {"bundled": pretrained("causality-en"), "fine_tuned": str(tuned)}.items():
        pipe = pipeline("event-causality", model=model)
        ranked, threshold = predict(pipe, test, threshold=LOWEST_RANKED_SCORE), pipe.model.config.threshold
        kept = above(threshold, ranked)
        precision = fit_threshold(ranked, test)["average_precision"]
        scores[name] = {"threshold": threshold, "average_precision": precision, **score_causality(kept, test)}
        # With the events given, because the tagger has learnt to mark the new corpus's.
        given = [
            {"text": one["text"], "events": [{"start": a, "end": b} for a, b in spans_of(one["events"])]}
            for one in passages
        ]
        scores[name]["incidents"] = score_incidents(predict(pipe, given), passages, types)
    training = json.loads((tuned / "results.json").read_text())["training"]
    write_json(
        args.output,
        {"environment": describe_environment(), "test_documents": len(test), "training": training, **scores},
    )


if __name__ == "__main__":
    main()
