"""Writes that are all or nothing."""

import json
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from filelock import FileLock, Timeout

from ..errors import InputError


def refuse_to_overwrite(path: str | os.PathLike, overwrite: bool) -> None:
    if Path(path).is_dir() and Path(path).suffix.lower() != ".brat":  # The one output that is a folder.
        raise InputError(f"{path} is a folder. Give the name of a file.")
    if Path(path).exists() and not overwrite:
        raise InputError(f"{path} already exists. Choose another name, or pass --overwrite.")


@contextmanager
def sole_writer(path: str | os.PathLike) -> Iterator[None]:
    """Refuse to start if another process is in such a block for the same file or folder."""
    path = Path(path).resolve()
    # Beside it, since the output itself is replaced. If only the folder is the user's, then within.
    home = path if path.is_dir() and not os.access(path.parent, os.W_OK) else path.parent
    created = [folder for folder in (home, *home.parents) if not folder.exists()]
    home.mkdir(parents=True, exist_ok=True)
    lock = FileLock(home / f".{path.name}.lock")
    try:
        lock.acquire(timeout=0)
    except Timeout:
        raise InputError(f"Another run is writing {path}. Wait for it, or choose another name.") from None
    try:
        yield
    finally:
        # First, or it could be the file that the next run has just locked. Windows removes it on release.
        with suppress(OSError):
            Path(lock.lock_file).unlink()
        lock.release()
        with suppress(OSError):
            for folder in created:
                folder.rmdir()


@contextmanager
def atomic_path(path: str | os.PathLike) -> Iterator[Path]:
    """Yield a temporary path that replaces `path` once the block has ended without an error."""
    path = Path(path).resolve()  # A symbolic link is written through, not replaced.
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{path.name}.{os.getpid()}.tmp")
    try:
        yield temporary
        with temporary.open("rb+") as written:
            os.fsync(written.fileno())
        if path.exists():
            shutil.copymode(path, temporary)
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


@contextmanager
def atomic_folder(path: str | os.PathLike) -> Iterator[Path]:
    """Yield an empty folder that replaces `path` once the block has ended without an error."""
    path = Path(path).resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=f".{path.name}.", suffix=".tmp", dir=path.parent) as scratch:
        new, old = Path(scratch, "new"), Path(scratch, "old")
        new.mkdir()
        yield new
        if path.is_dir():
            shutil.copymode(path, new)
        # No portable call swaps two folders, so the old one steps aside, and comes back if the new one fails to.
        try:
            if path.exists():
                path.rename(old)
            new.rename(path)
        finally:
            if old.exists() and not path.exists():
                old.rename(path)


def write_text(path: str | os.PathLike, pieces: str | Iterable[str]) -> None:
    with atomic_path(path) as temporary, temporary.open("w", encoding="utf-8", newline="") as file:
        file.writelines([pieces] if isinstance(pieces, str) else pieces)


def write_json(path: str | os.PathLike, value: Any) -> None:
    write_text(path, json.dumps(value, indent=2) + "\n")
