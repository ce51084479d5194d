"""Going on after a bad file in a folder, for a caller that will say what was skipped."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

logger = logging.getLogger(__name__)

_skipped: ContextVar[list[str] | None] = ContextVar("skipped", default=None)


@contextmanager
def skipping_bad_files() -> Iterator[list[str]]:
    """Within the block, the readers log a bad file of a folder, add its message to the list, and read the others."""
    messages: list[str] = []
    token = _skipped.set(messages)
    try:
        yield messages
    finally:
        _skipped.reset(token)


def may_skip() -> bool:
    return _skipped.get() is not None


def skip(error: Exception) -> None:
    messages = _skipped.get()
    if messages is None:
        raise error
    logger.error("skipped: %s", error)
    messages.append(str(error))
