"""The check before a repository is written to a folder."""

from collections.abc import Sequence
from pathlib import Path
from re import fullmatch

from ..errors import InputError


def refuse_to_replace(folder: Path, overwrite: bool, own_files: Sequence[str]) -> None:
    """A folder is replaced whole, so even `overwrite` allows only one whose files match the regexes `own_files`."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. Give the name of a folder.")
    for file in folder.rglob("*"):
        name = file.relative_to(folder).as_posix()
        if not file.is_dir() and not any(fullmatch(pattern, name) for pattern in own_files):
            raise InputError(f"{folder} holds {name}, which this command does not write. Choose another folder.")
    if not overwrite and any(folder.glob("*")):
        raise InputError(f"{folder} already exists. Choose another name, or pass --overwrite.")
