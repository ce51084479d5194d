"""The results page's tables of causal links."""

import statistics
from typing import Any

from result_files import Rows, load, percent

from hf_eventdiff.metrics.causality import calibration_error

LANGUAGES = {"en": "English", "da": "Danish", "es": "Spanish", "tr": "Turkish", "ur": "Urdu"}
METHODS = {"given_events": "**ours**", "no_denoiser": "no denoiser", "same_sentence_rule": "same-sentence rule"}
BENCHMARKS = {"esl-shuffled": "ESL, shuffled", "esl-topic": "ESL, by topic", "ctb": "CTB"}
MAIN_SCORES = ("precision", "recall", "f1", "directed_f1")
# From the DiffusECI paper. Table 1: F1, then within and across sentences.
PUBLISHED_BY_FOLDS: dict[str, tuple[Any, ...]] = {"esl-shuffled": (63.5, 71.4, 60.9), "ctb": (75.4, "", "")}
# Table 2, then Table 4 up to 15 words apart and beyond.
PUBLISHED_ON_MECI = {
    "en": (69.2, 71.6, 46.8),
    "da": (47.4, 55.0, 41.4),
    "es": (55.8, 62.9, 40.0),
    "tr": (58.7, 65.8, 43.9),
    "ur": (55.2, 56.9, 38.3),
}
# Table 3.
ABLATIONS = {
    "esl-topic-none": ("Encoder only", "none", 42.2),
    "esl-topic-feed-forward": ("FF", "feed_forward", 56.5),
    "esl-topic-transformer": ("TRANS", "transformer", 57.7),
    "esl-topic-diffusion": ("No-Event (our default)", "diffusion", 58.7),
}
# The end of a result file's name, after the benchmark's, and the method in it.
BENCHMARK_VARIANTS = {
    "Corpus alone, fitted threshold": ("", "one_model"),
    "The same, three models averaged": ("", "given_events"),
    "The same, one model with coreference": ("-coreference", "given_events"),
    "Our recipe, frozen, from `roberta-base`: no extra data": ("-no-incidents", "given_events"),
    "Our recipe, frozen, from `causality-en`": ("-incidents-frozen", "given_events"),
    "**Our recipe**: LoRA, from `causality-en`": ("-incidents", "given_events"),
}
PAPER_RUNS = {
    "paper-small": "**The preset**",
    "paper-small-output-layer": "With `denoiser_output_layer`",
    "paper-small-generated": "With that, and the classifier trained on generated representations",
}


def by_fold(run: str, method: str = "given_events") -> list[dict[str, Any]]:
    results = load(run)
    if len(results["folds"]) != results["num_folds"]:
        raise SystemExit(f"{run} is unfinished. Run recipes/cross_validate.py again.")
    if method == "one_model":
        return [model["test"] for fold in results["folds"] for model in fold["models"]]
    return [fold["test"][method] for fold in results["folds"]]


def by_language(protocol: str, method: str = "given_events") -> list[dict[str, Any]]:
    return [load("meci-causality-multilingual")["languages"][code][protocol][method] for code in LANGUAGES]


def pooled(parts: list[dict[str, Any]]) -> dict[str, float]:
    """Scores from the sums of the parts' counts."""

    def total(*names: str) -> int:
        return sum(part[name] for part in parts for name in names)

    return {
        "precision": total("correct") / total("predicted"),
        "recall": total("correct") / total("gold"),
        "directed_f1": 2 * total("directed_correct") / total("gold", "predicted"),
    } | {
        f"{group}f1": 2 * total(f"{group}correct") / max(1, total(f"{group}gold", f"{group}predicted"))
        for group in ("", "intra_", "inter_", "near_", "far_")
    }


def mean(parts: list[dict[str, Any]], name: str) -> str:
    return f"{100 * statistics.mean(part[name] for part in parts):.1f}"


def spread(folds: list[dict[str, Any]]) -> str:
    return f"{100 * statistics.stdev(fold['f1'] for fold in folds):.1f}"


def bounds(scores: dict[str, Any]) -> str:
    return " to ".join(f"{100 * bound:.0f}" for bound in scores["interval"])


def miscalibration(parts: list[dict[str, Any]]) -> str:
    return f"{100 * calibration_error(*(part['calibration'] for part in parts)):.1f}"


