"""The text of an HTML page."""

import codecs
import re
from collections import Counter
from html.parser import HTMLParser
from pathlib import Path

from ...errors import InputError
from ...io.text import check_file_size, read_text


def _tags(names: str) -> frozenset[str]:
    return frozenset(names.split())


_BLOCKS = _tags(
    "address article aside blockquote body caption dd details div dl dt fieldset figcaption figure form h1 h2 h3 h4 "
    "h5 h6 header hr li main ol p pre section summary table td th tr ul"
)
_UNSEEN = _tags("button footer iframe nav noscript script select style svg template title")
# Only an element that must be closed can be skipped up to its end tag.
_MAY_BE_HIDDEN = _tags("a aside div form header ol section span table ul")
_SIDE_ROLES = ("navigation", "banner", "contentinfo", "search")
_NO_DISPLAY = re.compile(r"display\s*:\s*none")
_CHARSET = re.compile(rb"<meta[^<>]*charset=[\"']?([\w-]+)", re.IGNORECASE)
_BLANKS = re.compile(r"\s+")


def read_web_page(path: Path) -> str:
    """The paragraphs that a reader sees, without menus and footers. Of a page that has a `main`, only that."""
    parser = _Paragraphs()
    try:
        parser.feed(_decoded(path))
        parser.close()
    except AssertionError as error:  # How the parser refuses a broken declaration.
        raise InputError(f"{path}: cannot be read as HTML: {error}.") from None
    parser.end_paragraph()
    everything = [text for text, _ in parser.paragraphs]
    for container in ("main", "article"):
        inside = [text for text, containers in parser.paragraphs if container in containers]
        # A page may have only its teasers or comments as articles.
        if inside and (container == "main" or 2 * sum(map(len, inside)) > sum(map(len, everything))):
            return "\n\n".join(inside)
    return "\n\n".join(everything)


def _decoded(path: Path) -> str:
    check_file_size(path)
    content = path.read_bytes()
    declared = _CHARSET.search(content, 0, 4096)
    # An editor saves as UTF-8 and leaves the declaration, so that counts only for what is not UTF-8.
    try:
        if declared and content.decode(errors="ignore").encode() != content:
            name = codecs.lookup(declared[1].decode()).name
            if name not in ("iso8859-1", "ascii") and not name.startswith("utf"):
                return content.decode(name)
    except (LookupError, ValueError) as error:
        raise InputError(f"{path} is not in the encoding that it declares ({error}). Save it as UTF-8.") from None
    return read_text(path, bulk=True)


class _Paragraphs(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.paragraphs: list[tuple[str, list[str]]] = []
        self._pieces: list[str] = []
        self._open: Counter[str] = Counter()
        # The tag that is being skipped, and how many like it were open before it.
        self._skipped: tuple[str, int] | None = None

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if not self._skipped:
            if tag in _BLOCKS:
                self.end_paragraph()
            elif tag == "br":
                self._pieces.append("\n")
            is_sidebar = tag == "aside" and not self._containers()
            if tag in _UNSEEN or is_sidebar or (attrs and tag in _MAY_BE_HIDDEN and _is_hidden(dict(attrs))):
                self._skipped = tag, self._open[tag]
        self._open[tag] += 1

    def handle_endtag(self, tag: str) -> None:
        if tag in _BLOCKS and not self._skipped:
            self.end_paragraph()
        self._open[tag] = max(0, self._open[tag] - 1)
        if self._skipped == (tag, self._open[tag]):
            self._skipped = None

    def handle_data(self, data: str) -> None:
        if not self._skipped:
            self._pieces.append(data if self._open["pre"] else _BLANKS.sub(" ", data))

    def end_paragraph(self) -> None:
        text = "".join(self._pieces).strip()
        self._pieces.clear()
        if text:
            lines = (" ".join(line.split()) for line in text.split("\n"))
            self.paragraphs.append(("\n".join(lines), self._containers()))

    def _containers(self) -> list[str]:
        return [tag for tag in ("main", "article") if self._open[tag]]


def _is_hidden(attributes: dict[str, str | None]) -> bool:
    style = attributes.get("style") or ""
    return "hidden" in attributes or attributes.get("role") in _SIDE_ROLES or bool(_NO_DISPLAY.search(style))
