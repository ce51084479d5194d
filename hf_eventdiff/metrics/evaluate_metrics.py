"""The scoring functions as `evaluate.Metric` classes."""

import json
from collections.abc import Sequence
from typing import Any

import datasets
import evaluate

from .causality import score_causality


class _RecordMetric(evaluate.Metric):
    """Stores records as JSON, since their optional fields do not fit one Arrow type."""

    def _info(self) -> evaluate.MetricInfo:
        return evaluate.MetricInfo(
            description=self.__class__.__doc__ or "",
            citation="",
            inputs_description="predictions, references: lists of records, of equal length.",
            features=datasets.Features({name: datasets.Value("string") for name in ("predictions", "references")}),
        )

    def add_batch(self, *, predictions: Sequence[Any], references: Sequence[Any]) -> None:
        """Add some predictions and their references."""
        super().add_batch(predictions=list(map(self._dump, predictions)), references=list(map(self._dump, references)))

    def add(self, *, prediction: Any, reference: Any) -> None:
        """Add one prediction and its reference."""
        self.add_batch(predictions=[prediction], references=[reference])

    def _dump(self, record: Any) -> str:
        return json.dumps(record, default=str)


class CausalityF1(_RecordMetric):
    """Precision, recall and F1 of causal links and of triggers, over Document records. See `score_causality`."""

    def _compute(self, predictions: list[str], references: list[str], language: str = "en") -> dict[str, float]:
        return score_causality(list(map(json.loads, predictions)), list(map(json.loads, references)), language)
