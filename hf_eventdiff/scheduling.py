"""The noise schedule and sampler that both models share. Names follow diffusers."""

import json
import math
import os
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Any, Self

import torch
from transformers.utils import ModelOutput, PushToHubMixin, cached_file

from .errors import InputError, check_choice, check_format_version

SCHEDULER_CONFIG_NAME = "scheduler_config.json"
SCHEDULER_FORMAT_VERSION = 1
_CHOICES = {
    "beta_schedule": ("linear", "sqrt", "cosine", "squaredcos_cap_v2"),
    "prediction_type": ("epsilon", "sample", "v_prediction"),
    "sampler": ("ddpm", "ddim"),
    "variance_type": ("fixed_small", "fixed_large"),
    "timestep_spacing": ("trailing", "leading"),
}
# Options of diffusers' DDPM and DDIM schedulers that ours lacks, with the values at which they change nothing.
_NEUTRAL_OPTIONS = {
    "trained_betas": None,
    "thresholding": False,
    "dynamic_thresholding_ratio": 0.995,
    "sample_max_value": 1.0,
    "steps_offset": 0,
    "rescale_betas_zero_snr": False,
    "set_alpha_to_one": True,
}
# A beta of 1 would leave no signal, and the sample could not be recovered from predicted noise.
_MAX_BETA = 0.999

Generators = torch.Generator | Sequence[torch.Generator] | None


@dataclass(frozen=True)
class DiffusionSchedulerConfig(dict):
    """The arguments of `DiffusionScheduler`, as attributes and, as diffusers expects, as a dictionary.

    Args:
        num_train_timesteps: T, the length of the forward process.
        beta_start: The first beta of the linear schedule.
        beta_end: The last beta of the linear schedule.
        beta_schedule: `"linear"`, `"sqrt"` (Li et al. 2022) or `"cosine"` (Nichol and Dhariwal 2021), which
            diffusers calls `"squaredcos_cap_v2"`.
        prediction_type: What the network outputs: the noise (`"epsilon"`), the clean `"sample"` or `"v_prediction"`.
        sampler: `"ddpm"` (Ho et al. 2020) or `"ddim"` (Song et al. 2021).
        variance_type: The noise of a DDPM step: the posterior's (`"fixed_small"`) or beta (`"fixed_large"`).
        timestep_spacing: `"trailing"` starts sampling at the last timestep, `"leading"` ends it at the first.
        clip_sample: Keep the predicted clean sample within `clip_sample_range` of zero.
    """

    num_train_timesteps: int = 1000
    beta_start: float = 1e-4
    beta_end: float = 0.02
    beta_schedule: str = "linear"
    prediction_type: str = "epsilon"
    sampler: str = "ddpm"
    variance_type: str = "fixed_small"
    timestep_spacing: str = "trailing"
    clip_sample: bool = False
    clip_sample_range: float = 1.0

    def __post_init__(self) -> None:
        for name, choices in _CHOICES.items():
            check_choice(name, getattr(self, name), *choices)
        if self.num_train_timesteps < 1:
            raise InputError(f"num_train_timesteps must be at least 1, got {self.num_train_timesteps}.")
        if not 0 < self.beta_start <= self.beta_end < 1:
            raise InputError(f"Expected 0 < beta_start <= beta_end < 1, got {self.beta_start} and {self.beta_end}.")
        self.update(asdict(self))


@dataclass
class DiffusionSchedulerOutput(ModelOutput):
    prev_sample: torch.Tensor
    pred_original_sample: torch.Tensor | None = None


