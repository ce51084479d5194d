"""What users of transformers, diffusers and accelerate expect of any model, pipeline and training call."""

import pickle
import random
import socket
import subprocess
import sys

import diffusers
import numpy as np
import pytest
import torch
from accelerate import Accelerator
from accelerate.state import AcceleratorState
from datasets import Dataset
from test_checkpoint_formats import CHECKPOINTS
from toy_causality import toy_recipe, write_jsonl
from toy_graphs import SMALL_MODEL, toy_graphs
from transformers import AutoConfig, AutoModel, modeling_utils, pipeline

from hf_eventdiff import DEGMCollator, DEGMConfig, DEGMForSchemaGeneration, DiffusionScheduler, InputError, pretrained
from hf_eventdiff.cli import COMMANDS
from hf_eventdiff.data.graphs import to_record
from hf_eventdiff.processes import keeping_global_state
from hf_eventdiff.training.causality import train_causality
from hf_eventdiff.training.schema import train_schema
from hf_eventdiff.training.schema_recipe import SchemaRecipe

TINY = CHECKPOINTS / "v1"


def seeded(seed):
    return torch.Generator().manual_seed(seed)


def records(graphs):
    return [to_record(graph) for graph in graphs]


def python(code):
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return result.stdout


@pytest.fixture
def degm():
    return AutoModel.from_pretrained(pretrained("schema-ied"))


@pytest.fixture
def schema_recipe(tmp_path):
    def recipe(**settings):
        graphs = [write_jsonl(tmp_path / "graphs.jsonl", records(toy_graphs(8)))]
        quick = {"model": SMALL_MODEL, "max_steps": 2, "eval_steps": 2, "num_candidates": 2, "decoding": "best"}
        return SchemaRecipe(output_dir=tmp_path / "run", train=graphs, use_cpu=True, **quick | settings)

    return recipe


def test_help_imports_no_heavy_library():
    code = "import atexit, sys; atexit.register(lambda: print(*sys.modules)); from hf_eventdiff.cli import main; "
    words = python(code + "main(['--help'])").split()
    assert "export-dataset" in words and not {"torch", "transformers", "numpy", "networkx"} & set(words)


def test_no_commands_help_imports_torch():
    code = """
import contextlib, sys
from hf_eventdiff.cli import COMMANDS, main
for name in COMMANDS:
    with contextlib.suppress(SystemExit):
        main([name, "--help"])
    assert not {"torch", "transformers", "datasets"} & set(sys.modules), name
"""
    assert python(code).count("usage: eventdiff") == len(COMMANDS)


@pytest.mark.parametrize(
    "imports",
    [
        "import hf_eventdiff; from transformers import pipeline",
        "from transformers import pipeline; import hf_eventdiff",
    ],
)
def test_either_order_of_imports_registers_the_tasks(imports):
    code = (
        "print(pipeline('event-schema', model='schema-ied').task, hf_eventdiff.schemas.consensus.consensus.__name__)"
    )
    assert python(f"{imports}; {code}") == "event-schema consensus\n"


def test_a_bundled_name_loads_without_asking_the_hub(monkeypatch, tmp_path):
    asked = []

    def no_network(*address, **_):
        asked.append(address)
        raise OSError

    monkeypatch.setattr(socket, "getaddrinfo", no_network)
    loaded = [
        *(kind.from_pretrained("schema-ied").config for kind in (AutoModel, DEGMForSchemaGeneration)),
        *(kind.from_pretrained("schema-ied") for kind in (AutoConfig, DEGMConfig)),
        pipeline("event-schema", model="schema-ied").model.config,
    ]
    assert all("Life.Die.Unspecified" in config.event_types for config in loaded) and not asked
    monkeypatch.chdir(tmp_path)
    DEGMConfig(event_types=["mine"]).save_pretrained("schema-ied")
    assert AutoConfig.from_pretrained("schema-ied").event_types == ["mine"]


