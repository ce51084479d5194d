"""Joining the processes that a launcher started, and passing values between them.

Values travel as JSON, because torch's own object collectives unpickle whatever arrives.
"""

import atexit
import json
import os
from collections.abc import Callable
from datetime import timedelta
from typing import Any

import numpy as np
import torch
from accelerate import Accelerator, InitProcessGroupKwargs
from accelerate.state import AcceleratorState
from accelerate.utils import broadcast

from .errors import InputError

# The others wait while the main process scores test data or finds its place in a large input.
PATIENCE = timedelta(hours=6)


def start_accelerator(cpu: bool = False, **options: Any) -> Accelerator:
    """An `Accelerator` that spans every launched process. `options` are its own arguments."""
    launched, joined = int(os.environ.get("WORLD_SIZE", 1)), _is_joined()
    # Accelerate keeps its first precision and device for the whole process, and a notebook may train many models.
    AcceleratorState._reset_state(reset_partial_state=not joined)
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
