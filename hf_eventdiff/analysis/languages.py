"""What follows from a language code. Nothing here looks at a text."""

from ..data.sentences import base_language


def is_english(*languages: str) -> bool:
    """Whether all the codes, such as `en` or `en-GB`, mean English."""
    return all(base_language(language) == "en" for language in languages)


def default_model(language: str | None) -> str:
    return "causality-en" if is_english(language or "en") else "causality-multilingual"
