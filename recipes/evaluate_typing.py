"""Score event typing against EventStoryLine's coreference chains, beside "same lemma"."""

import argparse
import os
from collections import Counter
from collections.abc import Sequence
from itertools import combinations
from pathlib import Path

from hf_eventdiff.analysis.event_types import type_events
from hf_eventdiff.analysis.trigger_vectors import SentenceEmbedder
from hf_eventdiff.analysis.wordings import lemma_of, words_of
from hf_eventdiff.data.corpora.event_story_line import CHAIN_FOLDER, DEVELOPMENT_TOPICS, TEXT_FOLDER, read_chains
from hf_eventdiff.data.formats.cat_xml import parse_cat
from hf_eventdiff.io.writing import write_json
from hf_eventdiff.training.provenance import describe_environment


def chained_mentions(root: Path, file: Path) -> list[tuple[str, str, int]]:
    """The trigger, document and chain of each event in a chain file."""
    source = root / TEXT_FOLDER / file.parent.name / f"{file.stem}.xml.xml"
    parsed = parse_cat(source.read_bytes(), str(source))
    events = {
        "_".join(one.token_ids): parsed.text[one.start : one.end] for one in parsed.markables if "ACTION" in one.tag
    }
    chain = {name: number for number, mentions in enumerate(read_chains(file)) for name in mentions}
    names = sorted(chain.keys() & events.keys())
    return [(events[name], file.stem, chain[name]) for name in names]


def count_pairs(rows: Sequence[tuple[str, str, int]], types: Sequence[str | None]) -> Counter[str]:
    counts: Counter[str] = Counter()
    for (first, first_type), (second, second_type) in combinations(zip(rows, types, strict=True), 2):
        if first[1] == second[1]:
            gold, predicted = first[2] == second[2], first_type == second_type
            counts.update(gold=int(gold), predicted=int(predicted), correct=int(gold and predicted))
    return counts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--data-dir", default=os.environ.get("EVENTDIFF_DATA_DIR"), required="EVENTDIFF_DATA_DIR" not in os.environ
    )
    parser.add_argument("--output", default=Path(__file__).parent / "results/typing.json")
    args = parser.parse_args()
    root, embedder = Path(args.data_dir, "EventStoryLine"), SentenceEmbedder()
    totals: dict[str, Counter[str]] = {"clustering": Counter(), "same_lemma": Counter()}
    for topic in sorted((root / CHAIN_FOLDER).iterdir()):
        if int(topic.name) not in DEVELOPMENT_TOPICS:  # Those two chose the embedder and the distance.
            rows = [row for file in sorted(topic.glob("*.tab")) for row in chained_mentions(root, file)]
            totals["clustering"] += count_pairs(rows, type_events([row[0] for row in rows], embedder=embedder))
            totals["same_lemma"] += count_pairs(rows, [lemma_of(words_of(row[0])) for row in rows])
    scores = {
        method: {
            **counts,
            "precision": counts["correct"] / counts["predicted"],
            "recall": counts["correct"] / counts["gold"],
            "f1": 2 * counts["correct"] / (counts["predicted"] + counts["gold"]),
        }
        for method, counts in totals.items()
    }
    write_json(args.output, {"environment": describe_environment(), **scores})


if __name__ == "__main__":
    main()
