"""A person's corrections of the model's links, apart from Gradio. They are kept in each document's `known`."""

from collections.abc import Callable, Sequence
from itertools import product

from ..data.documents import Document, has_same, known_of, root_of, root_score_of, validate_document
from ..data.occurrences import occurrence_links, occurrences_of
from ..errors import InputError

Pair = tuple[int, int]


class Corrections:
    """Documents with links, which `read` infers again, one at a time, as they are corrected."""

    def __init__(self, documents: Sequence[Document], read: Callable[[Document], Document]) -> None:
        self.documents = [validate_document(document) for document in documents]
        self._originals, self._read = list(self.documents), read

    def correct(self, position: int, cause: int, effect: int, linked: bool | None) -> None:
        """Say whether one event causes another. It replaces all that was said of their occurrences; `None` undoes."""
        document, original = self.documents[position], self._originals[position]
        mentions = mentions_of(document)
        if effect in mentions[cause]:
            raise InputError("Choose two different events.")
        forward = list(product(mentions[cause], mentions[effect]))
        # A link that is ruled out for one pair of mentions would come back through another, or reversed.
        pairs = [*forward, *((second, first) for first, second in forward)]
        known = {pair: value for pair, value in known_of(document).items() if pair not in pairs}
        if linked:
            known[_best_mentions(document, forward)] = True
        elif linked is not None:
            known |= dict.fromkeys(pairs, False)
        self.documents[position] = original if known == known_of(original) else self._read_again(original, known)

    def _read_again(self, original: Document, known: dict[Pair, bool]) -> Document:
        """The model's links in the light of `known`. What was a label, and so has no score, stays."""
        pairs = [{"cause": cause, "effect": effect, "linked": linked} for (cause, effect), linked in known.items()]
        document = dict(self._read({**original, "known": pairs}))
        # Corrections are about occurrences, so those must not shift under them.
        if has_same(original):
            document["same"] = original["same"]
        if root_of(original) is not None and root_score_of(original) is None:
            document["root"] = original["root"]
            document.pop("root_score", None)
        mentions = mentions_of(document)

        def occurrences(link: Document) -> frozenset[tuple[int, ...]]:
            return frozenset((mentions[link["cause"]], mentions[link["effect"]]))

        corrected = set(map(occurrences, pairs))
        labels = [link for link in original["relations"] if "score" not in link and occurrences(link) not in corrected]
        settled = set(map(occurrences, labels)) | {occurrences(pair) for pair in pairs if pair["linked"]}
        inferred = [link for link in document["relations"] if link["score"] == 1 or occurrences(link) not in settled]
        document["relations"] = labels + inferred
        return document


def mentions_of(document: Document) -> dict[int, tuple[int, ...]]:
    """For each event, all the mentions of its occurrence, in the order of the text."""
    return {event: found.mentions for found in occurrences_of(document).values() for event in found.mentions}


def verdicts_of(document: Document) -> dict[Pair, str]:
    """Each link, and each that was rejected, under the first mentions of its ends, with its verdict or its score."""
    mentions, known = mentions_of(document), known_of(document)
    verdicts = {}
    for link in occurrence_links(document, occurrences_of(document)):
        verdicts[mentions[link.cause][0], mentions[link.effect][0]] = (
            "label" if link.score is None else f"{link.score:.2f}"
        )
    for (cause, effect), linked in known.items():
        ends = mentions[cause][0], mentions[effect][0]
        if linked:
            verdicts[ends] = "confirmed"
        elif ends not in verdicts and ends[::-1] not in verdicts:
            verdicts[ends] = "rejected"
    return verdicts


def corrected_only(documents: Sequence[Document]) -> list[Document]:
    corrected = [document for document in documents if known_of(document)]
    if not corrected:
        raise InputError("Confirm, reject or add a link first: only corrected reports are training data.")
    return corrected


def _best_mentions(document: Document, pairs: Sequence[Pair]) -> Pair:
    """The mentions that are linked already, or else the two that are nearest in the text."""
    linked = {(link["cause"], link["effect"]) for link in document["relations"]}
    starts = [event["start"] for event in document["events"]]
    return min(pairs, key=lambda pair: (pair not in linked, abs(starts[pair[0]] - starts[pair[1]])))
