"""Making our tasks, models and bundled names known to `transformers`, before or after it is imported."""

from collections.abc import Callable
from functools import cache
from types import ModuleType
from typing import Any

from wrapt import register_post_import_hook, wrap_function_wrapper

from .models.bundled import pretrained, resolve_model

_TASKS = {
    "event-causality": ("EventCausalityPipeline", "causality-en"),
    "event-schema": ("EventSchemaPipeline", "schema-ied"),
}


def register_with_transformers() -> None:
    # A hook may run in the middle of any import, so none of them imports anything.
    register_post_import_hook(_add_tasks, "transformers.pipelines")
    register_post_import_hook(_extend_auto_config, "transformers.models.auto.configuration_auto")
    register_post_import_hook(_extend_auto_model, "transformers.models.auto.modeling_auto")


@cache
def register_models() -> None:
    from transformers import AutoConfig, AutoModel

    from .models.degm import DEGMForSchemaGeneration
    from .models.diffuseci import DiffusECIForEventCausality

    for model_class in (DiffusECIForEventCausality, DEGMForSchemaGeneration):
        AutoConfig.register(model_class.config_class.model_type, model_class.config_class, exist_ok=True)
        AutoModel.register(model_class.config_class, model_class, exist_ok=True)


def _add_tasks(pipelines: ModuleType) -> None:
    # After `register_pipeline`, a saved pipeline would carry a copy of its source and demand trust_remote_code.
    for task, (class_name, default) in _TASKS.items():
        pipelines.PIPELINE_REGISTRY.supported_tasks[task] = {
            "impl": f"{__package__}.pipelines.{class_name}",
            "pt": (pipelines.AutoModel,),
            "default": {"model": (pretrained(default), "main")},
        }
    # `pipeline` asks the Hub about a name before any class of ours is involved, and offers no hook for that.
    wrap_function_wrapper(pipelines, "resolve_revision", _with_bundled_names)
    wrap_function_wrapper(pipelines, "find_adapter_config_file", _with_bundled_names)


def _extend_auto_config(module: ModuleType) -> None:
    for method in ("from_pretrained", "for_model"):
        wrap_function_wrapper(module.AutoConfig, method, _with_our_models)


def _extend_auto_model(module: ModuleType) -> None:
    for method in ("from_pretrained", "from_config"):
        wrap_function_wrapper(module.AutoModel, method, _with_our_models)


def _with_our_models(wrapped: Callable, instance: Any, args: tuple, kwargs: dict) -> Any:
    register_models()
    return _with_bundled_names(wrapped, instance, args, kwargs)


def _with_bundled_names(wrapped: Callable, instance: Any, args: tuple, kwargs: dict) -> Any:
    return wrapped(*map(resolve_model, args[:1]), *args[1:], **kwargs)
