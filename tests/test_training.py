import re
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
import torch
import yaml
from safetensors.torch import load_file
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from toy_causality import marked, toy_recipe, toy_settings, write_jsonl
from transformers.utils import ModelOutput

from hf_eventdiff import DiffusECIConfig, InputError
from hf_eventdiff.training.arguments import LoopArguments
from hf_eventdiff.training.causality import CausalityRecipe, train_causality
from hf_eventdiff.training.checkpoints import RunState
from hf_eventdiff.training.loop import make_accelerator, train
from hf_eventdiff.training.schema_recipe import SchemaRecipe

RECIPES = Path(__file__).parents[1] / "recipes"


class Line(torch.nn.Module):
    def __init__(self):
        super().__init__()
        torch.manual_seed(0)
        self.layer = torch.nn.Linear(1, 1)
        self.dtypes = set()

    def forward(self, x):
        output = self.layer(x)
        self.dtypes.add(output.dtype)
        return ModelOutput(loss=(output - 3 * x).square().mean())


def fit(folder, model=None, validate=lambda: {"score": 0}, examples=range(-8, 8), **settings):
    model = model or Line()
    args = LoopArguments(**{"output_dir": folder, "learning_rate": 0.1, "use_cpu": True, "max_steps": 12, **settings})

    def collate(items):
        return {"x": torch.tensor(items).float()[:, None]}

    return model, train(make_accelerator(args), model, list(examples), collate, validate, "score", args, "")


def test_accumulation_equals_a_larger_batch(tmp_path):
    large, _ = fit(tmp_path / "a", per_device_train_batch_size=8, eval_steps=12)
    small, _ = fit(tmp_path / "b", per_device_train_batch_size=2, gradient_accumulation_steps=4, eval_steps=12)
    torch.testing.assert_close(small.state_dict(), large.state_dict())
    assert small.layer.weight > Line().layer.weight + 0.3


def test_gradients_are_clipped(tmp_path):
    fit(tmp_path, max_steps=1, max_grad_norm=0.01)
    moments = [
        value for key, value in load_file(tmp_path / "checkpoint.safetensors").items() if key.endswith("/exp_avg")
    ]
    assert torch.cat([moment.flatten() for moment in moments]).norm() == pytest.approx(0.1 * 0.01, rel=1e-3)


def test_the_best_weights_on_validation_are_kept(tmp_path):
    model, seen, scores = Line(), [], iter([1, 5, 2])
    _, progress = fit(
        tmp_path, model, lambda: seen.append(model.layer.weight.item()) or {"score": next(scores)}, eval_steps=4
    )
    assert progress["best"] == {"step": 8, "score": 5}
    assert model.layer.weight.item() == seen[1] != seen[2]


def test_bf16_is_used_and_frozen_weights_come_back_exact(tmp_path):
    model = Line()
    model.layer.weight.requires_grad_(False)
    fit(tmp_path, model, mixed_precision="bf16")
    assert model.dtypes == {torch.bfloat16}
    assert torch.equal(model.layer.weight, Line().layer.weight)


def test_one_process_can_train_in_two_precisions(tmp_path):
    used = [fit(tmp_path / name, mixed_precision=name)[0].dtypes for name in ("bf16", "no")]
    assert used == [{torch.bfloat16}, {torch.float32}]


def test_fp16_on_a_cpu_says_that_it_is_not_used(tmp_path, caplog):
    assert fit(tmp_path, mixed_precision="fp16")[0].dtypes == {torch.float32}
    assert "fp16 needs a GPU" in caplog.text


def test_trackers_and_progress_bar(tmp_path, capsys):
    fit(tmp_path, report_to=["tensorboard"], logging_steps=4)
    events = EventAccumulator(str(tmp_path / "logs")).Reload()
    assert [point.step for point in events.Scalars("train/loss")] == [4, 8, 12]
    assert "validation/score" in events.Tags()["scalars"]
    assert re.search(r"12/12 \[[\d:]+<00:00", capsys.readouterr().err)


def test_a_nan_loss_stops_the_run_before_it_is_saved(tmp_path):
    with pytest.raises(FloatingPointError, match="diverged at step 1"):
        fit(tmp_path, examples=[float("nan")], save_steps=1)
    assert not list(tmp_path.iterdir())


def test_a_checkpoint_of_another_run_or_a_damaged_one_is_refused(tmp_path):
    fit(tmp_path)
    with pytest.raises(InputError, match="differs in learning_rate"):
        fit(tmp_path, learning_rate=0.2)
    checkpoint = tmp_path / "checkpoint.safetensors"
    checkpoint.write_bytes(checkpoint.read_bytes()[:-9])
    with pytest.raises(InputError, match="checkpoint.safetensors is cut short"):
        fit(tmp_path)


