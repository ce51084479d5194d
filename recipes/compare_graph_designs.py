"""Train both designs of graph denoiser over a frozen model, and score them in one pass and in several steps.

They learn from the model's mistakes, so the model must not have seen the corpus's further reports:
pass --model outputs/causality-en/first-stage.
"""

import argparse
import random
from dataclasses import fields, replace
from pathlib import Path
from statistics import mean

import torch
from graph_designs import GaussianDesign, MaskedDesign, Pairs
from transformers import set_seed

from hf_eventdiff.cli.errors import plain_errors
from hf_eventdiff.cli.model_options import add_model_arguments, load_pipeline
from hf_eventdiff.data.documents import Document
from hf_eventdiff.data.sources import load_labelled
from hf_eventdiff.io.writing import write_json
from hf_eventdiff.models.diffuseci.graph_denoiser import LOWEST_LINK, LOWEST_SAME, SHOWN_SHARES, reveal
from hf_eventdiff.models.diffuseci.labels import FORWARD, link_probability, only_possible, pair_loss, still_possible
from hf_eventdiff.pipelines import EventCausalityPipeline
from hf_eventdiff.training.provenance import describe_environment

Design = MaskedDesign | GaussianDesign
DESIGNS: dict[str, type[Design]] = {"masked": MaskedDesign, "gaussian": GaussianDesign}
SEEDS, DRAWS = range(3), range(4)
STEPS, SAMPLES = 4, 2
TRAINING_STEPS, BATCH_SIZE, LEARNING_RATE = 500, 8, 2e-3
THRESHOLD = 0.5


@torch.no_grad()
def read_pairs(pipe: EventCausalityPipeline, document: Document) -> Pairs:
    batch = pipe.collator([document])
    encoding = pipe.model.encode(*(batch[name] for name in ("input_ids", "attention_mask", "tokens", "events")))
    events = batch["pairs"]
    reading = pipe.model.score(encoding, batch["events"], events)
    vectors, sameness = reading.describe(events, batch["pair_styles"])[:, 0], reading.same_logits.sigmoid()
    documents, counted = torch.zeros_like(events[:, 0]), batch["pair_weights"] > 0
    return Pairs(events, documents, vectors, reading.logits, sameness, batch["labels"], counted)


def batched(documents: list[Pairs]) -> Pairs:
    moved, first = [], 0
    for number, pairs in enumerate(documents):
        moved.append(replace(pairs, events=pairs.events + first, documents=pairs.documents + number))
        first += int(pairs.events.max()) + 1
    return Pairs(*(torch.cat([getattr(pairs, field.name) for pairs in moved]) for field in fields(Pairs)))


def likely(pairs: Pairs, possible: torch.Tensor) -> tuple[torch.Tensor, Pairs]:
    """As in the package, the other pairs keep their own scores."""
    kept = (link_probability(pairs.logits) >= LOWEST_LINK) | (pairs.sameness >= LOWEST_SAME) | ~possible[:, 0]
    return kept, Pairs(*(getattr(pairs, field.name)[kept] for field in fields(Pairs)))


def fit(design: Design, documents: list[Pairs]) -> Design:
    optimizer = torch.optim.AdamW(design.parameters(), weight_decay=0.1, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, LEARNING_RATE, TRAINING_STEPS, pct_start=0.1)
    for _ in range(TRAINING_STEPS):
        pairs = batched(random.sample(documents, BATCH_SIZE))
        possible = reveal(pairs.labels, torch.empty(BATCH_SIZE).uniform_(*SHOWN_SHARES)[pairs.documents])
        kept, pairs = likely(pairs, possible)
        (pair_loss(design(pairs, possible[kept]), pairs.labels) * pairs.counted).sum().backward()
        torch.nn.utils.clip_grad_norm_(design.parameters(), 1.0)
        optimizer.step()
        optimizer.zero_grad()
        schedule.step()
    return design.eval()


@torch.no_grad()
def links_found(design: Design | None, pairs: Pairs, shown: torch.Tensor, steps: int) -> torch.Tensor:
    possible = still_possible(shown & pairs.links, shown & ~pairs.links)
    scores = only_possible(pairs.logits, possible).softmax(-1)
    if design:
        kept, some = likely(pairs, possible)
        samples = [design.sample(some, possible[kept], steps) for _ in range(SAMPLES if steps > 1 else 1)]
        scores[kept] = torch.stack(samples).mean(0)
    directions = scores[:, FORWARD:]
    return (directions.sum(1, keepdim=True) >= THRESHOLD) & (directions == directions.amax(1, keepdim=True))


def score(design: Design | None, pairs: Pairs, steps: int = 1) -> dict[str, float]:
    """F1 on the hidden ordered pairs, `unaided` and with the other third `known`, as a mean over the same draws."""
    unaided, rows = links_found(design, pairs, torch.zeros_like(pairs.links), steps), []
    for draw in DRAWS:
        shown = torch.rand(pairs.links.shape, generator=torch.Generator().manual_seed(draw)) < 1 / 3
        hidden = ~shown & pairs.counted[:, None]
        found = torch.stack([unaided, links_found(design, pairs, shown, steps)])[:, hidden]
        rows.append(2 * (found & pairs.links[hidden]).sum(1) / (found.sum(1) + pairs.links[hidden].sum()))
    return dict(zip(("unaided", "known"), (mean(column) for column in torch.stack(rows).T.tolist()), strict=True))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--reports", type=int, default=700, help="how many to train on (%(default)s)")
    parser.add_argument("--cache-dir", help="a folder that keeps the encoder's output between runs")
    parser.add_argument("--output", default=Path(__file__).parent / "results/graph-designs.json")
    add_model_arguments(parser)
    args = parser.parse_args()
    pipe = load_pipeline(args)
    pipe.model.graph_denoiser = None
    if args.cache_dir:
        pipe.model.requires_grad_(False).cache_frozen_blocks(args.cache_dir)
    reports = random.Random(0).sample(load_labelled("incidents", "train", "further-reports"), args.reports)
    passages = [one for one in load_labelled("incidents", "validation") if one["domain"] != "written"]
    training, validation = (
        [read_pairs(pipe, one) for one in some if one["relations"]] for some in (reports, passages)
    )
    pairs = batched(validation)

    results = {"held_fixed_only": [score(None, pairs)]}
    for name, design_class in DESIGNS.items():
        for seed in SEEDS:
            set_seed(seed)
            design = fit(design_class(pipe.model.config), training)
            for steps in (1, STEPS):
                results.setdefault(f"{name} {steps}", []).append(score(design, pairs, steps))
            write_json(args.output, {"environment": describe_environment(), "designs": results})


if __name__ == "__main__":
    with plain_errors():
        main()
