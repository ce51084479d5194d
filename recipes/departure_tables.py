"""The results page's tables of departures from the papers."""

from statistics import mean

from result_files import Rows, load
from schema_tables import triple

# Each departure, with the run that has it and the run that follows the paper.
DIFFUSECI = {
    "One noise draw for all pairs": ("shared_noise", "own_noise"),
    "A middle layer beside the last": ("ablation_recipe", "last_layer_only"),
    "At most four denoised pairs an event": ("ablation_recipe", "no_limit_on_pairs"),
    "FF with two layers, for eight": ("feed_forward_2", "feed_forward_8"),
    "TRANS with two layers, for eight": ("transformer_2", "transformer_8"),
}
DEGM = {
    "DDIM step to a softmax mixture of embeddings": ("preset", "feed_back"),
    "The same, both with LayerNorms": ("layer_norms", "feed_back_with_layer_norms"),
    "Edges by systematic sampling": ("preset", "edge_threshold"),
    "Residual blocks": ("preset", "no_residual"),
    "LayerNorms (`default` only)": ("layer_norms", "preset"),
    "Rescaled logits (`default` only)": ("rescale_logits", "preset"),
    "Extra pass for edges (`default` only)": ("edge_pass", "preset"),
}


def diffuseci_departures() -> Rows:
    scores = load("causality-departures")["average_precision"]
    yield "Departure", "AP with it", "AP the paper's way", "Gain with each seed"
    for title, runs in DIFFUSECI.items():
        ours, theirs = ([100 * score for score in scores[run]] for run in runs)
        gains = ", ".join(f"{one - other:+.1f}" for one, other in zip(ours, theirs, strict=True))
        yield title, f"{mean(ours):.1f}", f"{mean(theirs):.1f}", gains


def degm_departures() -> Rows:
    seeds = load("schema-departures")["seeds"]
    yield "Type / length 2 / length 3 F1", "With it", "The paper's way", "Gain in their mean with each seed"
    for title, (ours, theirs) in DEGM.items():
        by_score = (zip(*(seed[run] for seed in seeds), strict=True) for run in (ours, theirs))
        means = (triple([mean(values) for values in scores]) for scores in by_score)
        yield title, *means, ", ".join(f"{mean(seed[ours]) - mean(seed[theirs]):+.3f}" for seed in seeds)
