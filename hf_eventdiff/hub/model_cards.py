"""Model cards, from a saved model's config and the result files of its training and evaluation."""

import json
import logging
import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import reduce
from operator import getitem
from pathlib import Path, PureWindowsPath
from typing import Any

from huggingface_hub import ModelCard, ModelCardData

from ..errors import InputError
from ..io.printable import one_line
from ..io.writing import write_text
from ..models.bundled import pretrained
from .card_scores import Evaluation, eval_results, score_table
from .templating import CARD_NAME, read_template, render_card

logger = logging.getLogger(__name__)

TASKS = {"diffuseci": "event-causality", "degm": "event-schema"}
# Publishing puts the repository's name in its place.
REPO_PLACEHOLDER = "your-name/your-model"
ROLES = ("train", "validation", "calibration", "test")
_PATH_SETTINGS = ("encoder", "start_from")
_UNREPORTED_SETTINGS = (*ROLES, "use_cpu", "save_steps", "logging_steps", "report_to")


@dataclass(frozen=True)
class DataUse:
    """One entry of a recipe's data. `corpus` is its builder class, or `None` for the user's files."""

    role: str
    name: str
    corpus: Any = None
    split: str | None = None
    protocol: str | None = None


def write_model_card(folder: str | os.PathLike, results: Mapping[str, Any]) -> None:
    """Give the model saved in `folder` a card, from the `results` of its run. A README that is there stays."""
    card = Path(folder, CARD_NAME)
    if card.exists():
        logger.warning("%s already exists, so no model card was written.", card)
    else:
        write_text(card, model_card(folder, results))


def model_card(folder: str | os.PathLike, results: Mapping[str, Any] | None = None) -> str:
    """The card of a saved model. `results` is its run's `results.json`; without it, data and scores are left out."""
    config, run = read_object(Path(folder, "config.json")), results or {}
    uses = list(_data_uses(run.get("recipe", {})))
    evaluations = [
        _evaluation(run[role] if config["model_type"] == "diffuseci" else {"schema": run[role]}, role, uses)
        for role in ("validation", "test")
        if role in run
    ]
    template = read_template(TASKS[config["model_type"]])
    name = one_line(Path(folder).resolve().name)
    return _render(template, name, f'"{REPO_PLACEHOLDER}"', config, run, evaluations, {}, {})


def bundled_card(name: str, results_folder: str | os.PathLike) -> str:
    """The card of a bundled model, from `templates/bundled/NAME.md`. hub_cards/README.md describes that file."""
    source = ModelCard(read_template(f"bundled/{name}"))
    metadata = source.data.to_dict()
    results = read_object(Path(results_folder, f"{metadata.pop('results', name)}.json"))
    evaluations = [
        Evaluation(reduce(getitem, key.split("."), results), **data) for key, data in metadata.pop("scores").items()
    ]
    config = read_object(Path(pretrained(name), "config.json"))
    run = read_object(Path(results_folder, f"{name}-training.json"))
    return _render(source.text, name, _bundled_argument(name), config, run, evaluations, metadata, results)


def loading_from(repo_id: str, card: str, name: str) -> str:
    """The card of the model in the folder `name`, with an example that loads `repo_id`."""
    return card.replace(REPO_PLACEHOLDER, repo_id).replace(_bundled_argument(name), f'"{repo_id}"')


def is_hub_id(name: str) -> bool:
    return bool(re.fullmatch(r"\w[\w.-]*/[\w.-]+", name, re.ASCII)) and not Path(name).exists()


def _bundled_argument(name: str) -> str:
    return f'hf_eventdiff.pretrained("{name}")'


