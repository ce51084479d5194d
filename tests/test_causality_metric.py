import random
from itertools import combinations

import numpy as np
import pytest

from hf_eventdiff import InputError, metrics
from hf_eventdiff.metrics import fit_threshold, same_sentence_rule, score_causality

# Four sentences of ten words. Word n spans characters 4n to 4n + 3.
TEXT = " ".join(f"w{number:02}" for number in range(40))
SENTENCES = [{"start": start, "end": start + 39} for start in range(0, 160, 40)]


def document(words, links, **fields):
    """Events by their word numbers, and links as (cause word, effect word, optional fields)."""
    return {
        "text": TEXT,
        "sentences": SENTENCES,
        "events": [{"start": 4 * word, "end": 4 * word + 3} for word in words],
        "relations": [
            {"cause": words.index(cause), "effect": words.index(effect), **dict(*rest)}
            for cause, effect, *rest in links
        ],
        **fields,
    }


def pick(scores, names):
    return [scores[name] for name in names.split()]


REFERENCE = document([0, 2, 5, 12, 30], [(0, 2), (5, 2), (2, 12), (0, 30)])
PREDICTION = document([12, 7, 5, 2, 0], [(0, 2), (2, 5), (2, 12), (0, 5), (7, 12)])


def test_worked_example():
    scores = score_causality([PREDICTION], [REFERENCE])
    assert pick(scores, "gold predicted correct directed_correct") == [4, 5, 3, 2]
    assert pick(scores, "precision recall f1") == [3 / 5, 3 / 4, 6 / 9]
    assert pick(scores, "directed_precision directed_recall directed_f1") == [2 / 5, 2 / 4, 4 / 9]
    assert pick(scores, "intra_f1 intra_directed_f1 inter_f1 near_f1 far_f1") == [4 / 5, 2 / 5, 2 / 4, 6 / 8, 0]
    assert pick(scores, "trigger_gold trigger_predicted trigger_correct trigger_f1") == [5, 5, 4, 4 / 5]


def test_near_ends_at_fifteen_words_between():
    linked = document([0, 16, 17], [(0, 16), (0, 17)])
    assert pick(score_causality([linked], [linked]), "near_gold far_gold") == [1, 1]


def test_direction_is_free_only_where_the_reference_has_none():
    forward, backward, both = (document([0, 2], links) for links in ([(0, 2)], [(2, 0)], [(0, 2), (2, 0)]))
    assert score_causality([forward, backward], [both, both])["directed_f1"] == 1
    assert pick(score_causality([both], [forward]), "f1 directed_f1") == [1, 0]
    twice = document([0, 2, 0], [(2, 0)])
    twice["relations"].append({"cause": 2, "effect": 1})
    assert pick(score_causality([twice], [forward]), "f1 directed_f1") == [1, 0]


def test_spans_must_match_exactly():
    reference = document([0, 2], [(0, 2)])
    prediction = {**reference, "events": [{"start": 0, "end": 3}, {"start": 8, "end": 15}]}
    assert pick(score_causality([prediction], [reference]), "f1 trigger_f1") == [0, 0.5]


def test_listed_pairs_count_once_a_row_and_others_not_at_all():
    reference = {**REFERENCE, "pairs": [[0, 1], [1, 0], [0, 2], [0, 4]]}
    # Two rows of 0-2, the unlinked 0-5, the missed 0-30, and the link of an event that the reference lacks.
    assert pick(score_causality([PREDICTION], [reference]), "gold predicted correct") == [3, 4, 2]


def test_events_found_in_unlabelled_sentences_are_not_scored():
    reference = document([0, 2], [(0, 2)], sentences=[SENTENCES[0], {**SENTENCES[1], "labelled": False}])
    scores = score_causality([document([0, 2, 12, 25], [(0, 2), (2, 12), (2, 25)])], [reference])
    assert pick(scores, "predicted trigger_predicted") == [2, 3]


def test_sentences_come_from_the_reference_or_the_splitter():
    text = "Rain fell. Roads shut."
    linked = {**document([0, 1], [(0, 1)]), "text": text, "sentences": None}
    linked["events"] = [{"start": 5, "end": 9}, {"start": 17, "end": 21}]
    joined = {**linked, "sentences": [{"start": 0, "end": len(text)}]}
    assert score_causality([joined], [linked])["inter_f1"] == score_causality([linked], [joined])["intra_f1"] == 1


def random_case(generator):
    """A prediction and a reference, and the links of each by their (cause, effect) words."""
    words = generator.sample(range(40), 7)
    documents, links = [], []
    for some in (words[1:], words[:-1]):
        pairs = [pair[:: generator.choice([1, -1])] for pair in combinations(some, 2) if generator.random() < 0.4]
        links.append({pair: generator.randrange(1, 10) / 10 for pair in pairs})
        documents.append(document(some, [(*pair, {"score": score}) for pair, score in links[-1].items()]))
    return *documents, *links