def test_the_bundled_causality_model_loads_by_name(english):
    text = "The storm caused a flood."
    assert pipeline("event-causality", model="causality-en")(text) == english(text)


@pytest.mark.parametrize("name", ["degm", "diffuseci", "diffuseci-adapter"])
def test_no_kernels_are_sought_unless_asked_for(name, monkeypatch):
    """On a GPU, `kernelize` asks the Hub. On a CPU it is called all the same, so the calls can be counted."""
    calls = []
    monkeypatch.setattr(modeling_utils, "kernelize", lambda model, **_: calls.append(model))
    monkeypatch.delenv("USE_HUB_KERNELS", raising=False)
    monkeypatch.chdir(TINY)
    AutoModel.from_pretrained(name).train().eval()
    assert not calls
    assert [AutoModel.from_pretrained("encoder"), AutoModel.from_pretrained(name, use_kernels=True)] == calls


def scheduler_owner(model):
    return getattr(model, "diffusion", model)


@pytest.mark.parametrize("name", ["degm", "diffuseci"])
def test_a_swapped_scheduler_is_saved(name, tmp_path):
    model = AutoModel.from_pretrained(TINY / name)
    owner = scheduler_owner(model)
    owner.scheduler = DiffusionScheduler.from_config(owner.scheduler.config, sampler="ddpm", beta_schedule="linear")
    model.save_pretrained(tmp_path)
    assert scheduler_owner(AutoModel.from_pretrained(tmp_path)).scheduler.config == owner.scheduler.config


@pytest.mark.parametrize(
    "scheduler, message", [(DiffusionScheduler, "needs prediction_type"), (diffusers.DDIMScheduler, "from_config")]
)
def test_a_scheduler_that_would_not_load_is_not_saved(degm, scheduler, message, tmp_path):
    degm.scheduler = scheduler()
    with pytest.raises(InputError, match=message):
        degm.save_pretrained(tmp_path)
    assert not list(tmp_path.iterdir())


def test_generate_follows_the_global_seed_or_its_generators(degm):
    torch.manual_seed(3)
    first, second = records(degm.generate(2)), records(degm.generate(2))
    assert second != first
    assert first == records(degm.generate(2, generator=seeded(3))) == records(degm.generate(2, seed=3))
    pair = records(degm.generate(2, generator=[seeded(4), seeded(3)], batch_size=1))
    assert pair[1:] == records(degm.generate(1, seed=3))
    with pytest.raises(InputError, match="1 generators for 2 samples"):
        degm.generate(2, generator=[seeded(0)])


def test_a_callback_sees_each_step_and_may_change_it(degm):
    seen = []
    watched = degm.generate(2, 0, 4, callback_on_step_end=lambda _, step, time, __: seen.append((step, int(time))))
    assert seen == [(0, 99), (1, 74), (2, 49), (3, 24)] and records(watched) == records(degm.generate(2, 0, 4))
    changed = degm.generate(2, 0, 4, callback_on_step_end=lambda *given: {"latents": -given[3]["latents"]})
    assert records(changed) != records(watched)


def test_degm_has_the_methods_of_a_transformers_model():
    model = AutoModel.from_pretrained("schema-ied", attn_implementation="sdpa").train()
    assert model.get_input_embeddings().num_embeddings == len(model.config.event_types) + 1
    batch, passes = DEGMCollator(model.config)(model.generate(2, seed=0)), []
    model.type_encoder.layers[0].project.register_forward_pre_hook(lambda *_: passes.append(1))

    def gradient():
        torch.manual_seed(0)
        output = model(**batch, return_dict=False)
        assert type(output) is tuple
        model.zero_grad()
        output[0].backward()
        return model.get_input_embeddings().weight.grad.clone()

    plain = gradient()
    model.gradient_checkpointing_enable()
    torch.testing.assert_close(gradient(), plain)
    assert len(passes) == 3


def random_draws():
    return random.random(), np.random.rand(), torch.rand(()).item()


