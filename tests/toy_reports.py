"""The toy language as reports: with phrases, types, stated and implied links, repeated mentions and a root."""

import random

TYPES = {
    "storm": "weather",
    "flood": "weather",
    "fire": "damage",
    "crash": "damage",
    "strike": "stop",
    "delay": "stop",
}


def toy_reports(count, seed):
    """The first two events are linked. In some reports the cause or the effect is named again, with one more link."""
    rng, reports = random.Random(seed), []
    for _ in range(count):
        cause, effect, other = rng.sample(list(TYPES), 3)
        stated, backward, again = rng.random() < 0.6, rng.random() < 0.5, rng.choice([None, cause, effect])
        if not stated:
            text, names = f"The {cause}. A {effect}.", [cause, effect]
        elif backward:
            text, names = f"The {effect} was due to a {cause}.", [effect, cause]
        else:
            text, names = f"The {cause} caused a {effect}.", [cause, effect]
        relations = [{"cause": names.index(cause), "effect": names.index(effect), "stated": stated}]
        report = {"relations": relations, "same": [], "root": names.index(cause)}
        if again:
            report["same"].append([names.index(again), 2])
            relations.append({"cause": 2, "effect": 3, "stated": True})
            text, names = f"{text} That {again} caused a {other}.", [*names, again, other]
        events, end = [], 0
        for name in names:
            start = text.index(name, end)
            end = start + len(name)
            phrase = {"start": text.rfind(" ", 0, start - 1) + 1, "end": end}
            events.append({"start": start, "end": end, "phrase": phrase, "type": TYPES[name]})
        reports.append({"text": text, "events": events, **report})
    return reports
