"""Dataset cards: of a corpus, and of an exported folder."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from huggingface_hub import DatasetCardData

from ..data.corpora import ALL_CORPORA, CORPORA
from .templating import read_template, render_card

# By the part of a corpus's name before the hyphen.
LICENCES = {"esl": "cc-by-3.0"}


@dataclass
class ExportedConfig:
    """One config of an exported dataset.

    Attributes:
        kind: `"documents"` or `"graphs"`.
        protocol: The protocol and fold of a corpus. Users' files have none.
        data_files: Each `split` with the `path` of its Parquet file, as a card's header lists them.
        counts: The number of records, events and links of each split.
    """

    name: str
    kind: str
    protocol: str | None = None
    data_files: list[dict[str, str]] = field(default_factory=list)
    counts: dict[str, tuple[int, int, int]] = field(default_factory=dict)


def corpus_families() -> dict[str, list[str]]:
    """The names of each corpus's languages or scenarios, such as `"meci": ["meci-en", ...]`."""
    families: dict[str, list[str]] = {}
    for name in ALL_CORPORA:
        families.setdefault(name.partition("-")[0], []).append(name)
    return families


def dataset_card(corpora: Sequence[str], configs: Sequence[ExportedConfig] = (), with_text: bool = False) -> str:
    """The card of some corpora, or of the user's files if there are none.

    Args:
        configs: The files beside the card.
        with_text: Whether those hold the incident corpus's fetched text.
    """
    builders = {name.partition("-")[0]: ALL_CORPORA[name][0] for name in corpora}
    kinds = {config.kind for config in configs} | {"documents" if name in CORPORA else "graphs" for name in corpora}
    languages = dict.fromkeys(CORPORA[name][1] or "en" for name in corpora if name in CORPORA)
    licence_of = LICENCES | {"incidents": "other" if with_text else "apache-2.0"}
    licences = sorted({licence_of.get(family, "unknown") for family in builders})
    data_files = [{"config_name": config.name, "data_files": config.data_files} for config in configs]
    tasks = {"documents": "event-causality", "graphs": "event-schema"}
    metadata = DatasetCardData(
        language=[str(language) for language in languages] or None,
        license=licences or None,
        tags=["hf_eventdiff", *(tasks[kind] for kind in sorted(kinds))],
        configs=data_files or None,
    )
    names = [config.name for config in configs] or corpora
    return render_card(
        read_template("dataset"),
        metadata,
        names=names,
        builders=builders,
        kinds=kinds,
        configs=configs,
        with_text=with_text,
    )
