"""Write the cards of the bundled models and the corpora, from their templates and from recipes/results."""

import os
from pathlib import Path

from hf_eventdiff.hub.dataset_cards import corpus_families, dataset_card
from hf_eventdiff.hub.model_cards import bundled_card
from hf_eventdiff.models.bundled import bundled_names

ROOT = Path(__file__).resolve().parents[1]


def links() -> dict[Path, Path]:
    """A bundled model's card lies beside its weights, so that the wheel has it. hub_cards/ links to it."""
    return {
        ROOT / f"hub_cards/{name}.md": ROOT / f"hf_eventdiff/pretrained/{name}/README.md" for name in bundled_names()
    }


def cards() -> dict[Path, str]:
    models = {card: bundled_card(link.stem, ROOT / "recipes/results") for link, card in links().items()}
    corpora = {
        ROOT / f"hub_cards/datasets/{family}.md": dataset_card(names) for family, names in corpus_families().items()
    }
    return models | corpora


if __name__ == "__main__":
    for path, text in cards().items():
        path.parent.mkdir(exist_ok=True)
        path.write_text(text, "utf-8")
    for link, card in links().items():
        if not link.exists():
            link.symlink_to(os.path.relpath(card, link.parent))
