"""The diffusion model that turns a pair's context into a label representation."""

import torch
from torch import nn

from ...scheduling import DiffusionScheduler, randn
from ..layers import TimestepEmbedding
from .configuration import DiffusECIConfig


class LabelDiffusion(nn.Module):
    """The adjustment network, a transformer over `[conditions, t, V_t]`, with its loss and its sampler.

    Args:
        condition_shape: The number and size of the vectors that describe a pair: r1 and r2 in the paper.
        label_shape: The number and size of the vectors of a label representation: 9 x d in the paper.
    """

    def __init__(
        self, config: DiffusECIConfig, condition_shape: tuple[int, int], label_shape: tuple[int, int]
    ) -> None:
        super().__init__()
        size = config.denoiser_size
        self.scheduler = DiffusionScheduler(**config.scheduler or {})
        self.label_shape = label_shape
        self.condition_input = _resize(condition_shape[1], size)
        self.label_input = _resize(label_shape[1], size)
        self.timestep = TimestepEmbedding(size)
        self.positions = nn.Embedding(condition_shape[0] + 1 + label_shape[0], size)
        self.layers = nn.ModuleList(
            nn.TransformerEncoderLayer(
                size,
                config.denoiser_heads,
                4 * size,
                dropout=0.0,
                activation="gelu",
                batch_first=True,
                norm_first=True,
            )
            for _ in range(config.denoiser_layers)
        )
        self.norm = nn.LayerNorm(size) if config.denoiser_output_layer else nn.Identity()
        self.output = (nn.Linear if config.denoiser_output_layer else _resize)(size, label_shape[1])

    def forward(self, noisy: torch.Tensor, conditions: torch.Tensor, timesteps: torch.Tensor) -> torch.Tensor:
        time = self.timestep(timesteps)[:, None].expand(len(noisy), 1, -1)
        sequence = torch.cat([self.condition_input(conditions), time, self.label_input(noisy)], dim=1)
        sequence = sequence + self.positions.weight
        for layer in self.layers:
            sequence = layer(sequence)
        return self.output(self.norm(sequence[:, -self.label_shape[0] :]))

    def denoise_once(
        self, clean: torch.Tensor, conditions: torch.Tensor
    ) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        """Noise each row to a random step t, from 1. Returns each row's L_diff, its V_(t-1) and its t."""
        total = self.scheduler.config.num_train_timesteps
        timesteps, noise = torch.randint(total, (len(clean),), device=clean.device), torch.randn_like(clean)
        noisy = self.scheduler.add_noise(clean, noise, timesteps)
        prediction = self(noisy, conditions, timesteps).to(clean.dtype)
        errors = (prediction - self.scheduler.get_target(clean, noise, timesteps)).float().square().mean((1, 2))
        return errors, self.scheduler.step(prediction, timesteps, noisy).prev_sample, timesteps + 1

    @torch.no_grad()
    def sample(self, conditions: torch.Tensor, num_inference_steps: int, seed: int | None) -> torch.Tensor:
        """Generate label representations from noise.

        With a seed, every pair gets the same noise, so no score depends on a pair's place in a batch.
        """
        scheduler = DiffusionScheduler.from_config(self.scheduler.config)
        scheduler.set_timesteps(num_inference_steps)
        generator = None if seed is None else torch.Generator().manual_seed(seed)
        shape = (len(conditions) if seed is None else 1, *self.label_shape)
        like = self.positions.weight
        sample = randn(shape, generator, like).expand(len(conditions), -1, -1)
        for timestep in scheduler.timesteps:
            prediction = self(sample, conditions, timestep[None].to(like.device)).to(like.dtype)
            noise = randn(shape, generator, like)
            sample = scheduler.step(prediction, timestep, sample, variance_noise=noise).prev_sample
        return sample


def _resize(size: int, new_size: int) -> nn.Module:
    return nn.Identity() if size == new_size else nn.Linear(size, new_size)
