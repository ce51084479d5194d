"""Pretrained encoders: loading them, cutting them short, and LoRA on top of them."""

import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import regex
import torch
from torch import nn
from transformers import AutoModel, AutoTokenizer, PreTrainedConfig, PreTrainedModel, PreTrainedTokenizerBase
from transformers.utils import logging

from ..errors import InputError

HUB_ARGUMENTS = ("cache_dir", "force_download", "local_files_only", "revision", "subfolder", "token")


def load_encoder(name: str, revision: str | None, **kwargs: Any) -> PreTrainedModel:
    with _explained_if_missing(name, revision):
        # transformers would report the unused language-model head and pooler as if they were faults.
        verbosity = logging.get_verbosity()
        logging.set_verbosity_error()
        try:
            options = {"dtype": torch.float32, "use_safetensors": True, "output_loading_info": True, **kwargs}
            encoder, info = AutoModel.from_pretrained(
                _local_copy(name), revision=revision, use_kernels=False, **options
            )
        finally:
            logging.set_verbosity(verbosity)
    if missing := sorted(key for key in info["missing_keys"] if not key.startswith("pooler.")):
        raise InputError(f"{name} is not a whole encoder: {len(missing)} weights are missing, such as {missing[0]}.")
    if hasattr(encoder, "pooler"):
        encoder.pooler = None
    return encoder


def load_encoder_tokenizer(name: str, revision: str | None, **hub_kwargs: Any) -> PreTrainedTokenizerBase:
    with _explained_if_missing(name, revision):
        return AutoTokenizer.from_pretrained(_local_copy(name), revision=revision, **hub_kwargs)


def embedding_size(config: PreTrainedConfig) -> int:
    """The width of the word vectors, which in ALBERT and ELECTRA is not that of the blocks."""
    return getattr(config, "embedding_size", config.hidden_size)


def fingerprint(encoder: PreTrainedModel) -> list[int]:
    """A checksum of each weight but LoRA's, which tells whether an encoder is still the one that was loaded."""
    weights = (weight for name, weight in encoder.named_parameters() if "lora_" not in name)
    return sorted(zlib.crc32(weight.detach().cpu().contiguous().view(torch.uint8).numpy()) for weight in weights)


def add_lora(encoder: PreTrainedModel, rank: int, num_layers: int | None) -> None:
    from peft import LoraConfig, inject_adapter_in_model

    if not rank:
        encoder.requires_grad_(False)
        return
    blocks = {name: _block_of(name) for name, module in encoder.named_modules() if isinstance(module, nn.Linear)}
    # Counted from the modules, because ALBERT runs one block many times.
    lowest = max(blocks.values()) + 1 - num_layers if num_layers else 0
    targets = [name for name, block in blocks.items() if block >= max(0, lowest)]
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
