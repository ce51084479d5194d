"""The noise schedule and sampler that both models share. Names follow diffusers."""

import json
import math
import os
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Any, Self

import torch
from transformers.utils import PushToHubMixin, cached_file

from .errors import InputError

SCHEDULER_CONFIG_NAME = "scheduler_config.json"
SCHEDULER_FORMAT_VERSION = 1
_CHOICES = {
    "beta_schedule": ("linear", "sqrt", "cosine"),
    "prediction_type": ("epsilon", "sample", "v_prediction"),
    "sampler": ("ddpm", "ddim"),
    "variance_type": ("fixed_small", "fixed_large"),
    "timestep_spacing": ("trailing", "leading"),
}
# A beta of 1 would leave no signal, and the sample could not be recovered from predicted noise.
_MAX_BETA = 0.999


@dataclass(frozen=True)
class DiffusionSchedulerConfig:
    """The arguments of `DiffusionScheduler`.

    Args:
        num_train_timesteps: T, the length of the forward process.
        beta_start: The first beta of the linear schedule.
        beta_end: The last beta of the linear schedule.
        beta_schedule: `"linear"`, `"sqrt"` (Li et al. 2022) or `"cosine"` (Nichol and Dhariwal 2021).
        prediction_type: What the network outputs: the noise (`"epsilon"`), the clean `"sample"` or `"v_prediction"`.
        sampler: `"ddpm"` (Ho et al. 2020) or `"ddim"` (Song et al. 2021).
        variance_type: The noise of a DDPM step: the posterior's (`"fixed_small"`) or beta (`"fixed_large"`).
        timestep_spacing: `"trailing"` starts sampling at the last timestep, `"leading"` ends it at the first.
    """

    num_train_timesteps: int = 1000
    beta_start: float = 1e-4
    beta_end: float = 0.02
    beta_schedule: str = "linear"
    prediction_type: str = "epsilon"
    sampler: str = "ddpm"
    variance_type: str = "fixed_small"
    timestep_spacing: str = "trailing"

    def __post_init__(self) -> None:
        for name, choices in _CHOICES.items():
            if getattr(self, name) not in choices:
                raise InputError(f"{name} must be one of {choices}, got {getattr(self, name)!r}.")
        if self.num_train_timesteps < 1:
            raise InputError(f"num_train_timesteps must be at least 1, got {self.num_train_timesteps}.")
        if not 0 < self.beta_start <= self.beta_end < 1:
            raise InputError(f"Expected 0 < beta_start <= beta_end < 1, got {self.beta_start} and {self.beta_end}.")


@dataclass
class DiffusionSchedulerOutput:
    prev_sample: torch.Tensor
    pred_original_sample: torch.Tensor


