"""Every schema figure of docs/results.md: five seeds of each scenario and protocol, baselines and ablations.

Finished runs are kept in --work-dir, so the command can be stopped and run again, or run once for each core.
"""

import argparse
import json
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from hf_eventdiff.cli.errors import plain_errors
from hf_eventdiff.io.writing import write_json
from hf_eventdiff.metrics.schema import f1_table, type_paths
from hf_eventdiff.schemas.baselines import frequency_based_sampling, frequent_paths
from hf_eventdiff.schemas.consensus import consensus
from hf_eventdiff.schemas.selection import best_candidate
from hf_eventdiff.training.provenance import describe_environment
from hf_eventdiff.training.schema import train_schema
from hf_eventdiff.training.schema_recipe import SchemaRecipe

SEEDS = range(5)
FBS_DRAWS = 100
ABLATED = ("car", "paper")
ABLATIONS: dict[str, dict[str, Any]] = {
    "diffusion_lm": {"objective": "diffusion_lm"},
    "from_structure": {"denoise_from": "structure"},
    "one_order": {"num_orders": 1},
}


@dataclass(frozen=True)
class Cell:
    scenario: str
    protocol: str
    variant: str = "default"

    def __str__(self) -> str:
        return f"{self.protocol}-{self.scenario}-{self.variant}"


def cells() -> Iterator[Cell]:
    for protocol in ("paper", "full"):
        yield from (Cell(scenario, protocol) for scenario in ("general", "car", "suicide"))
    yield from (Cell(*ABLATED, variant) for variant in ABLATIONS)


def run(cell: Cell, seed: int, folder: Path) -> dict[str, Any]:
    """Each method's three scores on each test graph. Test graphs are read only after every choice is made."""
    source = [f"ied-{cell.scenario}"]
    recipe = SchemaRecipe(
        output_dir=str(folder),
        train=source,
        validation=source,
        protocol=cell.protocol,
        model=ABLATIONS.get(cell.variant, {}),
        seed=seed,
    )
    started = time.monotonic()
    result = train_schema(recipe)
    seconds = time.monotonic() - started
    training, validation = recipe.load("train"), recipe.load("validation")
    schemas = {
        "degm_average": result.candidates,
        "degm_best": [best_candidate(result.candidates, validation)],
        "degm_consensus": [result.schema],
    }
    if cell.variant == "default":
        schemas["fbs"] = [frequency_based_sampling(training, seed * FBS_DRAWS + draw) for draw in range(FBS_DRAWS)]
        schemas["best_training_graph"] = [best_candidate(training, validation)]
        schemas["counting_consensus"] = [consensus(training, seed=seed)]
    paths = {method: [type_paths(graph) for graph in graphs] for method, graphs in schemas.items()}
    paths["frequency_sets"] = [frequent_paths([type_paths(graph) for graph in training])]
    recipe.test = source
    references = [type_paths(graph) for graph in recipe.load("test")]
    return {
        "environment": describe_environment(),
        "seconds": seconds,
        "size": [len(result.schema), result.schema.number_of_edges()],
        "scores": {method: f1_table(sets, references).mean(0).tolist() for method, sets in paths.items()},
    }


def summarise(runs: list[dict[str, Any]]) -> dict[str, Any]:
    """Mean and standard deviation over seeds, and a 95% bootstrap interval over test graphs."""
    scores = {method: np.array([one["scores"][method] for one in runs]) for method in runs[0]["scores"]}
    if "counting_consensus" in scores:
        scores["lead_over_counting"] = scores["degm_consensus"] - scores["counting_consensus"]
    methods = {}
    for method, table in scores.items():
        draws = np.random.default_rng(0).integers(table.shape[1], size=(10_000, table.shape[1]))
        methods[method] = {
            "mean": table.mean((0, 1)).round(4).tolist(),
            "std": table.mean(1).std(0, ddof=1).round(4).tolist(),
            "interval": np.quantile(table.mean(0)[draws].mean(1), [0.025, 0.975], axis=0).T.round(3).tolist(),
        }
    return {
        "environment": runs[0]["environment"],
        "seconds": [round(one["seconds"]) for one in runs],
        "events_and_edges": [one["size"] for one in runs],
        "methods": methods,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work-dir", type=Path, default="outputs/schema-results")
    parser.add_argument("--only", default="", help="run only the cells whose name holds this, such as full-car")
    parser.add_argument("--output", default=Path(__file__).parent / "results/schemas.json")
    args = parser.parse_args()
    files = {cell: [args.work_dir / f"{cell}-{seed}.json" for seed in SEEDS] for cell in cells()}
    for cell, seed_files in files.items():
        for seed, file in zip(SEEDS, seed_files, strict=True):
            if args.only in str(cell) and not file.exists():
                with TemporaryDirectory() as folder:
                    write_json(file, run(cell, seed, Path(folder)))
        finished = {other: some for other, some in files.items() if all(file.exists() for file in some)}
        runs = {str(other): [json.loads(file.read_text()) for file in some] for other, some in finished.items()}
        write_json(args.output, {name: summarise(some) for name, some in runs.items()})


if __name__ == "__main__":
    with plain_errors():
        main()
