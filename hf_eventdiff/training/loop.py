"""The training loop of both models."""

import logging
import math
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import MISSING, asdict, fields
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import torch
from accelerate import Accelerator
from accelerate.utils import send_to_device, set_seed
from torch import nn
from tqdm.auto import tqdm

from ..errors import InputError
from ..processes import gather_json, on_main_process, start_accelerator
from .arguments import LoopArguments
from .checkpoints import CHECKPOINT_NAME, RunState, clone_weights, copy_weights, remove_leftovers

logger = logging.getLogger(__name__)

RESULTS_NAME, SCHEMA_NAME = "results.json", "schema.json"
# Settings that may change when a run is resumed, because they do not change what is trained.
_FREE_SETTINGS = (
    "output_dir",
    "data_dir",
    "cache_dir",
    "calibration",
    "save_steps",
    "logging_steps",
    "report_to",
    "use_cpu",
)


def refuse_finished_run(output: Path) -> None:
    """A folder with a checkpoint and no results is an unfinished run. Any other output there is somebody's work."""
    names = [RESULTS_NAME]
    if not (output / CHECKPOINT_NAME).exists():
        names += ["config.json", "model.safetensors", "adapter/config.json", SCHEMA_NAME]
    if present := [name for name in names if (output / name).exists()]:
        raise InputError(
            f"{output} already holds a finished model or its {present[0]}. Choose another output folder, or delete it."
        )


def make_accelerator(args: LoopArguments) -> Accelerator:
    accelerator = start_accelerator(
        mixed_precision=args.mixed_precision,
        gradient_accumulation_steps=args.gradient_accumulation_steps,
        cpu=args.use_cpu,
        log_with=args.report_to or None,
        project_dir=args.output_dir,
    )
    if accelerator.mixed_precision == "fp16" and accelerator.device.type == "cpu":
        logger.warning("fp16 needs a GPU, so this run is in float32. On a CPU, use bf16.")
    return accelerator


