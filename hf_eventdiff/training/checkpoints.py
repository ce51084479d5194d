"""The state of a run, in one safetensors file that is replaced atomically."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file

from ..data.files import atomic_path
from ..errors import InputError

CHECKPOINT_NAME = "checkpoint.safetensors"
Weights = dict[str, torch.Tensor]


@dataclass
class RunState:
    """Everything that a run needs to go on. Random generators are seeded from the step, so they need no state.

    Attributes:
        identity: The settings and data that the run was started with.
        weights: The trainable parameters themselves.
        average: Their moving average, if one is kept.
        best: A copy of the weights that did best on validation.
        progress: The step, the seconds spent, each validation's scores and the best of them.
    """

    identity: dict[str, Any]
    weights: Weights
    optimizer: torch.optim.Optimizer
    scaler: torch.amp.GradScaler | None
    average: Weights = field(default_factory=dict)
    best: Weights = field(default_factory=dict)
    progress: dict[str, Any] = field(default_factory=lambda: {"step": 0, "seconds": 0.0, "history": [], "best": None})

    def save(self, path: Path) -> None:
        groups = {"weights": self.weights, "average": self.average, "best": self.best}
        groups |= {f"optimizer.{index}": state for index, state in self.optimizer.state_dict()["state"].items()}
        tensors = {
            f"{group}/{name}": tensor.detach().contiguous()
            for group, members in groups.items()
            for name, tensor in members.items()
        }
        scaler = self.scaler.state_dict() if self.scaler else None
        header = json.dumps({"identity": self.identity, "progress": self.progress, "scaler": scaler})
        try:
            with atomic_path(path) as temporary:
                save_file(tensors, temporary, {"run": header})
        except (SafetensorError, OSError) as error:
            raise OSError(f"Could not write {path}: {error}. An earlier checkpoint there is unchanged.") from error

    def load(self, path: Path) -> None:
        groups: dict[str, Weights] = {}
        try:
            with safe_open(path, "pt") as file:
                header = json.loads(file.metadata()["run"])
                for key in file.keys():  # noqa: SIM118 (not a dictionary)
                    group, name = key.split("/", 1)
                    groups.setdefault(group, {})[name] = file.get_tensor(key).clone()
        except SafetensorError as error:
            raise InputError(f"{path} is cut short or damaged ({error}). Delete it to start again.") from error
        current = json.loads(json.dumps(self.identity))
        if changed := sorted(key for key in current if current[key] != header["identity"].get(key)):
            raise InputError(
                f"{path} is from a run that differs in {', '.join(changed)}. Choose another output folder, or delete "
                "the file to start again."
            )
        copy_weights(groups.pop("weights"), self.weights)
        copy_weights(groups.pop("average", {}), self.average)
        self.best = groups.pop("best", {})
        moments = {int(group.removeprefix("optimizer.")): state for group, state in groups.items()}
        self.optimizer.load_state_dict({**self.optimizer.state_dict(), "state": moments})
        if self.scaler:
            self.scaler.load_state_dict(header["scaler"])
        self.progress = header["progress"]


@torch.no_grad()
def copy_weights(source: Weights, target: Weights) -> None:
    for name, tensor in source.items():
        target[name].copy_(tensor)


def clone_weights(weights: Weights) -> Weights:
    return {name: tensor.detach().clone() for name, tensor in weights.items()}
