"""Running the causality pipeline over a stream of documents, some of which may be bad."""

import json
import logging
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from typing import TypedDict

import torch
from accelerate import Accelerator

from ..data.documents import Document
from ..errors import InputError
from ..pipelines import EventCausalityPipeline
from ..processes import broadcast_json, gather_json

logger = logging.getLogger(__name__)

# Processes wait for each other after every round, and several batches even out their lengths.
BATCHES_PER_PROCESS = 4


class Item(TypedDict, total=False):
    """A `document` from a `place` in the input, before or after the model, or the `fault` that rules it out."""

    place: str
    document: Document
    fault: str


def as_items(entries: Iterable[tuple[str, Document | InputError]]) -> Iterator[Item]:
    """The results of `scan_documents`, as plain JSON."""
    for place, entry in entries:
        if isinstance(entry, InputError):
            yield {"fault": str(entry)}
        else:
            # Parquet can hold dates and decimals.
            yield {"place": place, "document": json.loads(json.dumps(entry, default=str))}


class Extractor:
    """Shares batches between processes. Only the main one reads and writes; the others call `serve`.

    Attributes:
        num_documents: The results so far.
        num_faults: The inputs that were reported and left out so far.
    """

    def __init__(self, pipe: EventCausalityPipeline, accelerator: Accelerator, batch_size: int) -> None:
        self.pipe, self.accelerator, self.batch_size = pipe, accelerator, batch_size
        self.num_documents = self.num_faults = 0
        if accelerator.num_processes > 1:
            # Among several processes, a pipeline stays on the device that its model was loaded on.
            pipe.device = pipe.model.to(accelerator.device).device

    def serve(self) -> None:
        while items := broadcast_json(self.accelerator):
            self._round(items)

    @contextmanager
    def leading(self) -> Iterator[None]:
        """Let the other processes go at the end. After an unforeseen error, the launcher stops them instead."""
        try:
            yield
        except (InputError, OSError):
            broadcast_json(self.accelerator, [])
            raise
        broadcast_json(self.accelerator, [])

    def rounds(self, items: Iterator[Item]) -> Iterator[tuple[list[Item], list[Document], list[str]]]:
        """Some of `items` at a time, with their results in order, and their faults, which are also reported."""
        processes = self.accelerator.num_processes
        size = self.batch_size * (processes * BATCHES_PER_PROCESS if processes > 1 else 1)
        while some := list(islice(items, size)):
            outcomes = self._round(broadcast_json(self.accelerator, some))
            results = [outcome["document"] for outcome in outcomes if "document" in outcome]
            faults = [outcome["fault"] for outcome in outcomes if "fault" in outcome]
            self.report(len(results), faults)
            yield some, results, faults

    def report(self, num_documents: int, faults: list[str]) -> None:
        self.num_documents += num_documents
        self.num_faults += len(faults)
        for fault in faults:
            logger.error("skipped: %s", fault)

    def _round(self, items: list[Item]) -> list[Item]:
        # The batches are those that one process would make, so even the rounding is the same.
        batches = [items[start : start + self.batch_size] for start in range(0, len(items), self.batch_size)]
        rank, processes = self.accelerator.process_index, self.accelerator.num_processes
        shares = gather_json(self.accelerator, [self._batch(batch) for batch in batches[rank::processes]])
        return [item for number in range(len(batches)) for item in shares[number % processes][number // processes]]

    def _batch(self, items: list[Item]) -> list[Item]:
        try:
            with self.accelerator.autocast():
                results = iter(self.pipe([item["document"] for item in items if "document" in item]))
            return [item if "fault" in item else {"document": next(results)} for item in items]
        except InputError as error:
            cause = re.sub(r"^input \d+( \(id .*?\))?: ", "", str(error))
        except (MemoryError, RuntimeError) as error:
            if not _is_out_of_memory(error):
                raise
            cause = "the document does not fit in memory. Split it."
        if len(items) > 1:
            return [outcome for item in items for outcome in self._batch([item])]
        place, name = items[0]["place"], items[0]["document"]["id"]
        return [{"fault": f"{place}: {cause}" if name == place else f"{place} (id {name!r}): {cause}"}]


def _is_out_of_memory(error: Exception) -> bool:
    # On a CPU, torch raises a plain RuntimeError.
    return isinstance(error, MemoryError | torch.OutOfMemoryError) or "DefaultCPUAllocator" in str(error)
