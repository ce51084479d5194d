"""Two ways to denoise a document's links together, given each pair's own vector and logits."""

from dataclasses import dataclass

import torch
from torch import nn
from torch.nn import functional as F

from hf_eventdiff.models.diffuseci import DiffusECIConfig
from hf_eventdiff.models.diffuseci.graph_denoiser import HIGHEST_ODDS, SIZE, GraphDenoiser, reveal
from hf_eventdiff.models.diffuseci.labels import BACKWARD, FORWARD, only_possible
from hf_eventdiff.scheduling import DiffusionScheduler

HEADS = 4


@dataclass
class Pairs:
    """Pairs of several documents, whose events are numbered in one sequence. `counted` ones have a link label."""

    events: torch.Tensor
    documents: torch.Tensor
    vectors: torch.Tensor
    logits: torch.Tensor
    sameness: torch.Tensor
    labels: torch.Tensor
    counted: torch.Tensor

    @property
    def links(self) -> torch.Tensor:
        return torch.stack([self.labels == FORWARD, self.labels == BACKWARD], dim=1)


class MaskedDesign(nn.Module):
    """The package's graph denoiser: noise hides pairs, and messages pass between neighbouring edges."""

    def __init__(self, config: DiffusECIConfig) -> None:
        super().__init__()
        self.network = GraphDenoiser(config)
        self.network.start_neutral()

    def forward(self, pairs: Pairs, possible: torch.Tensor) -> torch.Tensor:
        notes = self.network.note(pairs.vectors)
        corrections = self.network.correct(notes, pairs.logits, pairs.sameness, pairs.events, possible)
        return only_possible(pairs.logits + corrections, possible)

    def sample(self, pairs: Pairs, possible: torch.Tensor, steps: int) -> torch.Tensor:
        """Each step draws some pairs and fixes them. A pair keeps the probabilities that it was drawn from."""
        turns, kept = torch.randint(steps, (len(possible), 1)), torch.zeros_like(pairs.logits)
        for step in range(steps):
            probabilities = self(pairs, possible).softmax(-1)
            drawn = reveal(probabilities.multinomial(1)[:, 0], torch.ones(len(possible)))
            kept, possible = kept + probabilities * (turns == step), drawn.where(turns == step, possible)
        return kept


class GaussianDesign(nn.Module):
    """Each edge is 1 or -1 under Gaussian noise, and attends to the edges that share an event with it."""

    def __init__(self, config: DiffusECIConfig) -> None:
        super().__init__()
        self.scheduler = DiffusionScheduler(beta_schedule="cosine", prediction_type="sample", sampler="ddim")
        self.note = nn.Sequential(nn.Dropout(config.dropout), nn.Linear(config.pair_size, 2 * SIZE))
        self.input = nn.Linear(8, SIZE)
        self.layers = nn.ModuleList(_EdgeAttention() for _ in range(config.graph_layers))
        self.output = nn.Linear(SIZE, 1)
        nn.init.zeros_(self.output.weight)

    def forward(self, pairs: Pairs, possible: torch.Tensor) -> torch.Tensor:
        """As in training: the labels, under noise. Half of the documents get the most, which one pass meets."""
        last = self.scheduler.config.num_train_timesteps - 1
        times = torch.randint(2 * last, (int(pairs.documents.max()) + 1,)).clamp(max=last)[pairs.documents]
        clean = 2.0 * pairs.links - 1
        return self._denoise(pairs, possible, self.scheduler.add_noise(clean, torch.randn_like(clean), times), times)

    def sample(self, pairs: Pairs, possible: torch.Tensor, steps: int) -> torch.Tensor:
        """The mean of the steps' probabilities."""
        self.scheduler.set_timesteps(steps)
        noisy, seen = torch.randn(len(possible), 2), []
        for time in self.scheduler.timesteps:
            seen.append(self._denoise(pairs, possible, noisy, time.expand(len(noisy))).softmax(-1))
            noisy = self.scheduler.step(2 * seen[-1][:, FORWARD:] - 1, time, noisy).prev_sample
        return torch.stack(seen).mean(0)

    def _denoise(self, pairs: Pairs, possible: torch.Tensor, noisy: torch.Tensor, times: torch.Tensor) -> torch.Tensor:
        signal = self.scheduler.alphas_cumprod[times, None].float()
        evidence = F.pad(2 * signal.sqrt() * noisy / (1 - signal), (1, 0)).clamp(-HIGHEST_ODDS, HIGHEST_ODDS)
        informed = only_possible(pairs.logits + evidence, possible)
        expected, guess = (logits.softmax(-1)[:, FORWARD:] for logits in (pairs.logits, informed))
        odds = (pairs.logits - pairs.logits[:, :1])[:, FORWARD:].clamp(-HIGHEST_ODDS, HIGHEST_ODDS) / 4
        is_known = (~possible | (possible.sum(1, keepdim=True) == 1))[:, FORWARD:]
        surprise, same = guess - expected, pairs.sameness[:, None]
        columns = odds, expected, guess, 2 * F.relu(surprise), 2 * F.relu(-surprise), is_known, same, signal
        features = torch.stack(torch.broadcast_tensors(*columns), dim=-1).transpose(0, 1).flatten(0, 1)
        hidden = self.input(3 * features) + torch.cat(self.note(pairs.vectors).chunk(2, dim=1))

        ends = torch.cat([pairs.events, pairs.events.flip(1)])
        touched = F.one_hot(ends).sum(1).float()
        asking, asked = (touched @ touched.T).nonzero(as_tuple=True)
        # Which of their ends two edges share tells a reverse from a rival, and from the next step of a path.
        kinds = ((ends[asking, :, None] == ends[asked, None, :]).flatten(1) * 2 ** torch.arange(4)).sum(1)
        for layer in self.layers:
            hidden = layer(hidden, asking, asked, kinds)
        return informed + F.pad(self.output(hidden).reshape(2, -1).T, (1, 0))


class _EdgeAttention(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.views = nn.Sequential(nn.LayerNorm(SIZE), nn.Linear(SIZE, 3 * SIZE))
        self.kind_keys, self.kind_values = nn.Embedding(16, SIZE), nn.Embedding(16, SIZE)
        self.update = nn.Sequential(nn.Linear(2 * SIZE, 2 * SIZE), nn.GELU(), nn.Linear(2 * SIZE, SIZE))

    def forward(
        self, hidden: torch.Tensor, asking: torch.Tensor, asked: torch.Tensor, kinds: torch.Tensor
    ) -> torch.Tensor:
        queries, keys, values = self.views(hidden).chunk(3, dim=1)
        fits = (queries[asking] * (keys[asked] + self.kind_keys(kinds))).unflatten(1, (HEADS, -1)).mean(-1)
        weights = fits.clamp(max=20).exp()
        weights = weights / (1 + weights.new_zeros(len(hidden), HEADS).index_add(0, asking, weights))[asking]
        messages = (values[asked] * self.kind_values(kinds)).unflatten(1, (HEADS, -1)) * weights[..., None]
        gathered = torch.zeros_like(hidden).index_add(0, asking, messages.flatten(1))
        return hidden + self.update(torch.cat([hidden, gathered], dim=1))
