"""Score and time zero-shot NLI beside a causality model, on a sample of MECI English with its events given.

NLI reads only the pairs within a sentence, which hold nine links in ten and spare it most of the work.
"""

import argparse
import random
import time
from pathlib import Path

from comparison import above, f1_interval
from tqdm.auto import tqdm
from transformers import Pipeline, pipeline

from hf_eventdiff.cli.errors import plain_errors
from hf_eventdiff.cli.model_options import add_model_arguments, load_pipeline
from hf_eventdiff.data.documents import Document, spans_of
from hf_eventdiff.data.sentences import sentence_indices
from hf_eventdiff.data.sources import load_labelled
from hf_eventdiff.io.writing import write_json
from hf_eventdiff.metrics import same_sentence_rule, score_causality
from hf_eventdiff.metrics.causality import fit_threshold
from hf_eventdiff.pipelines.evaluation import predict
from hf_eventdiff.training.provenance import describe_environment

HYPOTHESIS = 'The event "{}" caused the event "{}".'
# NLI's scores crowd towards 1.
NLI_THRESHOLDS = tuple(1 / (1 + 1.25**-step) for step in range(-10, 36))


def entailed_links(nli: Pipeline, document: Document) -> Document:
    """Each pair within a sentence, in the direction that the sentence entails more."""
    text, events, sentences = document["text"], spans_of(document["events"]), spans_of(document["sentences"])
    words, homes = [text[start:end] for start, end in events], sentence_indices(sentences, events)
    relations = []
    for link in same_sentence_rule(document)["relations"]:
        first, second = link["cause"], link["effect"]
        claims = {HYPOTHESIS.format(words[a], words[b]): (a, b) for a, b in ((second, first), (first, second))}
        premise = text[slice(*sentences[homes[first]])]
        answer = nli(premise, list(claims), hypothesis_template="{}", multi_label=True, batch_size=2)
        cause, effect = claims[answer["labels"][0]]
        relations.append({"cause": cause, "effect": effect, "score": answer["scores"][0]})
    return {"text": text, "events": document["events"], "relations": relations}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nli", default="facebook/bart-large-mnli")
    parser.add_argument("--documents", type=int, default=8, help="test documents; half as many set NLI's threshold")
    parser.add_argument("--output", default=Path(__file__).parent / "results/nli.json")
    add_model_arguments(parser)
    args = parser.parse_args()
    pipe = load_pipeline(args)
    nli = pipeline("zero-shot-classification", args.nli, device=pipe.device)

    validation = random.Random(0).sample(load_labelled("meci-en", "validation"), max(1, args.documents // 2))
    test = random.Random(0).sample(load_labelled("meci-en", "test"), args.documents)
    scored = [entailed_links(nli, document) for document in tqdm(validation, "Validation")]
    threshold = fit_threshold(scored, validation, thresholds=NLI_THRESHOLDS)["threshold"]
    predict(pipe, validation)  # Warms up.
    methods = {
        "nli": lambda: above(threshold, [entailed_links(nli, document) for document in tqdm(test, "Test")]),
        "given_events": lambda: predict(pipe, test),
        "same_sentence_rule": lambda: [same_sentence_rule(document) for document in test],
    }
    results = {}
    for name, method in methods.items():
        started = time.perf_counter()
        predictions = method()
        taken = time.perf_counter() - started
        results[name] = score_causality(predictions, test) | {
            "seconds": taken,
            "interval": f1_interval(predictions, test),
        }
    settings = {"nli": args.nli, "hypothesis": HYPOTHESIS, "threshold": threshold, "documents": args.documents}
    write_json(args.output, {"environment": describe_environment(), "settings": settings, "methods": results})


if __name__ == "__main__":
    with plain_errors():
        main()