class DiffusionScheduler(PushToHubMixin):
    """Adds noise for training and removes it step by step. Takes the fields of `DiffusionSchedulerConfig`.

    It is not a module, so casting a model to half precision leaves the schedule exact.

    Example:
        >>> scheduler = DiffusionScheduler(beta_schedule="cosine", sampler="ddim")
        >>> scheduler.set_timesteps(4)
        >>> scheduler.timesteps
        tensor([999, 749, 499, 249])
    """

    def __init__(self, **config: Any) -> None:
        accepted = [field.name for field in fields(DiffusionSchedulerConfig)]
        if unknown := sorted(set(config) - set(accepted)):
            raise InputError(f"Unknown scheduler options {unknown}. The options are {accepted}.")
        self.config = DiffusionSchedulerConfig(**config)
        self.betas = _betas(self.config)
        self.alphas_cumprod = torch.cumprod(1 - self.betas, dim=0)
        self.set_timesteps(self.config.num_train_timesteps)

    @classmethod
    def from_config(cls, config: DiffusionSchedulerConfig | dict[str, Any], **overrides: Any) -> Self:
        values = config if isinstance(config, dict) else asdict(config)
        return cls(**{key: value for key, value in values.items() if not key.startswith("_")} | overrides)

    @classmethod
    def from_pretrained(cls, pretrained_model_name_or_path: str | os.PathLike, **hub_kwargs: Any) -> Self:
        file = Path(cached_file(pretrained_model_name_or_path, SCHEDULER_CONFIG_NAME, **hub_kwargs))
        try:
            if not isinstance(values := json.loads(file.read_text("utf-8")), dict):
                raise InputError(f"expected a JSON object, got {type(values).__name__}.")
            if (version := values.get("_format_version", 1)) > SCHEDULER_FORMAT_VERSION:
                raise InputError(
                    f"it has format version {version}, and this release of hf_eventdiff reads versions up to "
                    f"{SCHEDULER_FORMAT_VERSION}. Upgrade hf_eventdiff."
                )
            return cls.from_config(values)
        except (ValueError, TypeError) as error:
            raise InputError(f"{file}: {error}") from error

    def save_pretrained(self, save_directory: str | os.PathLike, push_to_hub: bool = False, **kwargs: Any) -> None:
        """Write the config. With `push_to_hub`, also push it to `repo_id`, which defaults to the folder's name."""
        Path(save_directory).mkdir(parents=True, exist_ok=True)
        # With the underscore, diffusers and earlier releases pass over the version.
        header = {"_class_name": type(self).__name__, "_format_version": SCHEDULER_FORMAT_VERSION}
        values = header | asdict(self.config)
        Path(save_directory, SCHEDULER_CONFIG_NAME).write_text(json.dumps(values, indent=2) + "\n", "utf-8")
        if push_to_hub:
            self.push_to_hub(kwargs.pop("repo_id", Path(save_directory).name), **kwargs)

    def set_timesteps(self, num_inference_steps: int) -> None:
        """Choose `self.timesteps`, evenly strided over the whole forward process, noisiest first."""
        total = self.config.num_train_timesteps
        if not 1 <= num_inference_steps <= total:
            raise InputError(f"num_inference_steps must be between 1 and {total}, got {num_inference_steps}.")
        countdown = range(num_inference_steps, 0, -1)
        if self.config.timestep_spacing == "trailing":
            steps = [round(step * total / num_inference_steps) - 1 for step in countdown]
        else:
            steps = [(step - 1) * (total // num_inference_steps) for step in countdown]
        self.num_inference_steps = num_inference_steps
        self.timesteps = torch.tensor(steps, device="cpu")
        self._following = dict(zip(steps, [*steps[1:], -1], strict=True))

    def add_noise(self, original_samples: torch.Tensor, noise: torch.Tensor, timesteps: torch.Tensor) -> torch.Tensor:
        """Draw from q(x_t | x_0), with one timestep for each row of the batch."""
        signal, spread = self._scales(timesteps, original_samples)
        return signal * original_samples + spread * noise

    def get_velocity(self, sample: torch.Tensor, noise: torch.Tensor, timesteps: torch.Tensor) -> torch.Tensor:
        signal, spread = self._scales(timesteps, sample)
        return signal * noise - spread * sample

    def get_target(self, sample: torch.Tensor, noise: torch.Tensor, timesteps: torch.Tensor) -> torch.Tensor:
        """What the network should output for `add_noise(sample, noise, timesteps)`."""
        if self.config.prediction_type == "v_prediction":
            return self.get_velocity(sample, noise, timesteps)
        return noise if self.config.prediction_type == "epsilon" else sample

    def step(
        self,
        model_output: torch.Tensor,
        timestep: int | torch.Tensor,
        sample: torch.Tensor,
        eta: float = 0.0,
        generator: torch.Generator | None = None,
        variance_noise: torch.Tensor | None = None,
    ) -> DiffusionSchedulerOutput:
        """Move `sample` from `timestep` to the next of `self.timesteps`, or from the last one to the clean sample.

        Args:
            model_output: The network's prediction for `sample`.
            timestep: One of `self.timesteps`, or a tensor with one for each row.
            sample: The noisy batch.
            eta: The share of fresh noise in a DDIM step, from 0 (deterministic) to 1 (as DDPM).
            generator: The source of that noise.
            variance_noise: Noise to use instead of drawing it.
        """
        if not 0 <= eta <= 1:
            raise InputError(f"eta must be between 0 and 1, got {eta}.")
        current = torch.as_tensor(timestep).cpu().reshape(-1)
        if unknown := set(current.tolist()) - self._following.keys():
            raise InputError(f"Timestep {min(unknown)} is not one of those chosen by set_timesteps.")
        following = torch.tensor([self._following[step] for step in current.tolist()], dtype=torch.long)
        alpha = self.alphas_cumprod[current]
        next_alpha = torch.where(following >= 0, self.alphas_cumprod[following], 1.0)
        original, noise = self._separate(model_output, current, sample)

        # Song et al., equations 12 and 16. With eta = 1 the mean is that of Ho et al., equation 7.
        beta = 1 - alpha / next_alpha
        is_ddpm = self.config.sampler == "ddpm"
        variance = (1 if is_ddpm else eta**2) * beta * (1 - next_alpha) / (1 - alpha)
        kept_noise = (1 - next_alpha - variance).clamp(min=0).sqrt()
        previous = _per_row(next_alpha.sqrt(), sample) * original + _per_row(kept_noise, sample) * noise
        if is_ddpm and self.config.variance_type == "fixed_large":
            variance = beta * (following >= 0)
        if variance.any():
            if variance_noise is None:
                variance_noise = randn(sample.shape, generator, sample)
            previous = previous + _per_row(variance.sqrt(), sample) * variance_noise
        return DiffusionSchedulerOutput(previous, original)

    def _separate(
        self, output: torch.Tensor, timesteps: torch.Tensor, sample: torch.Tensor
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """The clean sample and the noise that the network's output implies."""
        signal, spread = self._scales(timesteps, sample)
        if self.config.prediction_type == "epsilon":
            return (sample - spread * output) / signal, output
        if self.config.prediction_type == "sample":
            return output, (sample - signal * output) / spread
        return signal * sample - spread * output, spread * sample + signal * output

    def _scales(self, timesteps: torch.Tensor, like: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        alpha = self.alphas_cumprod[timesteps.cpu()]
        return _per_row(alpha.sqrt(), like), _per_row((1 - alpha).sqrt(), like)


def randn(shape: tuple[int, ...], generator: torch.Generator | None, like: torch.Tensor) -> torch.Tensor:
    """Noise drawn on the generator's device, so that a CPU generator gives the same noise for any model device."""
    return torch.randn(shape, generator=generator, device=generator.device if generator else like.device).to(like)


def _per_row(values: torch.Tensor, like: torch.Tensor) -> torch.Tensor:
    return values.reshape(-1, *[1] * (like.ndim - 1)).to(like)


def _betas(config: DiffusionSchedulerConfig) -> torch.Tensor:
    # The device is explicit because transformers builds models on the meta device.
    total = config.num_train_timesteps
    if config.beta_schedule == "linear":
        return torch.linspace(config.beta_start, config.beta_end, total, dtype=torch.float64, device="cpu")
    progress = torch.linspace(0, 1, total + 1, dtype=torch.float64, device="cpu")
    if config.beta_schedule == "sqrt":
        alpha_bar = 1 - progress.sqrt()
    else:
        alpha_bar = torch.cos((progress + 0.008) / 1.008 * math.pi / 2) ** 2
    return (1 - alpha_bar[1:] / alpha_bar[:-1]).clamp(max=_MAX_BETA)
