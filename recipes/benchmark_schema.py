"""Time DEGM's default sampler against the paper preset's, and induction against the number of graphs."""

import argparse
import time
from pathlib import Path
from typing import Any

from hf_eventdiff import DEGMForSchemaGeneration, induce_schema
from hf_eventdiff.cli.errors import plain_errors
from hf_eventdiff.io.writing import write_json
from hf_eventdiff.metrics.schema import f1_table, type_paths
from hf_eventdiff.schemas.consensus import consensus
from hf_eventdiff.schemas.selection import best_candidate
from hf_eventdiff.training.loop import RESULTS_NAME
from hf_eventdiff.training.provenance import describe_environment
from hf_eventdiff.training.schema import train_schema
from hf_eventdiff.training.schema_recipe import SchemaRecipe

RECIPES = Path(__file__).parent


def recipe_of(preset: str, work_dir: Path) -> SchemaRecipe:
    # One candidate, because the benchmark draws its own.
    path = RECIPES / f"configs/schema-{preset}.yaml"
    return SchemaRecipe.from_file(path, output_dir=work_dir / preset, num_candidates=1, test=[])


def time_sampler(recipe: SchemaRecipe) -> dict[str, Any]:
    model = DEGMForSchemaGeneration.from_pretrained(recipe.output_dir)
    model.generate(2)
    started = time.perf_counter()
    candidates = model.generate(500)
    seconds = time.perf_counter() - started
    recipe.test = recipe.train
    training, validation, test = (recipe.load(role) for role in ("train", "validation", "test"))
    schemas = {
        "average": candidates,
        "best": [best_candidate(candidates, validation)],
        "consensus": [consensus(candidates, attested_in=training)],
    }
    references = [type_paths(graph) for graph in test]
    scores = {name: f1_table(list(map(type_paths, some)), references).mean((0, 1)) for name, some in schemas.items()}
    return {"seconds": seconds, **{name: values.round(4).tolist() for name, values in scores.items()}}


def time_induction(recipe: SchemaRecipe, copies: int) -> dict[str, float]:
    graphs, validation = recipe.load("train") * copies, recipe.load("validation") * copies
    started = time.perf_counter()
    # 20 epochs at both sizes. The default never trains for under 1,000 steps, which would hide the growth.
    induce_schema(graphs, validation, max_steps=20 * len(graphs) // recipe.per_device_train_batch_size)
    return {"graphs": len(graphs), "seconds": time.perf_counter() - started}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work-dir", type=Path, default="outputs/benchmark-schema", help="keeps the two models")
    parser.add_argument("--train-only", action="store_true", help="train them, and time nothing")
    parser.add_argument("--output", default=RECIPES / "results/benchmark-schema.json")
    args = parser.parse_args()
    recipes = {preset: recipe_of(preset, args.work_dir) for preset in ("default", "paper")}
    for recipe in recipes.values():
        if not Path(recipe.output_dir, RESULTS_NAME).exists():
            train_schema(recipe)
    if args.train_only:
        return
    samplers = {preset: time_sampler(recipe) for preset, recipe in recipes.items()}
    small, large = (time_induction(recipes["default"], copies) for copies in (1, 10))
    results = {
        "environment": describe_environment(),
        "samplers": samplers,
        "speed_up": samplers["paper"]["seconds"] / samplers["default"]["seconds"],
        "induction": [small, large],
        "time_at_ten_times_the_graphs": large["seconds"] / small["seconds"],
    }
    write_json(args.output, results)
    print(results)


if __name__ == "__main__":
    with plain_errors():
        main()
