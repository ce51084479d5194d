"""Token vectors with the same spread in every channel."""

import torch
from torch import nn

SPREAD = 0.4


class Standardization(nn.Module):
    """A few of an encoder's channels are large enough to drown the rest. Until `fit`, this changes nothing."""

    mean: torch.Tensor
    scale: torch.Tensor

    def __init__(self, size: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(size))
        self.register_buffer("scale", torch.ones(size))

    def fit(self, outputs: torch.Tensor) -> None:
        """Adjust, given some of this module's present outputs."""
        inputs = outputs.float() / self.scale + self.mean
        spread = inputs.std(0)
        self.mean.copy_(inputs.mean(0))
        self.scale.copy_(SPREAD / spread.clamp(min=spread.mean() / 10))

    def forward(self, vectors: torch.Tensor) -> torch.Tensor:
        return (vectors - self.mean) * self.scale
