"""The results page's tables of `eventdiff causes`."""

from causality_tables import LANGUAGES
from result_files import Rows, load, percent


def causes() -> Rows:
    results = load("causes")
    railway, falls, scaling = (results[name] for name in ("railway", "falls", "scaling"))
    methods = ("root_cause", "whole_text", "whole_text_and_words")
    yield "Measure", "Result"
    yield (
        f"Agreement with the filed cause on {railway['reports']} railway reports: root cause / whole text / "
        "whole text with shared words",
        " / ".join(percent(railway["agreement"], *methods)),
    )
    yield (
        f"The same on the {railway['with_typed_root_cause']} that got a typed root cause",
        " / ".join(percent(railway["agreement_where_typed"], *methods)),
    )
    yield (
        f'What leads to "{falls["of"]}" in {falls["reports"]} construction reports',
        ", ".join(f"{cause['type']} {cause['reports']}" for cause in falls["top_ten"]),
    )
    yield "Types that lead to the fall in their schema", len(falls["schema"]["leading_to_fall"])
    ratios = " / ".join(f"{run['seconds']['ratio']:.2f}" for run in (railway, falls))
    yield "Time from saved links against reading: railway / construction", ratios
    yield "Time for {1:,} reports against {0:,}".format(*scaling["reports"]), f"{scaling['ratio']:.1f}"


def translated() -> Rows:
    results = load("languages")
    yield "Language", "Link F1", "Share of the English F1", "Phrase", "Same event F1", "Root", "Type"
    rows = {"English, `causality-en`": results["english_model"], "English": results["english"]}
    for title, scores in (rows | {LANGUAGES[code]: one for code, one in results["languages"].items()}).items():
        share = percent(scores, "share_of_english_f1") if "share_of_english_f1" in scores else [""]
        yield title, *percent(scores, "f1"), *share, *percent(scores, "phrase", "same_f1", "root", "type")


def grouped_across_languages() -> Rows:
    results = load("languages")
    codes = list(results["languages"])
    yield "Roots", "Compared as", *(LANGUAGES[code] for code in codes), "All", "Roots of different passages"
    for roots, ways in results["grouping"].items():
        for way, shares in ways.items():
            yield roots.capitalize(), way.capitalize(), *percent(shares, *codes, "all", "different_passages")
