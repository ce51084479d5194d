import json
import os
import shutil
import subprocess
import sys

import pytest
import torch
from safetensors.torch import load_file
from transformers import AutoModel

from hf_eventdiff import InputError

FRESH_PROCESS = """
import sys
from transformers import pipeline
links = pipeline("event-causality", model=sys.argv[1], trust_remote_code=True)("The storm caused a flood.")
graph = {"events": [{"type": "storm"}, {"type": "flood"}], "edges": [[0, 1]]}
print(len(links["relations"]), pipeline("event-schema", model=sys.argv[2])(graph)[0]["type"])
"""


def test_folders_load_offline_in_a_process_that_never_imported_the_package(toy_run, toy_schema):
    command = [sys.executable, "-c", FRESH_PROCESS, toy_run[0], toy_schema[0]]
    result = subprocess.run(command, capture_output=True, text=True, env={**os.environ, "HF_HUB_OFFLINE": "1"})
    assert result.stdout == "1 evacuation\n", result.stderr


def test_newer_damaged_and_pickled_checkpoints_are_refused(toy_schema, tmp_path):
    folder = shutil.copytree(toy_schema[0], tmp_path / "model")
    weights, config = folder / "model.safetensors", folder / "config.json"
    torch.save(load_file(weights), folder / "pytorch_model.bin")
    weights.write_bytes(weights.read_bytes()[:-9])
    with pytest.raises(InputError, match="cut short"):
        AutoModel.from_pretrained(folder)
    weights.unlink()
    with pytest.raises(OSError, match="model.safetensors"):
        AutoModel.from_pretrained(folder)
    config.write_text(json.dumps({**json.loads(config.read_text()), "format_version": 99}))
    with pytest.raises(InputError, match="format version 99"):
        AutoModel.from_pretrained(folder)
