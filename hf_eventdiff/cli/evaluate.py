"""Score a causality model on labelled files or on a corpus."""

import argparse
import logging

from ..data.sources import load_labelled
from ..errors import InputError
from ..io.writing import refuse_to_overwrite, write_json
from ..pipelines.evaluation import evaluate_causality
from .file_options import add_output_arguments
from .model_options import add_model_arguments, load_pipeline

logger = logging.getLogger(__name__)

_SEEN_BY_BUNDLED_MODEL = {
    "causality-en": {"esl": ("train", "test"), "meci-en": ("train", "validation")},
    "causality-multilingual": {f"meci-{code}": ("train", "validation") for code in ("en", "da", "es", "tr", "ur")},
}
_ROWS = {
    "": "all",
    "intra_": "in one sentence",
    "inter_": "across sentences",
    "near_": "<= 15 words",
    "far_": "> 15 words",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "sources", nargs="+", metavar="DATA", help="labelled files, folders, or esl, ctb, meci-en, ..."
    )
    add_output_arguments(parser, "also write every score to this JSON file")
    corpus = parser.add_argument_group("corpus")
    corpus.add_argument("--split", default="test", help="train, validation or test (%(default)s)")
    corpus.add_argument("--protocol", help="esl: topic, shuffled, full; meci: all-pairs, listed (default: the first)")
    corpus.add_argument("--fold", type=int, default=0, help="the fold, from 0 (%(default)s)")
    corpus.add_argument("--data-dir", help="the corpora's folder (default: $EVENTDIFF_DATA_DIR, else download)")
    add_model_arguments(parser)


def run(args: argparse.Namespace) -> None:
    for source in args.sources:
        if args.split in _SEEN_BY_BUNDLED_MODEL.get(args.model, {}).get(source, ()):
            logger.warning(
                "%s was trained or tuned on %s's %s split, so these scores flatter it.", args.model, source, args.split
            )
    if args.output:
        if not args.output.lower().endswith(".json"):
            raise InputError(f"{args.output}: scores are written as JSON, so the name must end in .json.")
        refuse_to_overwrite(args.output, args.overwrite)
    documents = [
        document
        for source in args.sources
        for document in load_labelled(source, args.split, args.protocol, args.fold, args.data_dir)
    ]
    results = evaluate_causality(load_pipeline(args), documents)
    print(f"{args.model} on {len(documents)} documents")
    for name, scores in results.items():
        print(f"\n{name.replace('_', ' '):<20}{'gold':>6}{'P':>7}{'R':>7}{'F1':>7}   directed P{'R':>7}{'F1':>7}")
        for prefix, title in _ROWS.items():
            print(f"{_row(title, scores, prefix)}{'':6}{_percentages(scores, prefix + 'directed_')}")
        if name == "raw_text":
            print(_row("triggers", scores, "trigger_"))
    if args.output:
        write_json(args.output, results)


def _row(title: str, scores: dict[str, float], prefix: str) -> str:
    return f"  {title:<18}{scores[prefix + 'gold']:>6}{_percentages(scores, prefix)}"


def _percentages(scores: dict[str, float], prefix: str) -> str:
    return "".join(f"{100 * scores[prefix + name]:7.1f}" for name in ("precision", "recall", "f1"))
