"""Layers that several networks use."""

import math

import torch
from torch import nn


def feed_forward(input_size: int, hidden_size: int, output_size: int, dropout: float) -> nn.Sequential:
    return nn.Sequential(
        nn.Dropout(dropout), nn.Linear(input_size, hidden_size), nn.GELU(), nn.Linear(hidden_size, output_size)
    )


class TimestepEmbedding(nn.Module):
    """The sinusoidal embedding of Ho et al. 2020, followed by a two-layer network."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.num_frequencies = size // 2
        self.input = nn.Linear(2 * self.num_frequencies, size)
        self.output = nn.Linear(size, size)

    def forward(self, timesteps: torch.Tensor) -> torch.Tensor:
        exponents = torch.arange(self.num_frequencies, device=timesteps.device) / self.num_frequencies
        angles = timesteps[:, None] * torch.exp(-math.log(10_000) * exponents)
        waves = torch.cat([angles.sin(), angles.cos()], dim=-1).to(self.input.weight.dtype)
        return self.output(nn.functional.silu(self.input(waves)))
