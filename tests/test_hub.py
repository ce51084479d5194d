"""Pushing and publishing to a loopback Hub, and loading from it by name."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from huggingface_hub import HfApi, ModelCard
from loopback_hub import Repository, hub  # noqa: F401
from test_checkpoint_formats import CHECKPOINTS, roughly
from transformers import AutoModel, pipeline

from hf_eventdiff import DiffusECIForEventCausality, DiffusionScheduler, InputError, pretrained

# ruff: noqa: F811 (the fixture is imported)
V1 = CHECKPOINTS / "v1"
REPO = "your-name/tested"
COMMON_FILES = {".gitattributes", "README.md", "config.json", "modeling_eventdiff.py"}
TOKENIZER_FILES = {"tokenizer.json", "tokenizer_config.json"}
# Each way of loading gets a fork of its own, so that none has the package imported by another.
FRESH_PROCESSES = """
import multiprocessing, sys
from transformers import AutoModel, PreTrainedModel, pipeline

def show(load, *arguments):
    assert "hf_eventdiff" not in sys.modules
    print(type(load(*arguments, trust_remote_code=True)).__name__, flush=True)

for call in [
    (pipeline, "event-causality", "your-name/links"),
    (pipeline, "event-schema", "your-name/ied"),
    (AutoModel.from_pretrained, "your-name/links"),
]:
    child = multiprocessing.get_context("fork").Process(target=show, args=call)
    child.start()
    child.join()