def train(
    accelerator: Accelerator,
    model: nn.Module,
    examples: Sequence[Any],
    collator: Callable[[list[Any]], dict[str, Any]],
    validate: Callable[[], dict[str, float]] | None,
    metric: str,
    args: LoopArguments,
    data_hash: str,
    renew: Callable[[int], Sequence[Any]] | None = None,
    size_of: Callable[[Any], int] | None = None,
) -> dict[str, Any]:
    """Train `model`, and leave it in evaluation mode with the weights that did best on validation.

    Args:
        validate: Scores `model` as it stands. Every process calls it, and must get the same scores. With `None`,
            the last weights are kept.
        metric: The key of the score to maximise.
        data_hash: Identifies the data, so that a checkpoint is not resumed on other data.
        renew: Gives each epoch after the first its own examples, as many as before.
        size_of: The cost of an example. The batches of a step then cost about the same, so no process waits long.

    Returns:
        The last `step`, the `seconds` spent, the `history` of validations and the `best` of them.
    """
    if not examples:
        raise InputError("There is nothing to train on.")
    step_size = args.per_device_train_batch_size * args.gradient_accumulation_steps * accelerator.num_processes
    steps_per_epoch = math.ceil(len(examples) / step_size)
    total_steps = args.max_steps or args.num_train_epochs * steps_per_epoch

    model.to(accelerator.device)
    weights = {name: weight for name, weight in model.named_parameters() if weight.requires_grad}
    wrapped, optimizer = accelerator.prepare(model, _optimizer(weights, args, accelerator.device))
    identity = {name: value for name, value in asdict(args).items() if name not in _FREE_SETTINGS}
    identity |= {"data": data_hash, "processes": accelerator.num_processes, "precision": accelerator.mixed_precision}
    state = RunState(identity, dict(weights), optimizer.optimizer, accelerator.scaler)
    state.average = clone_weights(state.weights) if args.ema_decay else {}
    checkpoint = Path(args.output_dir, CHECKPOINT_NAME)
    on_main_process(accelerator, lambda: remove_leftovers(checkpoint.parent))
    if checkpoint.exists():
        state.load(checkpoint, _defaults(args))
        logger.info("Resuming from step %d of %d.", state.progress["step"], total_steps)
    _check_agreement(accelerator, identity | {"checkpoint step": state.progress["step"]})
    progress, started = state.progress, time.monotonic() - state.progress["seconds"]
    accelerator.init_trackers("logs")

    @lru_cache(1)
    def epoch_plan(epoch: int) -> list[list[list[Any]]]:
        """This process's batches, for each step."""
        current = renew(epoch) if renew and epoch else examples
        # The last step is filled from the start, so that every process makes the same number of passes.
        order = np.random.default_rng([args.seed, epoch]).permutation(len(current))
        steps = [[current[index] for index in step] for step in np.resize(order, (steps_per_epoch, step_size))]
        batches = [_batches(step, args.per_device_train_batch_size, size_of) for step in steps]
        return [step[accelerator.process_index :: accelerator.num_processes] for step in batches]

    def optimize(step: int) -> float:
        warmup = args.warmup_ratio * total_steps
        for group in optimizer.param_groups:
            group["lr"] = group["peak_lr"] * min(
                (step + 1) / max(1, warmup), (total_steps - step) / (total_steps - warmup), 1
            )
        total = torch.zeros((), device=accelerator.device)
        for number, members in enumerate(epoch_plan(step // steps_per_epoch)[step % steps_per_epoch]):
            # Seeded by its place in the step, a batch gets the same noise whichever process it falls to.
            place = number * accelerator.num_processes + accelerator.process_index
            set_seed(int(np.random.SeedSequence([args.seed, step, place]).generate_state(1)[0]))
            batch = send_to_device(collator(members), accelerator.device)
            with accelerator.accumulate(wrapped):
                loss = wrapped(**batch).loss
                accelerator.backward(loss)
                if accelerator.sync_gradients:
                    accelerator.clip_grad_norm_(weights.values(), args.max_grad_norm)
                optimizer.step()
                optimizer.zero_grad()
            total += loss.detach() / args.gradient_accumulation_steps
        if args.ema_decay:
            decay = min(args.ema_decay, (step + 1) / (step + 10))
            for name, average in state.average.items():
                average.lerp_(weights[name].detach(), 1 - decay)
        return accelerator.reduce(total, "mean").item()

    def run_validation(step: int, score: Callable[[], dict[str, float]]) -> None:
        current = clone_weights(state.weights) if state.average else {}
        copy_weights(state.average, state.weights)
        model.eval()
        with accelerator.autocast(), torch.no_grad():
            scores = {"step": step, **score()}
        if math.isnan(scores[metric]):
            raise _diverged(step, f"{metric} nan")
        progress["history"].append(scores)
        if progress["best"] is None or scores[metric] >= progress["best"][metric]:
            progress["best"], state.best = scores, clone_weights(state.weights)
        copy_weights(current, state.weights)
        model.train()
        accelerator.log({f"validation/{name}": value for name, value in scores.items() if name != "step"}, step)
        if accelerator.is_main_process:
            logger.info("Validation: %s", ", ".join(f"{name} {value:.4g}" for name, value in scores.items()))

    model.train()
    steps = range(progress["step"] + 1, total_steps + 1)
    bar = tqdm(steps, "Training", total_steps, initial=progress["step"], disable=not accelerator.is_main_process)
    with _frozen_layers_in_half_precision(model, accelerator), bar:
        for step in bar:
            loss = optimize(step - 1)
            validation_is_due = step % (args.eval_steps or steps_per_epoch) == 0 or step == total_steps
            saving = validation_is_due or step % args.save_steps == 0
            if not math.isfinite(loss) or (saving and not all(weight.isfinite().all() for weight in weights.values())):
                raise _diverged(step, f"loss {loss}")
            bar.set_postfix(loss=f"{loss:.3f}", refresh=False)
            if step % args.logging_steps == 0:
                accelerator.log({"train/loss": loss, "train/learning_rate": optimizer.param_groups[0]["lr"]}, step)
            if validate and validation_is_due:
                run_validation(step, validate)
            progress.update(step=step, seconds=time.monotonic() - started)
            if saving:
                on_main_process(accelerator, lambda: state.save(checkpoint))

    copy_weights(state.best or state.average, state.weights)
    accelerator.unwrap_model(wrapped, keep_fp32_wrapper=False).eval()
    for tracker in accelerator.trackers:
        tracker.finish()
    return progress


def _defaults(args: LoopArguments) -> dict[str, Any]:
    plain = {item.name: item.default for item in fields(args) if item.default is not MISSING}
    return plain | {item.name: item.default_factory() for item in fields(args) if item.default_factory is not MISSING}


def _batches(examples: list[Any], size: int, size_of: Callable[[Any], int] | None) -> list[list[Any]]:
    batches = [examples[start : start + size] for start in range(0, len(examples), size)]
    if size_of is None or len(batches) == 1:
        return batches
    batches = [[] for _ in batches]
    for example in sorted(examples, key=size_of, reverse=True):
        with_room = (batch for batch in batches if len(batch) < size)
        min(with_room, key=lambda batch: sum(map(size_of, batch))).append(example)
    return batches


def _check_agreement(accelerator: Accelerator, run: dict[str, Any]) -> None:
    """Machines that see other files would otherwise train on, wrongly, or wait for each other for ever."""
    first, *others = gather_json(accelerator, run)
    if changed := sorted({key for other in others for key in first if other.get(key) != first[key]}):
        raise InputError(
            f"The processes differ in {', '.join(changed)}. Every machine needs the same settings and data, and "
            f"to resume, the same {CHECKPOINT_NAME}."
        )


def _diverged(step: int, sign: str) -> FloatingPointError:
    return FloatingPointError(
        f"Training diverged at step {step} ({sign}). Nothing was saved since the last checkpoint. "
        "Try a lower learning_rate, or mixed_precision no, in another output folder."
    )


def _optimizer(weights: dict[str, nn.Parameter], args: LoopArguments, device: torch.device) -> torch.optim.Optimizer:
    groups: dict[tuple[float, float], list[nn.Parameter]] = {}
    for name, weight in weights.items():
        rate = args.learning_rate if name.startswith("encoder.") else args.head_learning_rate or args.learning_rate
        groups.setdefault((rate, args.weight_decay if weight.ndim > 1 else 0.0), []).append(weight)
    return torch.optim.AdamW(
        [{"params": members, "peak_lr": rate, "weight_decay": decay} for (rate, decay), members in groups.items()],
        fused=device.type in ("cpu", "cuda"),
    )


@contextmanager
def _frozen_layers_in_half_precision(model: nn.Module, accelerator: Accelerator) -> Iterator[None]:
    """Autocast would convert every frozen matrix again at every step. The exact values come back afterwards."""
    dtype = {"bf16": torch.bfloat16, "fp16": torch.float16}.get(accelerator.mixed_precision)
    layers = [module for module in model.modules() if isinstance(module, nn.Linear) and accelerator.native_amp]
    exact = {weight: weight.data for layer in layers for weight in layer.parameters() if not weight.requires_grad}
    for weight in exact:
        weight.data = weight.data.to(dtype)
    try:
        yield
    finally:
        for weight, values in exact.items():
            weight.data = values
