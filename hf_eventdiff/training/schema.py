"""Training DEGM, and decoding a schema from it."""

import logging
import math
import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import networkx as nx
import torch
from accelerate import Accelerator
from accelerate.utils import send_to_device, set_seed
from tqdm.auto import tqdm

from ..data.graphs import to_record
from ..errors import InputError
from ..hub.model_cards import write_model_card
from ..io.writing import write_json
from ..metrics.schema import f1_table, score_schema, type_paths
from ..models.degm import DEGMCollator, DEGMConfig, DEGMForSchemaGeneration
from ..processes import keeping_global_state, on_main_process
from ..schemas.baselines import frequent_paths
from ..schemas.consensus import SchemaSize, consensus
from ..schemas.procedures import is_event_log, procedure_schema
from ..schemas.selection import best_candidate, with_support
from .loop import RESULTS_NAME, SCHEMA_NAME, make_accelerator, refuse_finished_run, train
from .provenance import describe_environment, hash_records
from .schema_recipe import FEWEST_EPOCHS, FEWEST_STEPS, SchemaRecipe

logger = logging.getLogger(__name__)

HELD_OUT_SHARE = 0.15
FEWEST_TO_HOLD_OUT_FROM = 5
VALIDATION_SAMPLES = 128
SAMPLES_PER_BATCH = 64


@dataclass
class Induction:
    """A trained model with its samples and its schema."""

    model: DEGMForSchemaGeneration
    candidates: list[nx.DiGraph]
    schema: nx.DiGraph
    progress: dict[str, Any]


def train_schema(recipe: SchemaRecipe) -> Induction:
    """Run a recipe. `output_dir` then holds a model that `pipeline` loads, its card, schema and results.

    The schema of an event log is counted, because DEGM's would chain steps that come in any order. With the decoding
    "best", DEGM chooses its steps.
    """
    graphs, validation, test = (recipe.load(role) for role in ("train", "validation", "test"))

    def count(decoded_types: set[str]) -> nx.DiGraph:
        return procedure_schema(graphs, **recipe.size, activities=decoded_types if recipe.decoding == "best" else None)

    return run_schema_recipe(recipe, graphs, validation, test, count if is_event_log(graphs) else None)


@keeping_global_state()
def run_schema_recipe(
    recipe: SchemaRecipe,
    graphs: list[nx.DiGraph],
    validation: list[nx.DiGraph],
    test: Sequence[nx.DiGraph] = (),
    count: Callable[[set[str]], nx.DiGraph] | None = None,
) -> Induction:
    """`count` takes the event types of the decoded schema, and gives the schema to keep instead."""
    output = Path(recipe.output_dir)
    refuse_finished_run(output)
    if not graphs:
        raise InputError("There are no event graphs to learn from.")
    accelerator, environment = make_accelerator(recipe), describe_environment()
    training, validation = (graphs, validation) if validation else _hold_out(graphs, recipe.seed)
    types = sorted({kind for graph in graphs for _, kind in graph.nodes(data="type")})
    model, progress = _fit(accelerator, recipe, types, training, validation)

    with accelerator.autocast():
        candidates = _draw(accelerator, model, recipe.num_candidates, recipe.seed, "Sampling")
    logger.info("Decoding the schema from %d graphs.", len(candidates))
    if recipe.decoding == "best":
        schema = best_candidate(candidates, validation)
    else:
        schema = consensus(candidates, SchemaSize(**recipe.size), recipe.seed, attested_in=graphs)
    schema = count({kind for _, kind in schema.nodes(data="type")}) if count else with_support(schema, graphs)
    # A counted schema has seen the graphs that were held out.
    scored = {"validation": [] if count else validation, "test": test}

    def save() -> None:
        model.save_pretrained(output)
        write_json(output / SCHEMA_NAME, to_record(schema))
        results = {
            "recipe": recipe.portable(),
            "environment": environment | {"processes": accelerator.num_processes},
            "graphs": {"train": len(training), "validation": len(validation), "test": len(test)},
            "training": progress,
            **{role: score_schema(schema, some) for role, some in scored.items() if some},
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
            return {"negative_loss": -_validation_loss(accelerator, model, collator, validation)}
        drawn = _draw(accelerator, model, VALIDATION_SAMPLES, recipe.seed, "Validating")
        samples = [type_paths(graph) for graph in drawn]
        return {
            "frequent_paths_f1": float(f1_table([frequent_paths(samples)], references).mean()),
            "best_type_f1": float(f1_table(samples, references)[..., 0].mean(1).max()),
        }

    examples = [collator.example(graph) for graph in training]
    data_hash = hash_records([[to_record(graph) for graph in some] for some in (training, validation)])
    return model, train(accelerator, model, examples, collator, validate, recipe.select_by, recipe, data_hash)


def _draw(
    accelerator: Accelerator, model: DEGMForSchemaGeneration, count: int, seed: int, title: str
) -> list[nx.DiGraph]:
    steps = math.ceil(count / SAMPLES_PER_BATCH) * model.config.num_inference_steps

    def advance(*_: Any) -> None:
        bar.update()

    with tqdm(desc=title, total=steps, leave=False, disable=not accelerator.is_main_process) as bar:
        return model.generate(count, seed, batch_size=SAMPLES_PER_BATCH, callback_on_step_end=advance)


def _validation_loss(
    accelerator: Accelerator, model: DEGMForSchemaGeneration, collator: DEGMCollator, graphs: list[nx.DiGraph]
) -> float:
    """The loss on the same orders, hidden events and noise each time. Types that the model lacks are left out."""
    known = set(model.config.event_types)
    parts = [graph.subgraph(node for node, kind in graph.nodes(data="type") if kind in known) for graph in graphs]
    examples = [collator.example(part) for part in parts] * math.ceil(1024 / len(parts))
    torch.manual_seed(0)
    starts = range(0, len(examples), SAMPLES_PER_BATCH)
    bar = tqdm(starts, "Validating", leave=False, disable=not accelerator.is_main_process)
    batches = (collator(examples[start : start + SAMPLES_PER_BATCH]) for start in bar)
    return float(torch.stack([model(**send_to_device(batch, model.device)).loss for batch in batches]).mean())
