import json
import random
import runpy
from pathlib import Path

import pytest

from hf_eventdiff.errors import InputError
from hf_eventdiff.metrics import score_incidents

SHARED = Path(__file__).resolve().parents[2] / "shared" / "incidents"
TEXT = "The old seal cracked and oil leaked. Staff saw the spill, so the line stopped."


def event(head, phrase=None, name=None):
    found = {"start": TEXT.index(head), "end": TEXT.index(head) + len(head), "type": name}
    return {**found, "phrase": event(phrase)} if phrase else found


def link(cause, effect, stated=None):
    return {"cause": cause, "effect": effect, "stated": stated}


REFERENCE = {
    "text": TEXT,
    "events": [
        event("cracked", "old seal cracked", "crack"),
        event("leaked", "oil leaked", "leak"),
        event("spill", "the spill", "leak"),
        event("stopped", "line stopped", "stoppage"),
    ],
    "relations": [link(0, 1, False), link(2, 3, True)],
    "same": [[1, 2]],
    "root": 0,
}


def test_scores_that_were_worked_out_by_hand():
    prediction = {
        "text": TEXT,
        "events": [event("seal", name="crack"), event("leaked", "oil leaked"), event("saw"), event("stopped")],
        # Right through another mention, a shortcut, and one from an event that is not labelled.
        "relations": [link(1, 3), link(0, 3), link(2, 3)],
        "same": [[1, 2]],
        "root": 0,
    }
    assert score_incidents([prediction], [REFERENCE], type_names={"crack", "leak"}) == pytest.approx(
        {
            "f1": 2 / 5,
            "precision": 1 / 3,
            "recall": 1 / 2,
            "recall_stated": 1,
            "recall_implied": 0,
            "recall_within": 1 / 2,
            "recall_across": 0,
            "shortcuts": 1 / 3,
            "phrase": (1 / 2 + 1 + 2 / 3) / 3,
            "same_f1": 0,
            "root": 1,
            "links": 2,
            "type": 1 / 2,
        }
    )


def test_documents_must_pair_up():
    with pytest.raises(InputError, match="0 predictions for 1 references"):
        score_incidents([], [REFERENCE])
    with pytest.raises(InputError, match="different texts"):
        score_incidents([{**REFERENCE, "text": TEXT.lower()}], [REFERENCE])


def spoiled(reference, rng):
    def span():
        start = rng.randrange(len(reference["text"]) - 1)
        return {"start": start, "end": min(len(reference["text"]), start + rng.randint(1, 25))}

    events = [rng.choice([kept, kept, span(), {**kept, "phrase": span()}]) for kept in reference["events"]]
    events += [span(), span(), *rng.sample(events, len(events) // 3)]
    indices = range(len(events))
    relations = [kept for kept in reference["relations"] if rng.random() < 0.7]
    return {
        "text": reference["text"],
        "events": events,
        "relations": relations + [link(*rng.choices(indices, k=2)) for _ in range(4)],
        "same": reference["same"][:1] + [rng.choices(indices, k=3) for _ in range(rng.randrange(2))],
        "root": rng.choice([None, reference["root"], rng.choice(indices)]),
    }


@pytest.mark.skipif(not SHARED.is_dir(), reason="needs the corpus's reference scorer")
def test_agreement_with_the_reference_scorer():
    reference_scores = runpy.run_path(str(SHARED / "score.py"))["scores"]
    references = [json.loads(line) for line in (SHARED / "validation.jsonl").read_bytes().splitlines()]
    rng = random.Random(0)
    # Small batches, so that rounding cannot hide one miscounted link.
    for start in range(0, len(references), 4):
        batch = references[start : start + 4]
        predictions = [spoiled(reference, rng) for reference in batch]
        expected = reference_scores(batch, predictions)
        scores = score_incidents(predictions, batch)
        assert scores.pop("links") == expected.pop("links")
        assert {name: 100 * value for name, value in scores.items()} == pytest.approx(expected, abs=0.05001)
