"""The scoring functions as `evaluate.Metric` classes."""

import json
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import datasets
import evaluate
import networkx as nx

from ..data.graphs import to_record
from ..errors import InputError
from .causality import score_causality
from .incidents import score_incidents
from .schema import score_schemas


class _RecordMetric(evaluate.Metric):
    """Stores records as JSON, since their optional fields do not fit one Arrow type."""

    _INPUTS = "predictions, references: lists of equal length, of Event graph records or networkx.DiGraph."
    _score: Callable[..., dict[str, float]]
    _prefix = ""  # Of the scores that the metric gives.

    def _info(self) -> evaluate.MetricInfo:
        return evaluate.MetricInfo(
            description=self.__class__.__doc__ or "",
            citation="",
            inputs_description=self._INPUTS,
            features=datasets.Features({name: datasets.Value("string") for name in ("predictions", "references")}),
        )

    def add_batch(self, *, predictions: Sequence[Any], references: Sequence[Any]) -> None:
        """Add some predictions and their references."""
        if len(predictions) != len(references):
            raise InputError(f"Got {len(predictions)} predictions for {len(references)} references.")
        super().add_batch(predictions=list(map(_dump, predictions)), references=list(map(_dump, references)))

    def add(
        self, *, prediction: Any = None, reference: Any = None, predictions: Any = None, references: Any = None
    ) -> None:
        """Add one prediction and its reference. `evaluate.combine` passes them under the plural names."""
        self.add_batch(
            predictions=[predictions if prediction is None else prediction],
            references=[references if reference is None else reference],
        )

    def _compute(self, predictions: list[str], references: list[str], **options: Any) -> dict[str, float]:
        scores = self._score(list(map(json.loads, predictions)), list(map(json.loads, references)), **options)
        return {name: value for name, value in scores.items() if name.startswith(self._prefix)}


def _dump(record: Any) -> str:
    return json.dumps(to_record(record) if isinstance(record, nx.DiGraph) else record, default=_plain)


def _plain(value: Any) -> Any:
    """NumPy numbers and dataset rows keep their meaning. Other fields, such as dates, are not scored."""
    if isinstance(value, Mapping):
        return dict(value)
    return value.tolist() if hasattr(value, "tolist") else str(value)


class CausalityF1(_RecordMetric):
    """Precision, recall and F1 of causal links and of triggers, over Document records. See `score_causality`."""

    _INPUTS = "predictions, references: lists of Documents with the same texts. language: for sentence splitting."
    _score = staticmethod(score_causality)


class IncidentScores(_RecordMetric):
    """Links, phrases, repeated mentions, roots and types, as read from raw text. See `score_incidents`."""

    _INPUTS = "predictions, references: lists of Documents with the same texts. type_names: the types to score."
    _score = staticmethod(score_incidents)


class EventTypeF1(_RecordMetric):
    """The mean F1 between the event types of each schema and those of its reference graph."""

    _score = staticmethod(score_schemas)
    _prefix = "type_"


class EventSequenceF1(_RecordMetric):
    """The mean F1 between the type paths, of two and of three events, of each schema and of its reference graph."""

    _score = staticmethod(score_schemas)
    _prefix = "sequence_"
