"""Started by `accelerate launch`: runs the jobs of a JSON file in turn, and records each process's outcomes."""

import json
import os
import sys
from contextlib import nullcontext
from pathlib import Path

import torch
from faults import full_disk

from hf_eventdiff import EventCausalityPipeline, InputError
from hf_eventdiff.cli import main
from hf_eventdiff.training.causality import CausalityRecipe, train_causality
from hf_eventdiff.training.checkpoints import RunState
from hf_eventdiff.training.schema import train_schema
from hf_eventdiff.training.schema_recipe import SchemaRecipe

RUNNERS = {
    "causality": lambda settings: train_causality(CausalityRecipe(**settings)),
    "schema": lambda settings: train_schema(SchemaRecipe(**settings)),
    "command": main,
}


def run(runner, argument, room=None, failing_step=None):
    """`room` fills the disk, and `failing_step` fails the save after that step."""
    read, forward, save = [], EventCausalityPipeline._forward, RunState.save

    def watched(pipe, documents, **options):
        read.extend(tokens.document.get("id") for tokens in documents)
        return forward(pipe, documents, **options)

    def failing(state, path):
        with full_disk(100) if state.progress["step"] == failing_step else nullcontext():
            save(state, path)

    EventCausalityPipeline._forward, RunState.save = watched, failing
    try:
        with full_disk(room) if room else nullcontext():
            RUNNERS[runner](argument)
        error = None
    except (InputError, OSError, SystemExit) as stop:
        error = repr(stop)
    finally:
        EventCausalityPipeline._forward, RunState.save = forward, save
    return {"error": error, "read": read, "world_size": torch.distributed.get_world_size()}


if __name__ == "__main__":
    jobs = Path(sys.argv[1])
    outcomes = {name: run(**job) for name, job in json.loads(jobs.read_text()).items()}
    jobs.with_name(f"rank-{os.environ['RANK']}.json").write_text(json.dumps(outcomes))
