import json
import os
import shutil
import stat
from dataclasses import replace
from pathlib import Path

import pytest
import torch
from faults import full_disk, killed
from safetensors import safe_open
from safetensors.torch import load_file, save_file
from toy_causality import toy_documents, toy_recipe, write_jsonl
from toy_graphs import SMALL_MODEL, toy_graphs
from transformers import AutoTokenizer

from hf_eventdiff import DiffusECIForEventCausality, InputError
from hf_eventdiff.cli.errors import plain_errors
from hf_eventdiff.data.graphs import to_record
from hf_eventdiff.training.causality import train_causality
from hf_eventdiff.training.checkpoints import CHECKPOINT_NAME
from hf_eventdiff.training.schema import train_schema
from hf_eventdiff.training.schema_recipe import SchemaRecipe

STEP = "accelerate:Accelerator.backward"
SAVE = "hf_eventdiff.training.checkpoints:RunState.save"
# Two passes a step, and checkpoints after steps 2, 3, 4 and 6.
LOOP = {"max_steps": 6, "save_steps": 2, "eval_steps": 3, "gradient_accumulation_steps": 2, "ema_decay": 0.9}


@pytest.fixture(scope="module")
def unbroken(tiny_encoder, tmp_path_factory):
    folder = tmp_path_factory.mktemp("unbroken")
    validation = [write_jsonl(folder / "few.jsonl", toy_documents(4, 2))]
    recipe = toy_recipe(tiny_encoder, folder, validation=validation, test=[], lora_rank=4, **LOOP)
    train_causality(recipe)
    return recipe


@pytest.fixture(scope="module")
def stopped(unbroken, tmp_path_factory):
    folder = tmp_path_factory.mktemp("stopped")
    killed(train_causality, replace(unbroken, output_dir=folder), STEP, call=8)
    return folder


@pytest.fixture
def recipe(unbroken, tmp_path):
    return replace(unbroken, output_dir=tmp_path / "run")


@pytest.fixture
def checkpoint(stopped, recipe):
    """That of a run of `recipe` which was killed in its fourth step."""
    return shutil.copytree(stopped, Path(recipe.output_dir)) / CHECKPOINT_NAME


