"""What the labels in people's annotation projects mean. `docs/files.md` lists them."""

import re


def plain_name(name: str) -> str:
    """A label or column name without the case, spaces and punctuation in which people's spellings differ."""
    return re.sub(r"[\W_]+", "", name).casefold()


def _names(names: str) -> frozenset[str]:
    return frozenset(map(plain_name, names.split()))


# Of relations.
CAUSE_TO_EFFECT = _names(
    "cause causes caused causal cause_effect cause_of leads_to results_in triggers precondition clink"
)
EFFECT_TO_CAUSE = _names(
    "caused_by effect_cause effect_of result_of results_from triggered_by due_to because_of falling_action"
)
NO_DIRECTION = _names("causally_related")
DENIALS = _names(
    "prevent prevents prevented prevention inhibit inhibits inhibition negative_regulation non_causal not_causal "
    "no_cause not_cause"
)
SAME = _names("same same_as coreference coref coreferent equiv")

# Of spans.
EVENTS = _names("event trigger")
ENTITIES = _names(
    "person per organization organisation org company location loc gpe place date time timex timex3 product protein "
    "gene entity"
)
CONNECTIVES = _names("connective causal_connective signal c_signal cue marker")

# Of brat's E lines, whose trigger is then a word such as "because". Most are from the BECauSE corpus.
CONSTRUCTIONS = CONNECTIVES | _names("causation causal causality consequence motivation purpose non_causal")

# Of attributes.
NEGATIONS = _names("negation negated negative neg")
FALSE_VALUES = _names("false no 0 none positive affirmed")
