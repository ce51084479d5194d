"""Training DEGM, and decoding a schema from it."""

import logging
import math
import os
import random
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import networkx as nx
import torch
from accelerate import Accelerator
from accelerate.utils import send_to_device, set_seed

from ..data.files import write_json
from ..data.graphs import GraphLike, as_graphs, to_record
from ..data.sources import load_graphs
from ..errors import InputError
from ..hub.model_cards import write_model_card
from ..metrics.schema import f1_table, score_schema, type_paths
from ..models.degm import DEGMCollator, DEGMConfig, DEGMForSchemaGeneration
from ..processes import on_main_process
from ..render.notebook import DrawnSchema
from ..schemas.baselines import frequent_paths
from ..schemas.consensus import SchemaSize, consensus
from ..schemas.selection import best_candidate, with_support
from .arguments import LoopArguments
from .loop import RESULTS_NAME, SCHEMA_NAME, make_accelerator, refuse_finished_run, train
from .provenance import describe_environment, hash_records

logger = logging.getLogger(__name__)

HELD_OUT_SHARE = 0.15
FEWEST_TO_HOLD_OUT_FROM = 5
# A small collection needs a fixed amount of training, and a large one a fixed number of passes.
FEWEST_STEPS, FEWEST_EPOCHS = 1000, 20
VALIDATION_SAMPLES = 128


@dataclass(kw_only=True)
class SchemaRecipe(LoopArguments):
    """Train DEGM. docs/training.md describes every setting.

    Args:
        train: Corpora, files or folders of event graphs.
        validation: The same, for picking the checkpoint. With none, some training graphs are held out.
        test: The same, to score once at the end.
        protocol: The corpora's protocol, or a list of them.
        data_dir: The folder that holds the corpora.
        drop_types: Event types to leave out, such as START and END.
        preset: "default" or "paper".
        model: Changes to the preset: fields of `DEGMConfig`.
        select_by: The validation score that picks the checkpoint: "frequent_paths_f1", "best_type_f1" (the
            paper's) or "negative_loss".
        decoding: "consensus" of the samples, or the "best" sample on validation graphs (the paper's).
        num_candidates: The number of samples.
        size: Bounds on the consensus: min_events, max_events and max_edges.
    """

    train: list = field(default_factory=list)
    validation: list = field(default_factory=list)
    test: list = field(default_factory=list)
    protocol: str | list | None = None
    data_dir: str | None = None
    drop_types: list = field(default_factory=list)
    preset: str = "default"
    model: dict = field(default_factory=dict)
    select_by: str = "frequent_paths_f1"
    decoding: str = "consensus"
    num_candidates: int = 500
    size: dict = field(default_factory=dict)
    num_train_epochs: int = FEWEST_EPOCHS
    per_device_train_batch_size: int = 16
    learning_rate: float = 4e-3
    ema_decay: float | None = 0.99

    def __post_init__(self) -> None:
        super().__post_init__()
        choices = {
            "select_by": ("frequent_paths_f1", "best_type_f1", "negative_loss"),
            "decoding": ("consensus", "best"),
        }
        for name, accepted in choices.items():
            if getattr(self, name) not in accepted:
                raise InputError(f"{name} must be one of {accepted}, got {getattr(self, name)!r}.")
        if self.num_candidates < 1:
            raise InputError(f"num_candidates must be at least 1, got {self.num_candidates}.")
        SchemaSize(**self.size)

    def load(self, role: str) -> list[nx.DiGraph]:
        protocols = self.protocol if isinstance(self.protocol, list) else [self.protocol]
        graphs = [
            graph
            for source in getattr(self, role)
            for protocol in protocols
            for graph in load_graphs(source, role, protocol, self.data_dir)
        ]
        for graph in graphs:
            graph.remove_nodes_from([node for node, kind in graph.nodes(data="type") if kind in self.drop_types])
        return as_graphs(graphs, f"{role} graph")


