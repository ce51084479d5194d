"""The event graphs of Li et al. 2021: three kinds of IED attack, and four LDC scenarios."""

import tarfile
import zlib
from collections.abc import Iterable
from io import BytesIO
from pathlib import Path, PurePosixPath
from typing import Any

import datasets

from ...errors import InputError
from ...io.json_records import parse_json_records, read_json_records
from ...io.text import open_text
from ..formats.kairos import kairos_graphs
from .base import SPLIT_FOLDERS, RepositoryCorpus, refuse_outside_members

GRAPH_FEATURES = datasets.Features(
    {
        "id": datasets.Value("string"),
        "events": datasets.List({"type": datasets.Value("string")}),
        "edges": datasets.List(datasets.List(datasets.Value("int32"))),
    }
)
IED_ARCHIVE = "data/Wiki_IED_split.tgz"
IED_FILES = {"general": "wiki_ied_bombings", "car": "wiki_mass_car_bombings", "suicide": "suicide_ied"}
LDC_FOLDER = "data/LDC_schema_corpus_ce_split"
PAPER_MAX_EVENTS = 48


class _TemporalGraphSchema(RepositoryCorpus):
    repository = "limanling/temporal-graph-schema"
    commit = "f56809ffbdd84c560f8e6312080f7426cb1bf754"
    credit = "Li et al. 2021"
    terms = "None stated"
    features = GRAPH_FEATURES

    def _graphs(self, records: Iterable[tuple[str, Any]]) -> list[dict[str, Any]]:
        graphs = [graph for place, record in records for graph in kairos_graphs(record, place)]
        if self.config.protocol == "paper":
            graphs = [skeleton for graph in graphs if (skeleton := paper_skeleton(graph))]
        return [{**graph, "events": [{"type": event["type"]} for event in graph["events"]]} for graph in graphs]


class WikiIED(_TemporalGraphSchema):
    """`paper` has the small skeletons that DEGM was scored on. `full` has the graphs as they are."""

    protocols = {"paper": 1, "full": 1}
    subsets = tuple(IED_FILES)

    def _source_files(self, folder: Path, subset: str | None) -> list[Path]:
        return list(folder.glob(IED_ARCHIVE))

    def _read_splits(self, folder: Path) -> dict[str, list[dict[str, Any]]]:
        path = folder / IED_ARCHIVE
        wanted = {f"{IED_FILES[self.config.subset]}_{name}.json": split for split, name in SPLIT_FOLDERS.items()}
        splits: dict[str, list[dict[str, Any]]] = {split: [] for split in SPLIT_FOLDERS}
        try:
            with tarfile.open(path) as archive:
                for member in archive:
                    refuse_outside_members([member.name, member.linkname], str(path))
                    split, place = wanted.get(PurePosixPath(member.name).name), f"{path}/{member.name}"
                    if split and (content := archive.extractfile(member)):
                        lines = open_text(BytesIO(content.read()), place)
                        splits[split] = self._graphs(parse_json_records(lines, place))
        except (tarfile.TarError, EOFError, zlib.error) as error:
            raise InputError(f"{path} is not a complete tar archive.") from error
        return splits


class LDCScenarios(_TemporalGraphSchema):
    """The graphs as they are: a few are empty, and some share a name."""

    protocols = {"full": 1}
    subsets = ("012", "062", "067", "092")

    def _source_files(self, folder: Path, subset: str | None) -> list[Path]:
        return list(folder.glob(f"{LDC_FOLDER}/*/{subset}.*.json"))

    def _read_splits(self, folder: Path) -> dict[str, list[dict[str, Any]]]:
        return {
            split: self._graphs(read_json_records(folder / LDC_FOLDER / name / f"{self.config.subset}.{name}.json"))
            for split, name in SPLIT_FOLDERS.items()
        }


def paper_skeleton(graph: dict[str, Any]) -> dict[str, Any] | None:
    """The preprocessing of Jin et al. 2022, or None for a graph that it drops. docs/data.md has the steps."""
    types = [event["type"] for event in graph["events"]]
    entities = [set(event["entities"]) for event in graph["events"]]
    listed = [(a, b) for a, b in graph["edges"] for _ in entities[a] & entities[b]]
    successors: dict[int, list[int]] = {}
    for a, b in listed:
        successors.setdefault(a, []).append(b)
    edges: set[tuple[int, int]] = set()
    for a, b in listed:
        if types[a] != types[b]:
            edges.add((a, b))
            continue
        for later in successors.get(b, ()):
            edges.add((a, later))
            edges -= {(b, later), (a, b)}
    kept = sorted({node for edge in edges for node in edge})
    if not 0 < len(kept) <= PAPER_MAX_EVENTS:
        return None
    index = {node: position for position, node in enumerate(kept, 1)}
    sources, sinks = set(kept) - {b for _, b in edges}, set(kept) - {a for a, _ in edges}
    return {
        "id": graph["id"],
        "events": [{"type": name} for name in ["START", *(types[node] for node in kept), "END"]],
        "edges": sorted(
            [[index[a], index[b]] for a, b in edges]
            + [[0, index[node]] for node in sources]
            + [[index[node], len(kept) + 1] for node in sinks]
        ),
    }