def cross_validation() -> Rows:
    yield "Data", "Method", "P", "R", "F1", "Directed", "Intra", "Inter", "SD of F1 over folds"
    for run, title in BENCHMARKS.items():
        for method, name in METHODS.items():
            folds = by_fold(f"{run}-incidents", method)
            groups = percent(pooled(folds), "intra_f1", "inter_f1") if run.startswith("esl") else ("", "")
            yield title, name, *percent(pooled(folds), *MAIN_SCORES), *groups, spread(folds)
        if run in PUBLISHED_BY_FOLDS:
            f1, *groups = PUBLISHED_BY_FOLDS[run]
            yield title, "DiffusECI, as published", "", "", f1, "", *groups, ""


def meci(protocol: str) -> Rows:
    listed = protocol == "listed"
    last = ["Published"] if listed else ["Raw text", "Raw text, directed", "Triggers"]
    yield "Language", "P", "R", "F1", "Directed", "95% interval of F1", "No denoiser", "Same-sentence rule", *last
    ours, *others = (by_language(protocol, method) for method in METHODS)
    columns = [(others[0], "f1"), (others[1], "f1")]
    if not listed:
        columns += [(by_language(protocol, "raw_text"), name) for name in ("f1", "directed_f1", "trigger_f1")]
    for row, (code, title) in enumerate(LANGUAGES.items()):
        cells = [cell for parts, name in columns for cell in percent(parts[row], name)]
        yield title, *percent(ours[row], *MAIN_SCORES), bounds(ours[row]), *cells, *PUBLISHED_ON_MECI[code][:listed]
    published = [f"{statistics.mean(row[0] for row in PUBLISHED_ON_MECI.values()):.1f}"] * listed
    yield "Mean", *(mean(ours, name) for name in MAIN_SCORES), "", *(mean(*column) for column in columns), *published


def distance() -> Rows:
    yield "F1, ≤ 15 words / > 15", "Ours", "No denoiser", "Same-sentence rule", "Published"
    for row, (code, title) in enumerate(LANGUAGES.items()):
        cells = [percent(by_language("listed", method)[row], "near_f1", "far_f1") for method in METHODS]
        yield title, *(" / ".join(map(str, cell)) for cell in [*cells, PUBLISHED_ON_MECI[code][1:]])


def causality_ablations() -> Rows:
    yield "Variant", "`label_generator`", "F1", "Intra", "Inter", "SD", "AP", "Calibration error", "Published F1"
    for run, (title, setting, published) in ABLATIONS.items():
        folds = by_fold(run)
        scores = percent(pooled(folds), "f1", "intra_f1", "inter_f1")
        yield (
            title,
            f"`{setting}`",
            *scores,
            spread(folds),
            mean(folds, "average_precision"),
            miscalibration(folds),
            published,
        )


def calibration() -> Rows:
    methods = ("no_denoiser", "given_events", "several_samples")
    yield "Calibration error / AP", "No denoiser", "One sample", "Eight samples"
    runs = {title: [by_fold(f"{run}-incidents", method) for method in methods] for run, title in BENCHMARKS.items()}
    runs["MECI, `causality-multilingual`"] = [by_language("all-pairs", method) for method in methods]
    for title, cells in runs.items():
        yield title, *(f"{miscalibration(parts)} / {mean(parts, 'average_precision')}" for parts in cells)


def paper_preset() -> Rows:
    yield "Variant", "P", "R", "F1", "AP"
    for run, title in PAPER_RUNS.items():
        results = load(run)
        scores = percent(results["validation"]["given_events"], "precision", "recall", "f1")
        yield title, *scores, *percent(results["training"]["best"], "average_precision")
    yield "Same-sentence rule", *percent(results["validation"]["same_sentence_rule"], "precision", "recall", "f1"), ""


def incidents() -> Rows:
    results = load("causality-en")["incidents"]
    yield "Passages", "Links", "P", "R", "F1", "Stated R", "Implied R", "Across R", "Phrase", "Same", "Root", "Type"
    rows = {
        "**As filed**": results["raw_text"],
        "Without the denoisers": results["no_denoiser"],
        "In capitals": results["capitals"],
        "Ten joined as one document": results["joined"] | {"root": None},
        "Further reports, most of them longer": results["further_reports"],
        "Trial run, domains left out": load("causality-en-unseen-domains")["raw_text"],
    }
    names = ("precision", "recall", "f1", "recall_stated", "recall_implied", "recall_across", "phrase", "same_f1")
    for title, scores in rows.items():
        root = [""] if scores["root"] is None else percent(scores, "root")
        yield title, scores["links"], *percent(scores, *names), *root, *percent(scores, "type")


