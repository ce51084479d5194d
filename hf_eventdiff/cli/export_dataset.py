"""Write corpora or your own files as Parquet with a card, for datasets.load_dataset."""

import argparse
from pathlib import Path

from ..errors import InputError
from .file_options import DOCUMENT_COLUMNS, LOG_COLUMNS, add_column_arguments, chosen

_CORPUS_OPTIONS = ("protocol", "fold", "data_dir", "with_text")
_COLUMN_OPTIONS = (*DOCUMENT_COLUMNS, *LOG_COLUMNS, "day_first")
_HELD_OUT = ("validation", "test")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "sources",
        nargs="+",
        metavar="DATA",
        help="incidents, esl, ctb, meci-en, ied-car, ..., or the files of a train split",
    )
    parser.add_argument("--output", "-o", required=True, metavar="FOLDER", help="the dataset's folder")
    parser.add_argument("--overwrite", action="store_true", help="replace an earlier export there")
    for split in _HELD_OUT:
        parser.add_argument(f"--{split}", nargs="+", metavar="INPUT", help=f"the files of a {split} split")
    corpus = parser.add_argument_group("corpus")
    corpus.add_argument("--protocol", help="such as shuffled, listed or full (default: the corpus's first)")
    corpus.add_argument("--fold", type=int, help="the fold (default: 0)")
    corpus.add_argument("--data-dir", help="the corpora's folder (default: $EVENTDIFF_DATA_DIR, else download)")
    corpus.add_argument(
        "--with-text", action="store_true", default=None, help="incidents: add the reports' text, not for publishing"
    )
    add_column_arguments(parser, DOCUMENT_COLUMNS + LOG_COLUMNS)


def run(args: argparse.Namespace) -> None:
    from ..data.corpora import ALL_CORPORA
    from ..hub.exporting import export_corpora, export_files

    files = [source for source in args.sources if source not in ALL_CORPORA]
    if missing := [file for file in files if file != "-" and not Path(file).exists()]:
        raise InputError(f"{missing[0]} is neither a file, a folder nor one of the corpora {list(ALL_CORPORA)}.")
    if 0 < len(files) < len(args.sources):
        raise InputError("Give corpora or files, not both. Write ./NAME for a file that has a corpus's name.")
    if unused := chosen(args, _CORPUS_OPTIONS if files else _HELD_OUT + _COLUMN_OPTIONS):
        flag = next(iter(unused)).replace("_", "-")
        raise InputError(f"--{flag} is for {'corpora' if files else 'files'}, and {args.sources[0]} is not one.")
    if files:
        splits = {"train": files, **chosen(args, _HELD_OUT)}
        configs = export_files(splits, args.output, args.overwrite, **chosen(args, _COLUMN_OPTIONS))
    else:
        configs = export_corpora(args.sources, args.output, overwrite=args.overwrite, **chosen(args, _CORPUS_OPTIONS))
    for config in configs:
        sizes = ", ".join(f"{counts[0]} {split}" for split, counts in config.counts.items())
        print(f"load_dataset({args.output!r}, {config.name!r})  # {config.kind}: {sizes}")
