"""The `transformers` pipelines."""

from .event_causality import EventCausalityPipeline

__all__ = ["EventCausalityPipeline"]
