"""`datasets` builders for the public corpora."""

import os

from datasets import DatasetDict

from ...errors import InputError
from .base import CorpusBuilder
from .causal_timebank import CausalTimeBank
from .event_graphs import LDCScenarios, WikiIED
from .event_story_line import EventStoryLine
from .incidents import Incidents
from .meci import MECI

CORPORA: dict[str, tuple[type[CorpusBuilder], str | None]] = {
    "esl": (EventStoryLine, None),
    "ctb": (CausalTimeBank, None),
    **{f"meci-{language}": (MECI, language) for language in MECI.subsets},
    "incidents": (Incidents, None),
}
GRAPH_CORPORA: dict[str, tuple[type[CorpusBuilder], str | None]] = {
    **{f"ied-{scenario}": (WikiIED, scenario) for scenario in WikiIED.subsets},
    **{f"ldc-{scenario}": (LDCScenarios, scenario) for scenario in LDCScenarios.subsets},
}
ALL_CORPORA = CORPORA | GRAPH_CORPORA


def load_corpus(
    name: str, protocol: str | None = None, fold: int = 0, data_dir: str | os.PathLike | None = None
) -> DatasetDict:
    """Load a corpus by its name in `CORPORA` or `GRAPH_CORPORA`. `CorpusBuilder` describes the other arguments.

    Example:
        >>> load_corpus("meci-en")["test"].num_rows
        87
    """
    if name not in ALL_CORPORA:
        raise InputError(f"There is no corpus {name!r}. Choose from {list(ALL_CORPORA)}.")
    builder_class, subset = ALL_CORPORA[name]
    builder = builder_class(subset, protocol, fold, data_dir)
    builder.download_and_prepare()
    return builder.as_dataset()
