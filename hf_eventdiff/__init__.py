"""Causal event graphs from text, and the schema that many graphs share.

Importing the package registers its models and pipelines with `transformers`.
"""

from transformers import AutoConfig, AutoModel
from transformers.pipelines import PIPELINE_REGISTRY

from .analysis.induction import induce_schema
from .analysis.reports import schema_from_documents
from .data.document_files import read_documents
from .data.documents import to_networkx
from .data.graph_files import read_graphs
from .errors import InputError
from .models.bundled import BUNDLED_FOLDER, pretrained
from .models.degm import DEGMCollator, DEGMConfig, DEGMForSchemaGeneration
from .models.diffuseci import DiffusECICollator, DiffusECIConfig, DiffusECIForEventCausality
from .pipelines import EventCausalityPipeline, EventSchemaPipeline
from .scheduling import DiffusionScheduler
from .version import __version__

__all__ = [
    "DEGMCollator",
    "DEGMConfig",
    "DEGMForSchemaGeneration",
    "DiffusECICollator",
    "DiffusECIConfig",
    "DiffusECIForEventCausality",
    "DiffusionScheduler",
    "EventCausalityPipeline",
    "EventSchemaPipeline",
    "InputError",
    "__version__",
    "induce_schema",
    "pretrained",
    "read_documents",
    "read_graphs",
    "schema_from_documents",
    "to_networkx",
]


def _register(task: str, pipeline_class: type, model_class: type, default_model: str) -> None:
    config_class = model_class.config_class  # type: ignore[attr-defined]
    AutoConfig.register(config_class.model_type, config_class, exist_ok=True)
    AutoModel.register(config_class, model_class, exist_ok=True)
    default = {"model": (str(BUNDLED_FOLDER / default_model), "main")}
    PIPELINE_REGISTRY.register_pipeline(task, pipeline_class=pipeline_class, pt_model=AutoModel, default=default)
    # With this attribute, a saved pipeline would carry a copy of its source and demand trust_remote_code.
    delattr(pipeline_class, "_registered_impl")


_register("event-causality", EventCausalityPipeline, DiffusECIForEventCausality, "causality-en")
_register("event-schema", EventSchemaPipeline, DEGMForSchemaGeneration, "schema-ied")
