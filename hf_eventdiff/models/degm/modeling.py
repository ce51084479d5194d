"""The DEGM model."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import networkx as nx
import torch
from torch import nn
from torch.nn import functional as F
from transformers import initialization
from transformers.utils import ModelOutput, can_return_tuple

from ...errors import InputError
from ...scheduling import DiffusionScheduler, Generators, randn
from ..base import EventDiffModel
from ..layers import TimestepEmbedding
from .configuration import DEGMConfig
from .networks import EdgeClassifier, GraphEncoder, layer_norm
from .slots import FREE, KNOWN, MISSING, NUM_ROLES

StepCallback = Callable[[Any, int, torch.Tensor, dict[str, torch.Tensor]], dict[str, torch.Tensor] | None]


@dataclass
class SchemaGenerationOutput(ModelOutput):
    """
    Attributes:
        loss: L_ty + lambda L_st (equation 13).
        type_logits: Shape `(graphs, slots, types + 1)`. The last type is PAD.
        edge_logits: Shape `(graphs, slots, slots)`, for an edge from the row's slot to the column's.
    """

    loss: torch.Tensor | None = None
    type_logits: torch.Tensor | None = None
    edge_logits: torch.Tensor | None = None


class DEGMForSchemaGeneration(EventDiffModel):
    """Generates event graphs from noise, and inpaints partial ones.

    Feed it with `DEGMCollator`. `hf_eventdiff.induce_schema` trains one and decodes a schema from its samples.
    """

    config_class = DEGMConfig
    main_input_name = "labels"
    supports_gradient_checkpointing = True
    _input_embed_layer = "type_embeddings"
    _supports_sdpa = True  # Additive attention has no dot product to fuse, so "sdpa" and "eager" run the same code.

    def __init__(self, config: DEGMConfig) -> None:
        super().__init__(config)
        size = config.hidden_size
        self.scheduler = DiffusionScheduler(**config.scheduler or {})
        self.type_embeddings = nn.Embedding(config.pad_index + 1, size)
        self.position_embeddings = nn.Embedding(config.max_events, size)
        self.step_embeddings = TimestepEmbedding(size)
        if config.inpainting_rate:
            self.role_embeddings = nn.Embedding(NUM_ROLES, size)
            self.count_embeddings = nn.Linear(1, size, bias=False)
            self.repeat_gates = nn.Linear(size, 2)
        self.shared_encoder = GraphEncoder(config, reads_edges=config.inpainting_rate > 0)
        self.type_encoder, self.type_norm = GraphEncoder(config), layer_norm(config)
        self.structure_encoder, self.structure_norm = GraphEncoder(config), layer_norm(config)
        self.edge_classifier = EdgeClassifier(config)
        self.post_init()

    def _init_weights(self, module: nn.Module) -> None:
        super()._init_weights(module)
        if isinstance(module, nn.Linear):
            initialization.normal_(module.weight, std=(3 * max(module.in_features, 16)) ** -0.5)
        elif module is self.position_embeddings:
            initialization.normal_(module.weight, std=0.5)  # They must show through noise of unit variance.
        elif isinstance(module, nn.Embedding):
            initialization.normal_(module.weight, std=0.1)

    @can_return_tuple
    def forward(
        self,
        labels: torch.Tensor,
        adjacency: torch.Tensor,
        roles: torch.Tensor | None = None,
        counts: torch.Tensor | None = None,
        timesteps: torch.Tensor | None = None,
        generator: Generators = None,
    ) -> SchemaGenerationOutput:
        """Noise graphs and reconstruct them.

        Args:
            labels: The type in each slot, shape `(graphs, slots)`.
            adjacency: The edges between slots, shape `(graphs, slots, slots)`.
            roles: What the model is told about each slot (see `slots.py`). Defaults to nothing.
            counts: The number of events that were merged into each slot. Defaults to one.
            timesteps: The noise level of each graph. Defaults to a random one.
            generator: The source of the noise.
        """
        config, last = self.config, self.scheduler.config.num_train_timesteps - 1
        roles = torch.full_like(labels, FREE) if roles is None else roles
        if timesteps is None:
            timesteps = torch.randint(last + 1, (len(labels),), device=labels.device)
            timesteps = timesteps.masked_fill(torch.rand(len(labels), device=labels.device) < config.clean_rate, 0)
            # Completion asks for types at pure noise, so partial graphs train there half of the time.
            at_pure_noise = (roles[:, 0] != FREE) & (torch.rand(len(labels), device=labels.device) < 0.5)
            timesteps = timesteps.masked_fill(at_pure_noise, last)
        embedded = self._embeddings()[labels]
        clean = embedded
        if config.objective == "diffusion_lm":
            clean = embedded + self.scheduler.betas[0].sqrt().item() * randn(embedded.shape, generator, embedded)
        noisy = self.scheduler.add_noise(clean, randn(clean.shape, generator, clean), timesteps)

        hints = edges = None
        if config.inpainting_rate:
            known = roles == KNOWN
            noisy = torch.where(known[..., None], clean * self._known_gain, noisy)
            sizes = torch.ones_like(labels) if counts is None else counts.masked_fill(~known, 1).clamp(min=1)
            hints = self.role_embeddings(roles) + self.count_embeddings(sizes[..., None].to(noisy.dtype).log())
            shown = (roles != FREE) & (roles != MISSING)
            edges = adjacency.to(noisy.dtype) * shown[:, :, None] * shown[:, None, :]
        shared = self._shared(noisy, timesteps, hints, edges)
        type_states = self.type_norm(self.type_encoder(shared))
        type_logits = self._round(type_states)
        if config.inpainting_rate:
            # A story repeats its own types, rare ones too, which attention over embeddings is slow to learn.
            seen = noisy.new_zeros(len(labels), config.pad_index + 1).scatter_add(1, labels, (sizes * known).to(noisy))
            type_logits = type_logits + self.repeat_gates(type_states) @ torch.stack([seen.log1p(), seen.sign()], 1)
        edge_logits = self.edge_classifier(self.structure_norm(self.structure_encoder(shared)))

        if config.objective == "diffusion_lm":  # Equation 1
            target = torch.where((timesteps == 0)[:, None, None], embedded, clean)
            errors = (self._clean_estimate(type_states) - target).float().square().sum(-1)
            errors = errors + F.cross_entropy((clean @ self._embeddings().T).float().mT, labels, reduction="none")
        else:  # Equation 11
            errors = F.cross_entropy(type_logits.float().mT, labels, reduction="none")
        scored = roles != KNOWN
        type_loss = (errors * scored).sum(1) / scored.sum(1).clamp(min=1)
        structure_loss = self._structure_loss(edge_logits.float(), adjacency, labels, roles)
        loss = (type_loss + config.structure_loss_weight * structure_loss).mean()
        return SchemaGenerationOutput(loss, type_logits, edge_logits)

    @torch.no_grad()
    def generate(
        self,
        num_samples: int = 500,
        seed: int | None = None,
        num_inference_steps: int | None = None,
        batch_size: int = 64,
        generator: Generators = None,
        callback_on_step_end: StepCallback | None = None,
    ) -> list[nx.DiGraph]:
        """Draw event graphs. Nodes have a `type`, and edges their probability as `score`.

        Args:
            seed: Short for a `generator` with this seed.
            batch_size: The samples that are drawn together. Memory depends on it alone, and the result does not.
            generator: The source of randomness, or one for each sample. Defaults to torch's global one.
            callback_on_step_end: Called as `(model, step, timestep, {"latents": ...})` after each step of each batch.
                It may return the dictionary with other latents.
        """
        if num_samples < 0 or batch_size < 1:
            raise InputError(f"Expected num_samples >= 0 and batch_size >= 1, got {num_samples} and {batch_size}.")
        if seed is not None:
            if generator is not None:
                raise InputError("Give a seed or a generator, not both.")
            generator = torch.Generator().manual_seed(seed)
        sources = generator if isinstance(generator, Sequence) else [generator] * num_samples
        if len(sources) != num_samples:
            raise InputError(f"Got {len(sources)} generators for {num_samples} samples. Give one for each.")
        seeds = [int(torch.randint(2**31, (), generator=one, device=one.device if one else "cpu")) for one in sources]
        scheduler = DiffusionScheduler.from_config(self.scheduler.config)
        scheduler.set_timesteps(num_inference_steps or self.config.num_inference_steps)
        was_training, graphs = self.training, []
        self.eval()
        try:
            for start in range(0, num_samples, batch_size):
                generators = [torch.Generator().manual_seed(one) for one in seeds[start : start + batch_size]]
                graphs += self._sample(scheduler, generators, callback_on_step_end)
        finally:
            self.train(was_training)
        return graphs

    def _sample(
        self, scheduler: DiffusionScheduler, generators: list[torch.Generator], callback: StepCallback | None
    ) -> list[nx.DiGraph]:
        config, embeddings = self.config, self._embeddings()
        hints = self.role_embeddings.weight[FREE] if config.inpainting_rate else None

        def noise() -> torch.Tensor:
            return randn((len(generators), config.max_events, config.hidden_size), generators, embeddings)

        latent = noise()
        for step, timestep in enumerate(scheduler.timesteps):
            shared = self._shared(latent, timestep[None].to(self.device), hints)
            if config.denoise_from == "type":
                states = self.type_norm(self.type_encoder(shared))
            else:
                states = self.structure_norm(self.structure_encoder(shared))
            if config.feed_back:  # Equation 15
                latent = states
            else:
                fresh = noise() if scheduler.config.sampler == "ddpm" else None
                estimate = self._clean_estimate(states).to(latent.dtype)
                latent = scheduler.step(estimate, timestep, latent, variance_noise=fresh).prev_sample
            if callback:
                latent = (callback(self, step, timestep, {"latents": latent}) or {}).get("latents", latent)
        types = self._round(self.type_norm(self.type_encoder(shared))).argmax(-1)
        if config.edge_pass and not config.feed_back:
            # Edges are read from the rounded types, at the lowest noise level that training showed.
            first = torch.zeros(1, dtype=torch.long, device=self.device)
            shared = self._shared(scheduler.add_noise(embeddings[types], noise(), first), first, hints)
        edge_logits = self.edge_classifier(self.structure_norm(self.structure_encoder(shared))).float()
        probabilities = (edge_logits / config.edge_temperature).sigmoid()
        return [self._graph(*parts) for parts in zip(types.cpu(), probabilities.cpu(), generators, strict=True)]

    def _graph(self, types: torch.Tensor, probabilities: torch.Tensor, generator: torch.Generator) -> nx.DiGraph:
        events = (types != self.config.pad_index).nonzero()[:, 0]
        probabilities = probabilities[events][:, events].triu(1)
        if self.config.edge_threshold is None:
            # Systematic sampling: each edge keeps its probability, and an event gets about as many predecessors as
            # are expected. Independent draws would leave some events with none and others with too many.
            marks = (
                F.pad(probabilities, (0, 0, 1, 0)).cumsum(0) + torch.rand(len(events), generator=generator)
            ).floor()
            kept = marks.diff(dim=0) > 0
        else:  # Equation 17
            kept = probabilities > self.config.edge_threshold
        graph = nx.DiGraph()
        graph.add_nodes_from(
            (n, {"type": self.config.event_types[kind]}) for n, kind in enumerate(types[events].tolist())
        )
        scores = probabilities[kept].tolist()
        graph.add_edges_from(
            (*edge, {"score": score}) for edge, score in zip(kept.nonzero().tolist(), scores, strict=True)
        )
        return graph

    @property
    def _known_gain(self) -> float:
        """Brings a known type's embedding to the scale of a noisy slot."""
        return self.config.hidden_size**0.5 / self.config.embedding_norm

    def _embeddings(self) -> torch.Tensor:
        # Of fixed length, or training would lengthen them until the noise hid nothing.
        return F.normalize(self.type_embeddings.weight, dim=-1) * self.config.embedding_norm

    def _shared(
        self,
        latent: torch.Tensor,
        timesteps: torch.Tensor,
        hints: torch.Tensor | None,
        edges: torch.Tensor | None = None,
    ) -> torch.Tensor:
        """Equations 5 and 6."""
        hidden = latent + self.position_embeddings.weight[: latent.shape[1]] + self.step_embeddings(timesteps)[:, None]
        return self.shared_encoder(hidden if hints is None else hidden + hints, edges)

    def _round(self, states: torch.Tensor) -> torch.Tensor:
        """Type logits. The embeddings are of one length, so the highest is the nearest (equation 16)."""
        logits = states @ self._embeddings().T
        return logits * (1.5 / self.config.embedding_norm) if self.config.rescale_logits else logits

    def _clean_estimate(self, states: torch.Tensor) -> torch.Tensor:
        if self.config.objective == "diffusion_lm":
            return states / self._known_gain
        return self._round(states).softmax(-1) @ self._embeddings()

    def _structure_loss(
        self, logits: torch.Tensor, adjacency: torch.Tensor, labels: torch.Tensor, roles: torch.Tensor
    ) -> torch.Tensor:
        """The loss of each graph, over forward edges of a whole graph and all edges of a missing event."""
        slots, missing = labels.shape[1], roles == MISSING
        forward = torch.ones(slots, slots, dtype=torch.bool, device=labels.device).triu(1)
        scored = forward & (roles == FREE)[:, :, None] | (missing[:, :, None] | missing[:, None, :]) & (
            forward | forward.T
        )
        if self.config.structure_loss == "mse":  # Equation 12
            return 2 / (slots - 1) ** 2 * ((logits.sigmoid() - adjacency).square() * scored).sum((1, 2))
        events = labels != self.config.pad_index
        scored = scored & events[:, :, None] & events[:, None, :]
        errors = F.binary_cross_entropy_with_logits(logits, adjacency.float(), reduction="none")
        # A partial graph's few rows would otherwise outweigh the types, which completion is about.
        return (errors * scored).sum((1, 2)) / torch.where(missing.any(1), 4 * missing.sum(1), slots)
