import ast
from importlib.util import resolve_name
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parents[1] / "hf_eventdiff"
FLOORS = [
    ["errors", "version"],
    ["io", "scheduling", "processes"],
    ["data"],
    ["schemas", "metrics"],
    ["models"],
    ["pipelines", "training", "bulk", "hub", "render"],
    ["analysis"],
    ["registration"],
    ["api", "cli"],
    ["__init__", "__main__"],
]
FLOOR_OF = {part: number for number, parts in enumerate(FLOORS) for part in parts}
# The only imports between the parts of one floor. They form no cycle.
SIDEWAYS = {
    ("schemas", "metrics"),
    ("pipelines", "render"),
    ("bulk", "pipelines"),
    ("training", "pipelines"),
    ("training", "hub"),
}


def imported_parts(source, package):
    for node in ast.walk(ast.parse(source)):
        names = []
        if isinstance(node, ast.Import):
            names = [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            names = [f"{module}.{alias.name}" for alias in node.names]
        yield from (name.split(".")[1] for name in names if name.startswith("hf_eventdiff."))


def points_down(source, target):
    return source == target or FLOOR_OF[target] < FLOOR_OF[source] or (source, target) in SIDEWAYS


def test_imports_point_down():
    wrong = []
    for file in sorted(PACKAGE.rglob("*.py")):
        inside = file.relative_to(PACKAGE)
        part = inside.parts[0].removesuffix(".py")
        if part != "pretrained":
            targets = imported_parts(file.read_text("utf-8"), ".".join(["hf_eventdiff", *inside.parent.parts]))
            wrong += [f"{inside} imports {target}" for target in targets if not points_down(part, target)]
    assert wrong == []


@pytest.mark.parametrize(
    "source",
    ["from ..render.text import markup", "from .. import render", "def f():\n    import hf_eventdiff.render"],
)
def test_each_way_to_import_is_seen(source):
    assert list(imported_parts(source, "hf_eventdiff.hub")) == ["render"]
    assert not points_down("hub", "render")
