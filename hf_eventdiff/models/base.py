"""What both models add to `PreTrainedModel`: a format version, a loading shim and strict, pickle-free loading."""

import os
import shutil
from pathlib import Path
from typing import Any, Self

from safetensors import SafetensorError
from transformers import PreTrainedConfig, PreTrainedModel

from ..errors import InputError, check_choice, check_format_version
from ..scheduling import DiffusionScheduler
from .bundled import resolve_model

FORMAT_VERSION = 2
SHIM_MODULE = "modeling_eventdiff"


class EventDiffConfig(PreTrainedConfig):
    format_version: int = FORMAT_VERSION

    def __post_init__(self, **kwargs: Any) -> None:
        check_format_version("This checkpoint", self.format_version, FORMAT_VERSION)
        self.format_version = FORMAT_VERSION  # Loading migrates the weights, and they are saved in today's format.
        super().__post_init__(**kwargs)

    @classmethod
    def from_pretrained(cls, pretrained_model_name_or_path: Any, *args: Any, **kwargs: Any) -> Any:
        return super().from_pretrained(resolve_model(pretrained_model_name_or_path), *args, **kwargs)

    @classmethod
    def from_dict(cls, config_dict: dict[str, Any], **kwargs: Any) -> Any:
        try:
            return super().from_dict(config_dict, **kwargs)
        except TypeError as error:
            raise InputError(f"A setting in the model's config.json has the wrong type: {error}") from error

    @classmethod
    def register_for_auto_class(cls, auto_class: Any = None) -> None:
        """Do nothing: a registered class would copy the package's source into every saved folder."""

    @classmethod
    def presets(cls) -> dict[str, dict[str, Any]]:
        raise NotImplementedError

    @classmethod
    def from_preset(cls, name: str = "default", **overrides: Any) -> Self:
        """The settings of one of the `presets`, with some fields changed. Unknown fields are refused."""
        if name not in cls.presets():
            raise InputError(f"There is no preset {name!r}. Choose from {list(cls.presets())}.")
        if unknown := sorted(set(overrides) - set(cls.__annotations__)):
            raise InputError(f"Unknown model settings {unknown}. The settings are {list(cls.__annotations__)}.")
        return cls(**cls.presets()[name] | overrides)

    def _check_choice(self, name: str, *choices: str) -> None:
        check_choice(name, getattr(self, name), *choices)


class EventDiffModel(PreTrainedModel):
    @classmethod
    def register_for_auto_class(cls, auto_class: Any = None) -> None:
        """Do nothing, as in `EventDiffConfig`."""

    @classmethod
    def from_pretrained(
        cls, pretrained_model_name_or_path: str | os.PathLike | None, *args: Any, **kwargs: Any
    ) -> Any:
        wants_info = kwargs.pop("output_loading_info", False)
        kwargs["use_safetensors"] = True
        # On a GPU, transformers would fetch kernels from the Hub at loading and at each change of mode.
        kwargs.setdefault("use_kernels", False)
        source = getattr(kwargs.get("config"), "name_or_path", "")
        try:
            model, info = super().from_pretrained(
                resolve_model(pretrained_model_name_or_path), *args, output_loading_info=True, **kwargs
            )
        except SafetensorError as error:
            raise InputError(
                f"{pretrained_model_name_or_path}: the weights are cut short or damaged: {error}"
            ) from error
        if missing := sorted(info["missing_keys"]):
            raise InputError(
                f"{pretrained_model_name_or_path} is not a whole {cls.__name__} checkpoint: "
                f"{len(missing)} weights are missing, such as {missing[0]}."
            )
        if pretrained_model_name_or_path is None:
            # transformers names a model from a state dict "None", and would seek its tokenizer in that repository.
            model.name_or_path = model.config.name_or_path = source
        return (model, info) if wants_info else model

    def save_pretrained(self, save_directory: str | os.PathLike, *args: Any, **kwargs: Any) -> None:
        self._prepare_folder(Path(save_directory))
        super().save_pretrained(save_directory, *args, **kwargs)
        self._follow_umask(Path(save_directory), "model*.safetensors")

    def __getstate__(self) -> dict[str, Any]:
        # The hooks that collect an encoder's attention maps cannot be pickled. transformers adds them again on demand.
        for module in self.modules():
            vars(module).pop("_output_capturing_hooks_installed", None)
            for key, hook in list(module._forward_hooks.items()):
                if getattr(hook, "__name__", None) == "output_capturing_hook":
                    del module._forward_hooks[key]
        return super().__getstate__()

    def _follow_umask(self, folder: Path, pattern: str) -> None:
        # safetensors makes its files private, whatever the umask says.
        for path in folder.glob(pattern):
            shutil.copymode(folder / f"{SHIM_MODULE}.py", path)

    def _get_files_timestamps(self, working_dir: str | os.PathLike) -> dict[str, float]:
        # `push_to_hub=True` skips the files that were there before transformers began to save, as the shim is.
        timestamps = super()._get_files_timestamps(working_dir)
        return {name: time for name, time in timestamps.items() if name != f"{SHIM_MODULE}.py"}

    def _record_scheduler(self) -> None:
        """Put a scheduler that the user swapped in into the config, or refuse one that could not be loaded again."""
        for scheduler in (module.scheduler for module in self.modules() if hasattr(module, "scheduler")):
            if type(scheduler) is not DiffusionScheduler:
                raise InputError(
                    f"A model cannot be saved with a {type(scheduler).__name__}. Swap in "
                    "DiffusionScheduler.from_config(scheduler.config) instead."
                )
            if scheduler.config != DiffusionScheduler(**self.config.scheduler).config:
                type(self.config).from_dict(self.config.to_dict() | {"scheduler": dict(scheduler.config)})
                self.config.scheduler = dict(scheduler.config)

    def _prepare_folder(self, folder: Path) -> None:
        """Write the shim, with which `trust_remote_code=True` loads the folder before the package is imported."""
        self._record_scheduler()
        config_name, model_name = type(self.config).__name__, type(self).__name__
        self.config.auto_map = {
            "AutoConfig": f"{SHIM_MODULE}.{config_name}",
            "AutoModel": f"{SHIM_MODULE}.{model_name}",
        }
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"{SHIM_MODULE}.py").write_text(
            f"from hf_eventdiff import {config_name}, {model_name}  # noqa: F401\n", "utf-8"
        )
