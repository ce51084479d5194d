"""The names of `hf_eventdiff`."""

from .analysis.causes import find_causes
from .analysis.induction import induce_schema
from .analysis.reports import schema_from_documents
from .data.document_files import read_documents
from .data.documents import to_networkx
from .data.graph_files import read_graphs
from .errors import InputError
from .models.bundled import pretrained
from .models.degm import DEGMCollator, DEGMConfig, DEGMForSchemaGeneration
from .models.diffuseci import DiffusECICollator, DiffusECIConfig, DiffusECIForEventCausality
from .pipelines import EventCausalityPipeline, EventSchemaPipeline
from .registration import register_models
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
    "find_causes",
    "induce_schema",
    "pretrained",
    "read_documents",
    "read_graphs",
    "schema_from_documents",
    "to_networkx",
]

register_models()
