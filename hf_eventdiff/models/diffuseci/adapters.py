"""Pretrained encoders, LoRA on top of them, and checkpoints that hold only the adapter and the heads."""

import copy
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import regex
import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import nn
from transformers import AutoModel, AutoTokenizer, PreTrainedModel, PreTrainedTokenizerBase
from transformers.utils import cached_file, logging

from ...errors import InputError
from .configuration import DiffusECIConfig

ADAPTER_WEIGHTS_NAME = "adapter.safetensors"
HUB_ARGUMENTS = ("cache_dir", "force_download", "local_files_only", "revision", "subfolder", "token")


def load_encoder(name: str, revision: str | None, model_class: Any = AutoModel, **kwargs: Any) -> PreTrainedModel:
    with _explained_if_missing(name, revision):
        # transformers would report the unused language-model head and pooler as if they were faults.
        verbosity = logging.get_verbosity()
        logging.set_verbosity_error()
        try:
            options = {"dtype": torch.float32, "use_safetensors": True, "output_loading_info": True, **kwargs}
            encoder, info = model_class.from_pretrained(_local_copy(name), revision=revision, **options)
        finally:
            logging.set_verbosity(verbosity)
    if missing := sorted(key for key in info["missing_keys"] if not key.startswith("pooler.")):
        raise InputError(f"{name} is not a whole encoder: {len(missing)} weights are missing, such as {missing[0]}.")
    if hasattr(encoder, "pooler"):
        encoder.pooler = None
    return encoder


def load_tokenizer(config: DiffusECIConfig) -> PreTrainedTokenizerBase:
    """The tokenizer saved beside a checkpoint or, if there is none, its encoder's."""
    source = config.name_or_path
    if source and cached_file(source, "tokenizer_config.json", _raise_exceptions_for_missing_entries=False):
        return AutoTokenizer.from_pretrained(source, config=config.encoder_config)
    if config.encoder_name_or_path is None:
        raise InputError("The model was saved without a tokenizer and names no encoder. Pass tokenizer=.")
    return load_encoder_tokenizer(config.encoder_name_or_path, config.encoder_revision)


def load_encoder_tokenizer(name: str, revision: str | None) -> PreTrainedTokenizerBase:
    with _explained_if_missing(name, revision):
        return AutoTokenizer.from_pretrained(_local_copy(name), revision=revision)


def add_lora(encoder: PreTrainedModel, rank: int, num_layers: int | None) -> None:
    from peft import LoraConfig, inject_adapter_in_model

    if not rank:
        encoder.requires_grad_(False)
        return
    lowest = encoder.config.num_hidden_layers - num_layers if num_layers else 0
    targets = [
        name
        for name, module in encoder.named_modules()
        if isinstance(module, nn.Linear) and _block_of(name) >= max(0, lowest)
    ]
    inject_adapter_in_model(LoraConfig(r=rank, lora_alpha=2 * rank, target_modules=targets), encoder)
    for module in encoder.modules():
        if hasattr(module, "cast_input_dtype_enabled"):
            module.cast_input_dtype_enabled = False  # Under autocast the cast is undone at once.


def lowest_trained_block(encoder: PreTrainedModel) -> int:
    """The number of blocks below the first weight that trains."""
    trained = (max(0, _block_of(name)) for name, weight in encoder.named_parameters() if weight.requires_grad)
    return min(trained, default=encoder.config.num_hidden_layers)


def merge_lora(encoder: PreTrainedModel) -> None:
    from peft.tuners.lora import LoraLayer

    for name, module in list(encoder.named_modules()):
        if isinstance(module, LoraLayer):
            module.merge()
            encoder.set_submodule(name, module.get_base_layer())
    vars(encoder).pop("peft_config", None)
    encoder.requires_grad_(True)


def save_adapter(state: dict[str, torch.Tensor], folder: Path) -> None:
    kept = {key: value for key, value in state.items() if "lora_" in key or not key.startswith("encoder.")}
    save_file({key: value.half().contiguous() for key, value in kept.items()}, folder / ADAPTER_WEIGHTS_NAME)


def merged_checkpoint(
    source: str, config: DiffusECIConfig, **hub_kwargs: Any
) -> tuple[DiffusECIConfig, dict[str, torch.Tensor]]:
    """The config and weights of the whole model that an adapter checkpoint stands for."""
    file = cached_file(source, ADAPTER_WEIGHTS_NAME, **hub_kwargs)
    try:
        saved = {key: value.float() for key, value in load_file(file).items()}
    except SafetensorError as error:
        raise InputError(f"{file}: the weights are cut short or damaged: {error}") from error
    shared = {key: value for key, value in hub_kwargs.items() if key not in ("revision", "subfolder")}
    depth = config.encoder_config.num_hidden_layers  # type: ignore[union-attr]
    encoder = load_encoder(
        str(config.encoder_name_or_path), config.encoder_revision, num_hidden_layers=depth, **shared
    )
    add_lora(encoder, **config.adapter or {})
    lora = {key.removeprefix("encoder."): saved.pop(key) for key in list(saved) if key.startswith("encoder.")}
    expected = {key: value.shape for key, value in encoder.state_dict().items() if "lora_" in key}
    if {key: value.shape for key, value in lora.items()} != expected:
        raise InputError(f"{file} does not fit the encoder {config.encoder_name_or_path}.")
    encoder.load_state_dict(lora, strict=False)
    merge_lora(encoder)
    config = copy.deepcopy(config)
    config.adapter = None
    return config, saved | {f"encoder.{key}": value for key, value in encoder.state_dict().items()}


def _block_of(name: str) -> int:
    block = regex.search(r"\.(\d+)\.", name)
    return int(block[1]) if block else -1


def _local_copy(name: str) -> str:
    folder = os.environ.get("EVENTDIFF_ENCODER_DIR")
    return str(Path(folder, name)) if folder and Path(folder, name).is_dir() else name


@contextmanager
def _explained_if_missing(name: str, revision: str | None) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        pin = f" --revision {revision}" if revision else ""
        raise InputError(
            f"Could not load the encoder {name}: {str(error).splitlines()[0]}\nWithout a network, run "
            f"`hf download {name}{pin} --local-dir DIR/{name}` on a machine that has one, copy DIR here, and set "
            "EVENTDIFF_ENCODER_DIR=DIR."
        ) from error