def roots() -> Rows:
    results = load("causality-en")["roots"]
    yield "Measure", "Result"
    yield "Right root in the surer half of the passages", *percent(results, "surest_half")
    yield "Lowest `root_score` in that half", f"{results['lowest_score_of_surest_half']:.2f}"
    yield (
        "Passages labelled as giving no cause that get a root",
        "{of_those_given_one} of {passages_without_root}".format(**results),
    )


def known_pairs() -> Rows:
    yield "F1 on the other pairs", "Nothing known", "A third known", "Gain in each draw"
    for name, title in {
        "graph_denoiser": "**Graph denoiser**",
        "held_fixed_only": "Known pairs only held fixed",
    }.items():
        draws = load("known-pairs")[name]
        gains = ", ".join(f"{100 * (draw['known'] - draw['unaided']):.1f}" for draw in draws)
        yield title, mean(draws, "unaided"), mean(draws, "known"), gains


def graph_designs() -> Rows:
    yield "Design", "Steps", "Nothing known, with each seed", "A third known", "Mean gain"
    for name, seeds in load("graph-designs")["designs"].items():
        design, _, steps = name.partition(" ")
        cells = [", ".join(f"{100 * seed[way]:.1f}" for seed in seeds) for way in ("unaided", "known")]
        gain = statistics.mean(seed["known"] - seed["unaided"] for seed in seeds)
        yield design.replace("_", " ").capitalize(), steps, *cells, f"{100 * gain:.1f}"


def benchmark_variants() -> Rows:
    yield "F1 / AP", *BENCHMARKS.values()
    for title, (suffix, method) in BENCHMARK_VARIANTS.items():
        runs = ["esl-shuffled"] if suffix == "-coreference" else BENCHMARKS
        cells = []
        for run in runs:
            folds = by_fold(run + suffix, method)
            cells.append(f"{100 * pooled(folds)['f1']:.1f} / {mean(folds, 'average_precision')}")
        yield title, *cells, *[""] * (len(BENCHMARKS) - len(cells))


def domains() -> Rows:
    results = load("causality-en")["domains"]
    yield "", *results
    yield "Links", *(scores["links"] for scores in results.values())
    yield "F1", *(f"{100 * scores['f1']:.0f}" for scores in results.values())


def causality() -> Rows:
    results = load("causality-en")
    yield "Data", "Method", "P", "R", "F1", "Directed", "Intra", "Inter"
    for key, title in {"meci_all_pairs": "MECI English test", "esl_topics_37_41": "ESL topics 37, 41"}.items():
        for method, scores in sorted(results[key].items()):
            yield title, method.replace("_", " "), *percent(scores, *MAIN_SCORES, "intra_f1", "inter_f1")


def causality_speed() -> Rows:
    run = load("benchmark-causality")
    cases, (tenth, whole) = run["cases"].values(), run["long_texts"]
    yield "Measure", f"`{run['model']}`"
    for title, name in {"Time against the bare encoder": "ratio", "Speed-up from int8": "int8_speed_up"}.items():
        yield f"{title}: documents / one long text", " / ".join(f"{case[name]:.2f}" for case in cases)
    yield "Link F1 on incident validation passages: float32 / int8", " / ".join(percent(run["f1"], "float32", "int8"))
    yield "Speed-up over the `paper` preset", f"{run['paper']['speed_up']:,.0f}"
    yield f"Seconds for {whole['words']:,} words", f"{whole['seconds']:.0f}"
    yield f"That time against {tenth['words']:,} words", f"{whole['seconds'] / tenth['seconds']:.1f}"
    yield f"Peak memory for {whole['words']:,} words (GB)", f"{whole['peak_bytes'] / 1e9:.2f}"


def nli() -> Rows:
    yield "Method", "P", "R", "F1", "Directed", "95% interval of F1", "Seconds"
    titles = {"nli": "zero-shot NLI", "same_sentence_rule": "same-sentence rule"}
    for method, title in titles.items():
        scores = load("nli")["methods"][method]
        yield title, *percent(scores, *MAIN_SCORES), bounds(scores), f"{scores['seconds']:.1f}"


def fine_tuning() -> Rows:
    results = load("fine-tuning")
    yield "Model", "P", "R", "F1", "Directed", "Average precision", "Phrase / type / same / root"
    for name in ("same_sentence_rule", "bundled", "fine_tuned"):
        scores, more = results[name], ["", ""]
        if name != "same_sentence_rule":
            fields = percent(scores["incidents"], "phrase", "type", "same_f1", "root")
            more = [*percent(scores, "average_precision"), " / ".join(fields)]
        yield name.replace("_", " "), *percent(scores, *MAIN_SCORES), *more
