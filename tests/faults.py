"""Real faults for the tests: processes that die, and writes that the system refuses."""

import multiprocessing
import os
import pkgutil
import resource
import signal
from contextlib import contextmanager
from itertools import count

# Forked from one server that has imported torch, a process starts at once.
_processes = multiprocessing.get_context("forkserver")
_processes.set_forkserver_preload(
    ["hf_eventdiff.api", "hf_eventdiff.bulk.resumable", "peft", "transformers.models.roberta.modeling_roberta"]
)


def killed(work, argument, at, call=1, past_bytes=None):
    """Run `work(argument)` in a process that must die, with no chance to clean up.

    It gets SIGKILL just before the `call`-th call of the function `at`, given as `module:name`. With `past_bytes`,
    it instead dies from then on in the middle of the first write that takes a file past that size.
    """
    process = _processes.Process(target=_doomed, args=(work, argument, at, call, past_bytes))
    process.start()
    process.join()
    assert process.exitcode == -(signal.SIGXFSZ if past_bytes else signal.SIGKILL)


def _doomed(work, argument, at, call, past_bytes):
    module, _, path = at.partition(":")
    inside, _, name = path.rpartition(".")
    owner = pkgutil.resolve_name(f"{module}:{inside}")
    original, calls = getattr(owner, name), count(1)

    def counted(*args, **kwargs):
        if next(calls) == call:
            if not past_bytes:
                os.kill(os.getpid(), signal.SIGKILL)
            signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
            resource.setrlimit(resource.RLIMIT_FSIZE, (past_bytes, past_bytes))
        return original(*args, **kwargs)

    setattr(owner, name, counted)
    for stream in (1, 2):  # The size limit must not hit the files that pytest captures them in.
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
    work(argument)


@contextmanager
def full_disk(room):
    """A write that takes a file past `room` bytes stops there and fails, as on a full disk."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
