"""DEGM's graph attention encoders and its edge classifier."""

import torch
from torch import nn
from torch.nn import functional as F
from transformers.modeling_layers import GradientCheckpointingLayer

from .configuration import DEGMConfig

MAX_OFFSET = 8


def layer_norm(config: DEGMConfig) -> nn.Module:
    return nn.LayerNorm(config.hidden_size) if config.layer_norms else nn.Identity()


class OffsetEmbedding(nn.Module):
    """A vector for each ordered pair of slots, by how far apart they are."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.table = nn.Embedding(2 * MAX_OFFSET + 1, size)

    def forward(self, length: int) -> torch.Tensor:
        positions = torch.arange(length, device=self.table.weight.device)
        return self.table((positions - positions[:, None]).clamp(-MAX_OFFSET, MAX_OFFSET) + MAX_OFFSET)


class GraphAttentionLayer(GradientCheckpointingLayer):
    """Additive attention over all slots (equations 9 and 10), alone or in a pre-norm residual block."""

    def __init__(self, config: DEGMConfig) -> None:
        super().__init__()
        size, self.heads = config.hidden_size, config.num_attention_heads
        self.project = nn.Linear(size, size, bias=False)
        # a . [Wh_i, Wh_j] is a term for i plus a term for j, so the m x m x 2d tensor is never built.
        self.score = nn.Linear(size, 2 * self.heads, bias=False)
        self.offsets = OffsetEmbedding(self.heads) if config.relative_positions else None
        self.residual, self.dropout = config.residual, nn.Dropout(config.dropout)
        if config.residual:
            self.attention_norm = layer_norm(config)
            self.feed_forward = nn.Sequential(
                layer_norm(config), nn.Linear(size, 2 * size), nn.GELU(), nn.Linear(2 * size, size)
            )

    def forward(self, hidden: torch.Tensor) -> torch.Tensor:
        values = self.project(self.attention_norm(hidden) if self.residual else hidden)
        own, other = self.score(values).transpose(1, 2).chunk(2, dim=1)
        scores = F.leaky_relu(own[..., None] + other[..., None, :], 0.2)
        if self.offsets is not None:
            # Scaled up so that a head can learn to look at its neighbour within a short run.
            scores = scores + 8 * self.offsets(hidden.shape[1]).permute(2, 0, 1)
        mixed = scores.softmax(-1) @ values.unflatten(-1, (self.heads, -1)).transpose(1, 2)
        update = self.dropout(F.elu(mixed.transpose(1, 2).flatten(2)))
        if not self.residual:
            return update
        hidden = hidden + update
        return hidden + self.dropout(self.feed_forward(hidden))


class KnownEdges(nn.Module):
    """Tells each slot about its predecessors and successors in a partial graph. The paper's model never sees edges."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(size)
        self.message = nn.Linear(2 * size + 2, size, bias=False)

    def forward(self, hidden: torch.Tensor, edges: torch.Tensor) -> torch.Tensor:
        normed, parts = self.norm(hidden), []
        for neighbours in (edges, edges.transpose(1, 2)):
            degree = neighbours.sum(-1, keepdim=True)
            parts += [neighbours @ normed / degree.clamp(min=1).sqrt(), degree.log1p()]
        return self.message(torch.cat(parts, dim=-1))


class GraphEncoder(nn.Module):
    def __init__(self, config: DEGMConfig, reads_edges: bool = False) -> None:
        super().__init__()
        self.layers = nn.ModuleList(GraphAttentionLayer(config) for _ in range(config.num_layers))
        self.edge_layers = nn.ModuleList(
            KnownEdges(config.hidden_size) for _ in range(config.num_layers * reads_edges)
        )

    def forward(self, hidden: torch.Tensor, edges: torch.Tensor | None = None) -> torch.Tensor:
        for depth, layer in enumerate(self.layers):
            if edges is not None:
                hidden = hidden + self.edge_layers[depth](hidden, edges)
            hidden = layer(hidden)
        return hidden


class EdgeClassifier(nn.Module):
    """MLP([h_i, h_j]) for every ordered pair. Its first layer is factored like the attention score."""

    def __init__(self, config: DEGMConfig) -> None:
        super().__init__()
        self.ends = nn.Linear(config.hidden_size, 2 * config.edge_hidden_size)
        self.offsets = OffsetEmbedding(config.edge_hidden_size) if config.relative_positions else None
        self.output = nn.Linear(config.edge_hidden_size, 1)
        self.bilinear = (
            nn.Linear(config.hidden_size, config.hidden_size, bias=False) if config.bilinear_edges else None
        )

    def forward(self, hidden: torch.Tensor) -> torch.Tensor:
        source, target = self.ends(hidden).chunk(2, dim=-1)
        pairs = source[:, :, None] + target[:, None, :]
        if self.offsets is not None:
            pairs = pairs.add_(4 * self.offsets(hidden.shape[1]))
        logits = self.output(pairs.relu_())[..., 0]
        if self.bilinear is not None:
            logits = logits + self.bilinear(hidden) @ hidden.mT / hidden.shape[-1] ** 0.5
        return logits
