"""A second look at each pair, in the light of what the first one found for the pairs around it."""

import torch
from torch import nn
from torch.nn import functional as F

from .configuration import DiffusECIConfig
from .edges import EDGES_PER_PASS, Edges, padded, reverse

NOTE_SIZE = 32
HIDDEN_SIZE = 128
EDGE_FEATURES = 18


class RelatedPairs(nn.Module):
    """Corrects a pair's logits from its events' other links, the links of their other mentions, and chains.

    Each pair is two edges, one from each event, and the cost is linear in their number.
    """

    def __init__(self, config: DiffusECIConfig) -> None:
        super().__init__()
        self.note = nn.Linear(config.pair_size, NOTE_SIZE)
        self.input = nn.Linear(NOTE_SIZE + 1 + config.num_classes + 2 * EDGE_FEATURES, HIDDEN_SIZE)
        self.output = nn.Linear(HIDDEN_SIZE, config.num_annotation_styles * config.num_classes)

    def take_notes(self, vectors: torch.Tensor, word_likeness: torch.Tensor) -> torch.Tensor:
        """The little that is kept of each pair until every pair has had its first look."""
        return torch.cat([self.note(vectors).float(), word_likeness.float()[:, None]], dim=-1)

    def forward(
        self, notes: torch.Tensor, logits: torch.Tensor, pairs: torch.Tensor, sameness: torch.Tensor | None = None
    ) -> torch.Tensor:
        """What to add to the logits, for each annotation style. `sameness` is how likely a pair is one event."""
        directions = logits.softmax(-1)[:, [1, -1]]
        if sameness is None:
            # With no labels for it: like words at first, and then whatever helps.
            sameness = torch.sigmoid(notes[:, 0] + 8 * notes[:, -1] - 5)
        edges = Edges(pairs)
        links, same = torch.cat([directions, directions.flip(-1)]), sameness.repeat(2)

        totals = links.new_zeros(edges.num_events, 2).index_add(0, edges.sources, links)
        best = edges.by_event(links).amax(1)
        degree = edges.by_event(torch.ones_like(same)).sum(1, keepdim=True)
        mentions, partners = edges.strongest(same), edges.strongest(links.sum(-1))
        num_mentions = padded(same)[mentions].sum(1, keepdim=True)
        of_event = torch.cat([totals.log1p(), best, degree.log1p() / 3, num_mentions.log1p()], dim=-1)

        def share_between_mentions(values: torch.Tensor) -> torch.Tensor:
            return edges.paths(mentions, same[:, None], values) / (num_mentions[edges.sources] + 0.5)

        of_mentions = share_between_mentions(links)
        of_both_mentions = share_between_mentions(reverse(of_mentions).flip(-1))
        chains = edges.paths(partners, links, links).log1p()

        def correct(some: torch.Tensor) -> torch.Tensor:
            both = torch.stack([some, some + len(pairs)], dim=1)
            own, sources = links[both], edges.sources[both]
            rivalry = [own / (totals[sources] + 0.1), own - best[sources]]
            around = [of_event[sources], *rivalry, of_mentions[both], of_both_mentions[both], chains[both]]
            parts = [notes[some], logits[some].log_softmax(-1) / 4, 4 * torch.cat(around, dim=-1).flatten(1)]
            return self.output(F.gelu(self.input(torch.cat(parts, dim=-1).to(self.input.weight.dtype))))

        return torch.cat(list(map(correct, torch.arange(len(pairs), device=pairs.device).split(EDGES_PER_PASS))))