@pytest.mark.parametrize("task", ["schema", "causality"])
def test_training_leaves_the_callers_accelerator_and_generators_alone(task, schema_recipe, tiny_encoder, tmp_path):
    with keeping_global_state():
        AcceleratorState._reset_state(reset_partial_state=True)
        mine = Accelerator(cpu=True, mixed_precision="bf16", gradient_accumulation_steps=3)
        mine.sync_gradients = False
        with keeping_global_state():
            expected = random_draws()
        if task == "schema":
            train_schema(schema_recipe(mixed_precision="no"))
        else:
            train_causality(toy_recipe(tiny_encoder, tmp_path, max_steps=1, test=[], mixed_precision="no"))
        state = mine.mixed_precision, mine.gradient_accumulation_steps, mine.sync_gradients
        assert (state, random_draws()) == (("bf16", 3, False), expected)


def test_the_trained_degm_is_the_saved_one_and_its_validation_shows_progress(schema_recipe, capsys):
    recipe = schema_recipe(max_steps=4, mixed_precision="bf16")
    trained = train_schema(recipe).model
    saved = AutoModel.from_pretrained(recipe.output_dir)
    torch.testing.assert_close(trained.state_dict(), saved.state_dict(), rtol=0, atol=0)
    batch = DEGMCollator(saved.config)(toy_graphs(2)) | {"timesteps": torch.tensor([0, 50])}
    torch.testing.assert_close(*(model(**batch, generator=seeded(0)).type_logits for model in (trained, saved)))
    assert "Validating" in capsys.readouterr().err


@pytest.fixture(params=["event-schema", "event-causality"])
def called(request):
    """A pipeline, some inputs and their results."""
    if request.param == "event-schema":
        pipe = pipeline(request.param, model="schema-ied")
        kinds = pipe.model.config.event_types
        inputs = [{"events": [{"type": kind} for kind in kinds[:size]], "edges": [[0, 1]]} for size in (2, 4, 3)]
    else:
        pipe = pipeline(
            request.param, model=AutoModel.from_pretrained(TINY / "diffuseci", threshold=0.0), batch_size=1
        )
        events = [{"start": 0, "end": 4}, {"start": 12, "end": 18}]
        inputs = [{"id": n, "text": "Rain led to floods" + " again" * n, "events": events} for n in range(3)]
    return pipe, inputs, pipe(inputs)


def test_a_pipeline_pickles_after_a_call(called):
    pipe, inputs, expected = called
    assert pickle.loads(pickle.dumps(pipe))(inputs) == expected == pipe(inputs)


def test_an_int8_pipeline_pickles():
    pipe = pipeline("event-causality", model=TINY / "diffuseci", int8=True, trigger_threshold=0, threshold=0)
    expected = pipe("Rain led to floods.")
    assert expected["events"] and pickle.loads(pickle.dumps(pipe))("Rain led to floods.") == expected


def test_run_single_and_the_three_stages(called):
    pipe, inputs, expected = called
    assert pipe.run_single(inputs[0], {}, {}, {}) == expected[0]
    assert pipe.postprocess(pipe.forward(pipe.preprocess(inputs[0]))) == expected[0]


def test_workers_keep_the_order_and_the_errors(called):
    pipe, inputs, expected = called
    assert list(pipe(iter(inputs), num_workers=2)) == expected
    with pytest.raises(InputError, match=r"^\w+ 1: expected"):
        pipe([inputs[0], 7], num_workers=1)


@pytest.mark.parametrize("kind", [None, "torch", "numpy"])
def test_a_dataset_in_any_format_gives_results_with_a_length(called, kind):
    pipe, inputs, expected = called
    state = torch.get_rng_state()
    results = pipe(Dataset.from_list(inputs).with_format(kind))
    assert len(results) == len(inputs) and [next(results), *results] == expected
    assert torch.equal(state, torch.get_rng_state())
