"""The root cause: the one event of a document that an investigator would file."""

import torch
from torch import nn
from torch.nn import functional as F

from .encoding import Encoding

HIDDEN_SIZE = 96
CHAIN_STEPS = 4
GRAPH_FEATURES = 7


class RootHead(nn.Module):
    """Scores each event from its own words and its place in the graph, against a logit of 0 for no root."""

    def __init__(self, token_size: int) -> None:
        super().__init__()
        self.event = nn.Linear(token_size, HIDDEN_SIZE)
        self.graph = nn.Linear(GRAPH_FEATURES, HIDDEN_SIZE)
        self.output = nn.Linear(HIDDEN_SIZE, 1)
        self.shortcut = nn.Linear(GRAPH_FEATURES, 1)

    def forward(
        self,
        encoding: Encoding,
        events: torch.Tensor,
        pairs: torch.Tensor,
        logits: torch.Tensor,
        same_logits: torch.Tensor | None,
    ) -> torch.Tensor:
        graph = 3 * _graph_features(len(events), pairs, logits, same_logits).to(encoding.dtype)
        hidden = F.gelu(self.event(encoding.vectors(events[:, 0])) + self.graph(graph))
        return (self.output(hidden) + self.shortcut(graph))[:, 0].float()


def root_loss(logits: torch.Tensor, labels: torch.Tensor, documents: torch.Tensor) -> torch.Tensor:
    """The summed loss of the documents that are labelled. Any mention of a root is right."""
    losses = [logits.sum() * 0]
    for document in documents[labels >= 0].unique():
        here = documents == document
        right = labels[here] == 1
        choices = F.pad(logits[here], (0, 1)).log_softmax(0)
        losses.append(-choices[torch.cat([right, ~right.any()[None]])].logsumexp(0))
    return torch.stack(losses).sum()


@torch.no_grad()
def _graph_features(
    num_events: int, pairs: torch.Tensor, logits: torch.Tensor, same_logits: torch.Tensor | None
) -> torch.Tensor:
    """How strongly each event, with its other mentions, is a cause and an effect, and how much follows from it."""
    sources, targets = pairs.T.flatten(), pairs.flip(1).T.flatten()
    links = logits.float().softmax(-1)[:, [1, -1]].T.flatten()
    same = torch.zeros_like(links) if same_logits is None else same_logits.sigmoid().repeat(2)
    zeros = links.new_zeros(num_events)

    def strongest(values: torch.Tensor, events: torch.Tensor) -> torch.Tensor:
        return zeros.scatter_reduce(0, events, values, "amax")

    def with_mentions(values: torch.Tensor) -> torch.Tensor:
        return values.maximum(strongest(same * values[targets], sources))

    as_cause, as_effect, following = strongest(links, sources), strongest(links, targets), zeros
    for _ in range(CHAIN_STEPS):
        following = with_mentions(zeros.index_add(0, sources, links * (1 + following[targets])))
    direct = zeros.index_add(0, sources, links)
    features = [as_cause, as_effect, with_mentions(as_cause), with_mentions(as_effect), strongest(same, sources)]
    return torch.stack([*features, direct.log1p(), following.log1p()], dim=1)
