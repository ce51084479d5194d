"""Filling the templates of model and dataset cards."""

import json
import re
from pathlib import Path
from typing import Any

import jinja2
from huggingface_hub import CardData

from ..io.printable import one_line

TEMPLATE_FOLDER = Path(__file__).parent / "templates"
CARD_NAME = "README.md"


def code_span(text: str) -> str:
    """Users' text as Markdown code, in which neither markup nor links take effect. Not for table cells."""
    line = one_line(text)
    if "`" not in line:
        return f"`{line}`"
    fence = "`" * (1 + max(map(len, re.findall("`+", line))))
    return f"{fence} {line} {fence}"


def render_card(template: str, metadata: CardData, **values: Any) -> str:
    """A card with its YAML header. `template` is Jinja source, which may extend the files in `TEMPLATE_FOLDER`."""
    # `RepoCard.from_template` has no loader, so its templates cannot share parts.
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(TEMPLATE_FOLDER),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(code=code_span, json=json.dumps, percent=lambda share: f"{100 * share:.1f}")
    body = re.sub(r"\n{3,}", "\n\n", environment.from_string(template).render(values)).strip()
    return f"---\n{metadata.to_yaml()}\n---\n\n{body}\n"


def read_template(name: str) -> str:
    return (TEMPLATE_FOLDER / f"{name}.md").read_text("utf-8")
