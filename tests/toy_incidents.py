"""Saved links of a few invented incidents, as a model with phrases, types and roots writes them."""

import re


def incident(name, marked, links=None, root=0, same=(), **columns):
    """Events are `[a phrase with its *head|type]`. By default each leads to the next."""
    text, events = "", []
    for before, phrase, kind in re.findall(r"([^[]*)(?:\[(.*?)\|(.*?)\])?", marked):
        text += before
        if phrase:
            start = len(text) + phrase.index("*")
            span = {"start": len(text), "end": len(text) + len(phrase) - 1}
            head = re.search(r"\*(\w+)", phrase)[1]
            events.append({"start": start, "end": start + len(head), "phrase": span, "type": kind})
            text += phrase.replace("*", "")
    links = [(n, n + 1, 0.9) for n in range(len(events) - 1)] if links is None else links
    relations = [{"cause": a, "effect": b, "score": score, "stated": True} for a, b, score in links]
    return {"id": name, "text": text, "events": events, "relations": relations, "same": same, "root": root, **columns}


def workshop():
    burn = "[The cook was *burned|burn injury]"
    return [
        incident("a", f"🔥 [Oil *leaked|oil leak]. [The *fire|fire] spread. {burn}.", site="North", date="2023-01-05"),
        incident("b", "[An oil *leak|oil leak] fed [a *fire|fire].", site="North", date="2023-02-11"),
        incident("c", "[*Leaking oil|oil leak] made [him *slip|slip].", site="South", date="2023-02-20"),
        incident("d", f"[A cable *shorted|short circuit], and [a *fire|fire] began. {burn}.", site="South", date=""),
        incident("e", "[He was *bruised|bruising], and so [*went home|departure].", root=None, site="South", date=""),
    ]
