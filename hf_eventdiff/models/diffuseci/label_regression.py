"""The paper's two ablations that predict a label representation in one step, with `LabelDiffusion`'s interface."""

import torch
from torch import nn

from ...scheduling import randn
from .configuration import DiffusECIConfig
from .label_diffusion import LabelDiffusion


class TransformerRegression(LabelDiffusion):
    """TRANS: the adjustment network maps noise straight to the representation."""

    def denoise_once(
        self, clean: torch.Tensor, conditions: torch.Tensor
    ) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        return _as_one_step(self._predict(conditions, seed=None), clean)

    @torch.no_grad()
    def sample(self, conditions: torch.Tensor, num_inference_steps: int, seed: int | None) -> torch.Tensor:
        return self._predict(conditions, seed)

    def _predict(self, conditions: torch.Tensor, seed: int | None) -> torch.Tensor:
        generator = None if seed is None else torch.Generator().manual_seed(seed)
        noise = randn((len(conditions) if seed is None else 1, *self.label_shape), generator, self.positions.weight)
        timestep = torch.zeros(1, dtype=torch.long, device=conditions.device)
        return self(noise.expand(len(conditions), -1, -1), conditions, timestep)


class FeedForwardRegression(nn.Module):
    """FF: a feed-forward network as deep as the adjustment network predicts the representation's first vector."""

    def __init__(
        self, config: DiffusECIConfig, condition_shape: tuple[int, int], label_shape: tuple[int, int]
    ) -> None:
        super().__init__()
        sizes = [condition_shape[0] * condition_shape[1], *[config.denoiser_size] * (config.denoiser_layers - 1)]
        hidden = [layer for size in sizes[:-1] for layer in (nn.Linear(size, config.denoiser_size), nn.GELU())]
        self.layers = nn.Sequential(nn.Flatten(), *hidden, nn.Linear(sizes[-1], label_shape[1]))

    def denoise_once(
        self, clean: torch.Tensor, conditions: torch.Tensor
    ) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        return _as_one_step(self.layers(conditions)[:, None], clean[:, :1])

    @torch.no_grad()
    def sample(self, conditions: torch.Tensor, num_inference_steps: int, seed: int | None) -> torch.Tensor:
        return self.layers(conditions)[:, None]


def _as_one_step(prediction: torch.Tensor, clean: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
    errors = (prediction - clean).float().square().mean((1, 2))
    return errors, prediction, torch.ones_like(errors)
