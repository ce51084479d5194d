"""Score a causality model on labelled files or on a corpus."""

import argparse
import logging

from ..data.documents import Document, has_root, has_same, phrase_of, type_of
from ..data.sources import load_labelled
from ..errors import InputError
from ..io.writing import refuse_to_overwrite, write_json
from ..metrics.incidents import common_types
from .file_options import add_output_arguments
from .model_options import add_model_arguments, load_pipeline

logger = logging.getLogger(__name__)

_SEEN_BY_BUNDLED_MODEL: dict[str, dict[str, tuple[str, ...]]] = {
    "causality-en": {"meci-en": ("train",), "incidents": ("train", "validation")},
    "causality-multilingual": {f"meci-{code}": ("train", "validation") for code in ("en", "da", "es", "tr", "ur")},
}
_ROWS = {
    "": "all",
    "intra_": "in one sentence",
    "inter_": "across sentences",
    "near_": "<= 15 words",
    "far_": "> 15 words",
}
_INCIDENT_ROWS = {
    "f1": "link F1",
    "precision": "  precision",
    "recall": "  recall",
    "recall_stated": "    stated",
    "recall_implied": "    implied",
    "recall_within": "    in one sentence",
    "recall_across": "    across sentences",
    "shortcuts": "  shortcuts over a chain",
    "phrase": "phrase",
    "same_f1": "same event F1",
    "root": "root",
    "type": "type, of those common in train",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "sources", nargs="+", metavar="DATA", help="labelled files, folders, or incidents, esl, ctb, meci-en, ..."
    )
    add_output_arguments(parser, "also write every score to this JSON file")
    corpus = parser.add_argument_group("corpus")
    corpus.add_argument("--split", default="test", help="train, validation or test (%(default)s)")
    corpus.add_argument("--protocol", help="such as unseen-domains, shuffled or listed (default: the corpus's first)")
    corpus.add_argument("--fold", type=int, default=0, help="the fold, from 0 (%(default)s)")
    corpus.add_argument("--data-dir", help="the corpora's folder (default: $EVENTDIFF_DATA_DIR, else download)")
    add_model_arguments(parser)


def run(args: argparse.Namespace) -> None:
    _warn_of_seen_data(args)
    if args.output:
        if not args.output.lower().endswith(".json"):
            raise InputError(f"{args.output}: scores are written as JSON, so the name must end in .json.")
        refuse_to_overwrite(args.output, args.overwrite)
    results = _evaluate_incidents(args) if "incidents" in args.sources else _evaluate_links(args)
    if args.output:
        write_json(args.output, results)


def _warn_of_seen_data(args: argparse.Namespace) -> None:
    seen = _SEEN_BY_BUNDLED_MODEL.get(args.model, {})
    for source in args.sources:
        if args.split in seen.get(source, ()):
            logger.warning(
                "%s was trained or tuned on %s's %s split, so these scores flatter it.", args.model, source, args.split
            )
        elif source in seen and args.protocol == "unseen-domains":
            logger.warning("%s was trained on every domain of %s, so none is unseen to it.", args.model, source)


def _load(args: argparse.Namespace, source: str, split: str) -> list[Document]:
    return load_labelled(source, split, args.protocol, args.fold, args.data_dir)


def _evaluate_incidents(args: argparse.Namespace) -> dict[str, dict[str, float]]:
    from ..metrics import IncidentScores
    from ..pipelines.evaluation import predict

    if len(args.sources) > 1:
        raise InputError("incidents has a metric of its own, so evaluate it alone.")
    documents = [document for document in _load(args, "incidents", args.split) if document["domain"] != "written"]
    type_names = common_types(_load(args, "incidents", "train"))
    predictions = predict(load_pipeline(args), documents, raw_text=True)
    metric = IncidentScores(keep_in_memory=True)
    scores = metric.compute(predictions=predictions, references=documents, type_names=type_names)

    events = [event for prediction in predictions for event in prediction["events"]]
    predicted = {
        "phrase": any(map(phrase_of, events)),
        "type": any(map(type_of, events)),
        "same_f1": any(map(has_same, predictions)),
        "root": any(map(has_root, predictions)),
    }
    print(f"{args.model} from raw text, on {len(documents)} passages with {scores['links']} model-labelled links\n")
    for name, title in _INCIDENT_ROWS.items():
        remark = "" if predicted.get(name, True) else "  (the model gave none)"
        print(f"{title:<30}{100 * scores[name]:6.1f}{remark}")
    return {"raw_text": scores}


def _evaluate_links(args: argparse.Namespace) -> dict[str, dict[str, float]]:
    from ..pipelines.evaluation import evaluate_causality

    documents = [document for source in args.sources for document in _load(args, source, args.split)]
    results = evaluate_causality(load_pipeline(args), documents)
    print(f"{args.model} on {len(documents)} documents")
    for name, scores in results.items():
        print(f"\n{name.replace('_', ' '):<20}{'gold':>6}{'P':>7}{'R':>7}{'F1':>7}   directed P{'R':>7}{'F1':>7}")
        for prefix, title in _ROWS.items():
            print(f"{_row(title, scores, prefix)}{'':6}{_percentages(scores, prefix + 'directed_')}")
        if name == "raw_text":
            print(_row("triggers", scores, "trigger_"))
    return results


def _row(title: str, scores: dict[str, float], prefix: str) -> str:
    return f"  {title:<18}{scores[prefix + 'gold']:>6}{_percentages(scores, prefix)}"


def _percentages(scores: dict[str, float], prefix: str) -> str:
    return "".join(f"{100 * scores[prefix + name]:7.1f}" for name in ("precision", "recall", "f1"))
