"""`pipeline("event-schema")`: a partial event graph in, its likely missing and next events out."""

import logging
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import networkx as nx
import numpy as np
import torch
from transformers import Pipeline

from ..data.graphs import as_graph
from ..errors import InputError
from ..models.degm import DEGMForSchemaGeneration
from ..models.degm.slots import KNOWN, MISSING, UNTYPED, IndexedGraph, lay_out, stack_layouts
from .options import LOADING_OPTIONS, boolean, check_options, integer_from

logger = logging.getLogger(__name__)

OPTIONS = {"num_samples": integer_from(1), "seed": integer_from(0), "top_k": integer_from(1), "attach": boolean}
# An edge is reported if it is at least this likely, relative to the likeliest one.
ATTACHMENT_SHARE = 0.5
MOST_ATTACHMENTS = 3


@dataclass
class PartialGraph:
    """The caller's graph, and the same as arrays. `targets` are the events to be typed: its own, or one more."""

    graph: nx.DiGraph
    indexed: IndexedGraph
    roles: np.ndarray
    targets: np.ndarray


class EventSchemaPipeline(Pipeline):
    """Completes a partial event graph by inpainting: known events stay clean, and the others start as noise."""

    _load_tokenizer = _load_processor = _load_image_processor = _load_video_processor = False
    _load_feature_extractor = False

    def __init__(self, model: DEGMForSchemaGeneration, **kwargs: Any) -> None:
        if not isinstance(model, DEGMForSchemaGeneration):
            raise InputError(f"event-schema needs a DEGMForSchemaGeneration, got {type(model).__name__}.")
        if not model.config.inpainting_rate:
            raise InputError("This model was trained with inpainting_rate 0, so it only generates whole graphs.")
        super().__init__(model.eval(), **{key: value for key, value in kwargs.items() if key not in LOADING_OPTIONS})
        self.vocabulary = {name: index for index, name in enumerate(model.config.event_types)}

    def __call__(self, inputs: Any, **options: Any) -> Any:
        """Suggest events for one graph or many.

        Args:
            inputs: A DiGraph or an Event graph record, or a list, dataset or generator of those. If some events have
                the type `None`, types are suggested for those. Otherwise one more event is suggested.
            top_k: The number of suggestions for each event. Defaults to 5.
            attach: Whether to work out where each suggestion attaches. Defaults to true.
            num_samples: The topological orders and draws of noise to average over. Defaults to 8.
            seed: Their seed. Defaults to 0.

        Returns:
            For each graph, its suggestions, likeliest first: `type`, `score`, `fills` (the untyped event, or `None`),
            `after` and `before` (lists of `event` and `score`), and `kind`: `"next"` if nothing comes after the
            suggestion, else `"missing"`. A list gives a list, and a dataset or generator a lazy iterator.
        """
        forward = self._forward_params | self._sanitize_parameters(**options)[1]

        def complete(item: Any, place: str) -> list[dict[str, Any]]:
            return self.postprocess(self.forward(self.preprocess(item, place), **forward))

        if isinstance(inputs, nx.Graph | Mapping | str) or not isinstance(inputs, Iterable):
            return complete(inputs, "graph")
        results = (complete(item, f"graph {number}") for number, item in enumerate(inputs))
        return list(results) if isinstance(inputs, list | tuple) else results

    def _sanitize_parameters(self, **options: Any) -> tuple[dict[str, Any], ...]:
        check_options(options, OPTIONS)
        return {}, options, {}

    def preprocess(self, item: Any, place: str = "graph") -> PartialGraph:
        graph = as_graph(item, place, allow_untyped=True)
        place = f"{place} (id {graph.graph['id']!r})" if "id" in graph.graph else place
        kinds = [kind for _, kind in graph.nodes(data="type")]
        if not any(kind in self.vocabulary for kind in kinds):
            raise InputError(
                f"{place} has no event of a type that the model knows. It knows {list(self.vocabulary)[:5]} and "
                "others: see model.config.event_types."
            )
        if unknown := sorted({kind for kind in kinds if kind is not None} - self.vocabulary.keys()):
            logger.warning("%s: the model never saw the types %s, so it uses only their edges.", place, unknown)
        indexed = IndexedGraph.from_networkx(graph, self.vocabulary)
        roles = np.array([KNOWN if kind in self.vocabulary else UNTYPED for kind in kinds])
        if (roles == UNTYPED).sum() > (limit := self.model.config.max_events // 2) and len(kinds) > 2 * limit - 1:
            raise InputError(f"{place} has more than {limit} events without a known type, too many for this model.")
        if None in kinds:
            return PartialGraph(graph, indexed, roles, np.flatnonzero([kind is None for kind in kinds]))
        indexed.types = np.append(indexed.types, self.model.config.pad_index)
        return PartialGraph(graph, indexed, np.append(roles, MISSING), np.array([len(kinds)]))

    def _forward(
        self, partial: PartialGraph, top_k: int = 5, attach: bool = True, num_samples: int = 8, seed: int = 0
    ) -> dict[str, Any]:
        config, rng = self.model.config, np.random.default_rng(seed)
        generator = torch.Generator().manual_seed(seed)
        layouts = [
            lay_out(partial.indexed, config.max_events, config.pad_index, rng, partial.roles)
            for _ in range(num_samples)
        ]
        batch = self.ensure_tensor_on_device(**stack_layouts(layouts))
        slots = torch.tensor([[list(layout.nodes).index(target) for target in partial.targets] for layout in layouts])
        rows = torch.arange(num_samples)

        def denoise(labels: torch.Tensor, timestep: int) -> Any:
            timesteps = torch.full((num_samples,), timestep, device=self.device)
            return self.model(**{**batch, "labels": labels}, timesteps=timesteps, generator=generator)

        # From pure noise, the denoiser's estimate is the distribution of the type given the rest of the graph.
        logits = denoise(batch["labels"], self.model.scheduler.config.num_train_timesteps - 1).type_logits.cpu()
        scores, types = (
            logits[rows[:, None], slots, :-1].float().softmax(-1).mean(0).topk(min(top_k, config.pad_index))
        )
        edges = np.zeros((types.shape[1], 2, len(partial.roles)))
        if attach and partial.roles[-1] == MISSING:
            for rank, kind in enumerate(types[0].tolist()):
                labels = batch["labels"].masked_fill(batch["roles"] == MISSING, kind)
                probabilities = denoise(labels, 0).edge_logits.float().sigmoid().cpu().numpy()
                for layout, matrix, slot in zip(layouts, probabilities, slots[:, 0].tolist(), strict=True):
                    edges[rank][:, layout.nodes] += np.stack([matrix[:, slot], matrix[slot]])[:, : len(layout.nodes)]
        return {"partial": partial, "types": types, "scores": scores, "edges": edges / num_samples if attach else None}

    def postprocess(self, outputs: dict[str, Any]) -> list[dict[str, Any]]:
        graph, suggestions = outputs["partial"].graph, []
        nodes = list(graph)
        for target, types, scores in zip(outputs["partial"].targets, outputs["types"], outputs["scores"], strict=True):
            fills = nodes[target] if target < len(nodes) else None
            for rank, (kind, score) in enumerate(zip(types.tolist(), scores.tolist(), strict=True)):
                suggestion = {"type": self.model.config.event_types[kind], "score": score, "fills": fills}
                if outputs["edges"] is not None:
                    if fills is None:
                        after, before = _attachments(graph, outputs["edges"][rank][:, : len(nodes)])
                    else:
                        after, before = (dict.fromkeys(side[fills], 1.0) for side in (graph.pred, graph.succ))
                    suggestion |= {
                        "kind": "missing" if before else "next",
                        "after": [{"event": node, "score": value} for node, value in after.items()],
                        "before": [{"event": node, "score": value} for node, value in before.items()],
                    }
                suggestions.append(suggestion)
        return suggestions


def _attachments(graph: nx.DiGraph, probabilities: np.ndarray) -> tuple[dict[Hashable, float], dict[Hashable, float]]:
    """The likeliest predecessors (row 0) and successors (row 1) of a new event that close no cycle."""
    nodes = list(graph)
    after: dict[Hashable, float] = {}
    before: dict[Hashable, float] = {}
    for flat in np.argsort(-probabilities, axis=None, kind="stable")[:MOST_ATTACHMENTS].tolist():
        side, node, score = flat // len(nodes), nodes[flat % len(nodes)], float(probabilities.flat[flat])
        loops = [(node, earlier) for earlier in after] if side else [(later, node) for later in before]
        if score >= ATTACHMENT_SHARE * probabilities.max() and not any(nx.has_path(graph, *ends) for ends in loops):
            (before if side else after)[node] = score
    return after, before
