"""The results page's tables of event types and schemas."""

from collections.abc import Sequence

from result_files import Rows, load, percent

SCENARIOS = ("general", "car", "suicide")
SCHEMA_HEADER = ["Type / length 2 / length 3 F1", "General-IED", "Car-IED", "Suicide-IED"]
# Table 2 of the DEGM paper.
PUBLISHED = {
    "TEGM, as published": ["0.638 / 0.181 / 0.065", "0.588 / 0.162 / 0.044", "0.609 / 0.174 / 0.048"],
    "DoubleGAE, as published": ["0.697 / 0.273 / 0.128", "0.674 / 0.259 / 0.081", "0.709 / 0.290 / 0.095"],
    "DEGM, as published": ["0.754 / 0.413 / 0.153", "0.795 / 0.483 / 0.357", "0.775 / 0.534 / 0.330"],
}
SCHEMA_METHODS = {
    "fbs": "FBS",
    "best_training_graph": "Best training graph on validation",
    "frequency_sets": "Frequency sets (not a graph)",
    "counting_consensus": "Consensus of the training graphs",
    "degm_average": "DEGM: average sample",
    "degm_best": "DEGM: best sample on validation",
    "degm_consensus": "**DEGM: consensus (the default)**",
}


def triple(values: Sequence[float]) -> str:
    return " / ".join(f"{value:.3f}" for value in values)


def interval(low: float, high: float) -> str:
    return f"{low:.2f} to {high:.2f}"


def typing() -> Rows:
    yield "Method", "P", "R", "F1"
    for name in ("same_lemma", "clustering"):
        yield name.replace("_", " "), *percent(load("typing")[name], "precision", "recall", "f1")


def schemas(protocol: str) -> Rows:
    cells = [load("schemas")[f"{protocol}-{scenario}-default"] for scenario in SCENARIOS]
    methods = [cell["methods"] for cell in cells]
    yield SCHEMA_HEADER
    if protocol == "paper":
        yield from ((name, *row) for name, row in PUBLISHED.items())
    for key, title in SCHEMA_METHODS.items():
        yield title, *(triple(cell[key]["mean"]) for cell in methods)
    yield "Its standard deviation over seeds", *(triple(cell["degm_consensus"]["std"]) for cell in methods)
    for key, title in {"degm_consensus": "Its 95% interval", "lead_over_counting": "Its lead over counting"}.items():
        yield title, *(" / ".join(interval(*bounds) for bounds in cell[key]["interval"]) for cell in methods)
    sizes = ([events for events, _ in cell["events_and_edges"]] for cell in cells)
    yield "Its events", *(f"{min(some)} to {max(some)}" for some in sizes)


def ablations() -> Rows:
    yield "Car-IED, `paper` protocol", "Average sample", "Best sample", "Consensus"
    titles = {
        "default": "Default preset",
        "diffusion_lm": "Diffusion-LM objective",
        "from_structure": "Denoising from the structure representation",
        "one_order": "One topological order a graph",
    }
    for variant, title in titles.items():
        methods = load("schemas")[f"paper-car-{variant}"]["methods"]
        yield title, *(triple(methods[f"degm_{name}"]["mean"]) for name in ("average", "best", "consensus"))


def completion() -> Rows:
    results = load("completion")
    cases = [(protocol, task) for protocol in ("paper", "full") for task in ("removed", "untyped")]
    columns = [results[protocol][task] for protocol, task in cases]
    yield "MRR / hits@1 / hits@3", *(f"`{protocol}`, {task}" for protocol, task in cases)
    baselines = {
        "type_frequency": "Type frequency",
        "neighbour_bigram": "Neighbour bigram",
        "frequency_in_graph": "Type frequency in the partial graph",
    }
    for key, title in (baselines | {"degm": "**`schema-ied`**"}).items():
        yield title, *(triple([column[key][name] for name in ("mrr", "hits_at_1", "hits_at_3")]) for column in columns)
    for key, title in baselines.items():
        yield (
            f"Its lead in MRR over {title.lower()}",
            *(interval(*column[key]["degm_lead_interval"]) for column in columns),
        )
    yield "Hidden events", *(column["questions"] for column in columns)
    for key, title in {
        "degm": "Likeliest edge is real",
        "busiest_event": 'The same for "after the busiest event"',
    }.items():
        yield (
            title,
            *(f"{results[protocol]['attachment'][key]:.3f}" if task == "removed" else "" for protocol, task in cases),
        )


def schema_speed() -> Rows:
    results = load("benchmark-schema")
    yield "Preset", "500 samples (s)", "Average sample", "Best sample", "Consensus"
    for preset, row in results["samplers"].items():
        yield f"`{preset}`", f"{row['seconds']:.2f}", *(triple(row[name]) for name in ("average", "best", "consensus"))
    yield "Ratio", f"{results['speed_up']:.0f}x", "", "", ""


def schema_scaling() -> Rows:
    results = load("benchmark-schema")
    yield "Graphs", "`induce_schema`, 20 epochs (s)"
    yield from ((row["graphs"], f"{row['seconds']:.1f}") for row in results["induction"])
    yield "Ratio", f"{results['time_at_ten_times_the_graphs']:.1f}x"


def procedures() -> Rows:
    results = load("procedures")
    yield "Method", "Direct edges", "Closure"
    for name, title in {"ours": "**ours**", "rule": "A precedes B in 80% of the cases with both"}.items():
        yield title, *(f"{results[name][score]:.3f}" for score in ("direct_f1", "closure_f1"))
