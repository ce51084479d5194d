"""Joining the processes that a launcher started, and passing values between them.

Values travel as JSON, because torch's own object collectives unpickle whatever arrives.
"""

import atexit
import json
import os
import random
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any

import numpy as np
import torch
from accelerate import Accelerator, InitProcessGroupKwargs
from accelerate.state import AcceleratorState, GradientState, PartialState
from accelerate.utils import broadcast

from .errors import InputError

# The others wait while the main process scores test data or finds its place in a large input.
PATIENCE = timedelta(hours=6)


def start_accelerator(cpu: bool = False, **options: Any) -> Accelerator:
    """An `Accelerator` that spans every launched process. `options` are its own arguments."""
    launched, joined = int(os.environ.get("WORLD_SIZE", 1)), _is_joined()
    # Accelerate keeps its first precision and device for the whole process, and a notebook may train many models.
    AcceleratorState._reset_state(reset_partial_state=not joined)
    GradientState._reset_state()
    # Unless it is told to use the CPU, Accelerate lets each process of a machine without GPUs run alone.
    cpu = cpu or (launched > 1 and not torch.accelerator.is_available())
    accelerator = Accelerator(cpu=cpu, kwargs_handlers=[InitProcessGroupKwargs(timeout=PATIENCE)], **options)
    if accelerator.num_processes < launched:
        raise InputError(
            f"{launched} processes were launched, but they cannot work together on {accelerator.device.type}. "
            "Launch one, or use the CPU."
        )
    if _is_joined() and not joined:
        atexit.register(accelerator.state.destroy_process_group)
    return accelerator


@contextmanager
def keeping_global_state() -> Iterator[None]:
    """Put the random generators of Python, NumPy and torch back afterwards, and what all `Accelerator`s share."""
    python_state, numpy_state, joined = random.getstate(), np.random.get_state(), _is_joined()
    shared = {kind: dict(kind._shared_state) for kind in (PartialState, AcceleratorState, GradientState)}
    try:
        with torch.random.fork_rng(range(torch.accelerator.device_count())):
            yield
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)
        if _is_joined() and not joined and not shared[PartialState]:
            del shared[PartialState]  # The processes stay joined, and only this state knows of it.
        for kind, state in shared.items():
            kind._shared_state.clear()
            kind._shared_state.update(state)


def broadcast_json(accelerator: Accelerator, value: Any = None) -> Any:
    """The main process's `value`, on every process."""
    if accelerator.num_processes == 1:
        return value
    data = _encode(value, accelerator.device)
    size = broadcast(torch.tensor([len(data)], device=accelerator.device))
    return _decode(broadcast(data if accelerator.is_main_process else data.new_empty(int(size))))


def gather_json(accelerator: Accelerator, value: Any) -> list[Any]:
    """Every process's `value`, in the order of their ranks."""
    if accelerator.num_processes == 1:
        return [value]
    padded = accelerator.pad_across_processes(_encode(value, accelerator.device), pad_index=ord(" "))
    return [_decode(data) for data in accelerator.gather(padded).chunk(accelerator.num_processes)]


def on_main_process(accelerator: Accelerator, work: Callable[[], None]) -> None:
    """Call `work` once. Its `InputError` or `OSError` is raised everywhere, so that no process is left waiting."""
    try:
        if accelerator.is_main_process:
            work()
    except (InputError, OSError) as error:
        broadcast_json(accelerator, {"message": str(error), "bad_input": isinstance(error, InputError)})
        raise
    if failure := broadcast_json(accelerator):
        raise (InputError if failure["bad_input"] else OSError)(failure["message"])


def _is_joined() -> bool:
    return torch.distributed.is_available() and torch.distributed.is_initialized()


def _encode(value: Any, device: torch.device) -> torch.Tensor:
    return torch.tensor(np.frombuffer(json.dumps(value).encode(), np.uint8), device=device)


def _decode(data: torch.Tensor) -> Any:
    return json.loads(data.cpu().numpy().tobytes())
