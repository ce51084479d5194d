"""Checkpoints that hold only the adapter and the heads, and the tokenizer that goes with them."""

import copy
import re
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from transformers import AutoTokenizer, PreTrainedTokenizerBase
from transformers.utils import SAFE_WEIGHTS_INDEX_NAME, cached_file

from ...errors import InputError
from ...io.writing import write_json
from ..encoders import add_lora, load_encoder, load_encoder_tokenizer, merge_lora
from .configuration import DiffusECIConfig

ADAPTER_WEIGHTS_NAME = "adapter.safetensors"
# Format version 1 kept the reader's weights at the top of the model.
VERSION_1_NAMES = {
    r"^trigger_head\.": "reader.tagger.",
    r"^pair_features\.": "reader.pair_features.",
    r"^pair_filter\.": "reader.pair_filter.",
    r"^standardization\.": "reader.standardization.",
    r"^related_pairs\.": "reader.related_pairs.",
}


def current_name(name: str) -> str:
    """What a weight that was saved under `name` is called now."""
    for old, new in VERSION_1_NAMES.items():
        name = re.sub(old, new, name)
    return name


def load_tokenizer(config: DiffusECIConfig, **hub_kwargs: Any) -> PreTrainedTokenizerBase:
    """The tokenizer saved beside a checkpoint or, if there is none, its encoder's."""
    source, name = config.name_or_path, "tokenizer_config.json"
    if source and cached_file(source, name, _raise_exceptions_for_missing_entries=False, **hub_kwargs):
        return AutoTokenizer.from_pretrained(source, config=config.encoder_config, **hub_kwargs)
    if config.encoder_name_or_path is None:
        raise InputError("The model was saved without a tokenizer and names no encoder. Pass tokenizer=.")
    return load_encoder_tokenizer(config.encoder_name_or_path, **_for_encoder(config, hub_kwargs))


def save_adapter(state: dict[str, torch.Tensor], folder: Path) -> None:
    kept = {key: value for key, value in state.items() if "lora_" in key or not key.startswith("encoder.")}
    small = {key: value.half() if value.is_floating_point() else value for key, value in kept.items()}
    save_file({key: value.contiguous() for key, value in small.items()}, folder / ADAPTER_WEIGHTS_NAME)
    # Through an index, `transformers.Trainer` finds these weights to resume from them, or to load the best ones.
    index = {"metadata": {}, "weight_map": dict.fromkeys(kept, ADAPTER_WEIGHTS_NAME)}
    write_json(folder / SAFE_WEIGHTS_INDEX_NAME, index)


def whole_checkpoint(
    source: str, config: DiffusECIConfig, merge: bool, **hub_kwargs: Any
) -> tuple[DiffusECIConfig, dict[str, torch.Tensor], dict[str, torch.Tensor]]:
    """The config and weights of the model that an adapter checkpoint stands for, and any unmerged LoRA weights."""
    file = cached_file(source, ADAPTER_WEIGHTS_NAME, **hub_kwargs)
    try:
        saved = {
            current_name(key): value.float() if value.is_floating_point() else value
            for key, value in load_file(file).items()
        }
    except SafetensorError as error:
        raise InputError(f"{file}: the weights are cut short or damaged: {error}") from error
    # With the saved config, because the encoder may have been cut short.
    encoder = load_encoder(
        str(config.encoder_name_or_path),
        config=copy.deepcopy(config.encoder_config),
        **_for_encoder(config, hub_kwargs),
    )
    weights = encoder.state_dict()
    add_lora(encoder, **config.adapter or {})
    lora = {key.removeprefix("encoder."): saved.pop(key) for key in list(saved) if key.startswith("encoder.")}
    expected = {key: value.shape for key, value in encoder.state_dict().items() if "lora_" in key}
    if {key: value.shape for key, value in lora.items()} != expected:
        raise InputError(f"{file} does not fit the encoder {config.encoder_name_or_path}.")
    if merge:
        encoder.load_state_dict(lora, strict=False)
        merge_lora(encoder)
        weights, lora = encoder.state_dict(), {}
    config = copy.deepcopy(config)
    config.adapter = None
    return config, saved | {f"encoder.{key}": value for key, value in weights.items()}, lora


def _for_encoder(config: DiffusECIConfig, hub_kwargs: dict[str, Any]) -> dict[str, Any]:
    """The arguments that a checkpoint was loaded with, less those that name a place in its own repository."""
    return hub_kwargs | {"revision": config.encoder_revision, "subfolder": config.encoder_subfolder}
