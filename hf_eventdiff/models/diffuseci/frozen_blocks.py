"""A disk cache of what the encoder's frozen lower blocks compute, shared by epochs, folds and runs."""

import hashlib
import os
from pathlib import Path

import torch
from safetensors import safe_open
from safetensors.torch import save_file
from torch import nn
from transformers import PreTrainedModel

from ...errors import InputError
from ...io.writing import atomic_path


class FrozenBlockCache:
    """Runs a BERT-like encoder, and reads the output of its lowest `depth` blocks from `folder` if it is there.

    Each block has a subfolder named after its weights and all below it, so no run reads another encoder's values.
    """

    def __init__(self, encoder: PreTrainedModel, depth: int, folder: str | os.PathLike) -> None:
        self.blocks = getattr(getattr(encoder, "encoder", None), "layer", [])
        if not self.blocks or not hasattr(self.blocks[0], "feed_forward_chunk"):
            raise InputError(f"Caching needs an encoder built like BERT or RoBERTa, not {type(encoder).__name__}.")
        self.embeddings = encoder.embeddings
        digest = hashlib.sha256()
        self.folders = []
        for module in (self.embeddings, *self.blocks[:depth]):
            for weight in module.parameters():
                digest.update(weight.detach().float().cpu().contiguous().numpy())
            self.folders.append(Path(folder, digest.hexdigest()[:16]))
        del self.folders[0]

    def __call__(
        self, input_ids: torch.Tensor, mask: torch.Tensor, anchors: torch.Tensor, layers: list[int]
    ) -> tuple[list[torch.Tensor], torch.Tensor]:
        """The outputs of the blocks in `layers`, counted from 1, and every head's attention between anchors."""
        depth = len(self.folders)
        files = [
            self._files(ids[:n], marks[:n]) for ids, marks, n in zip(input_ids, anchors, mask.sum(1), strict=True)
        ]

        def read(layer: int, name: str) -> list[torch.Tensor]:
            return [_read(window[layer - 1], name).to(input_ids.device) for window in files]

        outputs = {
            layer: nn.utils.rnn.pad_sequence(read(layer, "hidden"), batch_first=True)
            for layer in {*layers, depth}
            if layer <= depth
        }
        attention = [torch.cat(read(layer, "attention")) for layer in range(1, depth + 1)]
        padding = (1.0 - mask[:, None, None]) * -1e4
        for layer in range(depth, len(self.blocks)):
            outputs[layer + 1], between = _run_block(self.blocks[layer], outputs[layer], padding, anchors)
            attention.append(between)
        return [outputs[layer] for layer in layers], torch.cat(attention, dim=1)

    @torch.no_grad()
    def _files(self, input_ids: torch.Tensor, anchors: torch.Tensor) -> list[Path]:
        """One window's file for each frozen block, computed first if it is missing."""
        device = input_ids.device
        precision = torch.is_autocast_enabled(device.type) and torch.get_autocast_dtype(device.type)
        name = hashlib.sha256(repr((input_ids.tolist(), anchors.tolist(), precision)).encode()).hexdigest()[:32]
        files = [folder / f"{name}.safetensors" for folder in self.folders]
        for layer, file in enumerate(files):
            if file.exists():
                continue
            # Always from the rounded values on disk, so that a result does not depend on what was cached.
            if layer:
                hidden = _read(files[layer - 1], "hidden").to(device)[None]
            else:
                hidden = self.embeddings.eval()(input_ids=input_ids[None])
            hidden, between = _run_block(self.blocks[layer].eval(), hidden, None, anchors[None])
            file.parent.mkdir(parents=True, exist_ok=True)
            with atomic_path(file) as temporary:
                save_file({"hidden": hidden[0].half(), "attention": between.half().contiguous()}, temporary)
        return files


def _run_block(
    block: nn.Module, hidden: torch.Tensor, padding: torch.Tensor | None, anchors: torch.Tensor
) -> tuple[torch.Tensor, torch.Tensor]:
    attended, maps = block.attention(hidden, padding)  # type: ignore[operator]
    row, source, target = (anchors[:, :, None] & anchors[:, None, :]).nonzero(as_tuple=True)
    return block.feed_forward_chunk(attended), maps[row, :, source, target]  # type: ignore[operator]


def _read(file: Path, name: str) -> torch.Tensor:
    with safe_open(file, "pt") as tensors:
        return tensors.get_tensor(name).float()
