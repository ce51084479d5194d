"""The settings of a DEGM run."""

from dataclasses import dataclass, field
from typing import Any

import networkx as nx

from ..data.graphs import as_graphs
from ..data.sources import load_graphs
from ..errors import InputError, check_choice
from ..schemas.consensus import SchemaSize
from .arguments import LoopArguments

# A small collection needs a fixed amount of training, and a large one a fixed number of passes.
FEWEST_STEPS, FEWEST_EPOCHS = 1000, 20


@dataclass(kw_only=True)
class SchemaRecipe(LoopArguments):
    """Train DEGM. docs/training.md describes every setting.

    Args:
        train: Corpora, files or folders of event graphs.
        validation: The same, for picking the checkpoint. With none, some training graphs are held out.
        test: The same, to score once at the end.
        protocol: The corpora's protocol, or a list of them.
        data_dir: The folder that holds the corpora.
        drop_types: Event types to leave out, such as START and END.
        preset: "default" or "paper".
        model: Changes to the preset: fields of `DEGMConfig`.
        select_by: The validation score that picks the checkpoint: "frequent_paths_f1", "best_type_f1" (the
            paper's) or "negative_loss".
        decoding: "consensus" of the samples, or the "best" sample on validation graphs (the paper's).
        num_candidates: The number of samples.
        size: Bounds on the consensus: min_events, max_events and max_edges.
    """

    train: list[Any] = field(default_factory=list)
    validation: list[Any] = field(default_factory=list)
    test: list[Any] = field(default_factory=list)
    protocol: list[str] | str | None = None
    data_dir: str | None = None
    drop_types: list[str] = field(default_factory=list)
    preset: str = "default"
    model: dict = field(default_factory=dict)
    select_by: str = "frequent_paths_f1"
    decoding: str = "consensus"
    num_candidates: int = 500
    size: dict = field(default_factory=dict)
    num_train_epochs: int = FEWEST_EPOCHS
    per_device_train_batch_size: int = 16
    learning_rate: float = 4e-3
    ema_decay: float | None = 0.99

    def __post_init__(self) -> None:
        super().__post_init__()
        check_choice("select_by", self.select_by, "frequent_paths_f1", "best_type_f1", "negative_loss")
        check_choice("decoding", self.decoding, "consensus", "best")
        if self.num_candidates < 1:
            raise InputError(f"num_candidates must be at least 1, got {self.num_candidates}.")
        SchemaSize(**self.size)

    def load(self, role: str) -> list[nx.DiGraph]:
        protocols = self.protocol if isinstance(self.protocol, list) else [self.protocol]
        graphs = [
            graph
            for source in getattr(self, role)
            for protocol in protocols
            for graph in load_graphs(source, role, protocol, self.data_dir)
        ]
        for graph in graphs:
            graph.remove_nodes_from([node for node, kind in graph.nodes(data="type") if kind in self.drop_types])
        return as_graphs(graphs, f"{role} graph")
