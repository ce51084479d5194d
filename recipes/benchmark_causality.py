"""Time the pipeline, from raw text, against one bare pass of its encoder over the same text."""

import argparse
import statistics
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import torch
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from hf_eventdiff.cli.errors import plain_errors
from hf_eventdiff.cli.model_options import add_model_arguments, load_pipeline
from hf_eventdiff.data.files import write_json
from hf_eventdiff.data.sources import load_labelled
from hf_eventdiff.models.diffuseci.adapters import load_encoder
from hf_eventdiff.training.provenance import describe_environment


def bare_pass(encoder: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, texts: list[str]) -> Callable[[], None]:
    """The encoder alone, on text that is already tokenised, in pieces with neither overlap nor padding."""
    pieces = tokenizer(texts, truncation=True, max_length=512, return_overflowing_tokens=True)["input_ids"]
    tensors = [torch.tensor([piece], device=encoder.device) for piece in pieces]

    @torch.no_grad()
    def run() -> None:
        for tensor in tensors:
            encoder(tensor).last_hidden_state.cpu()

    return run


def seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", default="meci-en", help="a corpus or a labelled file")
    parser.add_argument("--documents", type=int, default=24)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--output", default=Path(__file__).parent / "results/benchmark-causality.json")
    add_model_arguments(parser)
    args = parser.parse_args()

    pipe = load_pipeline(args)
    config = pipe.model.config
    encoder = load_encoder(config.encoder_name_or_path, config.encoder_revision).to(pipe.device)
    texts = [document["text"] for document in load_labelled(args.data, "validation")[: args.documents]]
    cases = {}
    for name, inputs in {"documents": texts, "one_long_text": ["\n\n".join(texts)]}.items():
        bare = bare_pass(encoder, pipe.tokenizer, inputs)
        # The two take turns, so that both meet the same machine. The first round warms up.
        rounds = [(seconds(bare), seconds(partial(pipe, inputs))) for _ in range(args.repeats + 1)][1:]
        cases[name] = {
            "words": sum(len(text.split()) for text in inputs),
            "encoder_seconds": statistics.median(alone for alone, _ in rounds),
            "pipeline_seconds": statistics.median(whole for _, whole in rounds),
            "ratio": statistics.median(whole / alone for alone, whole in rounds),
        }
        print(name, cases[name])
    write_json(args.output, {"environment": describe_environment(), "cases": cases})


if __name__ == "__main__":
    with plain_errors():
        main()
