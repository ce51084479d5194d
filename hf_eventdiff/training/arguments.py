"""Training settings, and reading them from a YAML file and the command line."""

import argparse
import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field, fields
from types import UnionType
from typing import Any, Self, get_args, get_origin, get_type_hints

import yaml
from transformers import HfArgumentParser

from ..errors import InputError, check_choice
from ..io.yaml_files import read_yaml


class _OverrideParser(HfArgumentParser):
    """Its flags change the settings of a file, so none is required or has a default, and their values are YAML."""

    def add_argument(self, *flags: str, **options: Any) -> argparse.Action:
        if "type" in options:
            options |= {"type": yaml.safe_load, "required": False, "default": argparse.SUPPRESS}
        return super().add_argument(*flags, **options)


@dataclass(kw_only=True)
class Settings:
    """A dataclass that checks the types of its fields, and can be filled from YAML."""

    def __post_init__(self) -> None:
        for name, hint in get_type_hints(type(self)).items():
            kinds = tuple(get_origin(kind) or kind for kind in (get_args(hint) if type(hint) is UnionType else [hint]))
            value = getattr(self, name)
            if str in kinds and isinstance(value, os.PathLike):
                value = os.fspath(value)
            elif float in kinds and isinstance(value, int | str):
                with suppress(ValueError):
                    value = float(value)  # YAML reads 5e-5 as a string.
            if not isinstance(value, kinds):
                raise InputError(f"{name} must be {' or '.join(kind.__name__ for kind in kinds)}, got {value!r}.")
            setattr(self, name, value)

    @classmethod
    def from_dict(cls, values: Any, place: str) -> Self:
        names = [item.name for item in fields(cls)]
        if not isinstance(values, dict):
            raise InputError(f"{place}: expected settings as `name: value`, got {values!r}.")
        if unknown := sorted(set(values) - set(names)):
            raise InputError(f"{place}: unknown settings {unknown}. The settings are {names}.")
        try:
            return cls(**values)
        except (TypeError, InputError) as error:
            raise InputError(f"{place}: {error}") from None

    @classmethod
    def from_command_line(cls, arguments: Sequence[str] | None = None) -> Self:
        """Read `CONFIG.yaml [--field value]...`. Values are YAML, and a mapping is merged into the file's."""
        parser = _OverrideParser(cls, description=cls.__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
        parser.add_argument("config", help="a YAML file of settings")
        overrides = vars(parser.parse_args(arguments))
        for name, value in overrides.items():
            if isinstance(value, list) and value and isinstance(value[0], list):
                overrides[name] = sum(value, [])  # `--train "[a, b]"` means `--train a b`.
        return cls.from_file(overrides.pop("config"), **overrides)

    @classmethod
    def from_file(cls, path: str | os.PathLike, **overrides: Any) -> Self:
        values = read_yaml(path)
        if isinstance(values, dict):
            for name, value in overrides.items():
                both_mappings = isinstance(value, dict) and isinstance(values.get(name), dict)
                values[name] = values[name] | value if both_mappings else value
        return cls.from_dict(values, str(path))


@dataclass(kw_only=True)
class LoopArguments(Settings):
    """The settings of the training loop. The names are those of `transformers.TrainingArguments`.

    Args:
        output_dir: The folder for the checkpoint and the finished model. A run in it is resumed.
        num_train_epochs: Passes over the training data.
        max_steps: A number of optimizer steps to train for instead.
        per_device_train_batch_size: Examples in one forward pass.
        gradient_accumulation_steps: Forward passes in one optimizer step.
        learning_rate: AdamW's peak rate. It warms up, and then falls linearly to zero.
        head_learning_rate: Another rate for everything outside the pretrained encoder.
        warmup_ratio: The share of steps that warm up.
        weight_decay: AdamW's decay, on matrices only.
        max_grad_norm: The norm that gradients are clipped to.
        ema_decay: Validate and keep a moving average of the weights with this decay.
        mixed_precision: "no", "bf16" or "fp16". Defaults to Accelerate's own setting.
        use_cpu: Stay on the CPU even if there is an accelerator.
        eval_steps: Steps between validations. Defaults to one epoch.
        save_steps: Steps between checkpoints. Each validation saves one too.
        logging_steps: Steps between reports to the trackers.
        report_to: Accelerate's trackers, such as [tensorboard].
        seed: The seed of initialisation, order, dropout and noise.
    """

    output_dir: str
    num_train_epochs: int = 4
    max_steps: int | None = None
    per_device_train_batch_size: int = 2
    gradient_accumulation_steps: int = 1
    learning_rate: float = 5e-4
    head_learning_rate: float | None = None
    warmup_ratio: float = 0.06
    weight_decay: float = 0.01
    max_grad_norm: float = 1.0
    ema_decay: float | None = None
    mixed_precision: str | bool | None = None
    use_cpu: bool = False
    eval_steps: int | None = None
    save_steps: int = 200
    logging_steps: int = 20
    report_to: list[str] = field(default_factory=list)
    seed: int = 0

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.mixed_precision is False:  # YAML reads `no` as false.
            self.mixed_precision = "no"
        check_choice("mixed_precision", self.mixed_precision, "no", "bf16", "fp16", None)
        if not 0 <= self.seed < 2**32:
            raise InputError(f"seed must be from 0 to {2**32 - 1}, got {self.seed}.")
        for name in ("learning_rate", "head_learning_rate", "warmup_ratio", "weight_decay", "ema_decay"):
            if not 0 <= (getattr(self, name) or 0) < 1:
                raise InputError(f"{name} must be at least 0 and below 1, got {getattr(self, name)}.")
        for name, value in vars(self).items():
            if name.endswith(("_steps", "_epochs", "_batch_size")) and value is not None and value < 1:
                raise InputError(f"{name} must be at least 1, got {value}.")

    def portable(self) -> dict[str, Any]:
        """The settings for a result file: all but the folders, which mean nothing on another machine."""
        return {name: value for name, value in asdict(self).items() if not name.endswith("_dir")}
