"""Finding the files that a user names."""

import logging
import os
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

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
            if file.is_file() and not any(part.startswith(".") for part in file.relative_to(path).parts)
        ]
        readable = [file for file in visible if file.suffix.lower() in suffixes]
        if not readable:
            raise InputError(f"{path} holds no files that end in {', '.join(sorted(suffixes))}.")
        # A brat collection keeps its settings in .conf files.
        if warn and (others := [file for file in visible if file.suffix.lower() not in (*suffixes, ".conf")]):
            logger.warning("%s: passed over %d files of other kinds, such as %s.", path, len(others), others[0].name)
        yield from readable


def is_readme(file: Path) -> bool:
    return file.stem.lower() == "readme"
