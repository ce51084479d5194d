"""Find the events in text and the causal links between them."""

import argparse
import sys
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING

from tqdm.auto import tqdm

from ..data.document_files import scan_documents
from ..data.documents import Document
from ..errors import InputError
from ..io.json_records import json_line
from ..render import check_document_format, terminal_view, write_documents
from .file_options import DOCUMENT_COLUMNS, add_column_arguments, add_output_arguments, check_paths, chosen, use_color
from .model_options import add_model_arguments, find_model, load_pipeline

if TYPE_CHECKING:
    from ..bulk.extraction import Extractor

# Flags that may change when a run is resumed, because they change the results by rounding at most.
_FREE_FLAGS = ("command", "output", "overwrite", "format", "batch_size", "device")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("inputs", nargs="*", metavar="INPUT", help="files, folders, or - for standard input (default)")
    add_output_arguments(parser)
    add_column_arguments(parser, DOCUMENT_COLUMNS, dates=False)
    parser.add_argument(
        "--format", choices=["jsonl", "text"], help="of standard output (default: text on a terminal, else jsonl)"
    )
    add_model_arguments(parser)


def run(args: argparse.Namespace) -> None:
    from ..bulk.extraction import Extractor
    from ..processes import on_main_process, start_accelerator

    accelerator = start_accelerator(cpu=args.device == "cpu" or bool(args.int8))
    if accelerator.num_processes > 1 and args.device not in (None, accelerator.device.type):
        raise InputError(f"Each process picks its own device, so --device cannot be {args.device}. Leave it out.")
    on_main_process(accelerator, lambda: check_paths(args, check_document_format))
    pipe = load_pipeline(args)
    pipe([])  # A bad option is an error of the command, not of every document.
    extractor = Extractor(pipe, accelerator, args.batch_size or pipe.default_batch_size)
    if not accelerator.is_main_process:
        extractor.serve()
        return
    with extractor.leading():
        _extract(args, extractor)
    if extractor.num_faults:
        outcome = f"{extractor.num_documents} written" if extractor.num_documents else "nothing was written"
        raise InputError(f"Bad documents or files: {extractor.num_faults} skipped, and {outcome}.")


def _extract(args: argparse.Namespace, extractor: "Extractor") -> None:
    from ..bulk.extraction import Item, as_items
    from ..bulk.resumable import ResumableOutput, run_identity

    inputs, on_terminal = args.inputs or ["-"], not args.output and sys.stdout.isatty()

    def read() -> Iterator[Item]:
        return as_items(scan_documents(inputs, **chosen(args, DOCUMENT_COLUMNS)))

    def results() -> Iterator[Document]:
        for _, documents, _ in extractor.rounds(read()):
            show_progress()
            yield from documents

    def show_progress() -> None:
        bar.update(extractor.num_documents - bar.n)

    with tqdm(desc="Reading", unit="doc", delay=2, disable=True if on_terminal else None) as bar:
        if not args.output:
            _print(results(), args.format == "text" if args.format else on_terminal)
        elif args.output.lower().endswith(".jsonl"):
            rereadable = all(path != "-" and (Path(path).is_file() or Path(path).is_dir()) for path in inputs)
            flags = {name: value for name, value in vars(args).items() if name not in _FREE_FLAGS}
            identity = flags | run_identity(find_model(args.model), extractor.accelerator.mixed_precision)
            ResumableOutput(args.output, identity, args.overwrite).fill(extractor, read, rereadable, show_progress)
        # A run in which everything was bad must not replace earlier results with nothing.
        elif (first := list(islice(documents := results(), 1))) or not extractor.num_faults:
            try:
                write_documents(chain(first, documents), args.output)
            except OSError as error:
                raise OSError(f"Could not write {args.output}: {error.strerror or error}. It is unchanged.") from error


def _print(results: Iterator[Document], readable: bool) -> None:
    for result in results:
        if readable:
            print(terminal_view(result, color=use_color()), flush=True)
        else:
            # As bytes, because JSON is UTF-8 whatever the locale is.
            sys.stdout.buffer.write(json_line(result).encode())
            sys.stdout.buffer.flush()
