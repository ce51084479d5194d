"""The state of a run, in one safetensors file that is replaced atomically."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file

from ..errors import InputError, check_format_version
from ..io.writing import atomic_path
from ..models.diffuseci.adapters import current_name

CHECKPOINT_NAME = "checkpoint.safetensors"
# Raise it when an older release would misread the file.
CHECKPOINT_VERSION = 1
_OUR_TEMPORARY = re.compile(r"\.(checkpoint\.safetensors|results\.json|schema\.json)\.\d+\.tmp")
_SAFETENSORS_TEMPORARY = re.compile(r"\.tmp[A-Za-z0-9]{6}")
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
        header = {"format_version": CHECKPOINT_VERSION, "identity": self.identity, "progress": self.progress}
        try:
            with atomic_path(path) as temporary:
                # safetensors puts a private file in this one's place, whatever the umask says.
                temporary.touch()
                mode = temporary.stat().st_mode
                save_file(tensors, temporary, {"run": json.dumps(header | {"scaler": scaler})})
                temporary.chmod(mode)
        except (SafetensorError, OSError) as error:
            raise OSError(f"Could not write {path}: {error}. An earlier checkpoint there is unchanged.") from error

    def load(self, path: Path, defaults: Mapping[str, Any]) -> None:
        """Go on from a file. A setting that is newer than the file counts as having had its value in `defaults`."""
        groups: dict[str, Weights] = {}
        try:
            with safe_open(path, "pt") as file:
                header = json.loads(file.metadata()["run"])
                check_format_version(path, header["format_version"], CHECKPOINT_VERSION)
                identity, progress, scaler = header["identity"], header["progress"], header["scaler"]
                for key in file.keys():  # noqa: SIM118 (not a dictionary)
                    group, name = key.split("/", 1)
                    groups.setdefault(group, {})[current_name(name)] = file.get_tensor(key).clone()
        except SafetensorError as error:
            raise InputError(f"{path} is cut short or damaged ({error}). Delete it to start again.") from error
        except (KeyError, TypeError, json.JSONDecodeError):
            raise InputError(f"{path} is damaged, or not a training checkpoint. Move it to start again.") from None
        current, saved = json.loads(json.dumps([self.identity, {**defaults, **identity}]))
        changed = sorted(key for key in current if current[key] != saved.get(key))
        if not changed and _shapes(groups.get("weights", {})) != _shapes(self.weights):
            changed = ["the shape of its model"]
        if changed:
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
            self.scaler.load_state_dict(scaler)
        self.progress = progress


def _shapes(weights: Weights) -> dict[str, torch.Size]:
    return {name: tensor.shape for name, tensor in weights.items()}


def remove_leftovers(output: Path) -> None:
    """Delete the temporary files of saves that were killed."""
    files = [path for folder in (output, output / "adapter") for path in folder.glob(".*") if path.is_file()]
    ours = [path for path in files if _OUR_TEMPORARY.fullmatch(path.name)]
    # Other programs use these names too, so they count as ours only in a folder that a run has written to.
    if ours or (output / CHECKPOINT_NAME).exists():
        for path in [path for path in files if _SAFETENSORS_TEMPORARY.fullmatch(path.name)] + ours:
            path.unlink(missing_ok=True)


@torch.no_grad()
def copy_weights(source: Weights, target: Weights) -> None:
    for name, tensor in source.items():
        target[name].copy_(tensor)


def clone_weights(weights: Weights) -> Weights:
    return {name: tensor.detach().clone() for name, tensor in weights.items()}