"""


def recorded(name):
    return json.loads((V1 / f"{name}.json").read_text())


def assert_repository_is(name, model=REPO, **options):
    expected = recorded(name)
    pipe, call = pipeline(expected["task"], model=model, device="cpu", **options), expected["calls"][-1]
    assert pipe(call["input"], **call["options"]) == roughly(call["output"])


def copy_of(name, tmp_path, **config):
    folder = shutil.copytree(V1 / name, tmp_path / name)
    (folder / "config.json").write_text(json.dumps(json.loads((folder / "config.json").read_text()) | config))
    return folder


@pytest.fixture
def encoder_on_hub(hub):
    files = {file.name: file.read_bytes() for file in (V1 / "encoder").iterdir()}
    hub.repositories["your-name/encoder"] = Repository(commits=[files])
    return "your-name/encoder"


@pytest.fixture(params=["push_to_hub", "save_pretrained"])
def push(request, hub, tmp_path):
    if request.param == "push_to_hub":
        return lambda thing: thing.push_to_hub(REPO)
    return lambda thing: thing.save_pretrained(tmp_path / "saved", push_to_hub=True, repo_id=REPO)


@pytest.mark.parametrize("name", ["diffuseci", "degm"])
def test_a_pushed_pipeline_loads_by_name(name, hub, push):
    push(pipeline(recorded(name)["task"], model=str(V1 / name)))
    expected = COMMON_FILES | {"model.safetensors"} | (TOKENIZER_FILES if name == "diffuseci" else set())
    assert {*hub.repositories[REPO].files, "README.md"} == expected
    assert_repository_is(name)


@pytest.mark.parametrize("name", ["diffuseci", "degm"])
def test_a_pushed_model_loads_by_name(name, push, encoder_on_hub):
    model = AutoModel.from_pretrained(V1 / name)
    if name == "diffuseci":
        model.config.encoder_name_or_path = encoder_on_hub  # A model alone has no tokenizer, and takes its encoder's.
    push(model)
    assert_repository_is(name)


def test_a_pushed_adapter_loads_by_name(hub, push, encoder_on_hub):
    model = DiffusECIForEventCausality.from_encoder(encoder_on_hub)
    model.add_lora(2)
    for name, weight in model.named_parameters():
        if "lora_B" in name:
            weight.data.fill_(0.125)
    push(model)
    assert set(hub.repositories[REPO].files) == COMMON_FILES | {"adapter.safetensors", "model.safetensors.index.json"}
    model.merge_lora()
    loaded = AutoModel.from_pretrained(REPO).state_dict()
    assert all(loaded[name].allclose(weight, atol=5e-3) for name, weight in model.state_dict().items())


@pytest.mark.parametrize("loader", [AutoModel, DiffusECIForEventCausality])
def test_a_local_adapter_needs_no_repository_but_its_encoders(loader, encoder_on_hub, tmp_path):
    folder = copy_of("diffuseci-adapter", tmp_path, encoder_name_or_path=encoder_on_hub)
    assert_repository_is("diffuseci-adapter", loader.from_pretrained(folder))


def test_a_pushed_scheduler_loads_by_name(push):
    scheduler = DiffusionScheduler(beta_schedule="sqrt", num_train_timesteps=7)
    push(scheduler)
    assert DiffusionScheduler.from_pretrained(REPO).config == scheduler.config


@pytest.mark.parametrize("content", ["[]", "{", '{"beta_end": "high"}'])
def test_a_damaged_scheduler_config_is_named(content, tmp_path):
    (tmp_path / "scheduler_config.json").write_text(content)
    with pytest.raises(InputError, match="scheduler_config.json"):
        DiffusionScheduler.from_pretrained(tmp_path)


def test_a_scheduler_loads_without_a_format_version_and_not_with_a_newer_one(tmp_path):
    DiffusionScheduler(sampler="ddim").save_pretrained(tmp_path)
    file = tmp_path / "scheduler_config.json"
    values = json.loads(file.read_text())
    version = values.pop("_format_version")
    file.write_text(json.dumps(values))
    assert DiffusionScheduler.from_pretrained(tmp_path).config.sampler == "ddim"
    file.write_text(json.dumps(values | {"_format_version": version + 1, "new_option": 1}))
    with pytest.raises(InputError, match="Upgrade hf_eventdiff"):
        DiffusionScheduler.from_pretrained(tmp_path)


def test_published_models_load_in_a_process_that_never_imported_the_package(hub, eventdiff, tmp_path):
    assert eventdiff("publish", V1 / "diffuseci", "your-name/links")[:2] == (0, f"{hub.url}/your-name/links\n")
    assert eventdiff("publish", "schema-ied", "your-name/ied")[0] == 0
    card = ModelCard.load("your-name/ied")
    assert 'model="your-name/ied"' in card.text and card.data.eval_results
    result = subprocess.run([sys.executable, "-c", FRESH_PROCESSES], capture_output=True, text=True, cwd=tmp_path)
    expected = ["EventCausalityPipeline", "EventSchemaPipeline", "DiffusECIForEventCausality"]
    assert result.stdout.split() == expected, result.stderr
    assert_repository_is("diffuseci", "your-name/links")


def test_publishing_leaves_a_runs_private_files_behind_and_keeps_its_card(hub, eventdiff, tmp_path):
    folder = copy_of("degm", tmp_path)
    for name in ("checkpoint.safetensors", "results.json", "training_args.bin", "notes.txt", "logs/events"):
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text("private")
    (folder / "README.md").write_text("---\nlicense: mit\n---\nMy words about your-name/your-model.")
    assert eventdiff("publish", folder, REPO, "--private")[0] == 0
    repository = hub.repositories[REPO]
    assert repository.private and len(repository.commits) == 2
    assert set(repository.files) == COMMON_FILES | {"model.safetensors"}
    assert repository.files["README.md"].decode().endswith(f"My words about {REPO}.")
    assert_repository_is("degm")


def test_a_repository_is_replaced_only_when_asked_and_keeps_no_stale_weights(hub, encoder_on_hub, eventdiff, tmp_path):
    assert eventdiff("publish", V1 / "diffuseci", REPO)[0] == 0
    HfApi().upload_file(path_or_fileobj=b"mine", path_in_repo="NOTICE", repo_id=REPO)
    repository = hub.repositories[REPO]
    adapter, before = copy_of("diffuseci-adapter", tmp_path, encoder_name_or_path=encoder_on_hub), repository.sha()
    for flags, message in {(): "--overwrite", ("--overwrite", "--private"): "is public"}.items():
        code, _, error = eventdiff("publish", adapter, REPO, *flags)
        assert (code, repository.sha()) == (1, before) and message in error
    assert eventdiff("publish", adapter, REPO, "--overwrite")[0] == 0
    assert set(repository.files) == COMMON_FILES | {"adapter.safetensors", "NOTICE"}
    assert_repository_is("diffuseci-adapter")


def test_a_sharded_model_without_a_tokenizer_is_published_whole(hub, eventdiff, tmp_path):
    model = AutoModel.from_pretrained(V1 / "diffuseci")
    model.config.encoder_name_or_path = str(shutil.copytree(V1 / "encoder", tmp_path / "encoder"))
    model.save_pretrained(tmp_path / "model", max_shard_size="30KB")
    assert eventdiff("publish", tmp_path / "model", REPO)[0] == 0
    shutil.rmtree(tmp_path / "encoder")
    assert "model.safetensors.index.json" in hub.repositories[REPO].files
    assert_repository_is("diffuseci")


def test_publishing_to_a_folder_uploads_nothing_and_replaces_only_its_own_files(hub, eventdiff, tmp_path):
    output = tmp_path / "preview"
    assert eventdiff("publish", "causality-en", REPO, "-o", output)[0] == 0
    assert not hub.repositories
    bundled = Path(pretrained("causality-en"), "README.md").read_text("utf-8")
    expected = bundled.replace('hf_eventdiff.pretrained("causality-en")', f'"{REPO}"')
    assert (output / "README.md").read_text("utf-8") == expected != bundled
    assert "--overwrite" in eventdiff("publish", "schema-ied", "-o", output)[2]
    assert eventdiff("publish", "schema-ied", "-o", output, "--overwrite")[0] == 0
    assert not (output / "adapter.safetensors").exists()
    (output / "thesis.tex").write_text("mine")
    assert "holds thesis.tex" in eventdiff("publish", "schema-ied", "-o", output, "--overwrite")[2]
    assert (output / "thesis.tex").exists()


def test_what_others_could_not_load_is_refused_before_a_repository_is_made(hub, eventdiff, tmp_path):
    cut, broken = copy_of("degm", tmp_path / "cut"), copy_of("degm", tmp_path / "broken")
    (cut / "model.safetensors").write_bytes((cut / "model.safetensors").read_bytes()[:-9])
    (broken / "config.json").write_text("{")
    odd_run, no_shards = copy_of("degm", tmp_path / "odd"), copy_of("degm", tmp_path / "shards")
    (odd_run / "results.json").write_text('{"recipe": {}}')
    (no_shards / "model.safetensors").rename(no_shards / "model.safetensors.index.json").write_text("{}")
    cases = {
        ("schema-id", REPO): "neither a folder nor one of the bundled",
        (tmp_path, REPO): "no config.json",
        (cut, REPO): "model.safetensors: the weights are missing, cut short",
        (broken, REPO): "config.json: not valid JSON",
        (copy_of("degm", tmp_path / "newer", format_version=99), REPO): "format version 99",
        (copy_of("degm", tmp_path / "typed", max_events="six"), REPO): "has the wrong type",
        (odd_run, REPO): "No card could be written from",
        (no_shards, REPO): "lists no weights",
        (copy_of("degm", tmp_path / "other", model_type="bert"), REPO): "'bert'",
        (V1 / "diffuseci-adapter", REPO): "nobody else could load it",
        ("schema-ied", "no-owner"): "your-name/no-owner",
        ("schema-ied", "your-name/two words"): "two words",
        ("schema-ied",): "--output",
    }
    for arguments, message in cases.items():
        code, _, error = eventdiff("publish", *arguments)
        assert code == 1 and message in error
    assert not hub.repositories


def test_a_wrong_token_and_an_unreachable_hub_get_plain_errors(hub, eventdiff, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", "expired")
    assert "hf auth login" in eventdiff("publish", V1 / "degm", REPO)[2]
    hub.RequestHandlerClass = lambda *_: None  # Hangs up.
    assert "Could not reach the Hub" in eventdiff("publish", V1 / "degm", REPO)[2]