@pytest.mark.parametrize("seed", range(3))
def test_against_a_count_over_every_pair_of_words(seed):
    generator = random.Random(seed)
    predictions, references, found, wanted = zip(*(random_case(generator) for _ in range(20)), strict=True)
    scores = score_causality(predictions, references)
    rows = [
        (a, b, max(mine.get((a, b), 0), mine.get((b, a), 0)), {(a, b), (b, a)} & gold.keys(), mine)
        for mine, gold in zip(found, wanted, strict=True)
        for a, b in combinations(range(40), 2)
    ]
    a, b, score, gold, directed = np.array(
        [(a, b, score, bool(link), bool(link & mine.keys())) for a, b, score, link, mine in rows]
    ).T
    same, near = a // 10 == b // 10, b - a <= 16
    for group, inside in {"": a >= 0, "intra_": same, "inter_": ~same, "near_": near, "far_": ~near}.items():
        for kind, right in {"": gold * (score > 0), "directed_": directed}.items():
            precision, recall = (
                right[inside].sum() / (score[inside] > 0).sum(),
                right[inside].sum() / gold[inside].sum(),
            )
            assert [scores[group + kind + name] for name in ("precision", "recall", "f1")] == pytest.approx(
                [precision, recall, 2 * precision * recall / (precision + recall)]
            )

    fitted = fit_threshold(predictions, references)
    precisions = [gold[score >= own].mean() for own in score[(gold > 0) & (score > 0)]]
    assert fitted["average_precision"] == pytest.approx(sum(precisions) / gold.sum())
    f1 = {
        step / 100: 2 * gold[score >= step / 100].sum() / (gold.sum() + (score >= step / 100).sum())
        for step in range(3, 100)
    }
    assert fitted["f1"] == pytest.approx(f1[fitted["threshold"]]) == max(f1.values())


@pytest.mark.parametrize("empty", ["predictions", "references"])
def test_no_links_give_zeros_and_a_warning(empty, caplog):
    inputs = {"predictions": [REFERENCE], "references": [REFERENCE], empty: [{**REFERENCE, "relations": []}]}
    assert pick(score_causality(**inputs), "precision recall f1 directed_f1 trigger_f1") == [0, 0, 0, 0, 1]
    assert f"The {empty} hold no link" in caplog.text
    assert fit_threshold(**inputs) == {"threshold": 0.5, "f1": 0, "average_precision": 0}


@pytest.mark.parametrize(
    ("references", "message"),
    [
        ([], "1 predictions for 0 references"),
        ([{**REFERENCE, "text": TEXT + "."}], "different texts"),
        ([{"text": TEXT}], "reference 0: the document is unlabelled"),
    ],
)
def test_inputs_that_do_not_line_up(references, message):
    with pytest.raises(InputError, match=message):
        score_causality([PREDICTION], references)


def fit(gold_scores, other_scores):
    """Fit on links from word 0 with these scores."""
    words = list(range(len(gold_scores) + len(other_scores) + 1))
    links = [(0, word, {"score": score}) for word, score in enumerate([*gold_scores, *other_scores], 1)]
    return fit_threshold([document(words, links)], [document(words, links[: len(gold_scores)])])


def test_the_threshold_keeps_clear_of_both_classes():
    assert fit([0.9, 0.3], [0.1]) == {"threshold": 0.27, "f1": 1, "average_precision": 1}


def test_one_lucky_gap_does_not_set_the_threshold():
    assert fit([0.9, 0.9, 0.9, 0.2], [0.21, *[0.19] * 10])["threshold"] == 0.5


def test_equal_scores_earn_the_precision_of_chance():
    assert fit([0.7], [0.7] * 3)["average_precision"] == 0.25


def test_same_sentence_rule_links_forward_in_the_text():
    assert same_sentence_rule(document([5, 12, 2], [(12, 5)]))["relations"] == [{"cause": 2, "effect": 0}]


@pytest.fixture(scope="module")
def metric():
    return metrics.CausalityF1(keep_in_memory=True)


def test_compute_add_and_add_batch_agree_with_the_function(metric):
    predictions, references = [PREDICTION, REFERENCE], [REFERENCE, {**REFERENCE, "pairs": [[0, 1]]}]
    expected = score_causality(predictions, references)
    assert metric.compute(predictions=predictions, references=references) == expected
    metric.add(prediction=predictions[0], reference=references[0])
    metric.add_batch(predictions=predictions[1:], references=references[1:])
    assert metric.compute() == expected
    assert metric.compute(predictions=[REFERENCE], references=[REFERENCE])["f1"] == 1


def test_the_metric_takes_numpy_numbers_and_datasets(metric):
    from datasets import Dataset

    prediction = {**REFERENCE, "relations": [{"cause": np.int64(0), "effect": np.int64(1), "score": np.float32(0.5)}]}
    assert metric.compute(predictions=[prediction], references=Dataset.from_list([REFERENCE]))["recall"] == 1 / 4


def test_the_metric_can_be_combined(metric):
    import evaluate

    combined = evaluate.combine([metric])
    combined.add(prediction=PREDICTION, reference=REFERENCE)
    assert combined.compute()["f1"] == 6 / 9


def test_the_metric_refuses_uneven_batches(metric):
    with pytest.raises(InputError, match="2 predictions for 1 references"):
        metric.add_batch(predictions=[PREDICTION] * 2, references=[REFERENCE])
