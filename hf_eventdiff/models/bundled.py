"""The checkpoints that come with the package."""

from pathlib import Path
from typing import Any

from ..errors import InputError

BUNDLED_FOLDER = Path(__file__).parents[1] / "pretrained"


def bundled_names() -> list[str]:
    return sorted(config.parent.name for config in BUNDLED_FOLDER.glob("*/config.json"))


def pretrained(name: str) -> str:
    """The folder of a bundled model, for `pipeline(model=...)` or `from_pretrained`."""
    if name not in bundled_names():
        raise InputError(f"There is no bundled model {name!r}. Choose from {bundled_names()}.")
    return str(BUNDLED_FOLDER / name)


def resolve_model(name_or_path: Any) -> Any:
    """A bundled model's folder if that is what the name means, else the folder or Hub id unchanged."""
    is_bundled = isinstance(name_or_path, str) and name_or_path in bundled_names() and not Path(name_or_path).is_dir()
    return pretrained(name_or_path) if is_bundled else name_or_path
