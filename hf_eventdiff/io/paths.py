"""Finding the files that a user names."""

import logging
import os
import sys
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import IO

from ..errors import InputError

logger = logging.getLogger(__name__)


Paths = Iterable[str | os.PathLike] | str | os.PathLike


def each_path(paths: Paths) -> list[str | os.PathLike]:
    return [paths] if isinstance(paths, str | os.PathLike) else list(paths)


def find_files(paths: Iterable[str | os.PathLike], suffixes: Collection[str], warn: bool = True) -> Iterator[Path]:
    """Each named file, and the files with one of `suffixes` below each named folder, in name order."""
    for path in map(Path, paths):
        if not path.exists():
            raise InputError(f"{path}: no such file or folder.")
        if not path.is_dir():
            yield path
            continue
        visible = [
            file
            for file in sorted(path.rglob("*"))
            if file.is_file() and not _is_hidden(file.relative_to(path)) and not is_same_file(file, sys.stdout)
        ]
        readable = [file for file in visible if has_suffix(file, suffixes)]
        if not readable:
            raise InputError(f"{path} holds no files that end in {', '.join(sorted(suffixes))}.")
        # A brat collection keeps its settings in .conf files, and a run of ours its results so far in a .partial one.
        others = [file for file in visible if not has_suffix(file, (*suffixes, ".conf", ".partial"))]
        if warn and others:
            logger.warning("%s: passed over %d files of other kinds, such as %s.", path, len(others), others[0].name)
        yield from readable


def has_suffix(file: Path, suffixes: Collection[str]) -> bool:
    return file.name.lower().endswith(tuple(suffixes))


def is_same_file(file: Path, stream: IO[str]) -> bool:
    """Whether the shell has redirected `stream` from or to a file."""
    try:
        return file.is_file() and os.path.samestat(os.fstat(stream.fileno()), file.stat())
    except (OSError, ValueError, AttributeError):  # A stream need not be a file of the system's.
        return False


def _is_hidden(file: Path) -> bool:
    # Office marks an open file with one named ~$, and macOS adds a folder to its zip archives.
    return any(part.startswith((".", "~$", "__MACOSX")) for part in file.parts)


def is_readme(file: Path) -> bool:
    return file.stem.lower() == "readme"
