"""The shell of a self-contained web page: its style, its script and the threshold slider."""

import base64
import hashlib
import html
import math
from collections.abc import Sequence
from importlib.resources import files

from .text import markup


def page(
    title: str,
    legend: str,
    sections: Sequence[str],
    weights: Sequence[float],
    weight_name: str,
    index: str = "",
    script_name: str = "page.js",
    style_names: Sequence[str] = ("page.css",),
) -> str:
    """A whole page.

    Args:
        title: Plain text.
        legend: HTML that says how to use the page.
        sections: HTML, one `<section>` for each graph. `assets/page.js` says which attributes it acts on.
        weights: The weights of all that the slider acts on, which set its range. Without any, there is no slider.
        weight_name: What the slider's label calls them.
        index: HTML for the header that finds a section among many.
        script_name: A file in `assets`, as are `style_names`.
    """
    script = _asset(script_name)
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    # A second guard after escaping: the browser runs this one script and fetches nothing.
    policy = f"default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-{digest}'"
    body = "\n".join(sections)
    return f"""<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{markup(title)}</title>
<style>{"".join(map(_asset, style_names))}</style>
</head>
<body>
<header>
<h1>{markup(title)}</h1>
<p class="legend">{legend}</p>
{_slider(weights, weight_name) if weights else ""}
{index}
</header>
<main>
{body}
</main>
<script>{script}</script>
</body>
</html>
"""


def sandboxed_frame(whole_page: str, title: str, height: int) -> str:
    """A page as an iframe whose script and style cannot reach the page around it."""
    return (
        f'<iframe sandbox="allow-scripts" title="{markup(title)}" srcdoc="{html.escape(whole_page)}" '
        f'style="width: 100%; height: {height:d}px; border: 0"></iframe>'
    )


def _slider(weights: Sequence[float], weight_name: str) -> str:
    # It starts at the weakest link, since each model has its own threshold.
    lowest, highest = math.floor(min(weights) * 100) / 100, max(1, math.ceil(max(weights)))
    return (
        f'<label class="threshold">Lowest {markup(weight_name)} <input type="range" autocomplete="off" '
        f'min="{lowest}" max="{highest}" step="0.01" value="{lowest}"><output>{lowest:.2f}</output></label>'
    )


def _asset(name: str) -> str:
    return (files(__package__) / "assets" / name).read_text(encoding="utf-8")
