"""YAML files, whose aliases can make a few lines stand for gigabytes."""

import os
from typing import Any

import yaml

from ..errors import InputError
from .limits import CHARACTERS, NESTING
from .text import read_text


def read_yaml(path: str | os.PathLike, strings_only: bool = False) -> Any:
    """The content of a YAML or JSON file. With `strings_only`, `No` and `1` stay strings."""
    text = read_text(path)
    CHARACTERS.check(len(text), path)
    try:
        _check_expansion(text, str(path))
        return yaml.load(text, yaml.BaseLoader if strings_only else yaml.SafeLoader)
    except InputError:
        raise
    except RecursionError:
        raise InputError(f"{path}: the YAML is nested too deeply.") from None
    # PyYAML lets Python's own errors through for a bad date, escape or tag.
    except (yaml.YAMLError, ValueError, OverflowError, LookupError, AttributeError) as error:
        raise InputError(f"{path}: not valid YAML or JSON: {error}") from None


def _check_expansion(text: str, place: str) -> None:
    """Measure the content as if each alias were written out, without building it."""
    anchors: dict[str | None, tuple[int, int]] = {}
    # The anchor, size and height of each list or mapping that is still open.
    parents: list[tuple[str | None, int, int]] = [(None, 0, 0)]
    for event in yaml.parse(text, yaml.BaseLoader):
        where = f"{place}, line {event.start_mark.line + 1}" if event.start_mark else place
        if isinstance(event, yaml.CollectionStartEvent):
            NESTING.check(len(parents), where, at_least=True)
            parents.append((event.anchor, 1, 1))
            continue
        if isinstance(event, yaml.CollectionEndEvent):
            anchor, size, height = parents.pop()
        elif isinstance(event, yaml.ScalarEvent):
            anchor, size, height = event.anchor, max(1, len(event.value)), 0
        elif isinstance(event, yaml.AliasEvent):
            if event.anchor not in anchors:
                raise InputError(f"{where}: the alias *{event.anchor} names no complete value above it.")
            anchor, (size, height) = None, anchors[event.anchor]
        else:
            continue
        anchors[anchor] = (size, height)
        name, total, highest = parents.pop()
        NESTING.check(len(parents) + height, where, at_least=True)
        CHARACTERS.check(total + size, where, "characters once aliases are written out", at_least=True)
        parents.append((name, total + size, max(highest, height + 1)))
