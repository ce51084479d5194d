"""Measured scores, as a card's table and as its `model-index`."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from huggingface_hub import EvalResult

METRICS = {
    "precision": "Precision",
    "recall": "Recall",
    "f1": "F1",
    "directed_f1": "Directed F1",
    "trigger_f1": "Trigger F1",
    "type_f1": "Type F1",
    "sequence_2_f1": "Sequence F1, length 2",
    "sequence_3_f1": "Sequence F1, length 3",
    "mrr": "MRR",
    "hits_at_1": "Hits@1",
    "hits_at_3": "Hits@3",
}
MODEL_METHODS = {
    "given_events": "**model**, events given",
    "raw_text": "**model**, raw text",
    "schema": "**model's schema**",
    "degm": "**model**",
}
BASELINES = {
    "same_sentence_rule": "same-sentence rule",
    "type_frequency": "type frequency",
    "neighbour_bigram": "neighbour bigram",
    "frequency_in_graph": "type frequency in the partial graph",
}


@dataclass
class Evaluation:
    """The scores of some methods on one set of data.

    Attributes:
        scores: For each method of `MODEL_METHODS` or `BASELINES`, its `METRICS`. Other entries are passed over.
    """

    scores: Mapping[str, Any]
    dataset: str
    split: str
    protocol: str | None = None

    def rows(self) -> Iterator[tuple[str, dict[str, float]]]:
        for method in MODEL_METHODS | BASELINES:
            # Listed rows exist only for the labelled events.
            if method in self.scores and (method, self.protocol) != ("raw_text", "listed"):
                scores = {name: float(self.scores[method][name]) for name in METRICS if name in self.scores[method]}
                if method != "raw_text":
                    scores.pop("trigger_f1", None)  # Given events are right by definition.
                yield method, scores


def score_table(evaluations: Sequence[Evaluation]) -> str:
    """A Markdown table of percentages, or nothing if there are no scores."""
    rows = [(evaluation, *row) for evaluation in evaluations for row in evaluation.rows()]
    names = [name for name in METRICS if any(name in scores for *_, scores in rows)]
    lines = [["Data", "Method", *(METRICS[name] for name in names)], ["---"] * (2 + len(names))]
    for evaluation, method, scores in rows:
        data = ", ".join(filter(None, [evaluation.dataset, evaluation.split, evaluation.protocol]))
        cells = (f"{100 * scores[name]:.1f}" if name in scores else "" for name in names)
        lines.append([data, (MODEL_METHODS | BASELINES)[method], *cells])
    return "\n".join(f"| {' | '.join(line)} |" for line in lines) if rows else ""


def eval_results(task: str, evaluations: Sequence[Evaluation]) -> list[EvalResult]:
    """The model's own scores, from 0 to 1."""
    return [
        EvalResult(
            task_type=task,
            dataset_type=evaluation.dataset.replace(" ", "-"),
            dataset_name=evaluation.dataset,
            dataset_config=evaluation.protocol,
            dataset_split=evaluation.split,
            metric_type=name,
            metric_name=METRICS[name] + MODEL_METHODS[method].rpartition("**")[2],
            metric_value=round(value, 4),
        )
        for evaluation in evaluations
        for method, scores in evaluation.rows()
        if method in MODEL_METHODS
        for name, value in scores.items()
    ]