class DiffusionScheduler(PushToHubMixin):
    """Adds noise for training and removes it step by step. Takes the fields of `DiffusionSchedulerConfig`.

    It is not a module, so casting a model to half precision leaves the schedule exact.

    Example:
        >>> scheduler = DiffusionScheduler(beta_schedule="cosine", sampler="ddim")
        >>> scheduler.set_timesteps(4)
        >>> scheduler.timesteps
        tensor([999, 749, 499, 249])
    """

    init_noise_sigma = 1.0
    order = 1

    def __init__(self, **config: Any) -> None:
        accepted = [field.name for field in fields(DiffusionSchedulerConfig)]
        if unknown := sorted(set(config) - set(accepted)):
            raise InputError(f"Unknown scheduler options {unknown}. The options are {accepted}.")
        self.config = DiffusionSchedulerConfig(**config)
        self.betas = _betas(self.config)
        self.alphas_cumprod = torch.cumprod(1 - self.betas, dim=0)
        self.set_timesteps(self.config.num_train_timesteps)

    @classmethod
    def from_config(cls, config: Mapping[str, Any], **overrides: Any) -> Self:
        """From the config of this class, or of diffusers' `DDPMScheduler` or `DDIMScheduler`."""
        values = {
            key: value
            for key, value in config.items()
            if not key.startswith("_") and (key, value) not in _NEUTRAL_OPTIONS.items()
        }
        if "set_alpha_to_one" in config:  # Only DDIM has it.
            values["sampler"] = "ddim"
        return cls(**values | overrides)

    @classmethod
    def from_pretrained(cls, pretrained_model_name_or_path: str | os.PathLike, **hub_kwargs: Any) -> Self:
        file = Path(cached_file(pretrained_model_name_or_path, SCHEDULER_CONFIG_NAME, **hub_kwargs))
        try:
            if not isinstance(values := json.loads(file.read_text("utf-8")), dict):
                raise InputError(f"expected a JSON object, got {type(values).__name__}.")
            check_format_version("it", values.get("_format_version", 1), SCHEDULER_FORMAT_VERSION)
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

    def set_timesteps(self, num_inference_steps: int, device: str | torch.device | None = None) -> None:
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
        self.timesteps = torch.tensor(steps, device=device or "cpu")
        self._following = dict(zip(steps, [*steps[1:], -1], strict=True))

    def scale_model_input(self, sample: torch.Tensor, timestep: int | torch.Tensor | None = None) -> torch.Tensor:
        """DDPM and DDIM need no scaling. Loops that are written for any scheduler call this."""
        return sample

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
        generator: Generators = None,
        variance_noise: torch.Tensor | None = None,
        return_dict: bool = True,
    ) -> Any:
        """Move `sample` from `timestep` to the next of `self.timesteps`, or from the last one to the clean sample.

        Args:
            model_output: The network's prediction for `sample`.
            timestep: One of `self.timesteps`, or a tensor with one for each row.
            sample: The noisy batch.
            eta: The share of fresh noise in a DDIM step, from 0 (deterministic) to 1 (as DDPM).
            generator: The source of that noise, or one for each row.
            variance_noise: Noise to use instead of drawing it.
            return_dict: Return a `DiffusionSchedulerOutput`, and not a tuple of its fields.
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
        is_ddpm = self.config.sampler == "ddpm"
        if self.config.clip_sample:
            original = original.clamp(-self.config.clip_sample_range, self.config.clip_sample_range)
            if is_ddpm:  # As in diffusers, DDIM keeps the noise that the unclipped sample implies.
                noise = (sample - _per_row(alpha.sqrt(), sample) * original) / _per_row((1 - alpha).sqrt(), sample)

        # Song et al., equations 12 and 16. With eta = 1 the mean is that of Ho et al., equation 7.
        beta = 1 - alpha / next_alpha
        variance = (1 if is_ddpm else eta**2) * beta * (1 - next_alpha) / (1 - alpha)
        kept_noise = (1 - next_alpha - variance).clamp(min=0).sqrt()
        previous = _per_row(next_alpha.sqrt(), sample) * original + _per_row(kept_noise, sample) * noise
        if is_ddpm and self.config.variance_type == "fixed_large":
            variance = beta * (following >= 0)
        if variance.any():
            if variance_noise is None:
                variance_noise = randn(sample.shape, generator, sample)
            previous = previous + _per_row(variance.sqrt(), sample) * variance_noise
        return DiffusionSchedulerOutput(previous, original) if return_dict else (previous, original)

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


def randn(shape: tuple[int, ...], generator: Generators, like: torch.Tensor) -> torch.Tensor:
    """Noise drawn on the generator's device, so that a CPU generator gives the same noise for any model device.

    Several generators each draw an equal share of the rows.
    """
    if isinstance(generator, Sequence):
        if not generator or shape[0] % len(generator):
            raise InputError(f"Got {len(generator)} generators for a batch of {shape[0]}. Give one for each row.")
        return torch.cat([randn((shape[0] // len(generator), *shape[1:]), one, like) for one in generator])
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
