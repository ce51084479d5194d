"""One vector for each pair of events, from a document that was encoded once."""

from collections.abc import Callable

import torch
from torch import nn
from torch.nn import functional as F

from .configuration import DiffusECIConfig
from .encoding import Encoding

BETWEEN_SIZE = 64
SENTENCE_BUCKETS = 8
TOKEN_BUCKETS = 24


class PairFeatures(nn.Module):
    """Combines the two events, the words between them, their distance and the encoder's attention between them."""

    def __init__(self, config: DiffusECIConfig, token_size: int, num_attention_maps: int) -> None:
        super().__init__()
        size = config.pair_size
        self.roles = nn.Linear(token_size, 4 * size)
        self.between = nn.Linear(token_size, BETWEEN_SIZE)
        self.mix = nn.Linear(size + 2 + BETWEEN_SIZE + 2 * num_attention_maps, size)
        self.sentence_distance = nn.Embedding(SENTENCE_BUCKETS, size)
        self.token_distance = nn.Embedding(TOKEN_BUCKETS, size)
        self.style = nn.Embedding(config.num_annotation_styles, size)

    def forward(
        self, encoding: Encoding, events: torch.Tensor, word_embeddings: nn.Module
    ) -> Callable[[torch.Tensor, torch.Tensor], torch.Tensor]:
        """Do the work for each event once. Returns a function from pairs and their styles to pair vectors."""
        starts, ends = events.unbind(-1)
        vectors = encoding.hidden[events].mean(1)
        as_first, as_second, first_factor, second_factor = self.roles(vectors).chunk(4, dim=-1)
        # Mentions of one event tend to share their links.
        likeness = [F.normalize(view, dim=-1) for view in (vectors, word_embeddings(encoding.token_ids[starts]))]
        # Differences of running sums; in single precision they would depend on how much text came before.
        exact = torch.float32 if events.device.type == "mps" else torch.float64
        running = F.pad(F.relu(self.between(encoding.hidden)).to(exact).cumsum(0), (0, 0, 1, 0))
        sentences = encoding.tokens[starts, 2]

        def describe(pairs: torch.Tensor, styles: torch.Tensor) -> torch.Tensor:
            first, second = pairs.unbind(-1)
            parts = [
                first_factor[first] * second_factor[second],
                *((view[first] * view[second]).sum(-1, keepdim=True) for view in likeness),
                (running[starts[second]] - running[ends[first] + 1]).clamp(min=0).log1p(),
                (100 * encoding.attention_between(starts[first], starts[second])).log1p() / 2,
            ]
            token_buckets = (2 * (starts[second] - starts[first] + 1).log2()).long()
            return (
                self.mix(torch.cat([part.to(vectors.dtype) for part in parts], dim=-1))
                + as_first[first]
                + as_second[second]
                + self.sentence_distance((sentences[second] - sentences[first]).clamp(max=SENTENCE_BUCKETS - 1))
                + self.token_distance(token_buckets.clamp(max=TOKEN_BUCKETS - 1))
                + self.style(styles)
            )

        return describe
