"""Training and sampling on each device and in each precision. The CUDA cases run wherever there is a GPU."""

import json
from contextlib import contextmanager

import pytest
import torch
from toy_causality import toy_documents, toy_recipe, write_jsonl
from toy_graphs import SMALL_MODEL, toy_graphs

from hf_eventdiff import DEGMForSchemaGeneration
from hf_eventdiff.data.graphs import to_record
from hf_eventdiff.metrics.schema import score_schemas
from hf_eventdiff.training.causality import train_causality
from hf_eventdiff.training.schema import train_schema
from hf_eventdiff.training.schema_recipe import SchemaRecipe

DTYPES = {"no": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}
GPU = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
pytestmark = pytest.mark.parametrize(
    "device, precision", [("cpu", "bf16"), *(pytest.param("cuda", name, marks=GPU) for name in DTYPES)]
)


@contextmanager
def computing_in(device, precision, training):
    """Fails unless a linear layer ran in the block, on that device, in that precision and in that mode."""
    seen = set()

    def note(module, inputs, output):
        if isinstance(module, torch.nn.Linear):
            seen.add((output.device.type, output.dtype, module.training))

    with torch.nn.modules.module.register_module_forward_hook(note):
        yield
    assert (device, DTYPES[precision], training) in seen


def test_diffuseci_trains(tiny_encoder, tmp_path, device, precision):
    settings = {"max_steps": 16, "eval_steps": 4, "lora_rank": 8, "test": [], "use_cpu": device == "cpu"}
    with computing_in(device, precision, training=True):
        results = train_causality(toy_recipe(tiny_encoder, tmp_path, mixed_precision=precision, **settings))
    first, *_, last = (scores["average_precision"] for scores in results["training"]["history"])
    assert last > first


def test_diffuseci_finds_the_same_links(eventdiff, toy_run, tmp_path, monkeypatch, device, precision):
    source = write_jsonl(tmp_path / "in.jsonl", [{"text": item["text"]} for item in toy_documents(10, 4)])

    def scores(device):
        output = eventdiff("causality", source, "--model", toy_run[0], "--device", device, "--threshold", 0.5)[1]
        return {
            (document["id"], link["cause"], link["effect"]): link["score"]
            for document in map(json.loads, output.splitlines())
            for link in document["relations"]
        }

    exact = scores("cpu")
    monkeypatch.setenv("ACCELERATE_MIXED_PRECISION", precision)  # As `accelerate launch --mixed_precision` does.
    with computing_in(device, precision, training=False):
        assert exact and scores(device) == pytest.approx(exact, abs=0.05)


def test_degm_trains(tmp_path, device, precision):
    recipe = SchemaRecipe(
        output_dir=tmp_path / "model",
        train=[write_jsonl(tmp_path / "graphs.jsonl", map(to_record, toy_graphs(20)))],
        model=SMALL_MODEL,
        max_steps=30,
        eval_steps=15,
        select_by="negative_loss",
        num_candidates=8,
        size={"min_events": 1},
        mixed_precision=precision,
        use_cpu=device == "cpu",
    )
    with computing_in(device, precision, training=True):
        first, last = (scores["negative_loss"] for scores in train_schema(recipe).progress["history"])
    assert last > first


def test_degm_draws_the_same_graphs(toy_schema, device, precision):
    model = DEGMForSchemaGeneration.from_pretrained(toy_schema[0]).to(device)
    exact = model.generate(32, 0)
    with computing_in(device, precision, training=False), torch.autocast(device, DTYPES[precision], precision != "no"):
        drawn = model.generate(32, 0)
    assert score_schemas(drawn, exact)["sequence_2_f1"] > 0.85
