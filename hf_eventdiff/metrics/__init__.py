"""Scoring functions, and `evaluate.Metric` classes over them, which load on first use: evaluate is slow to import."""

from typing import Any

from .causality import fit_threshold, same_sentence_rule, score_causality
from .incidents import score_incidents
from .schema import score_schema

_METRIC_CLASSES = ["CausalityF1", "EventSequenceF1", "EventTypeF1", "IncidentScores"]
__all__ = [
    "fit_threshold",
    "same_sentence_rule",
    "score_causality",
    "score_incidents",
    "score_schema",
    *_METRIC_CLASSES,
]


def __getattr__(name: str) -> Any:
    if name not in _METRIC_CLASSES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from . import evaluate_metrics

    return getattr(evaluate_metrics, name)
