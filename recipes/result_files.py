"""Reading recipes/results, for the tables of the results page."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

Rows = Iterator[Sequence[Any]]


def load(name: str) -> Any:
    return json.loads((Path(__file__).parent / f"results/{name}.json").read_text("utf-8"))


def percent(scores: dict[str, float], *names: str) -> list[str]:
    return [f"{100 * scores[name]:.1f}" for name in names]
