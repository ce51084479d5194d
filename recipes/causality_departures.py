"""What each difference between our DiffusECI and the paper does, in short runs with paired seeds.

Scores are average precision on ESL's validation topics. A stopped run goes on from the scores that are in its output.
"""

import argparse
import json
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

import torch

from hf_eventdiff import DiffusECIForEventCausality
from hf_eventdiff.cli.errors import plain_errors
from hf_eventdiff.io.writing import write_json
from hf_eventdiff.metrics.causality import fit_threshold
from hf_eventdiff.models.diffuseci import document_reader
from hf_eventdiff.pipelines import EventCausalityPipeline
from hf_eventdiff.pipelines.evaluation import predict
from hf_eventdiff.training.causality import CausalityRecipe, fit_causality
from hf_eventdiff.training.loop import make_accelerator
from hf_eventdiff.training.provenance import describe_environment

RECIPES = Path(__file__).parent
STEPS = 60
VARIANTS: dict[str, dict[str, Any]] = {
    "ablation_recipe": {},
    "last_layer_only": {"middle_layer": None},
    "no_limit_on_pairs": {},
    "feed_forward_2": {"label_generator": "feed_forward"},
    "feed_forward_8": {"label_generator": "feed_forward", "denoiser_layers": 8},
    "transformer_2": {"label_generator": "transformer"},
    "transformer_8": {"label_generator": "transformer", "denoiser_layers": 8},
}
NOISES = ("shared_noise", "own_noise")


def train_variant(variant: str, seed: int, cache_dir: str) -> float:
    limit = sys.maxsize if variant == "no_limit_on_pairs" else document_reader.DENOISED_PAIRS_PER_EVENT
    with TemporaryDirectory() as folder, patch.object(document_reader, "DENOISED_PAIRS_PER_EVENT", limit):
        recipe = CausalityRecipe.from_file(
            RECIPES / "configs/causality-esl-ablation.yaml",
            model=VARIANTS[variant],
            seed=seed,
            max_steps=STEPS,
            eval_steps=STEPS,
            test=[],
            cache_dir=cache_dir,
            output_dir=folder,
        )
        return fit_causality(recipe, make_accelerator(recipe)).results["training"]["best"]["average_precision"]


def score_noise(noise: str, seed: int, folder: str) -> float:
    """Only prediction differs: training always gives each pair its own noise."""
    model = DiffusECIForEventCausality.from_pretrained(folder)
    [(_, documents)] = CausalityRecipe.from_file(RECIPES / "configs/causality-paper-small.yaml").load("validation")
    sample, sampler_seed = model.diffusion.sample, seed if noise == "shared_noise" else None
    torch.manual_seed(seed)
    with patch.object(model.diffusion, "sample", lambda conditions, steps, _: sample(conditions, steps, sampler_seed)):
        predictions = predict(EventCausalityPipeline(model), documents, threshold=0.0)
    return fit_threshold(predictions, documents)["average_precision"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--num-seeds", type=int, default=3)
    parser.add_argument("--only", nargs="+", choices=[*VARIANTS, *NOISES], default=[*VARIANTS, *NOISES])
    parser.add_argument("--cache-dir", default="outputs/cache")
    parser.add_argument("--paper-model", default="outputs/paper-small", help="from causality-paper-small.yaml")
    parser.add_argument("--output", type=Path, default=RECIPES / "results/causality-departures.json")
    args = parser.parse_args()
    results: dict[str, Any] = {"environment": describe_environment(), "average_precision": {}}
    if args.output.exists():
        results = json.loads(args.output.read_text("utf-8"))
    for name in args.only:
        scores = results["average_precision"].setdefault(name, [])
        for seed in range(len(scores), args.num_seeds):
            if name in NOISES:
                scores.append(score_noise(name, seed, args.paper_model))
            else:
                scores.append(train_variant(name, seed, args.cache_dir))
            write_json(args.output, results)


if __name__ == "__main__":
    with plain_errors():
        main()
