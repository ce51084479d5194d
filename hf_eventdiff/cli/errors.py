"""How commands report progress and failure."""

import logging
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from safetensors import SafetensorError
from tqdm.contrib.logging import logging_redirect_tqdm

from ..errors import InputError


@contextmanager
def plain_errors() -> Iterator[None]:
    """Send the package's log to standard error, and end with one message instead of a traceback."""
    logger = logging.getLogger("hf_eventdiff")
    level, handler = logger.level, logging.StreamHandler()
    logger.addHandler(handler)
    # Under a launcher, the other processes would only repeat the first.
    logger.setLevel(logging.INFO if os.environ.get("RANK", "0") == "0" else logging.ERROR)
    try:
        with logging_redirect_tqdm([logger]):
            yield
    except BrokenPipeError:
        # The reader has gone, as with `| head`. Python would complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        raise SystemExit(141) from None
    except (InputError, OSError, FloatingPointError) as error:
        print(f"error: {error}", file=sys.stderr)
        raise SystemExit(1) from None
    except MemoryError:
        print("error: Out of memory. Split the input, or lower the batch size.", file=sys.stderr)
        raise SystemExit(1) from None
    except SafetensorError as error:
        # How safetensors reports a full disk.
        print(f"error: The weights could not be read or written. {error}", file=sys.stderr)
        raise SystemExit(1) from None
    except Exception as error:
        # And how tokenizers does: with a bare Exception.
        if type(error) is not Exception or "(os error " not in str(error):
            raise
        print(f"error: The tokenizer could not be read or written. {error}", file=sys.stderr)
        raise SystemExit(1) from None
    except KeyboardInterrupt:
        raise SystemExit(130) from None
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)
