"""`pipeline("event-schema")`: a partial event graph in, its likely missing and next events out."""

import logging
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import networkx as nx
import numpy as np
import torch

from ..data.graphs import as_graph
from ..errors import InputError
from ..models.degm import DEGMForSchemaGeneration
from ..models.degm.slots import KNOWN, MISSING, UNTYPED, IndexedGraph, Layout, lay_out, stack_layouts
from .base import EventDiffPipeline
from .options import boolean, integer_from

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


class EventSchemaPipeline(EventDiffPipeline):
    """Completes a partial event graph by inpainting: known events stay clean, and the others start as noise.

    If some events of a graph have the type `None`, types are suggested for those. Otherwise one more event is.

    Options:
        top_k: The number of suggestions for each event. Defaults to 5.
        attach: Whether to work out where each suggestion attaches. Defaults to true.
        num_samples: The topological orders and draws of noise to average over. Defaults to 8.
        seed: Their seed. Defaults to 0.

    Returns:
        For each graph, its suggestions, likeliest first: `type`, `score`, `fills` (the untyped event, or `None`),
        `after` and `before` (lists of `event` and `score`), and `kind`: `"next"` if nothing comes after the
        suggestion, else `"missing"`.
    """

    stage_options = ({}, OPTIONS, {})
    accepted_inputs = "a DiGraph, an Event graph record, or a list, dataset or generator of those"
    input_noun = "graph"

    def __init__(self, model: DEGMForSchemaGeneration, **kwargs: Any) -> None:
        if not isinstance(model, DEGMForSchemaGeneration):
            raise InputError(f"event-schema needs a DEGMForSchemaGeneration, got {type(model).__name__}.")
        if not model.config.inpainting_rate:
            raise InputError("This model was trained with inpainting_rate 0, so it only generates whole graphs.")
        super().__init__(model, **kwargs)
        self.vocabulary = {name: index for index, name in enumerate(model.config.event_types)}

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
        self, partials: list[PartialGraph], top_k: int = 5, attach: bool = True, num_samples: int = 8, seed: int = 0
    ) -> list[dict[str, Any]]:
        config = self.model.config
        # Each graph has generators of its own, so that its result does not depend on its batch.
        layouts = [self._layouts(partial, num_samples, seed) for partial in partials]
        generators = [torch.Generator().manual_seed(seed) for _ in partials]
        batch = self.ensure_tensor_on_device(**stack_layouts([one for some in layouts for one in some]))

        def denoise(labels: torch.Tensor, timestep: int) -> Any:
            timesteps = torch.full((len(labels),), timestep, device=self.device)
            inputs = {**batch, "labels": labels}
            return self.model(**inputs, timesteps=timesteps, generator=generators, return_dict=True)

        # From pure noise, the denoiser's estimate is the distribution of the type given the rest of the graph.
        logits = denoise(batch["labels"], self.model.scheduler.config.num_train_timesteps - 1).type_logits
        shares = logits[..., :-1].float().softmax(-1).cpu().split(num_samples)
        results, top_k = [], min(top_k, config.pad_index)
        for partial, some, share in zip(partials, layouts, shares, strict=True):
            slots = torch.tensor([[list(one.nodes).index(target) for target in partial.targets] for one in some])
            scores, types = share[torch.arange(num_samples)[:, None], slots].mean(0).topk(top_k)
            results.append({"partial": partial, "types": types, "scores": scores, "edges": [] if attach else None})

        if attach and any(partial.roles[-1] == MISSING for partial in partials):
            for kinds in torch.stack([result["types"][0] for result in results], dim=1).to(self.device):
                filling = kinds.repeat_interleave(num_samples)[:, None]
                labels = torch.where(batch["roles"] == MISSING, filling, batch["labels"])
                matrices = denoise(labels, 0).edge_logits.float().sigmoid().cpu().split(num_samples)
                for result, some, own in zip(results, layouts, matrices, strict=True):
                    result["edges"].append(_edges_of_last_event(result["partial"], some, own.numpy()))
        return results

    def _layouts(self, partial: PartialGraph, count: int, seed: int) -> list[Layout]:
        config, rng = self.model.config, np.random.default_rng(seed)
        return [
            lay_out(partial.indexed, config.max_events, config.pad_index, rng, partial.roles) for _ in range(count)
        ]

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


def _edges_of_last_event(partial: PartialGraph, layouts: list[Layout], matrices: np.ndarray) -> np.ndarray:
    """How likely each event is to come before (row 0) and after (row 1) the missing one, which is laid out last."""
    edges = np.zeros((2, len(partial.roles)))
    for layout, matrix in zip(layouts, matrices, strict=True):
        slot = len(layout.nodes) - 1
        edges[:, layout.nodes] += np.stack([matrix[: slot + 1, slot], matrix[slot, : slot + 1]])
    return edges / len(layouts)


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
