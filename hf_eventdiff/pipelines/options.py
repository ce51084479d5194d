"""Checks on the pipelines' call options."""

from collections.abc import Callable, Mapping
from numbers import Real
from typing import Any

from ..data.documents import is_integer
from ..errors import InputError

# `transformers.pipeline` uses these to load the model, and then passes them on as if they were call options.
LOADING_OPTIONS = ("local_files_only",)

# A check returns what it expected if the value is wrong, else None.
Check = Callable[[Any], str | None]


def check_options(options: Mapping[str, Any], checks: Mapping[str, Check]) -> None:
    for name, value in options.items():
        if name not in checks:
            raise InputError(f"Unknown option {name!r}. The options are {sorted(checks)}.")
        if expected := checks[name](value):
            raise InputError(f"{name} must be {expected}, got {value!r}.")


def probability(value: Any) -> str | None:
    return None if isinstance(value, Real) and 0 <= float(value) <= 1 else "a number from 0 to 1"


def boolean(value: Any) -> str | None:
    return None if isinstance(value, bool) else "True or False"


def string(value: Any) -> str | None:
    return None if isinstance(value, str) else "a string"


def integer_from(lowest: int, or_none: bool = False) -> Check:
    expected = f"an integer of at least {lowest}" + (", or None" if or_none else "")
    return lambda value: None if (or_none and value is None) or (is_integer(value) and value >= lowest) else expected
