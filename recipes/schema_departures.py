"""What each difference between DEGM's `paper` preset and the paper does, on a small model with paired seeds.

Scores are on validation graphs. A stopped run goes on from the seeds that are in its output.
"""

import argparse
import json
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import networkx as nx

from hf_eventdiff import DEGMForSchemaGeneration
from hf_eventdiff.cli.errors import plain_errors
from hf_eventdiff.io.writing import write_json
from hf_eventdiff.metrics.schema import f1_table, type_paths
from hf_eventdiff.training.provenance import describe_environment
from hf_eventdiff.training.schema import train_schema
from hf_eventdiff.training.schema_recipe import SchemaRecipe

RECIPES = Path(__file__).parent
SMALL_MODEL = {"hidden_size": 32, "num_layers": 2, "edge_hidden_size": 32}
SHORT_RUN = {
    "max_steps": 400,
    "eval_steps": 400,
    "learning_rate": 4e-3,
    "select_by": "negative_loss",
    "num_candidates": 50,
    "test": [],
}
TRAINED_ANEW: dict[str, dict[str, Any]] = {
    "preset": {},
    "layer_norms": {"layer_norms": True},
    "rescale_logits": {"rescale_logits": True},
    "no_residual": {"residual": False},
}
# These change only the sampler, so each names the trained model that it uses.
SAMPLED_ANEW: dict[str, tuple[str, dict[str, Any]]] = {
    "edge_pass": ("preset", {"edge_pass": True}),
    "feed_back": ("preset", {"feed_back": True}),
    "feed_back_with_layer_norms": ("layer_norms", {"feed_back": True}),
    "edge_threshold": ("preset", {"edge_threshold": 0.8}),
}


def run(seed: int, folder: Path) -> dict[str, list[float]]:
    """The three scores of each variant's average sample."""
    samples: dict[str, list[nx.DiGraph]] = {}
    for name, changes in TRAINED_ANEW.items():
        settings = SHORT_RUN | {"model": SMALL_MODEL | changes, "seed": seed, "output_dir": folder / name}
        recipe = SchemaRecipe.from_file(RECIPES / "configs/schema-paper.yaml", **settings)
        samples[name] = train_schema(recipe).candidates
    for name, (trained, changes) in SAMPLED_ANEW.items():
        model = DEGMForSchemaGeneration.from_pretrained(folder / trained, **changes)
        samples[name] = model.generate(recipe.num_candidates, seed)
    references = [type_paths(graph) for graph in recipe.load("validation")]
    return {
        name: f1_table([type_paths(graph) for graph in graphs], references).mean((0, 1)).round(4).tolist()
        for name, graphs in samples.items()
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--num-seeds", type=int, default=3)
    parser.add_argument("--output", type=Path, default=RECIPES / "results/schema-departures.json")
    args = parser.parse_args()
    results: dict[str, Any] = {"environment": describe_environment(), "seeds": []}
    if args.output.exists():
        results = json.loads(args.output.read_text("utf-8"))
    for seed in range(len(results["seeds"]), args.num_seeds):
        with TemporaryDirectory() as folder:
            results["seeds"].append(run(seed, Path(folder)))
        write_json(args.output, results)


if __name__ == "__main__":
    with plain_errors():
        main()
