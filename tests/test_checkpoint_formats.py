import json
from pathlib import Path

import pytest
from huggingface_hub import constants
from transformers import pipeline

from hf_eventdiff.data.graphs import to_record
from hf_eventdiff.models.base import FORMAT_VERSION

CHECKPOINTS = Path(__file__).parent / "checkpoints"
VERSIONS = [f"v{number}" for number in range(1, FORMAT_VERSION + 1)]


def roughly(value):
    """The same structure, with a tolerance on each score for the rounding of other processors."""
    if isinstance(value, dict):
        return {key: roughly(item) for key, item in value.items()}
    if isinstance(value, list):
        return [roughly(item) for item in value]
    return pytest.approx(value, rel=1e-3, abs=5e-7) if isinstance(value, float) else value


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize("name", ["diffuseci", "diffuseci-adapter", "degm"])
def test_a_committed_checkpoint_gives_what_it_gave_when_it_was_saved(version, name, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    monkeypatch.setenv("EVENTDIFF_ENCODER_DIR", str(CHECKPOINTS / version))
    expected = json.loads((CHECKPOINTS / version / f"{name}.json").read_text())
    pipe = pipeline(expected["task"], model=str(CHECKPOINTS / version / name), device="cpu")
    for call in expected["calls"]:
        assert pipe(call["input"], **call["options"]) == roughly(call["output"])
    if name == "degm":
        samples = pipe.model.generate(len(expected["samples"]), seed=0)
        assert list(map(to_record, samples)) == roughly(expected["samples"])
