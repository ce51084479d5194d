"""Checkpoints that hold only the adapter and the heads, and the tokenizer that goes with them."""

import copy
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from transformers import AutoTokenizer, PreTrainedTokenizerBase
from transformers.utils import cached_file

from ...errors import InputError
from ..encoders import add_lora, load_encoder, load_encoder_tokenizer, merge_lora
from .configuration import DiffusECIConfig

ADAPTER_WEIGHTS_NAME = "adapter.safetensors"


def load_tokenizer(config: DiffusECIConfig) -> PreTrainedTokenizerBase:
    """The tokenizer saved beside a checkpoint or, if there is none, its encoder's."""
    source = config.name_or_path
    if source and cached_file(source, "tokenizer_config.json", _raise_exceptions_for_missing_entries=False):
        return AutoTokenizer.from_pretrained(source, config=config.encoder_config)
    if config.encoder_name_or_path is None:
        raise InputError("The model was saved without a tokenizer and names no encoder. Pass tokenizer=.")
    return load_encoder_tokenizer(config.encoder_name_or_path, config.encoder_revision)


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
