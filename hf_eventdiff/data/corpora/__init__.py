"""`datasets` builders for the public corpora."""

import os

from datasets import DatasetDict

from ...errors import InputError
from .base import CorpusBuilder
from .causal_timebank import CausalTimeBank
from .event_story_line import EventStoryLine
from .meci import MECI

__all__ = ["CORPORA", "MECI", "CausalTimeBank", "EventStoryLine", "load_corpus"]

CORPORA: dict[str, tuple[type[CorpusBuilder], str | None]] = {
    "esl": (EventStoryLine, None),
    "ctb": (CausalTimeBank, None),
    **{f"meci-{language}": (MECI, language) for language in MECI.subsets},
}


def load_corpus(
    name: str, protocol: str | None = None, fold: int = 0, data_dir: str | os.PathLike | None = None
) -> DatasetDict:
    """Load a corpus by its name in `CORPORA`. `CorpusBuilder` describes the other arguments.

    Example:
        >>> load_corpus("meci-en")["test"].num_rows
        87
    """
    if name not in CORPORA:
        raise InputError(f"There is no corpus {name!r}. Choose from {list(CORPORA)}.")
    builder_class, subset = CORPORA[name]
    builder = builder_class(subset, protocol, fold, data_dir)
    builder.download_and_prepare()
    return builder.as_dataset()
