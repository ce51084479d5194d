"""The `transformers` pipelines."""

from .event_causality import EventCausalityPipeline
from .event_schema import EventSchemaPipeline

__all__ = ["EventCausalityPipeline", "EventSchemaPipeline"]
