"""Train and score every fold of a corpus: python recipes/cross_validate.py CONFIG.yaml [--field value]

The scores go to recipes/results/NAME.json, where NAME is the last part of `output_dir`. A stopped run goes on from the
folds in that file, and within a fold from its checkpoint.
"""

import json
import logging
from dataclasses import replace
from pathlib import Path
from typing import Any

from comparison import compare, encode_only_once, fit_thresholds, predict_each_way

from hf_eventdiff.cli.errors import plain_errors
from hf_eventdiff.data.corpora import CORPORA
from hf_eventdiff.data.files import write_json
from hf_eventdiff.errors import InputError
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


def run_fold(recipe: CausalityRecipe) -> dict[str, Any]:
    fitted = fit_causality(recipe, make_accelerator(recipe))
    pipe, validation, test = fitted.pipe, fitted.documents["validation"], fitted.documents["test"]
    if recipe.cache_dir:
        encode_only_once(pipe, recipe.cache_dir)
    thresholds = fit_thresholds(predict_each_way(pipe, validation), validation, recipe.protocol == "listed")
    record = {name: fitted.results[name] for name in ("environment", "documents", "training")}
    return record | {"test": compare(predict_each_way(pipe, test), test, thresholds)}


def cross_validate(recipe: CausalityRecipe, file: Path) -> None:
    settings = {name: value for name, value in recipe.portable().items() if name != "fold"}
    results: dict[str, Any] = (
        json.loads(file.read_text("utf-8")) if file.exists() else {"recipe": settings, "folds": []}
    )
    if changed := sorted(name for name, value in results["recipe"].items() if settings.get(name) != value):
        raise InputError(f"{file} is from a run that differs in {', '.join(changed)}. Choose another output_dir.")
    num_folds = count_folds(recipe)
    for fold in range(len(results["folds"]), num_folds):
        results["folds"].append(run_fold(replace(recipe, fold=fold, output_dir=f"{recipe.output_dir}/fold-{fold}")))
        write_json(file, results | {"num_folds": num_folds})
        logger.info("Fold %d: F1 %.1f.", fold, 100 * results["folds"][-1]["test"]["given_events"]["f1"])
    logger.info("%s holds all %d folds. To run them again, delete it and %s.", file, num_folds, recipe.output_dir)


if __name__ == "__main__":
    with plain_errors():
        chosen = CausalityRecipe.from_command_line()
        cross_validate(chosen, RESULTS / f"{Path(chosen.output_dir).name}.json")