def test_a_resumed_run_ends_with_the_same_weights(tiny_encoder, tmp_path, monkeypatch):
    settings = {"max_steps": 18, "save_steps": 7, "eval_steps": 5, "lora_rank": 4, "ema_decay": 0.9}
    whole = train_causality(toy_recipe(tiny_encoder, tmp_path, output_dir=tmp_path / "whole", **settings))
    recipe, save = toy_recipe(tiny_encoder, tmp_path, **settings), RunState.save

    def save_and_stop(state, path):
        save(state, path)
        if state.progress["step"] == 7:
            raise KeyboardInterrupt

    monkeypatch.setattr(RunState, "save", save_and_stop)
    with pytest.raises(KeyboardInterrupt):
        train_causality(recipe)
    assert train_causality(recipe)["training"]["history"] == whole["training"]["history"]
    weights = [load_file(tmp_path / name / "model.safetensors") for name in ("whole", "model")]
    torch.testing.assert_close(*weights, rtol=0, atol=0)
    with pytest.raises(InputError, match="already holds a finished model"):
        train_causality(recipe)


def test_data_without_labels_is_refused(tiny_encoder, tmp_path):
    with pytest.raises(InputError, match="plain.jsonl, line 1.*unlabelled"):
        train_causality(
            toy_recipe(tiny_encoder, tmp_path, train=[write_jsonl(tmp_path / "plain.jsonl", [{"text": "a"}])])
        )
    with pytest.raises(InputError, match="validation data holds no causal link"):
        train_causality(
            toy_recipe(tiny_encoder, tmp_path, validation=[write_jsonl(tmp_path / "v.jsonl", [marked("a")])])
        )


def test_settings_from_yaml_and_flags(tmp_path):
    config = tmp_path / "config.yaml"
    config.write_text("output_dir: x\ntrain: [a]\nvalidation: [b]\nlearning_rate: 5e-5\nmodel: {dropout: 0.2}\n")
    flags = ["--mixed_precision", "no", "--lora-rank", "null", "--model", "{pair_size: 8}"]
    recipe = CausalityRecipe.from_command_line([str(config), *flags])
    assert (recipe.learning_rate, recipe.mixed_precision, recipe.lora_rank) == (5e-5, "no", None)
    assert recipe.model == {"dropout": 0.2, "pair_size": 8}
    flags = ["--use_cpu", "--train", "a", "{source: b}", "--validation", "[c, d]", "--test", "[]"]
    recipe = CausalityRecipe.from_command_line([str(config), *flags])
    assert (recipe.use_cpu, recipe.train, recipe.validation, recipe.test) == (
        True,
        ["a", {"source": "b"}],
        ["c", "d"],
        [],
    )
    flags = [str(RECIPES / "configs/schema-default.yaml"), "--protocol", "[full, clipped]"]
    assert SchemaRecipe.from_command_line(flags).protocol == ["full", "clipped"]
    with pytest.raises(InputError, match="config.yaml: fold must be int, got 'two'"):
        CausalityRecipe.from_command_line([str(config), "--fold", "two"])
    with pytest.raises(InputError, match="unknown settings .'epochs'"):
        CausalityRecipe.from_file(config, epochs=2)


@pytest.mark.parametrize("config", sorted(RECIPES.glob("configs/causality-*.yaml")), ids=lambda path: path.stem)
def test_shipped_configs_are_valid_and_keep_test_data_apart(config, corpora_dir):
    recipe = CausalityRecipe.from_file(config)
    DiffusECIConfig.from_preset(recipe.preset, **recipe.model)
    whole = {
        role: [
            {**vars(source), "labelled_sentences_only": False, "by_sentence": False} for source in recipe.sources(role)
        ]
        for role in ("train", "validation", "test")
    }
    recipe = replace(recipe, **whole)
    ids = [{(source.source, row["id"]) for source, rows in recipe.load(role) for row in rows} for role in whole]
    assert ids[0] and not ids[0] & ids[1] and not (ids[0] | ids[1]) & ids[2]


def test_accelerate_launch(tiny_encoder, tmp_path):
    config = tmp_path / "config.yaml"
    config.write_text(yaml.safe_dump(toy_settings(tiny_encoder, tmp_path)))
    launch = [sys.executable, "-m", "accelerate.commands.launch", RECIPES / "train_causality.py", config]
    result = subprocess.run([*launch, "--max_steps", "3", "--mixed_precision", "bf16"], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert "Validation: step 3" in result.stderr and (tmp_path / "model" / "model.safetensors").exists()


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
@pytest.mark.parametrize("precision", ["no", "bf16", "fp16"])
def test_training_on_a_gpu(tiny_encoder, tmp_path, precision):
    recipe = toy_recipe(tiny_encoder, tmp_path, use_cpu=False, mixed_precision=precision, max_steps=250)
    assert train_causality(recipe)["test"]["raw_text"]["directed_f1"] > 0.9
