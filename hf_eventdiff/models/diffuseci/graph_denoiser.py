"""Diffusion over a document's whole graph, where noise hides links. Pairs that a user knows are simply not hidden.

What is known of a pair is the set of classes that are still `possible` for it, as booleans of shape `(pairs, 3)`.
"""

import torch
from torch import nn
from torch.nn import functional as F

from .configuration import DiffusECIConfig
from .document_reader import PAIRS_PER_PASS
from .edges import Edges, reverse
from .labels import BACKWARD, EITHER, FORWARD, NO_LINK, link_probability, only_possible, pair_loss, still_possible
from .pair_reader import PairReading

SIZE, PATH_SIZE = 48, 24
EDGE_FEATURES = 6
HIGHEST_ODDS = 8.0
# Other pairs keep their logits, so the graph stays sparse.
LOWEST_LINK, LOWEST_SAME = 0.005, 0.1
# In training, each document shows a share of its pairs that is drawn from this range. Below 0 it shows none.
SHOWN_SHARES = (-0.2, 0.7)


class GraphDenoiser(nn.Module):
    """Corrects each pair from the current guess at its reverse, at its events' other links, and at paths of two."""

    def __init__(self, config: DiffusECIConfig) -> None:
        super().__init__()
        self.note = nn.Sequential(nn.Dropout(config.dropout), nn.Linear(config.pair_size, 2 * SIZE))
        self.input = nn.Linear(2 * EDGE_FEATURES + 2, SIZE)
        self.layers = nn.ModuleList(_GraphLayer() for _ in range(config.graph_layers))
        self.output = nn.Linear(SIZE, 1)

    @torch.no_grad()
    def start_neutral(self) -> None:
        self.output.weight.zero_()
        self.output.bias.zero_()

    def forward(
        self,
        reading: PairReading,
        logits: torch.Tensor,
        pairs: torch.Tensor,
        styles: torch.Tensor,
        possible: torch.Tensor,
    ) -> torch.Tensor:
        """The `logits` that each pair has on its own, corrected in the light of the others."""
        sameness = torch.zeros_like(logits[:, 0]) if reading.same_logits is None else reading.same_logits.sigmoid()
        scores = link_probability(logits)
        # The likeliest pair always takes part: distributed training needs a gradient on every process.
        is_likely = scores >= scores.max().clamp(max=LOWEST_LINK)
        kept = (is_likely | (sameness >= LOWEST_SAME) | ~possible[:, NO_LINK]).nonzero()[:, 0]
        notes = [self.note(reading.describe(pairs[some], styles[some])[:, 0]) for some in kept.split(PAIRS_PER_PASS)]
        corrections = self.correct(
            torch.cat(notes), logits[kept], sameness[kept].detach(), pairs[kept], possible[kept]
        )
        return only_possible(logits.index_add(0, kept, corrections), possible)

    def losses(
        self,
        reading: PairReading,
        logits: torch.Tensor,
        pairs: torch.Tensor,
        styles: torch.Tensor,
        labels: torch.Tensor,
        documents: torch.Tensor,
    ) -> torch.Tensor:
        """Each pair's loss, with a random part of its document's labels hidden."""
        shares = logits.new_empty(int(documents.max()) + 1).uniform_(*SHOWN_SHARES)
        return pair_loss(self(reading, logits.detach(), pairs, styles, reveal(labels, shares[documents])), labels)

    def correct(
        self,
        notes: torch.Tensor,
        logits: torch.Tensor,
        sameness: torch.Tensor,
        pairs: torch.Tensor,
        possible: torch.Tensor,
    ) -> torch.Tensor:
        edges, same = Edges(pairs), sameness.repeat(2)[:, None]
        expected, guess = _of_edges(logits.softmax(-1)), _of_edges(only_possible(logits, possible).softmax(-1))
        is_known = _of_edges(~possible | (possible.sum(1, keepdim=True) == 1)).float()
        odds = _of_edges(logits - logits[:, :1]).clamp(-HIGHEST_ODDS, HIGHEST_ODDS) / 4
        # What was expected anyway tells nothing about the other pairs. A surprise does.
        surprise = guess - expected
        own = torch.cat([odds, expected, guess, is_known, 2 * F.relu(surprise), 2 * F.relu(-surprise)], dim=1)
        in_text_order = (torch.arange(len(own), device=own.device) < len(pairs))[:, None]
        features = 3 * torch.cat([own, reverse(own), same, in_text_order], dim=1)
        hidden = self.input(features.to(self.input.weight.dtype)) + torch.cat(notes.chunk(2, dim=1))

        strength = torch.cat([guess, expected, reverse(guess), reverse(expected), same], dim=1).amax(1, keepdim=True)
        triangles = edges.triangles(edges.strongest(strength[:, 0]))
        for layer in self.layers:
            hidden = layer(hidden, strength.to(hidden.dtype), edges, triangles)
        return F.pad(self.output(hidden).float().reshape(2, -1).T, (1, 0))


class _GraphLayer(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(SIZE)
        self.messages = nn.Linear(SIZE, SIZE + 2 * PATH_SIZE)
        self.update = nn.Sequential(nn.Linear(4 * SIZE + PATH_SIZE, 2 * SIZE), nn.GELU(), nn.Linear(2 * SIZE, SIZE))

    def forward(
        self, hidden: torch.Tensor, strength: torch.Tensor, edges: Edges, triangles: tuple[torch.Tensor, ...]
    ) -> torch.Tensor:
        own = self.norm(hidden)
        to_event, as_first, as_second = (self.messages(own) * strength).split([SIZE, PATH_SIZE, PATH_SIZE], dim=1)
        others = to_event.new_zeros(edges.num_events, SIZE).index_add(0, edges.sources, to_event)
        others = others[edges.sources] - to_event
        closed, first, second = triangles
        paths = torch.zeros_like(as_first).index_add(0, closed, as_first[first] * as_second[second])
        around = torch.cat([others, reverse(others), paths], dim=1).asinh()
        return hidden + self.update(torch.cat([own, reverse(own), around], dim=1))


def reveal(labels: torch.Tensor, shares: torch.Tensor) -> torch.Tensor:
    """The forward process: each of a pair's two directions stays known with its share, and is otherwise hidden."""
    shown = (torch.rand(len(labels), 2, device=labels.device) < shares[:, None]) & (labels != EITHER)[:, None]
    linked = torch.stack([labels == FORWARD, labels == BACKWARD], dim=1)
    return still_possible(shown & linked, shown & ~linked)


def _of_edges(by_class: torch.Tensor) -> torch.Tensor:
    return by_class[:, FORWARD:].T.reshape(-1, 1)