@dataclass
class Induction:
    """A trained model with its samples and its schema."""

    model: DEGMForSchemaGeneration
    candidates: list[nx.DiGraph]
    schema: nx.DiGraph
    progress: dict[str, Any]


def induce_schema(
    graphs: Iterable[GraphLike],
    validation: Iterable[GraphLike] | None = None,
    *,
    seed: int = 0,
    min_events: int | None = None,
    max_events: int = SchemaSize.max_events,
    max_edges: int = SchemaSize.max_edges,
    model_dir: str | os.PathLike | None = None,
    **settings: Any,
) -> nx.DiGraph:
    """Train DEGM on event graphs, and return the schema that they share.

    Args:
        graphs: DiGraphs whose nodes have a `type`, or Event graph records.
        validation: Graphs that pick the checkpoint. With none, some of `graphs` are held out.
        seed: The seed of training, sampling and search.
        min_events: The fewest events of the schema. Defaults to 10, or to `max_events` if that is lower.
        max_events: The most events of the schema.
        max_edges: The most edges of the schema.
        model_dir: A folder to keep the model in, for `pipeline("event-schema", model=model_dir)`.
        settings: Other fields of `SchemaRecipe`, such as `max_steps`.

    Returns:
        A DAG. Its nodes have `type`, and its nodes and edges have `support`: the share of `graphs` that hold them.
    """
    with TemporaryDirectory() as scratch:
        recipe = induction_recipe(scratch, model_dir, min_events, max_events, max_edges, seed=seed, **settings)
        checked = as_graphs(graphs), as_graphs([] if validation is None else validation, "validation graph")
        return DrawnSchema(run_schema_recipe(recipe, *checked).schema)


def induction_recipe(
    scratch: str,
    model_dir: str | os.PathLike | None = None,
    min_events: int | None = None,
    max_events: int = SchemaSize.max_events,
    max_edges: int = SchemaSize.max_edges,
    **settings: Any,
) -> SchemaRecipe:
    """Check the options of `induce_schema`, before any work is done."""
    if model_dir:
        refuse_finished_run(Path(model_dir))
    fewest = min(SchemaSize.min_events, max_events) if min_events is None else min_events
    size = {"min_events": fewest, "max_events": max_events, "max_edges": max_edges}
    return SchemaRecipe.from_dict({"output_dir": model_dir or scratch, "size": size, **settings}, "schema options")


def train_schema(recipe: SchemaRecipe) -> Induction:
    """Run a recipe. `output_dir` then holds a model that `pipeline` loads, its card, schema and results."""
    return run_schema_recipe(recipe, *(recipe.load(role) for role in ("train", "validation", "test")))


def run_schema_recipe(
    recipe: SchemaRecipe, graphs: list[nx.DiGraph], validation: list[nx.DiGraph], test: Sequence[nx.DiGraph] = ()
) -> Induction:
    output = Path(recipe.output_dir)
    refuse_finished_run(output)
    if not graphs:
        raise InputError("There are no event graphs to learn from.")
    accelerator, environment = make_accelerator(recipe), describe_environment()
    training, validation = (graphs, validation) if validation else _hold_out(graphs, recipe.seed)
    types = sorted({kind for graph in graphs for _, kind in graph.nodes(data="type")})
    model, progress = _fit(accelerator, recipe, types, training, validation)

    logger.info("Drawing %d graphs and decoding the schema.", recipe.num_candidates)
    with accelerator.autocast():
        candidates = model.generate(recipe.num_candidates, recipe.seed)
    if recipe.decoding == "best":
        schema = best_candidate(candidates, validation)
    else:
        schema = consensus(candidates, SchemaSize(**recipe.size), recipe.seed, attested_in=graphs)
    schema = with_support(schema, graphs)

    def save() -> None:
        model.save_pretrained(output)
        write_json(output / SCHEMA_NAME, to_record(schema))
        results = {
            "recipe": recipe.portable(),
            "environment": environment | {"processes": accelerator.num_processes},
            "graphs": {"train": len(training), "validation": len(validation), "test": len(test)},
            "training": progress,
            **{
                role: score_schema(schema, some) for role, some in (("validation", validation), ("test", test)) if some
            },
        }
        write_model_card(output, results)
        write_json(output / RESULTS_NAME, results)

    on_main_process(accelerator, save)
    return Induction(model, candidates, schema, progress)