def _render(
    template: str,
    name: str,
    model_argument: str,
    config: Mapping[str, Any],
    run: Mapping[str, Any],
    evaluations: list[Evaluation],
    metadata: Mapping[str, Any],
    results: Mapping[str, Any],
) -> str:
    task, recipe = TASKS[config["model_type"]], run.get("recipe", {})
    encoder = config.get("encoder_name_or_path") or ""
    defaults = {
        "library_name": "transformers",
        "language": config.get("language"),
        "base_model": encoder if is_hub_id(encoder) else None,
        "tags": ["hf_eventdiff", task, config["model_type"]],
    }
    scores = eval_results(task, evaluations)
    index = {"model_name": name, "eval_results": scores} if scores else {}
    return render_card(
        template,
        ModelCardData(**{**defaults, **metadata, **index}),
        name=name,
        model_argument=model_argument,
        config=config,
        encoder=_without_folders(encoder),
        run=run,
        data=list(dict.fromkeys(use for stage in _stages(recipe) for use in _data_uses(stage))),
        settings=_public_settings(recipe),
        table=score_table(evaluations),
        results=results,
    )


def _stages(recipe: Mapping[str, Any]) -> Iterator[Mapping[str, Any]]:
    yield recipe
    if recipe.get("first_stage"):
        yield from _stages({**recipe, "first_stage": {}, **recipe["first_stage"]})


def _public_settings(recipe: Mapping[str, Any]) -> dict[str, Any]:
    settings: dict[str, Any] = {
        key: _without_folders(value) if key in _PATH_SETTINGS else value
        for key, value in recipe.items()
        if key not in _UNREPORTED_SETTINGS and not key.endswith("_dir") and value not in (None, [], {})
    }
    if "first_stage" in settings:
        settings["first_stage"] = _public_settings(recipe["first_stage"])
    if "start_from" in settings:  # The recipe's encoder and preset were not used.
        return {key: value for key, value in settings.items() if not key.startswith(("encoder", "preset"))}
    return settings


def _data_uses(recipe: Mapping[str, Any]) -> Iterator[DataUse]:
    for role in ROLES:
        for entry in recipe.get(role, ()):
            # Imported here, because datasets is slow to import and `induce_schema` names no files.
            from ..data.corpora import ALL_CORPORA

            entry = entry if isinstance(entry, Mapping) else {"source": entry}
            source = os.fspath(entry["source"])
            if source not in ALL_CORPORA:
                yield DataUse(role, PureWindowsPath(source).name or source)
                continue
            corpus = ALL_CORPORA[source][0]
            chosen = entry.get("protocol") or recipe.get("protocol") or next(iter(corpus.protocols))
            protocol = " and ".join(chosen) if isinstance(chosen, list) else chosen
            if corpus.protocols.get(protocol, 1) > 1:
                protocol += f", fold {recipe['fold']}"
            split = entry.get("split") or ("validation" if role == "calibration" else role)
            yield DataUse(role, source, corpus, split, protocol)


def _evaluation(scores: Mapping[str, Any], role: str, uses: list[DataUse]) -> Evaluation:
    """Only corpora are named: the names of users' files stay out of tables and metadata."""
    scored = [use for use in uses if use.role == role]
    if not scored and any(use.corpus for use in uses):
        return Evaluation(scores, "held-out training data", role)
    if not scored or not all(use.corpus for use in scored):
        return Evaluation(scores, "custom data", role)
    names, splits, protocols = (
        "+".join(dict.fromkeys(getattr(use, field) for use in scored)) for field in ("name", "split", "protocol")
    )
    return Evaluation(scores, names, splits, protocols)


def _without_folders(name: str) -> str:
    """A card is public, and a local path can tell who and where its author is."""
    return name if is_hub_id(name) else PureWindowsPath(name).name  # Knows both kinds of slash.


def read_object(path: Path) -> dict[str, Any]:
    try:
        value = json.loads(path.read_bytes())
    except ValueError as error:
        raise InputError(f"{path}: not valid JSON: {error}") from error
    if not isinstance(value, dict):
        raise InputError(f"{path}: expected a JSON object, got {type(value).__name__}.")
    return value