def contents(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def assert_same_run(recipe, other):
    ours, theirs = contents(recipe.output_dir), contents(other.output_dir)
    assert sorted(ours) == sorted(theirs)
    assert ours["model.safetensors"] == theirs["model.safetensors"]
    # The last weights and the optimizer too, since the best weights may date from before the fault.
    states = [load_file(Path(run.output_dir, CHECKPOINT_NAME)) for run in (recipe, other)]
    torch.testing.assert_close(*states, rtol=0, atol=0)
    first, second = (json.loads(files["results.json"])["training"]["history"] for files in (ours, theirs))
    assert first == second


def edit_header(checkpoint, edit):
    with safe_open(checkpoint, "pt") as file:
        header = json.loads(file.metadata()["run"])
    edit(header)
    tensors = {name: tensor.clone() for name, tensor in load_file(checkpoint).items()}
    save_file(tensors, checkpoint, {"run": json.dumps(header)})


@pytest.mark.parametrize(
    "moment, resumes_from",
    [
        pytest.param({"at": STEP, "call": 8}, 3, id="between two passes of a step"),
        pytest.param({"at": SAVE, "past_bytes": 5000}, None, id="in the first save"),
        pytest.param({"at": SAVE, "call": 2, "past_bytes": 5000}, 2, id="in a later save"),
        pytest.param({"at": "os:fsync", "call": 3}, 3, id="before a save is renamed"),
        pytest.param({"at": "transformers:Pipeline.save_pretrained", "past_bytes": 20000}, 6, id="in the last save"),
    ],
)
def test_a_killed_run_resumes_to_the_same_weights(recipe, unbroken, moment, resumes_from, caplog):
    killed(train_causality, recipe, **moment)
    with caplog.at_level("INFO", "hf_eventdiff"):
        train_causality(recipe)
    resumed = [message for message in caplog.messages if message.startswith("Resuming")]
    assert resumed == ([f"Resuming from step {resumes_from} of 6."] if resumes_from else [])
    assert_same_run(recipe, unbroken)


def test_a_killed_schema_run_resumes_to_the_same_weights_and_schema(tmp_path):
    graphs = [write_jsonl(tmp_path / "graphs.jsonl", map(to_record, toy_graphs(20)))]
    settings = {"train": graphs, "model": SMALL_MODEL, "num_candidates": 8, "size": {"min_events": 1}, "use_cpu": True}
    whole, broken = (SchemaRecipe(output_dir=tmp_path / name, **settings, **LOOP) for name in ("whole", "broken"))
    killed(train_schema, broken, STEP, call=6)
    killed(train_schema, broken, SAVE, call=2, past_bytes=5000)
    assert to_record(train_schema(broken).schema) == to_record(train_schema(whole).schema)
    assert_same_run(broken, whole)


def test_a_full_disk_keeps_the_last_checkpoint(recipe, checkpoint, unbroken):
    before = contents(recipe.output_dir)
    with pytest.raises(OSError, match=f"{CHECKPOINT_NAME}: .*too large.*unchanged"), full_disk(5000):
        train_causality(recipe)
    assert contents(recipe.output_dir) == before
    train_causality(recipe)
    assert_same_run(recipe, unbroken)


def test_a_full_disk_at_the_last_save_is_a_plain_error_and_the_run_goes_on(eventdiff, tiny_encoder, tmp_path):
    data, folder = write_jsonl(tmp_path / "data.jsonl", toy_documents(8, 1)), tmp_path / "run"
    command = ["train", data, "--model", tiny_encoder, "-o", folder, "--epochs", 1, "--mixed-precision", "no", "--cpu"]
    assert eventdiff(*command)[0] == 0
    weights = (folder / "model.safetensors").read_bytes()
    for name in ("results.json", "model.safetensors"):
        (folder / name).unlink()
    with full_disk(len(weights) - 1):
        code, _, error = eventdiff(*command)
    assert code == 1 and "too large" in error.splitlines()[-1] and not (folder / "results.json").exists()
    assert eventdiff(*command)[0] == 0 and (folder / "model.safetensors").read_bytes() == weights


def test_a_disk_that_fills_at_the_tokenizer_is_a_plain_error(tiny_encoder, tmp_path, capsys):
    tokenizer = AutoTokenizer.from_pretrained(tiny_encoder)
    with pytest.raises(SystemExit, match="1"), plain_errors(), full_disk(5000):
        tokenizer.save_pretrained(tmp_path)
    assert "tokenizer could not be read or written. File too large" in capsys.readouterr().err


@pytest.mark.parametrize(
    "damage, message",
    [
        (lambda path: os.truncate(path, 0), "is cut short or damaged"),
        (lambda path: os.truncate(path, 100), "is cut short or damaged"),
        (lambda path: os.truncate(path, path.stat().st_size - 1), "is cut short or damaged"),
        (lambda path: save_file({"a": torch.zeros(1)}, path), "is damaged, or not a training checkpoint"),
        (lambda path: edit_header(path, dict.clear), "is damaged, or not a training checkpoint"),
        (lambda path: edit_header(path, lambda run: run.update(format_version=2)), "has format version 2.*Upgrade"),
    ],
)
def test_a_checkpoint_that_cannot_be_read_is_named_and_kept(recipe, checkpoint, damage, message):
    damage(checkpoint)
    before = contents(recipe.output_dir)
    with pytest.raises(InputError, match=f"{CHECKPOINT_NAME} {message}"):
        train_causality(recipe)
    assert contents(recipe.output_dir) == before


def test_a_nan_loss_keeps_the_last_checkpoint(recipe, checkpoint, monkeypatch):
    before, forward = contents(recipe.output_dir), DiffusECIForEventCausality.forward

    def diverging(model, **batch):
        output = forward(model, **batch)
        output.loss = output.loss * float("nan")
        return output

    with monkeypatch.context() as patch, pytest.raises(FloatingPointError, match=r"step 4 \(loss nan\)"):
        patch.setattr(DiffusECIForEventCausality, "forward", diverging)
        train_causality(recipe)
    assert contents(recipe.output_dir) == before


def test_a_checkpoint_resumes_unless_a_setting_that_is_newer_than_it_is_changed(recipe, checkpoint, unbroken):
    edit_header(checkpoint, lambda header: header["identity"].pop("held_out_share"))
    with pytest.raises(InputError, match="differs in held_out_share"):
        train_causality(replace(recipe, held_out_share=0.3))
    train_causality(recipe)
    assert_same_run(recipe, unbroken)


def test_the_cache_may_move_while_a_run_is_stopped(recipe, tmp_path):
    whole = replace(recipe, lora_layers=1, cache_dir=tmp_path / "first")
    moved = replace(whole, output_dir=tmp_path / "moved")
    killed(train_causality, moved, STEP, call=8)
    train_causality(replace(moved, cache_dir=tmp_path / "second"))
    train_causality(whole)
    assert_same_run(moved, whole)


@pytest.mark.parametrize("name", ["results.json", "config.json", "model.safetensors", "adapter/config.json"])
def test_a_folder_with_a_model_is_left_alone(recipe, name):
    path = Path(recipe.output_dir, name)
    path.parent.mkdir(parents=True)
    path.write_text("mine")
    with pytest.raises(InputError, match=f"already holds a finished model or its {name}"):
        train_causality(recipe)
    assert contents(recipe.output_dir) == {name: b"mine"}


def test_the_checkpoint_follows_the_umask(recipe):
    before = os.umask(0o027)
    try:
        train_causality(replace(recipe, max_steps=1))
    finally:
        os.umask(before)
    assert stat.S_IMODE(Path(recipe.output_dir, CHECKPOINT_NAME).stat().st_mode) == 0o640
