"""The one error type that stands for a fault in what the user gave us, and the checks that every floor makes."""


class InputError(ValueError):
    """A file, record or option cannot be used. The message names the place and the cause."""


def check_choice(name: str, value: object, *choices: object) -> None:
    if value not in choices:
        raise InputError(f"{name} must be one of {choices}, got {value!r}.")


def check_format_version(what: object, version: int, newest: int) -> None:
    if version > newest:
        raise InputError(
            f"{what} has format version {version}, and the newest known is {newest}. Upgrade hf_eventdiff."
        )
