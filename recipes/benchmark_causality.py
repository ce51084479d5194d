"""Time the pipeline against one bare pass of its encoder, int8 and the paper's procedure, and on long texts.

With `--device cuda`, int8 is left out.
"""

import argparse
import multiprocessing
import random
import re
import resource
import statistics
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import combinations, cycle, islice
from pathlib import Path
from typing import Any

import torch
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from hf_eventdiff.cli.errors import plain_errors
from hf_eventdiff.cli.model_options import add_model_arguments, load_pipeline
from hf_eventdiff.data.documents import Document
from hf_eventdiff.data.sources import load_labelled
from hf_eventdiff.io.writing import write_json
from hf_eventdiff.metrics import score_incidents
from hf_eventdiff.models.diffuseci import DiffusECIForEventCausality
from hf_eventdiff.models.encoders import load_encoder
from hf_eventdiff.pipelines import EventCausalityPipeline
from hf_eventdiff.pipelines.evaluation import predict
from hf_eventdiff.training.provenance import describe_environment

# Enough pairs to fill the passes of the denoiser, as a whole run would.
EVENTS_OF_SAMPLED_DOCUMENT = 6
SAMPLED_DOCUMENTS = 2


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


def against_encoder(pipes: dict[str, EventCausalityPipeline], texts: list[str], repeats: int) -> dict[str, Any]:
    pipe = pipes["float32"]
    config = pipe.model.config
    depth = config.encoder_config.num_hidden_layers
    encoder = load_encoder(config.encoder_name_or_path, config.encoder_revision, num_hidden_layers=depth)
    cases = {}
    for case, inputs in {"documents": texts, "one_long_text": ["\n\n".join(texts)]}.items():
        works = {"encoder": bare_pass(encoder.to(pipe.device), pipe.tokenizer, inputs)}
        works |= {name: partial(one, inputs) for name, one in pipes.items()}
        # They take turns, so that all meet the same machine. The first round warms up.
        rounds = [{name: seconds(work) for name, work in works.items()} for _ in range(repeats + 1)][1:]
        cases[case] = {
            "words": sum(len(text.split()) for text in inputs),
            "seconds": {name: statistics.median(times[name] for times in rounds) for name in works},
            "ratio": statistics.median(times["float32"] / times["encoder"] for times in rounds),
        }
        if "int8" in pipes:
            cases[case]["int8_speed_up"] = statistics.median(times["float32"] / times["int8"] for times in rounds)
    return cases


def against_paper(pipe: EventCausalityPipeline, documents: list[Document]) -> dict[str, float]:
    """The `paper` preset on a sample of pairs. Its weights are untrained, which costs the same time."""
    config, rng = pipe.model.config, random.Random(0)
    model = DiffusECIForEventCausality.from_encoder(config.encoder_name_or_path, config.encoder_revision, "paper")
    paper = EventCausalityPipeline(model, pipe.tokenizer, device=pipe.device)
    counts = [len(list(combinations(document["events"], 2))) for document in documents]
    sample = [
        {
            **document,
            "events": rng.sample(document["events"], min(EVENTS_OF_SAMPLED_DOCUMENT, len(document["events"]))),
        }
        for document in rng.choices(documents, counts, k=SAMPLED_DOCUMENTS)
    ]
    sampled = sum(len(list(combinations(document["events"], 2))) for document in sample)
    per_pair = seconds(partial(predict, paper, sample)) / sampled
    ours = seconds(partial(predict, pipe, documents, max_pair_distance=None))
    return {
        "pairs": sum(counts),
        "sampled_pairs": sampled,
        "paper_seconds_per_pair": per_pair,
        "pipeline_seconds": ours,
        "speed_up": per_pair * sum(counts) / ours,
    }


def first_words(documents: list[Document], count: int) -> str:
    words = re.findall(r"\S+\s*", "".join(f"{document['text']}\n\n" for document in documents))
    return "".join(islice(cycle(words), count))


def long_texts(args: argparse.Namespace, warm_up: str, *texts: str) -> list[dict[str, float]]:
    """Time and peak memory for each text, the shortest first. Needs a process of its own, which holds no corpus."""
    pipe = load_pipeline(args)
    pipe(warm_up)
    rows = []
    for text in texts:
        taken = seconds(partial(pipe, text))
        rows.append({"words": len(text.split()), "seconds": taken, "peak_bytes": peak_bytes()})
    return rows


def peak_bytes() -> int:
    # Linux's getrusage would count the parent process too.
    if (status := Path("/proc/self/status")).exists():
        return 1024 * int(status.read_text().split("VmHWM:")[1].split()[0])
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", default="incidents", help="a corpus or a labelled file")
    parser.add_argument("--documents", type=int, default=24)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--long-words", type=int, default=100_000, help="the length of the longest text; 0 for none")
    parser.add_argument("--output", default=Path(__file__).parent / "results/benchmark-causality.json")
    add_model_arguments(parser)
    args = parser.parse_args()

    results: dict[str, Any] = {"environment": describe_environment(), "model": Path(args.model).name}
    pipes = {"float32": load_pipeline(args)}
    results["device"] = str(pipes["float32"].device)
    if results["device"] == "cpu":
        pipes["int8"] = load_pipeline(argparse.Namespace(**vars(args) | {"int8": True}))
    validation = [one for one in load_labelled(args.data, "validation") if one.get("domain") != "written"]
    documents = validation[: args.documents]
    results["cases"] = against_encoder(pipes, [document["text"] for document in documents], args.repeats)
    results["paper"] = against_paper(pipes["float32"], documents)
    results["f1"] = {
        name: score_incidents(predict(pipe, validation, raw_text=True), validation)["f1"]
        for name, pipe in pipes.items()
    }
    if args.long_words:
        passages = load_labelled(args.data, "train")
        texts = [first_words(passages, count) for count in (500, args.long_words // 10, args.long_words)]
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            results["long_texts"] = process.submit(long_texts, args, *texts).result()
    print(results)
    write_json(args.output, results)


if __name__ == "__main__":
    with plain_errors():
        main()
