"""The one error type that stands for a fault in what the user gave us."""


class InputError(ValueError):
    """A file, record or option cannot be used. The message names the place and the cause."""
