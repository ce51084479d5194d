"""A JSON Lines output that a killed run can go on with.

Results are appended to `NAME.partial`, which becomes `NAME` at the end. After each round, a hidden journal gains a
line with checksums of what was read and written. A later run keeps the rounds that the journal vouches for and cuts
off the rest, so it does not matter where a run stopped, or which of its writes reached the disk.
"""

import hashlib
import json
import logging
import os
import shutil
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, suppress
from itertools import islice
from pathlib import Path
from typing import Any

from transformers.utils import cached_file

from ..errors import InputError
from ..io.json_records import json_line
from ..io.writing import refuse_to_overwrite
from ..version import __version__
from .extraction import Extractor, Item

logger = logging.getLogger(__name__)


class OtherRunError(InputError):
    """The unfinished output is not this run's."""


class ResumableOutput:
    """
    Args:
        path: The finished file.
        identity: All but the documents that the results depend on.
        overwrite: Replace the finished file, and an unfinished one that cannot be resumed.
    """

    def __init__(self, path: str | os.PathLike, identity: dict[str, Any], overwrite: bool) -> None:
        self.path = Path(path).resolve()  # A symbolic link is written through, not replaced.
        self.identity, self.overwrite = identity, overwrite
        self.partial = self.path.with_name(f"{self.path.name}.partial")
        self.journal = self.path.with_name(f".{self.path.name}.journal")

    def fill(
        self,
        extractor: Extractor,
        read: Callable[[], Iterator[Item]],
        rereadable: bool,
        on_progress: Callable[[], object],
    ) -> None:
        """Write the results for the items of `read()`, which is called again only if it is `rereadable`.

        If every item is a fault, nothing is written. The caller must be the path's `sole_writer`.
        """
        self.path.parent.mkdir(parents=True, exist_ok=True)
        try:
            items = self._resume_or_start(extractor, read, rereadable)
            for some, results, faults in extractor.rounds(items):
                self._append(some, "".join(map(json_line, results)).encode(), faults)
                on_progress()
            if extractor.num_documents or not extractor.num_faults:
                self._finish()
            self.partial.unlink(missing_ok=True)
            self.journal.unlink()
        except OSError as error:
            raise OSError(
                f"Could not write {self.partial}: {error.strerror or error}. The results so far are kept, and the "
                "same command goes on from them."
            ) from error

    def _resume_or_start(
        self, extractor: Extractor, read: Callable[[], Iterator[Item]], rereadable: bool
    ) -> Iterator[Item]:
        """The items that are still to do."""
        # A pipe's documents are gone once they have been compared, so there would be no starting again.
        if self.partial.exists() and self.partial.stat().st_size and (rereadable or not self.overwrite):
            try:
                return self._resume(extractor, read())
            except OtherRunError as error:
                if not self.overwrite:
                    raise InputError(f"{error} Choose another name, or pass --overwrite to start again.") from None
                logger.warning("%s Starting again.", error)
                extractor.num_documents = extractor.num_faults = 0
        self.partial.write_bytes(b"")
        if self.path.exists():
            shutil.copymode(self.path, self.partial)
        self.journal.write_text(json.dumps(self.identity) + "\n", newline="")
        return read()

    def _resume(self, extractor: Extractor, items: Iterator[Item]) -> Iterator[Item]:
        with self.partial.open("rb") as results, closing(self._entries()) as entries:
            if (header := next(entries, None)) is None:
                raise OtherRunError(f"{self.partial} exists, but has no journal ({self.journal.name}) to resume from.")
            (journal_size, identity), size = header, 0
            names = sorted({*identity, *self.identity})
            if changed := [name for name in names if identity.get(name) != self.identity.get(name)]:
                raise OtherRunError(f"{self.partial} is from an unfinished run that differs in {', '.join(changed)}.")
            for end, entry in entries:
                if _checksum(results.read(entry["bytes"])) != entry["written"]:
                    break
                if _checksum(json.dumps(list(islice(items, entry["items"]))).encode()) != entry["read"]:
                    raise OtherRunError(f"{self.partial} is from an unfinished run, and its inputs have changed.")
                extractor.report(entry["items"] - len(entry["faults"]), entry["faults"])
                journal_size, size = end, results.tell()
        os.truncate(self.journal, journal_size)
        os.truncate(self.partial, size)
        logger.info("Resuming after %d documents.", extractor.num_documents)
        return items

    def _entries(self) -> Generator[tuple[int, dict[str, Any]], None, None]:
        """The journal's whole lines, each with the offset of its end."""
        with suppress(FileNotFoundError, ValueError), self.journal.open("rb") as file:
            while (line := file.readline()).endswith(b"\n"):
                yield file.tell(), json.loads(line)

    def _append(self, items: list[Item], lines: bytes, faults: list[str]) -> None:
        entry = {
            "items": len(items),
            "read": _checksum(json.dumps(items).encode()),
            "bytes": len(lines),
            "written": _checksum(lines),
            "faults": faults,
        }
        for path, content in ((self.partial, lines), (self.journal, json.dumps(entry).encode() + b"\n")):
            # Not "ab": a file that was deleted meanwhile must not come back with only its later half.
            with path.open("rb+") as file:
                file.seek(0, os.SEEK_END)
                file.write(content)

    def _finish(self) -> None:
        with self.partial.open("rb+") as file:
            os.fsync(file.fileno())
        refuse_to_overwrite(self.path, self.overwrite)  # Hours may have passed since the first check.
        self.partial.replace(self.path)


def run_identity(model: str, precision: str) -> dict[str, str]:
    """The model counts by content, because a folder may be trained again or moved, and a Hub id may gain a commit."""
    folder, digest = Path(cached_file(model, "config.json", local_files_only=True)).parent, hashlib.sha256()
    for pattern in ("adapter.safetensors", "config.json", "model*.safetensors", "tokenizer*.json"):
        for path in sorted(folder.glob(pattern)):
            with path.open("rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
    return {"model": digest.hexdigest(), "precision": precision, "version": __version__}


def _checksum(content: bytes) -> str:
    return hashlib.blake2b(content, digest_size=12).hexdigest()
