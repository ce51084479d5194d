import json
import re
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file
from toy_causality import SMALL_HEADS, marked, toy_documents, toy_recipe, write_jsonl
from transformers import AutoModel, pipeline

from hf_eventdiff.errors import InputError
from hf_eventdiff.pipelines.evaluation import evaluate_causality
from hf_eventdiff.training.causality import train_causality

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


def test_a_first_stage_is_trained_once_and_its_adapter_trains_on(tiny_encoder, tmp_path):
    first_stage = {"max_steps": 6, "model": SMALL_HEADS | {"graph_layers": 0}, "first_stage": {"max_steps": 1}}
    settings = {"max_steps": 2, "lora_rank": 4, "test": [], "model": {"graph_layers": 1}, "first_stage": first_stage}
    recipe = toy_recipe(tiny_encoder, tmp_path, **settings)
    output, results = Path(recipe.output_dir), train_causality(recipe)
    assert (results["first_stage"]["training"]["step"], results["training"]["step"]) == (6, 2)
    assert re.findall(r"After a stage of (\d+) steps", (output / "README.md").read_text()) == ["1", "6"]

    first, second = (load_file(folder / "adapter/adapter.safetensors") for folder in (output / "first-stage", output))
    assert {name.split(".")[0] for name in second.keys() - first.keys()} == {"graph_denoiser"}
    before, after = (torch.cat([one[name].flatten() for name in first if "lora_B" in name]) for one in (first, second))
    assert not torch.equal(before, after) and torch.cosine_similarity(before.float(), after.float(), 0) > 0.7
    whole, small = (AutoModel.from_pretrained(folder).state_dict() for folder in (output, output / "adapter"))
    assert all(torch.allclose(whole[name], small[name], atol=5e-3, rtol=1e-2) for name in whole)

    other = replace(recipe, output_dir=str(tmp_path / "other"), first_stage=first_stage | {"max_steps": 7})
    shutil.copytree(output / "first-stage", tmp_path / "other/first-stage")
    with pytest.raises(InputError, match="first-stage is from a run that differs in max_steps"):
        train_causality(other)