def _hold_out(graphs: list[nx.DiGraph], seed: int) -> tuple[list[nx.DiGraph], list[nx.DiGraph]]:
    if len(graphs) < FEWEST_TO_HOLD_OUT_FROM:
        names = ", ".join(str(graph.graph.get("id", number)) for number, graph in enumerate(graphs))
        logger.warning("Too few graphs to hold any out (%s). The schema will mostly repeat them.", names)
        return graphs, graphs
    held = set(random.Random(seed).sample(range(len(graphs)), math.ceil(HELD_OUT_SHARE * len(graphs))))
    logger.info("Holding out %d of %d graphs for validation.", len(held), len(graphs))
    return [graph for n, graph in enumerate(graphs) if n not in held], [graphs[n] for n in sorted(held)]


def _fit(
    accelerator: Accelerator,
    recipe: SchemaRecipe,
    types: list[str],
    training: list[nx.DiGraph],
    validation: list[nx.DiGraph],
) -> tuple[DEGMForSchemaGeneration, dict[str, Any]]:
    settings = {"event_types": types, **recipe.model}
    if recipe.preset == "default":
        # Slots that no graph fills would only cost time. One is left for a missing event.
        settings.setdefault("max_events", min(DEGMConfig.max_events, 1 + max(map(len, training))))
        if recipe.max_steps is None and recipe.num_train_epochs == FEWEST_EPOCHS:
            steps = math.ceil(FEWEST_EPOCHS * len(training) / recipe.per_device_train_batch_size)
            recipe = replace(recipe, max_steps=max(FEWEST_STEPS, steps))
        if recipe.max_steps and recipe.eval_steps is None:
            recipe = replace(recipe, eval_steps=math.ceil(recipe.max_steps / 4))
    set_seed(recipe.seed)
    model = DEGMForSchemaGeneration(DEGMConfig.from_preset(recipe.preset, **settings))
    collator = DEGMCollator(model.config)
    references = [type_paths(graph) for graph in validation]

    def validate() -> dict[str, float]:
        if recipe.select_by == "negative_loss":
            return {"negative_loss": -_validation_loss(model, collator, validation)}
        samples = [type_paths(graph) for graph in model.generate(VALIDATION_SAMPLES, recipe.seed)]
        return {
            "frequent_paths_f1": float(f1_table([frequent_paths(samples)], references).mean()),
            "best_type_f1": float(f1_table(samples, references)[..., 0].mean(1).max()),
        }

    examples = [collator.example(graph) for graph in training]
    data_hash = hash_records([[to_record(graph) for graph in some] for some in (training, validation)])
    return model, train(accelerator, model, examples, collator, validate, recipe.select_by, recipe, data_hash)


def _validation_loss(model: DEGMForSchemaGeneration, collator: DEGMCollator, graphs: list[nx.DiGraph]) -> float:
    """The loss on the same orders, hidden events and noise each time. Types that the model lacks are left out."""
    known = set(model.config.event_types)
    parts = [graph.subgraph(node for node, kind in graph.nodes(data="type") if kind in known) for graph in graphs]
    examples = [collator.example(part) for part in parts] * math.ceil(1024 / len(parts))
    torch.manual_seed(0)
    batches = (collator(examples[start : start + 64]) for start in range(0, len(examples), 64))
    return float(torch.stack([model(**send_to_device(batch, model.device)).loss for batch in batches]).mean())
