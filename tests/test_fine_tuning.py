import json

import pytest
from toy_causality import marked, toy_documents, write_jsonl
from transformers import pipeline

from hf_eventdiff.pipelines.evaluation import evaluate_causality

FLAGS = ["--cpu", "--mixed-precision", "no", "--learning-rate", 3e-3, "--batch-size", 4]


def other_guidelines(count, seed):
    """The toy language with every link turned round."""
    return [
        {
            **document,
            "relations": [{"cause": link["effect"], "effect": link["cause"]} for link in document["relations"]],
        }
        for document in toy_documents(count, seed)
    ]


@pytest.mark.parametrize("start", ["trained model", "bare encoder"])
def test_train_learns_the_users_labels(eventdiff, toy_run, tiny_encoder, tmp_path, start):
    labels, model = write_jsonl(tmp_path / "labels.jsonl", other_guidelines(60, 7)), tmp_path / "model"
    initial = toy_run[0] if start == "trained model" else tiny_encoder
    code, output, error = eventdiff("train", labels, "--output", model, "--model", initial, "--epochs", 8, *FLAGS)
    assert code == 0 and "Holding out 1" in error and "threshold" in output
    before, after = (
        evaluate_causality(pipeline("event-causality", model=folder), other_guidelines(20, 8))["given_events"][
            "directed_f1"
        ]
        for folder in (toy_run[0], model)
    )
    assert before < 0.1 and after > 0.8
    results = json.loads((model / "results.json").read_text())
    assert results["documents"]["train"] + results["documents"]["validation"] == 60
    assert json.loads((model / "config.json").read_text())["threshold"] == results["threshold"]
    assert (model / "adapter").exists() == (start == "bare encoder")


def test_corrected_pre_annotations_are_training_data(eventdiff, toy_run, tmp_path):
    texts = write_jsonl(tmp_path / "texts.jsonl", [{"text": document["text"]} for document in toy_documents(10, 9)])
    assert eventdiff("causality", texts, "--model", toy_run[0], "--output", tmp_path / "review.brat")[0] == 0
    flags = ["--output", tmp_path / "model", "--model", toy_run[0], "--epochs", 1, *FLAGS]
    assert eventdiff("train", tmp_path / "review.brat", *flags)[0] == 0
    assert pipeline("event-causality", model=tmp_path / "model")("The storm caused a flood.")["relations"]


def test_train_refuses_what_it_cannot_use(eventdiff, toy_run, tmp_path):
    (tmp_path / "plain.txt").write_text("The storm caused a flood.")
    one = write_jsonl(tmp_path / "one.jsonl", [marked("A [storm], a [flood].", [(0, 1)])])
    for source, output, message in [
        (tmp_path / "plain.txt", tmp_path / "a", "plain.txt: the document is unlabelled"),
        (one, tmp_path / "a", "Only 1 of the documents"),
        (one, toy_run[0], "already holds a finished model"),
    ]:
        code, _, error = eventdiff("train", source, "--output", output, "--model", toy_run[0], *FLAGS)
        assert code == 1 and message in error
