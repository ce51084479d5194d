import json
import os
import socket
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch
from accelerate.commands.config.config_args import load_config_from_file
from safetensors.torch import load_file
from toy_causality import SMALL_HEADS, marked, toy_documents, toy_settings, write_jsonl
from toy_graphs import SMALL_MODEL, toy_graphs

from hf_eventdiff.data.graphs import to_record
from hf_eventdiff.training.causality import CausalityRecipe, train_causality
from hf_eventdiff.training.schema import train_schema
from hf_eventdiff.training.schema_recipe import SchemaRecipe

CONFIGS = Path(__file__).parents[1] / "recipes" / "accelerate"
IDS = [f"d{number}" for number in range(37)]
TWO_GPUS = pytest.mark.skipif(torch.cuda.device_count() < 2, reason="needs two CUDA GPUs")


def launch(config, jobs, folder, **environment):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    (folder / "jobs.json").write_text(json.dumps(jobs))
    command = [sys.executable, "-m", "accelerate.commands.launch", "--config_file", CONFIGS / config]
    command += ["--main_process_port", str(port), Path(__file__).with_name("launched.py"), folder / "jobs.json"]
    result = subprocess.run(command, capture_output=True, text=True, env=os.environ | environment, timeout=900)
    assert result.returncode == 0, result.stderr[-5000:]
    return [json.loads((folder / f"rank-{rank}.json").read_text()) for rank in (0, 1)], result.stderr


@pytest.fixture(scope="module", params=["cpu", pytest.param("cuda", marks=TWO_GPUS)])
def two(request, tiny_encoder, toy_run, tmp_path_factory):
    """Every job of this module, in one launch of two processes, because starting them takes the longest."""
    folder, device = tmp_path_factory.mktemp("launch"), request.param
    loop = {"max_steps": 8, "eval_steps": 4, "use_cpu": device == "cpu", "per_device_train_batch_size": 2}
    validation = [write_jsonl(folder / "few.jsonl", toy_documents(6, 2))]
    causality = toy_settings(tiny_encoder, folder, validation=validation, test=[], lora_rank=4, **loop)
    # One process then gets batches without a pair, or of one style only, while the other does not.
    uneven = [
        write_jsonl(folder / "uneven.jsonl", [*toy_documents(3, 1), marked("Nothing."), marked("A [storm].")]),
        {"source": write_jsonl(folder / "styled.jsonl", toy_documents(2, 5)), "style": 1},
    ]
    graphs = [write_jsonl(folder / "graphs.jsonl", map(to_record, toy_graphs(20)))]
    schema = {"train": graphs, "model": SMALL_MODEL, "num_candidates": 8, "select_by": "negative_loss", **loop}
    recipes = {
        "causality": causality,
        "uneven": causality | {"train": uneven, "per_device_train_batch_size": 1},
        "paper": causality | {"preset": "paper", "model": SMALL_HEADS | {"window_overlap": 12}, "eval_steps": 8},
        "schema": schema | {"size": {"min_events": 1}},
    }
    jobs = {
        name: {
            "runner": "schema" if name == "schema" else "causality",
            "argument": settings | {"output_dir": str(folder / name)},
        }
        for name, settings in recipes.items()
    }
    again = {"runner": "causality", "argument": causality | {"output_dir": str(folder / "resumed")}}
    jobs |= {"failed save": again | {"failing_step": 8}, "resumed": again}

    documents = [{"id": name, "text": item["text"]} for name, item in zip(IDS, toy_documents(37, 4), strict=True)]
    source = write_jsonl(folder / "in.jsonl", [*documents[:21], {"id": "odd", "text": 7}, *documents[21:]])
    command = ["causality", source, "--model", toy_run[0], "--batch-size", "2", "--device", device]
    extract = {"runner": "command", "argument": [*command, "-o", str(folder / "out.jsonl")]}
    jobs |= {"full disk": extract | {"room": 12000}, "extract": extract, "existing output": extract}

    hidden = {"CUDA_VISIBLE_DEVICES": ""} if device == "cpu" else {}
    ranks, log = launch("multi-cpu.yaml" if device == "cpu" else "multi-gpu.yaml", jobs, folder, **hidden)
    return SimpleNamespace(folder=folder, recipes=recipes, command=command, ranks=ranks, log=log)


def results(folder):
    return json.loads((folder / "results.json").read_text())


def test_two_processes_worked_together(two):
    assert {outcome["world_size"] for rank in two.ranks for outcome in rank.values()} == {2}
    assert [results(two.folder / name)["environment"]["processes"] for name in two.recipes] == [2] * len(two.recipes)


@pytest.mark.parametrize("name", ["causality", "uneven", "paper", "schema"])
def test_two_processes_train_as_one_that_accumulates_two_batches(two, name, tmp_path):
    settings = two.recipes[name] | {"output_dir": tmp_path, "gradient_accumulation_steps": 2}
    train_schema(SchemaRecipe(**settings)) if name == "schema" else train_causality(CausalityRecipe(**settings))
    ours, theirs = (results(folder)["training"]["history"] for folder in (tmp_path, two.folder / name))
    assert ours == [pytest.approx(scores, abs=1e-3) for scores in theirs]
    weights = [load_file(folder / "model.safetensors") for folder in (tmp_path, two.folder / name)]
    torch.testing.assert_close(*weights, atol=1e-3, rtol=0)


def test_a_failed_save_stops_both_processes_and_they_resume(two):
    assert all("Could not write" in rank["failed save"]["error"] for rank in two.ranks)
    weights = [load_file(two.folder / name / "checkpoint.safetensors") for name in ("causality", "resumed")]
    torch.testing.assert_close(*weights, atol=0 if two.recipes["causality"]["use_cpu"] else 1e-3, rtol=0)


def test_two_processes_share_the_documents_and_write_each_once(two, eventdiff):
    first, second = (rank["extract"]["read"] for rank in two.ranks)
    assert first and second and sorted(first + second) == sorted(IDS[16:])
    assert two.ranks[0]["extract"]["error"] == "SystemExit(1)" and "(id 'odd')" in two.log

    lines = (two.folder / "out.jsonl").read_text().splitlines()
    shared = [json.loads(line, parse_float=lambda text: pytest.approx(float(text), abs=1e-4)) for line in lines]
    alone = [json.loads(line) for line in eventdiff(*two.command)[1].splitlines()]
    assert [document["id"] for document in shared] == IDS
    assert alone == shared and any(document["relations"] for document in alone)


def test_an_existing_output_stops_both_processes(two):
    assert [rank["existing output"]["error"] for rank in two.ranks] == ["SystemExit(1)"] * 2
    assert "out.jsonl already exists" in two.log and "Traceback" not in two.log


@pytest.mark.parametrize(
    "name, machines, processes", [("one-gpu", 1, 1), ("multi-gpu", 1, 2), ("multi-node", 2, 8), ("multi-cpu", 1, 2)]
)
def test_accelerate_reads_the_configs(name, machines, processes):
    config = load_config_from_file(str(CONFIGS / f"{name}.yaml"))
    assert (config.num_machines, config.num_processes) == (machines, processes)
