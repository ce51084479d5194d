"""Train and score every fold of a corpus: python recipes/cross_validate.py CONFIG.yaml [--field value]

With `--num_models N`, each fold trains N models from successive seeds, and averages their scores and their thresholds.
With `--num_workers N`, N folds run at once.

The scores go to recipes/results/NAME.json, where NAME is the last part of `output_dir`. A stopped run goes on from the
folds in that file, and within a fold from its checkpoint.
"""

import argparse
import json
import logging
import multiprocessing
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import mean
from typing import Any

from comparison import averaged, compare, encode_only_once, fit_thresholds, predict_each_way

from hf_eventdiff.cli.errors import plain_errors
from hf_eventdiff.data.corpora import CORPORA
from hf_eventdiff.errors import InputError
from hf_eventdiff.io.writing import write_json
from hf_eventdiff.training.causality import CausalityRecipe, fit_causality
from hf_eventdiff.training.loop import make_accelerator

logger = logging.getLogger("hf_eventdiff.recipes")

RESULTS = Path(__file__).parent / "results"


def count_folds(recipe: CausalityRecipe) -> int:
    sources = recipe.sources("test")
    if len(sources) != 1 or sources[0].source not in CORPORA:
        raise InputError(f"`test` must name one of the corpora {list(CORPORA)}.")
    recipe.load("test")  # Refuses an unknown protocol.
    protocols = CORPORA[sources[0].source][0].protocols
    return protocols[sources[0].protocol or recipe.protocol or next(iter(protocols))]


def run_fold(recipe: CausalityRecipe, num_models: int = 1) -> dict[str, Any]:
    runs, predictions, thresholds = [], [], []
    for number in range(num_models):
        folder = f"{recipe.output_dir}-model-{number}" if number else recipe.output_dir
        # Without validation data, the seed also picks what is held out, so between them the models learn from all.
        member = replace(recipe, seed=recipe.seed + number, output_dir=folder)
        fitted = fit_causality(member, make_accelerator(member))
        pipe, test = fitted.pipe, fitted.documents["test"]
        if recipe.cache_dir:
            encode_only_once(pipe, recipe.cache_dir)
        predictions.append(predict_each_way(pipe, test))
        if recipe.keeps_threshold:
            thresholds.append(dict.fromkeys(predictions[-1], pipe.model.config.threshold))
        else:
            judged = fitted.documents["calibration"] or fitted.documents["validation"]
            thresholds.append(fit_thresholds(predict_each_way(pipe, judged), judged, recipe.protocol == "listed"))
        alone = compare({"given_events": predictions[-1]["given_events"]}, test, thresholds[-1])["given_events"]
        runs.append({name: fitted.results[name] for name in ("documents", "training")} | {"test": alone})
    together = {way: averaged([some[way] for some in predictions]) for way in predictions[0]}
    scores = compare(together, test, {way: mean(some[way] for some in thresholds) for way in together})
    return {"environment": fitted.results["environment"], "models": runs, "test": scores}


def run_folds(recipes: list[CausalityRecipe], num_models: int, num_workers: int) -> Iterator[dict[str, Any]]:
    run = partial(run_fold, num_models=num_models)
    if num_workers == 1:
        yield from map(run, recipes)
        return
    # CUDA does not survive a fork.
    with ProcessPoolExecutor(num_workers, multiprocessing.get_context("spawn")) as workers:
        yield from workers.map(run, recipes)


def cross_validate(recipe: CausalityRecipe, file: Path, num_models: int = 1, num_workers: int = 1) -> None:
    if min(num_models, num_workers) < 1:
        raise InputError(f"num_models and num_workers must be at least 1, got {num_models} and {num_workers}.")
    settings = {name: value for name, value in recipe.portable().items() if name != "fold"}
    settings["num_models"] = num_models
    results: dict[str, Any] = (
        json.loads(file.read_text("utf-8")) if file.exists() else {"recipe": settings, "folds": []}
    )
    if changed := sorted(name for name, value in results["recipe"].items() if settings.get(name) != value):
        raise InputError(f"{file} is from a run that differs in {', '.join(changed)}. Choose another output_dir.")
    num_folds = count_folds(recipe)
    folds = range(len(results["folds"]), num_folds)
    recipes = [replace(recipe, fold=fold, output_dir=f"{recipe.output_dir}/fold-{fold}") for fold in folds]
    for fold, scores in zip(folds, run_folds(recipes, num_models, num_workers), strict=True):
        results["folds"].append(scores)
        write_json(file, results | {"num_folds": num_folds})
        logger.info("Fold %d: F1 %.1f.", fold, 100 * scores["test"]["given_events"]["f1"])
    logger.info("%s holds all %d folds. To run them again, delete it and %s.", file, num_folds, recipe.output_dir)


if __name__ == "__main__":
    with plain_errors():
        parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
        parser.add_argument("--num_models", "--num-models", type=int, default=1)
        parser.add_argument("--num_workers", "--num-workers", type=int, default=1)
        own, others = parser.parse_known_args()
        chosen = CausalityRecipe.from_command_line(others)
        cross_validate(chosen, RESULTS / f"{Path(chosen.output_dir).name}.json", own.num_models, own.num_workers)
