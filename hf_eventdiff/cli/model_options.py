"""The flags of the commands that run the causality pipeline, and of those that give its events a type."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..analysis.event_types import DEFAULT_TYPE_DISTANCE
from ..analysis.languages import default_model
from ..errors import InputError
from ..models.bundled import bundled_names, resolve_model
from .file_options import chosen

if TYPE_CHECKING:
    from ..pipelines import EventCausalityPipeline

_OPTIONS = {
    "threshold": (float, "the lowest score of a link (default: the model's)"),
    "trigger_threshold": (float, "the lowest score of an event (default: the model's)"),
    "max_pair_distance": (int, "the most words between two linked events (default: the model's)"),
    "num_inference_steps": (int, "denoising steps (default: the model's)"),
    "num_samples": (int, "diffusion samples to average (default: 1)"),
    "language": (str, "the texts' language code, such as da, or mul for several (default: the model's)"),
    "batch_size": (int, "documents read together (default: 8)"),
    "device": (str, "cpu, cuda, cuda:1, ... (default: the best there is)"),
    "seed": (int, "the random seed (default: 0)"),
}


class _DefaultModel(str):
    """The name of a model that the user did not choose."""


class _SetLanguage(argparse.Action):
    def __call__(self, parser: Any, namespace: argparse.Namespace, language: Any, flag: str | None = None) -> None:
        namespace.language = language
        if isinstance(namespace.model, _DefaultModel):
            namespace.model = _DefaultModel(default_model(language))


def add_model_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("causality model")
    group.add_argument(
        "--model",
        default=_DefaultModel("causality-en"),
        help="a bundled name, a folder or a Hub id (%(default)s; causality-multilingual for another --language)",
    )
    for name, (kind, description) in _OPTIONS.items():
        action = _SetLanguage if name == "language" else "store"
        group.add_argument(f"--{name.replace('_', '-')}", action=action, type=kind, help=description)
    group.add_argument(
        "--int8", action="store_true", default=None, help="use 8-bit integers, which are faster on a CPU"
    )


def add_type_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("event types for documents")
    group.add_argument("--types", metavar="FILE", help="your own types, as YAML or JSON (default: group and name)")
    group.add_argument("--type-distance", type=float, help=f"higher merges more (default: {DEFAULT_TYPE_DISTANCE})")
    group.add_argument("--embedder", help="the sentence encoder (default: a MiniLM, English or multilingual)")


def find_model(name: str) -> str:
    """The folder or Hub id that `--model` means."""
    model = resolve_model(name)
    if Path(model).is_dir():
        if not Path(model, "config.json").exists():
            raise InputError(f"{model} holds no model: it has no config.json.")
    elif Path(model).is_absolute() or model.startswith(".") or model.count("/") != 1:
        raise InputError(f"{model} is not a folder, a Hub id (org/name) or one of {bundled_names()}.")
    return model


def model_type_of(model: str) -> str:
    from transformers import AutoConfig

    try:
        return AutoConfig.from_pretrained(model).model_type
    except ValueError as error:
        raise InputError(f"{model} holds no model that can be loaded: {str(error).splitlines()[0]}") from error


def load_pipeline(args: argparse.Namespace) -> "EventCausalityPipeline":
    import torch
    from transformers import pipeline
    from transformers.utils import logging

    from ..models.diffuseci import DiffusECIForEventCausality

    model = find_model(args.model)
    if args.device:
        try:
            torch.empty(0, device=args.device)
        except (RuntimeError, AssertionError, ImportError) as error:
            raise InputError(f"--device {args.device} cannot be used: {str(error).splitlines()[0]}") from error
    if model_type_of(model) != "diffuseci":
        raise InputError(f"{model} does not hold a trained causality model.")
    # With `disable=None`, a bar shows only on a terminal.
    previous = logging.set_tqdm_hook(lambda bar, values, options: bar(*values, **options | {"disable": None}))
    try:
        # Loaded here because `pipeline` would bury an error's message in tracebacks.
        loaded = DiffusECIForEventCausality.from_pretrained(model)
    finally:
        logging.set_tqdm_hook(previous)
    return pipeline("event-causality", model=loaded, **chosen(args, [*_OPTIONS, "int8"]))
