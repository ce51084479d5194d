"""The results page's table of `eventdiff causes`."""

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
