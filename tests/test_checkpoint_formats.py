import json
from pathlib import Path

import pytest
from huggingface_hub import constants
from safetensors.torch import load_file
from transformers import pipeline

from hf_eventdiff.data.graphs import to_record
from hf_eventdiff.models.base import FORMAT_VERSION

CHECKPOINTS = Path(__file__).parent / "checkpoints"
SAVED = [(file.parent.name, file.stem) for file in sorted(CHECKPOINTS.glob("v*/*.json"))]


def roughly(value):
    """The same structure, with a tolerance on each score for the rounding of other processors."""
    if isinstance(value, dict):
        return {key: roughly(item) for key, item in value.items()}
    if isinstance(value, list):
        return [roughly(item) for item in value]
    return pytest.approx(value, rel=1e-3, abs=5e-7) if isinstance(value, float) else value


def test_every_format_version_has_checkpoints():
    assert {version for version, _ in SAVED} == {f"v{number}" for number in range(1, FORMAT_VERSION + 1)}


@pytest.mark.parametrize("name", ["diffuseci", "diffuseci-adapter"])
def test_an_old_checkpoint_is_saved_again_in_the_new_format(name, monkeypatch, tmp_path):
    monkeypatch.setenv("EVENTDIFF_ENCODER_DIR", str(CHECKPOINTS / "v1"))
    old = pipeline("event-causality", model=str(CHECKPOINTS / "v1" / name), device="cpu")
    old.save_pretrained(tmp_path)
    assert json.loads((tmp_path / "config.json").read_text())["format_version"] == FORMAT_VERSION
    assert set(load_file(tmp_path / "model.safetensors")) == set(old.model.state_dict())
    text = "The crash caused a delay."
    assert pipeline("event-causality", model=str(tmp_path), device="cpu")(text) == old(text)


@pytest.mark.parametrize("version, name", SAVED)
def test_a_committed_checkpoint_gives_what_it_gave_when_it_was_saved(version, name, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    monkeypatch.setenv("EVENTDIFF_ENCODER_DIR", str(CHECKPOINTS / "v1"))
    expected = json.loads((CHECKPOINTS / version / f"{name}.json").read_text())
    pipe = pipeline(expected["task"], model=str(CHECKPOINTS / version / name), device="cpu")
    for call in expected["calls"]:
        assert pipe(call["input"], **call["options"]) == roughly(call["output"])
    if name == "degm":
        samples = pipe.model.generate(len(expected["samples"]), seed=0)
        assert list(map(to_record, samples)) == roughly(expected["samples"])
